"""A path to some bytes, for libraries that read only files."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def holding(content: bytes) -> Iterator[str]:
    """On Linux the file is in memory, so it needs no writable disk and leaves no key on one."""
    if hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd"):
        with open(os.memfd_create("hookpost"), "wb") as file:
            file.write(content)
            file.flush()
            yield f"/proc/self/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory(prefix="hookpost-") as folder:
            path = Path(folder, "content")
            path.write_bytes(content)
            yield str(path)
