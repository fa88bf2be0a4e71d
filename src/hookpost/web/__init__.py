"""A REST API and pages that the host mounts. They need the `web` extra."""

try:
    import dateutil  # noqa: F401
    import fastapi  # noqa: F401
    import jinja2  # noqa: F401
except ImportError as error:
    raise ImportError('hookpost.web needs the web extra: pip install "hookpost[web]"') from error

from hookpost.web._access import Access
from hookpost.web._app import create_app
from hookpost.web._brand import Brand

__all__ = ["Access", "Brand", "create_app"]
