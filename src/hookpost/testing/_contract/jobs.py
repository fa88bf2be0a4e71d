"""Jobs, as the queue changes them."""

from collections.abc import Sequence

from msgspec.structs import replace

from hookpost.storage import JobRow, JobState, Lane, Storage, Transaction
from hookpost.testing._contract.samples import NOW, A, B, C, filled, ids_of, job, stocked
from hookpost.testing._contract.tools import bag, unordered

STATES = (
    *(JobState.READY, JobState.RUNNING, JobState.WAITING, JobState.PARKED),
    *(JobState.HELD, JobState.SCHEDULED, JobState.TENTATIVE),
)


def one_in_each_state(first: int, **changes: object) -> list[JobRow]:
    """A job's number is `first` plus its state."""
    return [job(first + state, state=state, **changes) for state in STATES]


def _as_stored(read: Transaction, jobs: Sequence[JobRow]) -> list[JobRow]:
    return sorted(read.jobs([row.id for row in jobs]), key=lambda row: row.id)


class JobChecks:
    def test_a_job_keeps_every_field_when_added_and_when_replaced(self, storage: Storage) -> None:
        read, write = stocked(storage)
        full = filled(job(1, webhook_id=B, event_id=C, lane=Lane.URGENT))
        write.save_jobs([full, job(2), job(3)])
        assert unordered(read.jobs(ids_of(1, 2, 9))) == bag(full, job(2))
        changed = filled(
            job(2, state=JobState.RUNNING, due_at=NOW + 1, updated_at=NOW + 2),
            but=("order_key", "seq", "replay_of"),
        )
        write.save_jobs([changed, job(4)])
        write.save_jobs([])
        assert unordered(read.jobs(ids_of(1, 2, 3, 4))) == bag(full, changed, job(3), job(4))
        assert read.jobs([]) == []

    def test_moving_takes_so_many_of_one_webhooks_jobs_in_one_state(self, storage: Storage) -> None:
        read, write = stocked(storage)
        ready = [job(1), job(2), job(3)]
        others = [job(4, webhook_id=B), job(5, state=JobState.RUNNING)]
        write.save_jobs(ready + others)
        assert write.move_jobs(A, JobState.READY, JobState.HELD, 2) == 2
        states = unordered(row.state for row in _as_stored(read, ready))
        assert states == bag(JobState.READY, JobState.HELD, JobState.HELD)
        assert write.move_jobs(A, JobState.READY, JobState.HELD, 9) == 1
        held = [replace(row, state=JobState.HELD) for row in ready]
        assert _as_stored(read, ready + others) == held + others

    def test_deleting_takes_those_jobs_in_any_state(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.save_jobs(jobs := [job(1), *one_in_each_state(10)])
        write.delete_jobs(ids_of(*range(9, 20)))
        write.delete_jobs([])
        assert _as_stored(read, jobs) == [job(1)]

    def test_only_a_webhooks_due_tentative_jobs_are_dropped(self, storage: Storage) -> None:
        read, write = stocked(storage)
        tentative = JobState.TENTATIVE
        due = [job(number, state=tentative, due_at=NOW - number) for number in (0, 1, 2)]
        kept = [job(3, state=tentative, due_at=NOW + 1), job(4, state=tentative, webhook_id=B)]
        kept += [row for row in one_in_each_state(10) if row.state != tentative]
        write.save_jobs(due + kept)
        assert [write.drop_tentative(A, NOW, 2) for _ in range(3)] == [2, 1, 0]
        assert _as_stored(read, due + kept) == kept

    def test_only_running_jobs_are_finished_and_only_once(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.save_jobs(jobs := [job(1, state=JobState.RUNNING), *one_in_each_state(10)])
        named, [running] = ids_of(*range(9, 20)), ids_of(10 + JobState.RUNNING)
        assert write.finish_jobs(named) == {running}
        assert write.finish_jobs(named) == write.finish_jobs([]) == set()
        assert _as_stored(read, jobs) == [row for row in jobs if row.id != running]

    def test_jobs_are_found_by_event_and_by_pair(self, storage: Storage) -> None:
        read, write = stocked(storage)
        a_at_b = one_in_each_state(10, event_id=A, webhook_id=B)
        a_at_c, c_at_b = job(1, event_id=A, webhook_id=C), job(2, event_id=C, webhook_id=B)
        b_at_c = job(3, event_id=B, webhook_id=C, lane=Lane.RETRY)
        write.save_jobs([*a_at_b, a_at_c, c_at_b, b_at_c])
        assert unordered(read.jobs_of([(A, B), (B, C)])) == bag(*a_at_b, b_at_c)
        assert unordered(read.jobs_of_events([A, B])) == bag(*a_at_b, a_at_c, b_at_c)
        assert read.jobs_of([]) == read.jobs_of_events([]) == []

    def test_a_webhooks_next_jobs_go_by_lane_and_then_id(self, storage: Storage) -> None:
        read, write = stocked(storage)
        in_order = [job(9, lane=Lane.URGENT), job(7, lane=Lane.RETRY, due_at=NOW + 9)]
        in_order += [job(8, lane=Lane.RETRY), job(5, due_at=NOW + 9), job(6)]
        held = job(1, state=JobState.HELD, lane=Lane.URGENT)
        at_b = [job(2, webhook_id=B), job(3, webhook_id=B)]
        write.save_jobs([*in_order[::-1], held, *at_b, job(4, webhook_id=C)])
        for count in range(1, 7):
            found = read.next_jobs(JobState.READY, {A: count, B: 1})
            assert unordered(found) == bag(*in_order[:count], at_b[0])
        assert read.next_jobs(JobState.HELD, {A: 9, B: 9}) == [held]
        assert read.next_jobs(JobState.READY, {}) == []

    def test_a_lines_head_has_its_lowest_seq_whatever_its_state(self, storage: Storage) -> None:
        read, write = stocked(storage)
        heads = [
            job(2, order_key="k", seq=5, state=JobState.WAITING, lane=Lane.RETRY),
            job(3, order_key="K", seq=7, webhook_id=B, state=JobState.PARKED),
        ]
        others = [job(1, order_key="k", seq=10), job(4, order_key="k", seq=1, webhook_id=B)]
        write.save_jobs([*others, *heads, job(5, order_key="K", seq=2), job(6)])
        assert unordered(read.line_heads([(A, "k"), (B, "K"), (C, "k")])) == bag(*heads)
        assert read.line_heads([]) == []

    def test_parking_takes_the_ready_and_held_jobs_in_a_stretch_of_one_line(
        self, storage: Storage
    ) -> None:
        read, write = stocked(storage)
        states = (JobState.READY, *STATES, JobState.READY)
        line = [job(20 - n, order_key="k", seq=n, state=state) for n, state in enumerate(states)]
        others = [job(1, order_key="k", seq=2, webhook_id=B), job(2, order_key="other", seq=2)]
        write.save_jobs(line + others)
        write.park((A, "k"), 1, len(STATES))
        for seq in (1 + JobState.READY, 1 + JobState.HELD):
            line[seq] = replace(line[seq], state=JobState.PARKED)
        assert unordered(_as_stored(read, line + others)) == bag(*line, *others)
