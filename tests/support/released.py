"""The released version: databases that it wrote, and its source."""

import json
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from io import BytesIO

from tests.support.databases import is_postgres, query
from tests.support.processes import ROOT

COMMIT = "f9c1897"
FIXTURES = ROOT / "tests" / "storage" / "released"


def restore(address):
    """Fill an empty database from its dump. Returns what the released version read from it."""
    if is_postgres(address):
        query(address, (FIXTURES / "postgres.sql").read_text())
        return json.loads((FIXTURES / "postgres.json").read_text())
    with closing(sqlite3.connect(address)) as db:
        db.executescript("PRAGMA journal_mode = WAL;" + (FIXTURES / "sqlite.sql").read_text())
    return json.loads((FIXTURES / "sqlite.json").read_text())


def unpack(folder):
    """The path that imports the released version, or None without the repository's history."""
    if not shutil.which("git"):
        return None
    archive = subprocess.run(["git", "archive", COMMIT, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return None
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return f"{folder}/src"
