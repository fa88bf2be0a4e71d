"""The Django app. Add `"hookpost.django"` to `INSTALLED_APPS`. It needs the `django` extra."""

try:
    import django  # noqa: F401
except ImportError as error:
    raise ImportError(
        'hookpost.django needs the django extra: pip install "hookpost[django]"'
    ) from error

from hookpost.django._dispatcher import hooks

__all__ = ["hooks"]
