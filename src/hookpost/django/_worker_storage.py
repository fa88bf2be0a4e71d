"""The storage for the worker's threads: a plain one, on the database that Django's settings name.

The worker so keeps that storage's synced commits, bounded waits and handling of faults.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from django.db import Error, connections

from hookpost import SQLiteStorage, StorageError
from hookpost._values.process import PerProcess
from hookpost.storage import HostConnection, Storage, Transaction

T = TypeVar("T")


class WorkerStorage:
    """It opens at first use. Where no plain storage can stand in, it uses `fallback`."""

    def __init__(self, alias: str, fallback: Storage) -> None:
        self.name = alias
        self._fallback = fallback
        self._opened = PerProcess(lambda: _plain_storage(connections[alias]) or fallback)

    def read(self, work: Callable[[Transaction], T]) -> T:
        with self._storage() as storage:
            return storage.read(work)

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        with self._storage() as storage:
            return storage.write(work, host, one_event=one_event)

    def scrub(self, *, thorough: bool) -> None:
        with contextlib.suppress(*(() if thorough else (StorageError,))):
            self._opened.get().scrub(thorough=thorough)

    def close(self) -> None:
        if storage := self._opened.take():
            storage.close()

    @contextlib.contextmanager
    def _storage(self) -> Iterator[Storage]:
        storage = self._opened.get()
        try:
            yield storage
        except StorageError:
            if storage is self._fallback:
                # Django replaces a dead connection only between requests, and this is in none.
                with contextlib.suppress(Error):
                    connections[self.name].close()
            raise


def _plain_storage(connection: Any) -> Storage | None:
    return _sqlite(connection) if connection.vendor == "sqlite" else _postgres(connection)


def _sqlite(connection: Any) -> Storage:
    path = os.fspath(connection.settings_dict["NAME"])
    if path.startswith("file:"):
        path = unquote(urlsplit(path).path)
    timeout = connection.settings_dict["OPTIONS"].get("timeout", 5)
    return SQLiteStorage(path, timeout=timeout, auto_migrate=False)


def _postgres(connection: Any) -> Storage | None:
    """A backend that connects in its own way, as with a short-lived token, must be left to it."""
    from django.db.backends.postgresql.base import DatabaseWrapper

    is_stock = all(
        getattr(type(connection), name) is getattr(DatabaseWrapper, name)
        for name in ("get_connection_params", "get_new_connection")
    )
    if not (is_stock and connection.Database.__name__ == "psycopg" and find_spec("psycopg_pool")):
        return None

    from psycopg import conninfo, pq

    from hookpost.storage.postgres import PostgresStorage

    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    params = {name: to for name, to in connection.get_connection_params().items() if name in known}
    if role := connection.settings_dict["OPTIONS"].get("assume_role"):
        escaped = role.replace("\\", "\\\\").replace(" ", "\\ ")
        params["options"] = f"{params.get('options', '')} -c role={escaped}"
    return PostgresStorage(conninfo.make_conninfo(**params), auto_migrate=False)
