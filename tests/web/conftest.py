import asyncio
import shutil
from contextlib import closing

import httpx
import pytest
from fastapi import FastAPI
from playwright.sync_api import sync_playwright

from hookpost import MemoryStorage
from hookpost.web import create_app
from tests.support.hooks import open_storage
from tests.support.processes import program
from tests.web.support import PATIENCE, authorize, served


class Host:
    """The application that mounts the app. It can hold its answers until enough POSTs came."""

    def __init__(self):
        self.app, self.address = FastAPI(), None
        self.posts, self.awaited_posts = 0, 0

    async def __call__(self, scope, receive, send):
        async def send_late(message):
            async with asyncio.timeout(PATIENCE):
                while self.posts < self.awaited_posts and scope.get("method") == "POST":
                    await asyncio.sleep(0.01)
            await send(message)

        self.posts += scope.get("method") == "POST"
        await self.app(scope, receive, send_late)


@pytest.fixture(scope="package")
def host():
    """One server for all tests. Each test mounts an app of its own in it."""
    host = Host()
    with served(host) as host.address:
        yield host


@pytest.fixture
def storage(request):
    """In memory, unless the test asks for each `database`."""
    if "database" not in request.fixturenames:
        yield MemoryStorage()
        return
    with closing(open_storage(request.getfixturevalue("database"))) as storage:
        yield storage


@pytest.fixture
def mount(host, hooks):
    def mount(authorize=authorize, hooks=hooks, **options):
        host.awaited_posts = 0
        host.app.router.routes.clear()
        host.app.mount("/a/v1", create_app(hooks, authorize, **options))
        return f"{host.address}/a/v1"

    return mount


@pytest.fixture
def client(mount):
    with httpx.Client(base_url=mount(), cookies={"caller": "acme"}, timeout=PATIENCE) as client:
        yield client


@pytest.fixture
def root(mount):
    return f"{mount()}/manage"


@pytest.fixture(scope="module")
def browser():
    # While Playwright runs, its thread has a running loop, so it must end before other tests.
    with sync_playwright() as playwright:
        # The shell is the same engine without the browser's own windows, and opens a tab sooner.
        chromium = shutil.which("chromium-headless-shell") or program("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def open_tab(browser):
    """A tab fails the test on a script error, a breach of the policy, or a request elsewhere."""
    contexts, faults = [], []

    def open_tab(caller="acme", **options):
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(PATIENCE * 1000)
        context.add_cookies([{"name": "caller", "value": caller, "url": "http://127.0.0.1"}])
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.on(
            "request", lambda one: one.url.startswith("http://127.0.0.1:") or faults.append(one)
        )
        return page

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(open_tab):
    return open_tab()
