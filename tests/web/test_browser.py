import re

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from hookpost import NewEvent, receive
from tests.support.hooks import URL
from tests.support.processes import ROOT, program, serving

MARKUP = "\"'><img src=x onerror=alert(1)></textarea></pre></title>{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


@pytest.fixture
def root(mount):
    return f"{mount()}/manage"


@pytest.fixture
def page(browser, root):
    """It fails the test on a script error, a breach of the policy, or a request to another site."""
    context, faults = browser.new_context(), []
    context.add_cookies([{"name": "caller", "value": "acme", "url": root.split("/a/")[0]}])
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda one: one.url.startswith("http://127.0.0.1:") or faults.append(one))
    yield page
    context.close()
    assert faults == []


def click(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def test_a_customer_adds_tests_changes_and_deletes_a_webhook(page, root, hooks, receiver):
    def verifies(secret):
        return receive(receiver.requests[-1].content, receiver.requests[-1].headers, secret)

    hooks.start()
    page.goto(root)
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
    click(page, "Add webhook")
    page.get_by_label("URL").fill("http://u:the-password@example.com/?to=a@b.com")
    page.get_by_label("Description").fill("Billing")
    page.get_by_label("Custom headers").fill("X-Key: the-header")
    click(page, "Create webhook")
    expect(page.get_by_role("alert")).to_have_text("url must use https")
    expect(page.get_by_label("URL")).to_have_value("http://[REDACTED]@example.com/?to=a@b.com")
    assert not re.search("the-password|the-header", page.content())
    page.get_by_label("URL").fill(f" {URL} ")
    page.get_by_label("Custom headers").fill("X-Key: the-header")
    click(page, "Create webhook")
    secret = page.locator("#secret").inner_text()
    page.wait_for_url(re.compile("/webhooks/"))
    page.reload()
    assert secret not in page.content()

    click(page, "Send test event")
    expect(page.locator("h1")).to_have_text("test.ping success")
    assert verifies(secret)
    click(page, "Billing")
    click(page, "Edit")
    page.get_by_label("Events").fill("order.*, user.created")
    click(page, "Save")
    click(page, "Pause")
    expect(page.locator("h1")).to_contain_text("paused")
    [webhook] = hooks.webhooks()
    assert (webhook.events, list(webhook.headers)) == (("order.*", "user.created"), ["X-Key"])
    click(page, "Resume")
    click(page, "Rotate secret")
    click(page, "Rotate secret")
    secret = page.locator("#secret").inner_text()
    hooks.send("order.paid", 1, tenant="acme")
    assert verifies(secret)
    click(page, "Done")
    click(page, "Delete")
    click(page, "Delete webhook")
    expect(page.get_by_text("No webhooks yet")).to_be_visible()


def test_support_finds_a_failure_replays_it_and_recovers_the_rest(page, root, hooks, receiver):
    hooks.create_webhook(URL, tenant="acme")
    receiver.respond(200, httpx.Response(503, text="Down for upkeep"))
    hooks.publish_many(NewEvent("order.paid", n, tenant="acme") for n in range(31))
    hooks.drain()
    page.goto(root)
    click(page, URL)
    page.get_by_label("Status").select_option("failed")
    page.get_by_label("Since (UTC)").fill("2020/1/1 9:00")
    click(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(25)
    click(page, "Older")
    expect(page.locator("tbody tr")).to_have_count(5)
    click(page, "order.paid")
    expect(page.get_by_text("Down for upkeep")).to_be_visible()

    receiver.respond(200)
    click(page, "Replay")
    expect(page.locator("h1")).to_have_text("order.paid pending")
    hooks.drain()
    expect(page.locator("h1")).to_have_text("order.paid success")
    expect(page.locator("tbody tr")).to_have_count(2)
    click(page, URL)
    click(page, "Recover")
    click(page, "Recover events")
    expect(page.get_by_role("status")).to_have_text("29 events were queued again.")
    hooks.drain()
    expect(page.locator("tbody .success")).to_have_count(25)


def test_strangers_text_stays_text_and_every_page_fits_a_phone(page, root, hooks, receiver):
    url = f"{URL}/{MARKUP.replace(' ', '')}/{'long' * 60}"
    webhook, _ = hooks.create_webhook(url, tenant="acme", description=f"{MARKUP}\nsecond line")
    receiver.respond(httpx.Response(500, text=MARKUP, headers={"X-Echo": MARKUP}))
    [row] = hooks.send("<b>", {MARKUP: "x" * 500}, tenant="acme", summary=MARKUP)
    here = f"/webhooks/{webhook.id}"
    page.set_viewport_size({"width": 360, "height": 700})
    for tail in ("", "/delete", "/rotate", "/recover", f"/deliveries/{row.id}", "/edit", None):
        page.goto(root if tail is None else root + here + tail)
        assert MARKUP in page.locator("body").text_content()
        assert page.locator("img, b").count() == 0
        assert page.locator("html").evaluate("root => root.scrollWidth") <= 360
    page.goto(f"{root}{here}/edit")
    click(page, "Save")
    assert hooks.get_webhook(webhook.id).description.splitlines() == [MARKUP, "second line"]


def test_the_pages_work_by_keyboard_and_in_the_dark(page, root, hooks):
    def background():
        return page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

    page.goto(root)
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Add webhook")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(f"{URL}\n")
    expect(page.locator("#secret")).to_be_visible()
    assert next(hooks.webhooks()).url == URL


def test_the_example_serves_pages_with_deliveries(page):
    with serving("uvicorn", "pages:app", ROOT / "examples") as url:
        page.goto(f"{url}/v1/manage")
        click(page, "Warehouse")
        expect(page.locator("tbody tr")).to_have_count(25)
