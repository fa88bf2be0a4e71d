"""A REST API and delivery pages that the host mounts. They need the `web` extra."""

try:
    import fastapi  # noqa: F401
    import jinja2  # noqa: F401
except ImportError as error:
    raise ImportError('hookpost.web needs the web extra: pip install "hookpost[web]"') from error

from hookpost.web._access import Access
from hookpost.web._app import create_app

__all__ = ["Access", "create_app"]
