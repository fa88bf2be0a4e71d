"""Name look-ups that cannot hold each other up."""

import socket
import threading
from collections.abc import Callable, Iterator
from queue import SimpleQueue

from hookpost._http import fork_locks
from hookpost._http.exchange import Exchange

Found = list[str] | Exception
"""A name's addresses, or why it has none."""
# A look-up that has taken longer is waiting for the network, and holds no lock.
_FORKS_WAIT_SECONDS = 2


class Resolver:
    """Gives each name a thread. In a pool, such as libcurl's, a few that hang delay the rest."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._waiting: dict[str, set[Exchange]] = {}
        self._found: SimpleQueue[tuple[str, Found]] = SimpleQueue()

    def look_up(self, exchange: Exchange) -> None:
        """Raises `RuntimeError` if the process can start no more threads."""
        host, port = exchange.target.host, exchange.target.port
        if host not in self._waiting:
            threading.Thread(
                target=self._run, args=[host, port], name="hookpost-dns", daemon=True
            ).start()
            self._waiting[host] = set()
        self._waiting[host].add(exchange)

    def forget(self, exchange: Exchange) -> None:
        self._waiting.get(exchange.target.host, set()).discard(exchange)

    def finished(self) -> Iterator[tuple[Exchange, Found]]:
        while not self._found.empty():
            host, found = self._found.get()
            for exchange in self._waiting.pop(host):
                yield exchange, found

    def _run(self, host: str, port: int) -> None:
        found: Found
        try:
            # As bytes, the name skips Python's own IDNA codec.
            name = host.encode()
            with fork_locks.new(_FORKS_WAIT_SECONDS):
                entries = socket.getaddrinfo(name, port, socket.AF_UNSPEC, socket.SOCK_STREAM)
            found = [str(address[0]) for *_, address in entries]
        except Exception as error:
            found = error
        self._found.put((host, found))
        self._wake()
