"""What callers send: filters and bodies. The dispatcher checks what they mean."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from hookpost import ClientCert, DeliveryStatus, OAuth2, WebhookState
from hookpost._values import limits
from hookpost.web import _dates

MAX_PAGE = 100
_STAFF_ONLY = "For callers with access to all tenants."


def _read_time(value: object) -> datetime:
    typed = _dates.read(value if isinstance(value, str) else "")
    if typed.has_time and not typed.has_zone:
        raise ValueError("has no time zone; add Z for UTC, or an offset such as +02:00")
    return typed.moment


def _tidy(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Time = Annotated[
    datetime,
    BeforeValidator(_read_time),
    WithJsonSchema(
        {
            "type": "string",
            "description": "A date, taken as midnight UTC, or a time with Z or an offset.",
            "examples": ["2027-01-31", "2027-01-31T12:00:00Z"],
        }
    ),
]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Url = Annotated[str, Field(max_length=limits.URL, examples=["https://example.com/webhooks"])]
Patterns = Annotated[list[str] | str, Field(examples=[["order.*"]])]
Description = Annotated[str, Field(max_length=limits.DESCRIPTION)]
Rate = Annotated[
    float, Field(json_schema_extra={"minimum": limits.MIN_RATE, "maximum": limits.MAX_RATE})
]
Filter = Annotated[
    dict[str, Any],
    Field(
        description="Matched against each event's `type`, `tags` and `data`.",
        examples=[{"data": {"region": "eu", "total": {"$gte": 100}}}],
    ),
]


class _Input(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def given(self) -> dict[str, Any]:
        """The fields that the caller gave, as keyword arguments."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Paging(_Input):
    limit: int = Field(25, ge=1, le=MAX_PAGE)
    before: str | None = Field(None, description="The `next` value of the page before.")


class WebhookFilters(Paging):
    tenant: str | None = None


class _HistoryFilters(Paging):
    type: str | None = Field(None, description="An event type, in full.")
    tag: str | None = None
    created_at_gte: Time | None = Field(None, alias="created_at[gte]")
    created_at_lt: Time | None = Field(None, alias="created_at[lt]")


class EventFilters(_HistoryFilters):
    tenant: str | None = Field(None, description=_STAFF_ONLY)
    search: str | None = Field(
        None, description="An event's or a delivery's id, a tag, or text in the summary."
    )


class DeliveryFilters(_HistoryFilters):
    status: Annotated[DeliveryStatus, BeforeValidator(_tidy)] | None = None
    attempt_gte: Count | None = Field(None, alias="attempt[gte]")
    attempt_lt: Count | None = Field(None, alias="attempt[lt]")


def _no_default(schema: dict[str, Any]) -> None:
    del schema["default"]


def _optional() -> Any:
    """A field that may be left out, but is not nullable unless its type says so."""
    return Field(None, json_schema_extra=_no_default)


class _Body(_Input):
    model_config = ConfigDict(strict=True)


class NewOAuth2(_Body):
    """A login by the client credentials grant. The secret is never shown again."""

    token_url: Url
    client_id: str
    client_secret: str = Field("", description="Left out, it is kept, unless `token_url` is new.")
    scope: str | None = None


class NewClientCert(_Body):
    """A certificate for mutual TLS and its private key, as PEM. Neither is shown again."""

    cert: str
    key: str


class _Settings(_Body):
    events: Patterns = _optional()
    headers: dict[str, str] | None = _optional()
    description: Description = _optional()
    metadata: Annotated[dict[str, Any] | None, Field(description=_STAFF_ONLY)] = _optional()
    rate_limit: Rate | None = _optional()
    filter: Filter | None = _optional()
    format: Annotated[str | None, Field(description="A name, or null for the default.")] = (
        _optional()
    )
    auth: NewOAuth2 | None = _optional()
    client_cert: NewClientCert | None = _optional()

    def given(self) -> dict[str, Any]:
        given = super().given()
        if self.auth:
            given["auth"] = OAuth2(**self.auth.model_dump())
        if self.client_cert:
            given["client_cert"] = ClientCert(**self.client_cert.model_dump())
        return given


class NewWebhook(_Settings):
    url: Url
    tenant: str | int | None = Field(None, description=_STAFF_ONLY)


class WebhookChanges(_Settings):
    url: Url = _optional()
    state: Annotated[WebhookState, Field(strict=False), BeforeValidator(_tidy)] = _optional()


class Rotation(_Body):
    grace: float = Field(0, ge=0, le=limits.SECONDS, description="Seconds that both secrets sign.")


class Ping(_Body):
    message: Description = _optional()
    type: Annotated[str, Field(description="Sends this event type's example.")] = _optional()


class Recovery(_Body):
    since: Time
    until: Time | None = None
