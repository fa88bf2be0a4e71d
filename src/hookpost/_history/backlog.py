"""The size and the age of the backlog."""

from datetime import timedelta

from hookpost._stored.database import Database
from hookpost.errors import StorageError
from hookpost.records import Stats
from hookpost.storage import JobState


def stats(database: Database, *, running: bool = False, problems: tuple[str, ...] = ()) -> Stats:
    now = database.now()
    try:
        jobs, oldest = database.read(lambda tx: (tx.count_jobs(), tx.oldest_due(now)))
    except StorageError as error:
        return Stats(running, False, (*problems, str(error)))
    return Stats(
        running=running,
        healthy=not problems,
        problems=problems,
        backlog=sum(jobs.values()) - jobs[JobState.RUNNING],
        scheduled=jobs[JobState.WAITING] + jobs[JobState.SCHEDULED],
        in_flight=jobs[JobState.RUNNING],
        oldest_due_age=timedelta(microseconds=0 if oldest is None else max(now - oldest, 0)),
    )
