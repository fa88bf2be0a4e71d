"""The pages behind each example's own login, in a browser."""

import os
import re
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.processes import ROOT, output, running, serving
from tests.web.support import click, fill, says


@pytest.fixture(params=["fastapi", "flask", "django"])
def shop(request, database, tmp_path):
    """The address of a running example. Django runs under WSGI on SQLite, and else under ASGI."""
    url = database if "://" in database else ""
    # A connection that the browser leaves idle can hold one of gunicorn's threads.
    runner, app, *more = {
        "fastapi": "uvicorn fastapi_shop:app",
        "flask": "gunicorn flask_shop:app --preload --workers 2 --threads 8",
        "django": "uvicorn django_shop:asgi" if url else "gunicorn django_shop:wsgi --threads 8",
    }[request.param].split()
    options = {"cwd": tmp_path, "env": os.environ | {"DATABASE_URL": url}}
    with ExitStack() as stack:
        if request.param == "django":
            manage = (sys.executable, ROOT / "examples/django_shop.py")
            output(*manage, "migrate", **options)
            stack.enter_context(running(*manage, "hookpost_worker", **options))
        yield stack.enter_context(serving(runner, app, ROOT / "examples", *more, **options))


def post_twice(route):
    if route.request.method == "POST":
        assert route.fetch(max_redirects=0).status < 400
    route.continue_()


def test_a_shops_pages_stand_forms_that_are_sent_twice_and_two_tabs(shop, open_tab, server):
    first = open_tab()
    first.context.route(re.compile(r"/(new|ping|replay|delete)\b"), post_twice)
    first.goto(f"{shop}/login/acme")
    root = first.url
    click(first, "Add webhook")
    fill(first, {"URL": server.url})
    click(first, "Create webhook")
    click(first, "Done")
    click(first, "Send test event")
    expect(first.locator("h1")).to_have_text("test.ping Success")
    click(first, "Replay")
    says(first, "replaying")
    expect(first.locator("tbody .success")).to_have_count(2)

    second = first.context.new_page()
    for tab in (first, second):
        tab.goto(root)
        expect(tab.get_by_role("listitem")).to_have_count(1)
        click(tab, server.url)
        click(tab, "Edit")
    for tab, boxes in [
        (first, {"Requests per second": "5"}),
        (second, {"Description": "Mine"}),
    ]:
        fill(tab, boxes)
        click(tab, "Save")
        says(tab, "5 per second")
    click(second, "Delete")
    click(second, "Delete webhook")
    says(second, "The webhook was deleted.")
    assert len(server.requests) == 2


def test_the_demo_serves_pages_with_deliveries(page):
    with serving("uvicorn", "pages:app", ROOT / "examples") as url:
        page.goto(f"{url}/v1/manage")
        click(page, "Warehouse")
        expect(page.locator("tbody tr")).to_have_count(25)
