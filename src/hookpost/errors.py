"""Every error that hookpost raises."""

from typing import Literal

Reason = Literal["malformed", "mismatch", "too_old", "too_new"]


class HookpostError(Exception):
    """The base of every error that hookpost raises."""


class InvalidInputError(HookpostError, ValueError):
    """An argument was refused, and nothing was stored. `field` names the argument."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field

    def __str__(self) -> str:
        return " ".join(self.args)


class NotFoundError(HookpostError, LookupError):
    """No such record exists, or it belongs to another tenant."""


class DeletedError(NotFoundError):
    """The webhook was deleted. A tenant's view says so only of that tenant's own."""


class ForbiddenError(HookpostError):
    """Only the host may do this, and not its customer. `field` names the argument, if any."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class ConflictError(HookpostError):
    """The call contradicts what is stored."""


class StorageError(HookpostError):
    """The database could not be opened, read or written."""


class VerificationError(HookpostError):
    """A request is not authentic. `reason` is `malformed`, `mismatch`, `too_old` or `too_new`."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason

    def __str__(self) -> str:
        return ": ".join(self.args)
