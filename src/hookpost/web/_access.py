"""What a caller may do."""

import attrs

from hookpost import InvalidInputError
from hookpost._values import checks
from hookpost._values.checks import UNSET, Key, Unset


def _check_tenant(value: Key | Unset) -> str | Unset:
    if value is None:
        raise InvalidInputError(
            "tenant",
            "is None; return None from authorize to refuse, or Access.all_tenants() for staff",
        )
    return value if value is UNSET else checks.tenant(value)


def _check_read_only(value: bool) -> bool:
    return checks.flag(value, "read_only")


@attrs.frozen
class Access:
    """What `authorize` returns to let a caller reach one tenant's records."""

    tenant: str | Unset = attrs.field(converter=_check_tenant)
    read_only: bool = attrs.field(default=False, converter=_check_read_only)

    @classmethod
    def all_tenants(cls, read_only: bool = False) -> "Access":
        """Access to the records of every tenant, as for support staff."""
        return cls(UNSET, read_only)

    @property
    def is_staff(self) -> bool:
        """Whether this came from `all_tenants`."""
        return self.tenant is UNSET
