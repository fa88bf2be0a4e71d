"""Waiting on libcurl's sockets. Its own `select` cannot be woken, and stops at descriptor 1,023."""

import contextlib
import selectors
import socket

import pycurl

_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}
_LONGEST_WAIT = 3600
# The sockets change with every request, which costs `poll` no system call, unlike `epoll`.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Sockets:
    def __init__(self, multi: pycurl.CurlMulti) -> None:
        self._multi = multi
        self._selector: selectors.BaseSelector = _Selector()
        self._watched: set[int] = set()
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._selector.register(self._bell, selectors.EVENT_READ)
        multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)

    def wait(self, seconds: float | None) -> list[int]:
        """Wait for a socket, a timer of libcurl's or `wake`. Return the sockets that are ready."""
        seconds = _LONGEST_WAIT if seconds is None else min(seconds, _LONGEST_WAIT)
        if (timer_ms := self._multi.timeout()) >= 0:
            seconds = min(seconds, timer_ms / 1000)
        ready = []
        for key, _ in self._selector.select(seconds):
            if key.fileobj is self._bell:
                self._bell.recv(4096)
            else:
                ready.append(key.fd)
        return ready

    def act(self, ready: list[int]) -> None:
        """Let libcurl work on these sockets, and on its timers."""
        multi = self._multi
        for descriptor in ready:
            multi.socket_action(descriptor, 0)
        if multi.timeout() == 0:
            multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)

    def wake(self) -> None:
        # A full buffer already wakes the loop, and a closed socket has no loop to wake.
        with contextlib.suppress(OSError):
            self._ringer.send(b"!")

    def close(self) -> None:
        self._selector.close()
        self._ringer.close()
        self._bell.close()

    def _watch(self, what: int, descriptor: int, *_: object) -> None:
        if descriptor in self._watched:
            self._watched.remove(descriptor)
            self._selector.unregister(descriptor)
        if what in _EVENTS:
            self._watched.add(descriptor)
            self._selector.register(descriptor, _EVENTS[what])
