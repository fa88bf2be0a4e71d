"""Make a call that is repeated with the same `request_key` act only once."""

import hashlib
from collections.abc import Callable

from hookpost._values import checks
from hookpost._values.times import DAY
from hookpost.storage import ReceiptRow, Transaction


def id_for(request_key: object, *subject: str) -> str | None:
    """`subject` is the method and what it acts on, since a key counts only for those."""
    key = checks.key(request_key, "request_key")
    return None if key is None else digest(repr((key, *subject)))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def take(tx: Transaction, id: str, now: int) -> ReceiptRow:
    """Lock the receipt, which is blank at the first call. Take it before any other lock."""
    return tx.receipt(ReceiptRow(id, now), expired=now - DAY)


def once(tx: Transaction, id: str | None, now: int, act: Callable[[], str]) -> str:
    """Return what `act` returns, or what it returned to the first call."""
    if id is None:
        return act()
    result = take(tx, id, now).result
    if result is None:
        result = act()
        tx.save_receipt(ReceiptRow(id, now, result, finished=1))
    return result
