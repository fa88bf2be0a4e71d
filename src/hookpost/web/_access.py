"""What a caller may do."""

from typing import Annotated

import attrs
from fastapi import Depends, Request

from hookpost._api.dispatcher import Dispatcher, TenantView
from hookpost._values import checks
from hookpost._values.checks import UNSET, Key, Unset
from hookpost.errors import InvalidInputError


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


async def _hooks(request: Request) -> Dispatcher | TenantView:
    dispatcher: Dispatcher = request.app.state.dispatcher
    tenant = access_of(request).tenant
    return dispatcher if tenant is UNSET else dispatcher.for_tenant(tenant)


def access_of(request: Request) -> Access:
    access: Access = request.scope["hookpost.access"]
    return access


Hooks = Annotated[Dispatcher | TenantView, Depends(_hooks)]
"""A handler's only way to the records, already narrowed to the caller's tenant."""
