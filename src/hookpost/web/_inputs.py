"""What callers send: filters and bodies. The dispatcher checks what they mean."""

import re
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, WithJsonSchema

from hookpost._values import limits
from hookpost.records import DeliveryStatus, WebhookState

MAX_PAGE = 100
_TIME = re.compile(
    r"""(\d{4}) [-/.] (\d\d?) [-/.] (\d\d?)
    (?: [T\ ] (\d\d?) : (\d\d (?: :\d\d (?:[.,]\d+)? )?)
        (?: \ ? (Z|UTC|GMT)
        # A plus that was typed into a URL arrives as a space.
        | \ * ([-+] | \ (?=\d\d:?\d\d) | (?<=:\d\d:\d\d)\ ) (\d\d?) (?: :? ([0-5]\d) )? )? )?""",
    re.ASCII | re.VERBOSE,
)
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905
_MONTH = f"({'|'.join(_MONTHS)})[A-Z]*"
_IN_WORDS = re.compile(rf"^(?:(\d\d?)[ -]{_MONTH}|{_MONTH} (\d\d?)),?[ -](\d{{4}})")


def _year_first(date: re.Match[str]) -> str:
    """With its month in words, a date is clear in any order. 01/02/2027 is not."""
    return f"{date[5]}-{_MONTHS.index(date[2] or date[3]) + 1}-{date[1] or date[4]}"


def _read_time(value: object, info: ValidationInfo) -> datetime:
    text = value.strip().upper()[:64] if isinstance(value, str) else ""
    found = _TIME.fullmatch(_IN_WORDS.sub(_year_first, text))
    if found is None:
        raise ValueError("must be like 2027-01-31, 2027-01-31T12:00Z or 2027-01-31T12:00+02:00")
    year, month, day, hour, rest, utc, sign, hours, minutes = found.groups("")
    if hour and not (utc or sign or info.context):
        raise ValueError("has no time zone; add Z for UTC, or an offset such as +02:00")
    zone = f"{sign.strip() or '+'}{hours:0>2}:{minutes:0>2}"
    try:
        return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{rest:0>2}{zone}")
    except ValueError:
        raise ValueError("is not a day and time that exists; write year, month, then day") from None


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
Rate = Annotated[float, Field(ge=limits.MIN_RATE, le=limits.MAX_RATE)]


class _Input(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def in_utc(cls, fields: dict[str, str]) -> Self:
        """Read a page's form, whose labels say that times are in UTC."""
        return cls.model_validate(fields, context={"zone": "UTC"})

    def given(self) -> dict[str, Any]:
        """The fields that the caller gave, as keyword arguments."""
        return {name: getattr(self, name) for name in self.model_fields_set}


class Paging(_Input):
    limit: int = Field(25, ge=1, le=MAX_PAGE)
    before: str | None = Field(None, description="The `next` value of the page before.")


class WebhookFilters(Paging):
    tenant: str | None = None


class DeliveryFilters(Paging):
    status: Annotated[DeliveryStatus, BeforeValidator(_tidy)] | None = None
    attempt_gte: Count | None = Field(None, alias="attempt[gte]")
    attempt_lt: Count | None = Field(None, alias="attempt[lt]")
    created_at_gte: Time | None = Field(None, alias="created_at[gte]")
    created_at_lt: Time | None = Field(None, alias="created_at[lt]")


def _no_default(schema: dict[str, Any]) -> None:
    del schema["default"]


def _optional() -> Any:
    """A field that may be left out, but is not nullable unless its type says so."""
    return Field(None, json_schema_extra=_no_default)


class _Body(_Input):
    model_config = ConfigDict(strict=True)


class _Settings(_Body):
    events: Patterns = _optional()
    headers: dict[str, str] | None = _optional()
    description: Description = _optional()
    metadata: dict[str, Any] | None = _optional()
    rate_limit: Rate | None = _optional()


class NewWebhook(_Settings):
    url: Url
    tenant: str | int | None = Field(None, description="For callers with access to all tenants.")


class WebhookChanges(_Settings):
    url: Url = _optional()
    state: Annotated[WebhookState, Field(strict=False), BeforeValidator(_tidy)] = _optional()


class Rotation(_Body):
    grace: float = Field(0, ge=0, le=limits.SECONDS, description="Seconds that both secrets sign.")


class Ping(_Body):
    message: Description = _optional()


class Recovery(_Body):
    since: Time
    until: Time | None = None
