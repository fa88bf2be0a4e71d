"""The `Storage` itself."""

from typing import NoReturn

from hookpost import InvalidInputError
from hookpost.storage import Batch, HostConnection, Storage, Transaction
from hookpost.testing._contract.samples import A, B, event, job, logged, stocked, webhook
from hookpost.testing._contract.tools import raises, read_and_write


class _Failure(Exception):
    pass


class TransactionChecks:
    def test_a_storage_has_a_name_and_starts_empty(self, storage: Storage) -> None:
        assert isinstance(storage, Storage)
        assert isinstance(storage.name, str)
        assert storage.name
        assert storage.read(lambda tx: tx.webhooks([A])) == []

    def test_work_sees_its_own_writes_and_its_result_comes_back(self, storage: Storage) -> None:
        def work(tx: Transaction) -> str | None:
            tx.set_note("name", "value")
            return tx.note("name")

        assert storage.write(work) == "value"
        assert storage.read(lambda tx: tx.note("name")) == "value"

    def test_work_that_raises_leaves_nothing_and_its_error_comes_through(
        self, storage: Storage
    ) -> None:
        def fail(tx: Transaction) -> NoReturn:
            raise _Failure

        def write_and_fail(tx: Transaction) -> None:
            tx.add_webhook(webhook(1))
            tx.add_events(Batch([event(1)], [job(1)]))
            tx.add_log([logged(2)])
            tx.set_note("name", "value")
            fail(tx)

        read, _ = read_and_write(storage)
        assert raises(_Failure, lambda: storage.read(fail))
        assert raises(_Failure, lambda: storage.write(write_and_fail))
        assert (read.webhooks([A]), read.events([A], content=False)) == ([], [])
        assert (read.jobs([A]), read.log([B]), read.note("name")) == ([], [], None)

    def test_a_connection_to_another_database_is_refused(self, storage: Storage) -> None:
        host = HostConnection("another", lambda sql, params: [], object, lambda: True)
        assert raises(InvalidInputError, lambda: storage.write(lambda tx: tx.last_seq(), host))

    def test_data_outlives_scrub_and_close(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.save_webhooks([kept := webhook(1, sealed="a secret")])
        for thorough in (False, True):
            storage.scrub(thorough=thorough)
            assert read.webhooks([A]) == [kept]
        for _ in range(2):
            storage.close()
        assert read.webhooks([A]) == [kept]
        assert write.add_webhook(webhook(4))
