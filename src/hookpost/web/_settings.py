"""What the host gave `create_app`, checked."""

import attrs
from starlette.requests import Request

from hookpost import Dispatcher
from hookpost.web._brand import Brand


@attrs.frozen
class Settings:
    dispatcher: Dispatcher
    max_webhooks: int
    trusted_origins: frozenset[str]
    frame_ancestors: tuple[str, ...]
    brand: Brand


def settings_of(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings
