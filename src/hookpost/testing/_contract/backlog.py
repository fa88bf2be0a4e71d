"""Surveys of all jobs."""

from msgspec.structs import replace

from hookpost._values.times import HOUR, SECOND
from hookpost.storage import JobState, Storage
from hookpost.testing._contract.jobs import STATES, one_in_each_state
from hookpost.testing._contract.samples import NOW, A, B, C, id_of, ids_of, job, stocked, webhook
from hookpost.testing._contract.tools import bag, read_and_write, unordered

_TIMED = (JobState.RUNNING, JobState.WAITING, JobState.SCHEDULED, JobState.TENTATIVE)


class BacklogChecks:
    def test_webhooks_with_ready_jobs_are_walked_in_order(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.add_webhook(webhook(4, state="paused", next_slot_at=NOW + HOUR))
        idle = [row for row in one_in_each_state(10, webhook_id=B) if row.state != JobState.READY]
        write.save_jobs([job(1, webhook_id=id_of(4)), job(2, webhook_id=C), job(3), job(4), *idle])
        assert read.ready_webhooks("", NOW, 9) == ids_of(1, 3, 4)
        assert read.ready_webhooks("", NOW, 2) == [A, C]
        assert read.ready_webhooks(A, NOW, 1) == [C]
        assert read.ready_webhooks(id_of(4), NOW, 9) == []

    def test_a_webhook_with_held_jobs_is_ready_when_its_slot_comes(self, storage: Storage) -> None:
        read, write = stocked(storage)
        hourly = {"has_held": 1, "rate_limit": SECOND / HOUR}
        for row in (
            webhook(4, next_slot_at=NOW, **hourly),
            webhook(5, next_slot_at=NOW + 1, **hourly),
            webhook(6, next_slot_at=NOW + HOUR, **hourly),
            webhook(7, next_slot_at=NOW + 2 * HOUR, **hourly),
            webhook(8, has_held=1, state="paused"),
            webhook(9, has_held=1, state="disabled"),
            webhook(10, has_held=1, next_slot_at=NOW + HOUR),
        ):
            write.add_webhook(row)
        write.save_jobs([job(1, webhook_id=id_of(4)), job(2, webhook_id=id_of(8))])
        write.move_jobs(id_of(8), JobState.READY, JobState.HELD, 1)
        assert read.ready_webhooks("", NOW, 9) == ids_of(4, 7, 9, 10)
        assert read.ready_webhooks("", NOW, 2) == ids_of(4, 7)
        assert read.ready_webhooks(id_of(7), NOW, 9) == ids_of(9, 10)

    def test_overdue_jobs_are_those_on_a_timer_earliest_first(self, storage: Storage) -> None:
        read, write = stocked(storage)
        jobs = [replace(row, due_at=NOW - row.state) for row in one_in_each_state(10)]
        just_due = job(1, state=JobState.WAITING, webhook_id=B)
        write.save_jobs([*jobs, just_due, *one_in_each_state(20, due_at=NOW + 1)])
        overdue = [*[row for row in jobs[::-1] if row.state in _TIMED], just_due]
        assert read.overdue_jobs(NOW, 99) == overdue
        assert read.overdue_jobs(NOW, 2) == overdue[:2]

    def test_running_and_waiting_jobs_are_found_by_when_they_were_written(
        self, storage: Storage
    ) -> None:
        read, write = stocked(storage)
        later = one_in_each_state(10, updated_at=NOW + 1)
        write.save_jobs(later + one_in_each_state(20, due_at=NOW + 1))
        wanted = later[JobState.RUNNING], later[JobState.WAITING]
        assert unordered(read.jobs_written_after(NOW, 99)) == bag(*wanted)
        assert read.jobs_written_after(NOW, 1) in ([row] for row in wanted)

    def test_jobs_are_counted_in_each_state_but_tentative(self, storage: Storage) -> None:
        read, write = stocked(storage)
        counted = [state for state in STATES if state != JobState.TENTATIVE]
        assert read.count_jobs() == dict.fromkeys(counted, 0)
        for state in STATES:
            write.save_jobs([job(10 * state + n, state=state) for n in range(state + 1)])
        assert read.count_jobs() == {state: state + 1 for state in counted}

    def test_the_oldest_due_time_is_of_a_job_that_could_start(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        assert read.oldest_due(NOW) is None
        stocked(storage)
        write.save_webhooks([webhook(1, has_held=1), webhook(2, state="paused", has_held=1)])
        stuck = (JobState.RUNNING, JobState.PARKED, JobState.TENTATIVE)
        write.save_jobs([job(state, state=state, due_at=1) for state in stuck])
        write.save_jobs(one_in_each_state(10, webhook_id=B, due_at=1))
        write.save_jobs([job(20, state=JobState.WAITING, due_at=NOW + 1)])
        assert read.oldest_due(NOW) is None
        could_start = (JobState.READY, JobState.WAITING, JobState.SCHEDULED, JobState.HELD)
        for age, state in enumerate((*could_start, JobState.READY)):
            write.save_jobs([job(30 + age, state=state, due_at=NOW - age)])
            assert read.oldest_due(NOW) == NOW - age
