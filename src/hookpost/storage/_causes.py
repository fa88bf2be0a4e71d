"""What a `StorageError` says of a driver's error."""

import re

_MISSING_TABLE = re.compile(r'no such table: (main\.)?hookpost_|hookpost_\w+" does not exist')


def explained(error: object) -> str:
    """The first line, since later ones may quote stored data."""
    cause = str(error).strip().partition("\n")[0]
    if _MISSING_TABLE.search(cause):
        return (
            f"{cause}; unless it was dropped or never made, a copy into this storage has not "
            "ended: wait for it, run it again, or give it up with hookpost.storage.reopen"
        )
    return cause
