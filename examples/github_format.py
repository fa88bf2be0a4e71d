"""A host's own wire format: GitHub-style requests, signed in `X-Hub-Signature-256`."""

import hashlib
import hmac

from hookpost import Dispatcher, MemoryStorage
from hookpost.formats import WireFormat
from hookpost.testing import FakeReceiver


class GitHubFormat(WireFormat):
    name = "github"

    def body(self, event):
        return event.data_json

    def headers(self, message):
        digest = hmac.new(message.secrets[-1].encode(), message.body, hashlib.sha256).hexdigest()
        return {
            "X-GitHub-Event": message.event_type,
            "X-GitHub-Delivery": message.idempotency_key,
            "X-Hub-Signature-256": f"sha256={digest}",
        }


if __name__ == "__main__":
    receiver = FakeReceiver()  # stands in for the customer's server
    hooks = Dispatcher(MemoryStorage(), format=GitHubFormat(), transport=receiver)
    hooks.create_webhook("https://example.com/webhooks", secret="an existing secret")
    hooks.send("push", {"ref": "refs/heads/main"})
    for name, value in receiver.requests[0].headers.items():
        print(f"{name}: {value}")
    print(receiver.requests[0].content.decode())
