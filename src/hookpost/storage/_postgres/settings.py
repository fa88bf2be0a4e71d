"""Settings that hold for hookpost's statements, and for nobody else's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from hookpost.storage._protocol import Run

BEGIN_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
BEGIN_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED"

PLANNER = dict.fromkeys(
    ("enable_seqscan", "enable_bitmapscan", "enable_hashjoin", "enable_mergejoin", "jit"), "off"
)
"""A queue's statistics are always stale, and every query has its index, so no other way is left."""


@contextmanager
def changed(run: Run, settings: Mapping[str, str]) -> Iterator[None]:
    """Change settings for a block, in a transaction that may be the host's and go on afterwards.

    If the block raises, the caller's rollback is what puts them back.
    """
    earlier = _swap(run, settings)
    yield
    _swap(run, earlier)


def _swap(run: Run, settings: Mapping[str, str]) -> dict[str, str]:
    rows = run(
        "SELECT name, current_setting(name), set_config(name, value, true) "
        f"FROM (VALUES {', '.join(['(?, ?)'] * len(settings))}) v (name, value)",
        [text for pair in settings.items() for text in pair],
    )
    return {name: earlier for name, earlier, _ in rows}
