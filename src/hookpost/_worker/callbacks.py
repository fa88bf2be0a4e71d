"""Make the stored calls of one of the host's callbacks, on a thread that no delivery waits for."""

import contextlib
import contextvars
import math
import threading
import time
from collections.abc import Callable
from functools import partial

from hookpost._stored.database import Database
from hookpost._telemetry.health import Health
from hookpost._worker.host_loop import HostLoop, LoopEndedError
from hookpost._worker.owed import Lease, Owed
from hookpost.errors import StorageError

_LARGEST_BATCH = 200
# Calls are settled and read again this often, which renews their lease and heeds an erasure.
_BATCH_SECONDS = 0.05
_LONG_CALL_SECONDS = 30
_STAY_SECONDS = 1.5
_AFTER_A_FAULT_SECONDS = 0.5
_FAULTS_UNTIL_LATER = 10
_inside = contextvars.ContextVar("hookpost_callback", default=False)


class Callback:
    """Its thread lives only while there are calls to make, or a running worker polls for them."""

    def __init__(
        self,
        function: Callable[..., object],
        owed: Owed,
        database: Database,
        health: Health,
    ) -> None:
        self._function = function
        self._owed = owed
        self._name = owed.callback
        self._database = database
        self.host_loop = HostLoop()
        self._health = health
        self._changed = threading.Condition()
        self._asked = 0
        self._served = 0
        self._stay = False
        self._until = math.inf
        self._call_began_at = math.inf
        self._has_thread = False

    def wake(self, *, stay: bool) -> None:
        """See that all calls that are due get made."""
        self._until = math.inf
        if time.monotonic() - self._call_began_at > _LONG_CALL_SECONDS:
            problem = f"a call of {self._name} has not returned, and holds up the later ones"
            self._health.report(self._name, problem, lasts=_LONG_CALL_SECONDS)
        if self._database.is_private():
            if not _inside.get():
                contextvars.copy_context().run(self._make_due_calls)
            return
        with self._changed:
            self._asked += 1
            self._stay = stay
            self._changed.notify_all()
            if not self._has_thread:
                # An interpreter that is exiting starts no thread. The calls stay stored.
                with contextlib.suppress(RuntimeError):
                    name = f"hookpost-{self._name}"
                    threading.Thread(target=self._run, name=name, daemon=True).start()
                    self._has_thread = True

    def wait(self, deadline: float) -> None:
        """Wait until the calls so far have returned, unless one of them waits for this caller."""
        if _inside.get():
            return
        with self._changed:
            asked = self._asked
            while self._has_thread and self._served < asked and time.monotonic() < deadline:
                if self.host_loop.is_blocked_by_caller():
                    return
                self._changed.wait(min(deadline - time.monotonic(), _BATCH_SECONDS))

    def leave(self, deadline: float) -> None:
        """Make the calls that are due until the deadline. The rest stay for the next worker."""
        with self._changed:
            self._stay = False
            self._until = deadline
            self._changed.notify_all()
        self.wait(deadline)

    def _run(self) -> None:
        while True:
            asked = self._asked
            self._make_due_calls()
            with self._changed:
                self._served = asked
                self._changed.notify_all()
                self._changed.wait_for(partial(self._is_needed_after, asked), _STAY_SECONDS)
                if self._asked == asked:
                    self._has_thread = False
                    return

    def _is_needed_after(self, asked: int) -> bool:
        return self._asked > asked or not self._stay

    def _make_due_calls(self) -> None:
        _inside.set(True)
        lease, faults = Lease(), 0
        while faults < _FAULTS_UNTIL_LATER and not self._database.closed:
            try:
                size = 0 if self._has_left() else min(2 * len(lease.done) + 1, _LARGEST_BATCH)
                lease = self._owed.exchange(lease, size)
                if not lease.untried:
                    return
                self._call_some(lease)
            except Exception as error:
                unexpected = None if isinstance(error, StorageError) else error
                problem = f"{self._name} cannot be called: {error}"
                self._health.report(self._name, problem, lasts=60, error=unexpected)
                faults += 1
                time.sleep(_AFTER_A_FAULT_SECONDS)

    def _call_some(self, lease: Lease) -> None:
        makers = self._owed.load(lease.untried)
        deadline = time.monotonic() + _BATCH_SECONDS
        for make_record in makers:
            call = lease.untried.popleft()
            self._call_began_at = time.monotonic()
            try:
                self.host_loop.finish(self._function(make_record()))
            except BaseException as error:
                problem = f"{self._name} raised {type(error).__name__}"
                self._health.report(self._name, problem, error=error)
                # A host that is shutting down takes away what the call needs.
                is_cut_off = isinstance(error, LoopEndedError) or self._has_left()
                (lease.cut_off if is_cut_off else lease.raised).append(call)
            else:
                self._health.clear(self._name)
                lease.done.append(call)
            self._call_began_at = math.inf
            if time.monotonic() > deadline or self._has_left():
                return

    def _has_left(self) -> bool:
        return time.monotonic() >= self._until
