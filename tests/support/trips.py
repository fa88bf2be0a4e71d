"""A loopback relay to PostgreSQL that counts round trips."""

import contextlib
import select
import socket
import threading
from urllib.parse import urlsplit


class CountingRelay:
    """It serves one connection. A trip is counted each time the server starts to answer."""

    def __init__(self, url, before_sending=lambda data: None):
        self.trips = 0
        self._before_sending = before_sending
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        threading.Thread(target=self._serve, daemon=True).start()

    def trips_of(self, call):
        before = self.trips
        call()
        return self.trips - before

    def _serve(self):
        with self._listener:
            client, _ = self._listener.accept()
        server = socket.create_connection(("127.0.0.1", self._port))
        with client, server, contextlib.suppress(OSError):
            last = None
            while ready := select.select([client, server], [], [], 60)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                self._before_sending(data)
                self.trips += ready[0] is server and last is client
                last = ready[0]
                (client if last is server else server).sendall(data)
