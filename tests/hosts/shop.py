"""A WSGI host that makes its dispatcher at import. A request's path names what it should do."""

import os

from hookpost import Dispatcher, HookpostError
from hookpost.testing import FakeReceiver
from tests.support.hooks import URL, open_storage

hooks = Dispatcher(open_storage(os.environ["DATABASE"]), transport=FakeReceiver())
if os.environ.get("USE_AT_IMPORT"):
    hooks.publish("at.import", 0)


def manage():
    webhook, _ = hooks.create_webhook(URL, events="a")
    hooks.rotate_secret(webhook.id)
    hooks.update_webhook(webhook.id, state="paused")
    hooks.update_webhook(webhook.id, state="active")
    hooks.delete_webhook(hooks.create_webhook(URL)[0].id)
    hooks.stats()


ACTIONS = {
    "/manage": manage,
    "/publish": lambda: hooks.publish("a", 1),
    "/send": lambda: hooks.send("a", 1),
    "/start": hooks.start,
    "/run": hooks.run,
    "/drain": hooks.drain,
}


def application(environ, start_response):
    try:
        ACTIONS[environ["PATH_INFO"]]()
        answer = "done"
    except HookpostError as error:
        answer = str(error)
    start_response("200 OK", [("Content-Length", str(len(answer.encode())))])
    return [answer.encode()]
