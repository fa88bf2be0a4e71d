"""The backend for any number of machines. It needs the `postgres` extra."""

import contextlib
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from hookpost._values import checks
from hookpost._values.process import PerProcess
from hookpost.errors import InvalidInputError
from hookpost.storage._hosts import in_host_transaction
from hookpost.storage._postgres import schema as schemas
from hookpost.storage._postgres.transaction import PostgresTransaction
from hookpost.storage._protocol import HostConnection, Run, Transaction

try:
    from hookpost.storage._postgres import conninfo as conninfos
    from hookpost.storage._postgres import pool
except ImportError as error:
    raise ImportError(
        'PostgresStorage needs the postgres extra: pip install "hookpost[postgres]"'
    ) from error

__all__ = ["PostgresStorage"]

T = TypeVar("T")

# A restored copy has all the same rows, so this names the running server and its database. It
# reads no table of ours, and so cannot fail and abort the host's transaction.
_IDENTITY = (
    "SELECT extract(epoch FROM pg_postmaster_start_time())::text || ' ' || oid::text "
    "FROM pg_database WHERE datname = current_database()"
)


class PostgresStorage:
    """A PostgreSQL database, version 13 or later, directly or through PgBouncer.

    Args:
        conninfo: A libpq connection string, or a URL as libpq or SQLAlchemy takes it.
        schema: Where the `hookpost_*` tables live. The default follows the search path.
        auto_migrate: Connect now, and create or upgrade the tables. With `False`, nothing
            connects until first use, and the tables must have been made by `migrate`.
    """

    def __init__(
        self, conninfo: str, *, schema: str | None = None, auto_migrate: bool = True
    ) -> None:
        options = conninfos.parse(conninfo)
        if schema is not None:
            schema = schemas.check_name(checks.string(schema, "schema", 100).strip())
        self._given_schema = schema
        self._checked_schema: str | None = None
        self._identity: str | None = None
        self._known_sessions: weakref.WeakSet[Any] = weakref.WeakSet()
        self._pools = PerProcess(lambda: pool.Pool(options))
        self.name = ".".join(filter(None, (options.get("dbname", "postgresql"), schema)))
        if checks.flag(auto_migrate, "auto_migrate"):
            try:
                self.migrate()
            finally:
                # A process that only goes on to fork should not hold connections.
                self.close()

    def __repr__(self) -> str:
        return f"<PostgresStorage {self.name}>"

    def migrate(self) -> None:
        """Create or upgrade the tables. Many processes may call it at once."""
        open_schema = partial(self._open_schema, migrate=True)
        self._checked_schema = self._pools.get().transact(pool.MIGRATE, open_schema)

    def read(self, work: Callable[[Transaction], T]) -> T:
        return self._transact(pool.READ, work)

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        if host is None:
            return self._transact(pool.AUTOCOMMIT if one_event else pool.WRITE, work)
        tx = PostgresTransaction(host.run, self._schema())
        # The check also makes a driver open its transaction, which a savepoint needs.
        if not (one_event and host.driver() in self._known_sessions):
            self._check_leads_here(host)
        return work(tx) if one_event else in_host_transaction(host, lambda: work(tx))

    def scrub(self, *, thorough: bool) -> None:
        """PostgreSQL's own vacuum and WAL recycling remove earlier versions of rows."""

    def close(self) -> None:
        if connections := self._pools.take():
            connections.close()

    def _transact(self, mode: pool.Mode, work: Callable[[Transaction], T]) -> T:
        schema = self._schema()

        def on(session: pool.Session) -> T:
            tx = PostgresTransaction(
                session.run, schema, run_prepared=session.run_prepared, setting=pool.SHORT_LOCK_WAIT
            )
            return work(tx)

        return self._pools.get().transact(mode, on)

    def _schema(self) -> str:
        if self._checked_schema is None:
            self._checked_schema = self._pools.get().transact(pool.READ, self._open_schema)
        return self._checked_schema

    def _open_schema(self, session: pool.Session, *, migrate: bool = False) -> str:
        run = session.run
        schema = self._given_schema or schemas.find(run)
        if migrate:
            schemas.migrate(run, schema)
        schemas.check(run, schema)
        self._identity = _identity(run)
        return schema

    def _check_leads_here(self, host: HostConnection) -> None:
        theirs = host.dialect == "postgresql" and _identity(host.run)
        if theirs and theirs != self._identity:
            # The server may have restarted or failed over, or the database been made again.
            self._pools.get().transact(pool.READ, self._open_schema)
        if theirs != self._identity:
            raise InvalidInputError(
                "connection", f"leads to another database than {self.name}, where workers look"
            )
        # A pool's stand-in for a connection may take no weak reference, and is checked each time.
        with contextlib.suppress(TypeError):
            self._known_sessions.add(host.driver())


def _identity(run: Run) -> str:
    return str(run(_IDENTITY, ())[0][0])
