import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from fastapi import FastAPI

from hookpost.web import Access, create_app
from tests.support.processes import free_port, until

CALLERS = {
    "acme": Access("acme"),
    "other": Access("other"),
    "reader": Access("acme", read_only=True),
    "staff": Access.all_tenants(),
}


def authorize(request):
    return CALLERS.get(request.cookies.get("caller"))


@contextmanager
def served(app):
    """Run an app under uvicorn on loopback, and give its address."""
    server = uvicorn.Server(uvicorn.Config(app, port=free_port(), log_config=None, ws="none"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        until(lambda: server.started)
        yield f"http://127.0.0.1:{server.config.port}"
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="package")
def host():
    """One server for all tests. Each test mounts an app of its own in it."""
    app = FastAPI()
    with served(app) as address:
        yield app, address


@pytest.fixture
def hooks(hookpost_dispatcher):
    return hookpost_dispatcher


@pytest.fixture
def mount(host, hooks):
    def mount(authorize=authorize):
        host[0].router.routes.clear()
        host[0].mount("/a/v1", create_app(hooks, authorize))
        return f"{host[1]}/a/v1"

    return mount


@pytest.fixture
def client(mount):
    with httpx.Client(base_url=mount(), cookies={"caller": "acme"}) as client:
        yield client
