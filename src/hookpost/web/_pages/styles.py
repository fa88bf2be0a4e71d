"""The style sheet, in the host's colour."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

Rgb = tuple[int, ...]

_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
# Of the backgrounds in style.css that a link may stand on, these give it the least contrast.
_LIGHT_BACKGROUND, _DARK_BACKGROUND = (0xF0, 0xF2, 0xF5), (0x22, 0x27, 0x33)
_READABLE = 4.5
_STEPS = 20


@cache
def sheet(color: str | None) -> str:
    text = files("hookpost.web").joinpath("static", "style.css").read_text(encoding="utf-8")
    if color is None:
        return text
    brand = tuple(bytes.fromhex(color.removeprefix("#")))
    on_brand = max(_BLACK, _WHITE, key=lambda ink: _contrast(ink, brand))
    light_link = _readable(brand, _LIGHT_BACKGROUND, towards=_BLACK)
    dark_link = _readable(brand, _DARK_BACKGROUND, towards=_WHITE)
    return (
        f"{text}\n"
        f":root {{ --brand: {color}; --on-brand: {_hex(on_brand)}; --link: {_hex(light_link)}; }}\n"
        f"@media (prefers-color-scheme: dark) {{ :root {{ --link: {_hex(dark_link)}; }} }}\n"
    )


def digest(color: str | None) -> str:
    """Admits the sheet inside a page, for someone who is signed out and so cannot fetch it."""
    return "sha256-" + base64.b64encode(hashlib.sha256(sheet(color).encode()).digest()).decode()


def _readable(color: Rgb, background: Rgb, *, towards: Rgb) -> Rgb:
    """The nearest shade of a colour that can be read on the background."""
    for step in range(_STEPS):
        shade = tuple(a + (b - a) * step // _STEPS for a, b in zip(color, towards, strict=True))
        if _contrast(shade, background) >= _READABLE:
            return shade
    return towards


def _contrast(one: Rgb, other: Rgb) -> float:
    """The contrast ratio, as WCAG defines it."""
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(color: Rgb) -> float:
    red, green, blue = (
        part / 255 / 12.92 if part <= 10 else float(((part / 255 + 0.055) / 1.055) ** 2.4)
        for part in color
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _hex(color: Rgb) -> str:
    return "#" + bytes(color).hex()
