"""Every page is accessible, fits a phone, wears the host's brand, and keeps text as text."""

import httpx
import pytest
from fastapi import Response
from fastapi.responses import HTMLResponse
from playwright.sync_api import expect

from hookpost import EventType
from hookpost.web import Brand
from tests.support.hooks import URL
from tests.support.processes import ROOT, missing
from tests.web.support import OFFER, click, fill, served

MARKUP = "\"'><img src=x onerror=alert(1)></textarea></pre></title>{{7*7}}"
AXE = ROOT / "tests/javascript/node_modules/axe-core/axe.min.js"
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20"/>'


@pytest.fixture
def hooks(fake):
    schema = {"properties": {MARKUP: {"description": MARKUP}}}
    odd = EventType("<b>", description=MARKUP, schema=schema, example=MARKUP)
    return fake(**OFFER | {"event_types": [*OFFER["event_types"], odd]})


@pytest.fixture
def paths(hooks, receiver):
    """Each page, with strangers' text wherever it can stand."""
    webhook, _ = hooks.create_webhook(
        f"{URL}/{MARKUP.replace(' ', '')}/{'long' * 60}",
        tenant=MARKUP,
        description=f"{MARKUP}\nsecond line",
        filter={"data": {"$neq": MARKUP}},
        metadata={MARKUP: MARKUP},
    )
    hooks.rotate_secret(webhook.id, grace=60)
    receiver.respond(httpx.Response(301, text=MARKUP, headers={"Location": MARKUP}))
    [row] = hooks.send("<b>", {MARKUP: "x" * 500}, tenant=MARKUP, summary=MARKUP, tags="<b>")
    here = f"/webhooks/{webhook.id}"
    tails = ["", "/edit", "/delete", "/suspend", "/rotate", "/recover", "/example"]
    return [
        *("", "/events", f"/events/{row.system_event_id}", "/event-types"),
        *(here + tail for tail in (*tails, f"/deliveries/{row.id}")),
    ]


def violations(page, *only):
    if not AXE.exists():
        missing("axe-core")
    page.evaluate(AXE.read_text())
    results = page.evaluate("options => axe.run(options)", {"runOnly": only} if only else {})
    return [(one["id"], one["nodes"][0]["html"]) for one in results["violations"]]


def test_strangers_text_stays_text_and_every_page_fits_a_phone(open_tab, root, hooks, paths):
    page = open_tab("staff", viewport={"width": 360, "height": 700})
    for path in paths:
        page.goto(root + path)
        assert MARKUP in page.locator("body").text_content()
        assert page.locator("img, b").count() == 0
        assert page.locator("html").evaluate("root => root.scrollWidth") <= 360, path
    [before] = hooks.webhooks()
    page.goto(f"{root}/webhooks/{before.id}/edit")
    click(page, "Save")
    expect(page.locator("#notice")).to_be_visible()
    assert list(hooks.webhooks()) == [before]


def test_axe_finds_nothing_on_any_page_in_light_or_dark(open_tab, root, paths):
    def check():
        page.emulate_media(color_scheme="light")
        assert violations(page) == [], page.url
        page.emulate_media(color_scheme="dark")
        assert violations(page, "color-contrast", "link-in-text-block") == [], page.url

    page = open_tab("staff")
    for path in (*paths, "/events?since=junk", "/missing", "/new"):
        page.goto(root + path)
        check()
    fill(page, {"Tenant": "acme", "URL": "junk", "Client ID": "", "Certificate": ""})
    page.get_by_label("Only the types that I choose").check()
    page.get_by_label("order.paid").check()
    click(page, "Create webhook")
    expect(page.get_by_role("alert")).to_be_visible()
    check()
    fill(page, {"URL": URL})
    click(page, "Create webhook")
    expect(page.locator("#secret")).to_be_visible()
    check()


@pytest.mark.parametrize(("color", "drawn"), [(" #FF0 ", "255, 255, 0"), ("001133", "0, 17, 51")])
def test_any_brand_colour_is_readable_also_when_signed_out(page, mount, host, hooks, color, drawn):
    brand = Brand("Shop <b>", color, "/logo.svg", "/home")
    root = f"{mount(brand=brand)}/manage"
    host.app.get("/logo.svg")(lambda: Response(LOGO, media_type="image/svg+xml"))
    hooks.create_webhook(URL, tenant="acme")
    for heading in ("Webhooks", "You are signed out"):
        page.goto(root)
        expect(page.locator("h1")).to_have_text(heading)
        expect(page.locator(".primary")).to_have_css("background-color", f"rgb({drawn})")
        expect(page.get_by_role("link", name="Shop <b>").first).to_have_attribute("href", "/home")
        expect(page.locator("img")).to_have_js_property("naturalWidth", 20)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert violations(page) == []
        page.context.clear_cookies()


def test_the_pages_work_in_a_frame_only_on_the_hosts_own_site(browser, mount, hooks, host):
    async def shell(scope, receive, send):
        frame = f'<iframe src="{host.address}/a/v1/manage/new" height="900"></iframe>'
        if scope["type"] == "http":
            await HTMLResponse(frame)(scope, receive, send)

    with served(shell) as site, browser.new_context() as context:
        context.add_cookies([{"name": "caller", "value": "acme", "url": site}])
        page = context.new_page()
        frame = page.frame_locator("iframe")
        mount()
        page.goto(site)
        expect(frame.get_by_label("URL", exact=True)).to_have_count(0)
        mount(frame_ancestors=site)
        page.goto(site)
        frame.get_by_label("URL", exact=True).fill(URL)
        click(frame, "Create webhook")
        expect(frame.locator("#secret")).to_be_visible()


def test_a_webhook_is_added_by_keyboard_alone(page, root, hooks):
    page.goto(root)
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/new")
    for key in ("Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(f"{URL}\n")
    expect(page.get_by_role("heading", name="Copy the signing secret")).to_be_focused()
    assert next(hooks.webhooks()).url == URL
