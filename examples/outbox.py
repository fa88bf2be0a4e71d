"""Publish inside the application's own transaction: the order and its event, or neither."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from hookpost import Dispatcher, SQLiteStorage
from hookpost.testing import FakeReceiver


def place_order(db, hooks, total):
    with db:  # commits, or rolls back on an exception
        order = db.execute("INSERT INTO orders (total) VALUES (?)", [total]).lastrowid
        hooks.publish("order.placed", {"id": order, "total": total}, connection=db)
        if total > 1000:
            raise ValueError("the card was declined")


def main(path):
    receiver = FakeReceiver()  # stands in for the customer's server
    hooks = Dispatcher(SQLiteStorage(path), transport=receiver)
    hooks.create_webhook("https://example.com/webhooks")

    with closing(sqlite3.connect(path, isolation_level="IMMEDIATE")) as db, hooks:
        db.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, total INTEGER)")
        for total in (20, 5000, 35):
            try:
                place_order(db, hooks, total)
            except ValueError as error:
                print(f"Rolled back the order of {total}: {error}")

    for delivery in reversed(list(hooks.deliveries())):
        print(delivery.status, delivery.request_body["data"])
    hooks.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "shop.db"))
