"""`hooks`: the dispatcher that the settings describe, made when it is first needed."""

import threading
from typing import Any, NamedTuple

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured

from hookpost import Dispatcher
from hookpost._api.lazy import LazyDispatcher
from hookpost._values.process import PerProcess
from hookpost.django import _callbacks, _settings, _under_test
from hookpost.django._storage import DjangoStorage
from hookpost.django.testing import receiver

_DIALLING = ("ca_file", "client_cert", "proxy")


class _Made(NamedTuple):
    dispatcher: Dispatcher
    test: object


_made: _Made | None = None
_making = PerProcess(threading.RLock)


def make() -> Dispatcher:
    """A new dispatcher from the settings. It touches neither the database nor the network."""
    storage, options = DjangoStorage(_settings.database()), _settings.dispatcher_options()
    if _under_test.is_on() and not _under_test.has_own_transport():
        options |= dict.fromkeys(_DIALLING) | {"transport": receiver}
    for name, value in options.items():
        if name.startswith("on_") and callable(value):
            options[name] = _callbacks.with_orm(value, on_hosts_thread=storage.is_private())
    with _settings.blamed():
        return Dispatcher(storage, **options)


def follow_setting(setting: str, **_: Any) -> None:
    if setting in ("HOOKPOST", "DATABASES"):
        _replace(None)


def _current() -> Dispatcher:
    """Each test gets its own, so that nothing which a worker has learnt leaks into the next."""
    global _made
    made, test = _made, _under_test.current_test()
    if made is not None and made.test == test:
        return made.dispatcher
    # Importing a dotted path waits for other threads' imports, so it must not hold the lock.
    new = _Made(make(), test)
    with _making.get():
        if _made is None or _made.test != test:
            _replace(new)
            return new.dispatcher
        return _made.dispatcher


def _replace(new: _Made | None) -> None:
    global _made
    old, _made = _made, new
    if old is not None:
        old.dispatcher.close()


class _Hooks(LazyDispatcher):
    def start(self) -> None:
        """Start this process's worker in the background. Call it in `wsgi.py` or `asgi.py`."""
        if not apps.ready:
            raise ImproperlyConfigured(
                "hooks.start() was called while the apps were loading, so it would also send "
                "real webhooks during migrate and test; call it at the end of wsgi.py or asgi.py"
            )
        super().start()


hooks: Dispatcher = _Hooks(_current)
"""A `Dispatcher` on Django's connection, with the options in the `HOOKPOST` setting."""
