"""The `Transaction` protocol in the SQL that SQLite and PostgreSQL share.

Every query has its index, and is written so that a planner with no statistics finds it:
`CROSS JOIN` fixes SQLite's join order, and `+column` or `column || ''` keeps either planner off
that column's indexes. `(VALUES {})` takes a batch of keys, as `column1`, `column2` and so on.
"""

from hookpost.storage._protocol import Transaction
from hookpost.storage._sql.backlog import Backlog
from hookpost.storage._sql.calls import Calls
from hookpost.storage._sql.events import Events
from hookpost.storage._sql.listings import Listings
from hookpost.storage._sql.log import Log
from hookpost.storage._sql.webhooks import Webhooks


class SqlTransaction(Webhooks, Events, Backlog, Log, Listings, Calls, Transaction):
    """A backend gives its `dialect` and its own `next_jobs`."""
