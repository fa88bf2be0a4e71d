"""The webhooks that one worker believes to have ready work, by standing and by tenant."""

import enum
from typing import NamedTuple

from hookpost.storage import WebhookRow

_FAILURES_TO_BE_ERRING = 3


class Standing(enum.IntEnum):
    """What a webhook's last attempts did with their slots."""

    GOOD = 0
    SLOW = 1
    """It succeeded, but kept its slot for long."""
    ERRING = 2
    """It keeps failing, though quickly."""
    HANGING = 3
    """It kept its slot for long, and then failed."""


class Profile(NamedTuple):
    tenant: str
    standing: Standing

    @classmethod
    def of(cls, webhook: WebhookRow) -> "Profile":
        if webhook.is_slow:
            standing = Standing.HANGING if webhook.failures else Standing.SLOW
        else:
            is_erring = webhook.failures >= _FAILURES_TO_BE_ERRING
            standing = Standing.ERRING if is_erring else Standing.GOOD
        return cls(webhook.tenant, standing)


class Roster:
    """Tenants, and the webhooks of each, are kept in the order of their turns."""

    def __init__(self) -> None:
        self.tenants: dict[Standing, dict[str, dict[str, None]]] = {one: {} for one in Standing}
        self.profiles: dict[str, Profile] = {}

    def add(self, webhook_id: str, profile: Profile) -> None:
        """One that is listed already keeps its place, unless its profile has changed."""
        if self.profiles.get(webhook_id) != profile:
            self.drop(webhook_id)
            self.profiles[webhook_id] = profile
            self.tenants[profile.standing].setdefault(profile.tenant, {})[webhook_id] = None

    def drop(self, webhook_id: str) -> None:
        if (profile := self.profiles.pop(webhook_id, None)) is not None:
            tenants = self.tenants[profile.standing]
            del tenants[profile.tenant][webhook_id]
            if not tenants[profile.tenant]:
                del tenants[profile.tenant]

    def send_to_back(self, webhook_id: str, profile: Profile) -> None:
        """Put it behind its tenant's other webhooks, and that tenant behind the others."""
        self.drop(webhook_id)
        self.add(webhook_id, profile)
        tenants = self.tenants[profile.standing]
        tenants[profile.tenant] = tenants.pop(profile.tenant)
