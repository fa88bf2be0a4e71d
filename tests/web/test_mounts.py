"""The pages behind each example's own login, in a browser."""

import os
import sys
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.processes import ROOT, output, running, serving
from tests.web.support import click, double_click, fill, says


@pytest.fixture(params=["fastapi", "flask", "django"])
def shop(request, database, tmp_path):
    """The address of a running example. Django runs under WSGI on SQLite, and else under ASGI."""
    url = database if "://" in database else ""
    runner, app, *more = {
        "fastapi": "uvicorn fastapi_shop:app",
        "flask": "gunicorn flask_shop:app --preload --workers 2",
        "django": "uvicorn django_shop:asgi" if url else "gunicorn django_shop:wsgi --threads 4",
    }[request.param].split()
    options = {"cwd": tmp_path, "env": os.environ | {"DATABASE_URL": url}}
    with ExitStack() as stack:
        if request.param == "django":
            manage = (sys.executable, ROOT / "examples/django_shop.py")
            output(*manage, "migrate", **options)
            stack.enter_context(running(*manage, "hookpost_worker", **options))
        yield stack.enter_context(serving(runner, app, ROOT / "examples", *more, **options))


def test_a_shops_pages_stand_double_clicks_and_two_tabs(shop, open_tab, server):
    first = open_tab()
    first.goto(f"{shop}/login/acme")
    root = first.url
    click(first, "Add webhook")
    fill(first, {"URL": server.url})
    double_click(first, "Create webhook")
    click(first, "Done")
    click(first, "Send test event")
    expect(first.locator("h1")).to_have_text("test.ping Success")
    double_click(first, "Replay")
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
    double_click(second, "Delete webhook")
    says(second, "The webhook was deleted.")
    assert len(server.requests) == 2


def test_the_demo_serves_pages_with_deliveries(page):
    with serving("uvicorn", "pages:app", ROOT / "examples") as url:
        page.goto(f"{url}/v1/manage")
        click(page, "Warehouse")
        expect(page.locator("tbody tr")).to_have_count(25)
