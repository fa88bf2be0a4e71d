"""Watch a signed webhook fail, retry and arrive, then replay it."""

import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from tenacity import wait_fixed

from hookpost import Dispatcher, RetryPolicy, SQLiteStorage, VerificationError, receive


class Receiver(BaseHTTPRequestHandler):
    """A customer's server. It checks each signature, and is down for the first request."""

    secret = ""
    is_up = False

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = receive(body, self.headers, Receiver.secret)
        except VerificationError as error:
            status, note = 401, f"refused ({error})"
        else:
            status = 200 if Receiver.is_up else 503
            note = f"verified {event.type} {event.data}, key {event.idempotency_key}"
            Receiver.is_up = True
        print(f"  receiver: {note} -> {status}")
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


def main(folder):
    server = HTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=server.serve_forever, daemon=True).start()

    hooks = Dispatcher(
        SQLiteStorage(Path(folder, "webhooks.db")),
        retry=RetryPolicy(wait=wait_fixed(1)),
        # By default only public https URLs are reached. This receiver is on loopback.
        allow_http=True,
        allow_networks=["127.0.0.0/8"],
    )
    url = f"http://127.0.0.1:{server.server_port}/webhooks"
    webhook, Receiver.secret = hooks.create_webhook(url, events=["order.*"])

    with hooks:
        print("Publishing. The first attempt fails, and its retry follows in a second.")
        hooks.publish("order.paid", {"id": 17}, summary="Order 17 was paid")
        deadline = time.monotonic() + 20
        while not any(hooks.deliveries(status="success")):
            if time.monotonic() > deadline:
                raise SystemExit("The retry did not arrive.")
            time.sleep(0.05)

        print("Replaying the failed attempt. A replay has a new idempotency key.")
        hooks.replay(next(hooks.deliveries(status="failed")).id)

    print(f"\n{'time':<14}{'attempt':<9}{'status':<9}{'response':<10}{'ms':<5}note")
    for row in reversed(list(hooks.deliveries(webhook.id))):
        when = row.created_at.strftime("%H:%M:%S.%f")[:-3]
        note = "replay" if "replay_of" in row.metadata else "retry" if row.attempt > 1 else ""
        print(
            f"{when:<14}{row.attempt:<9}{row.status:<9}{row.response_status!s:<10}"
            f"{row.duration_ms!s:<5}{note}"
        )
    hooks.close()
    server.shutdown()
    server.server_close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
