"""What customers and staff come to do, in a browser."""

import re
from datetime import timedelta

import httpx
import pytest
from playwright.sync_api import expect

from hookpost import NewEvent, receive
from hookpost.formats import StandardFormat
from tests.support.hooks import URL, sent
from tests.web.support import OFFER, ORDER, click, control, fill, new_cert, says


@pytest.fixture
def hooks(fake):
    return fake(**OFFER)


def test_a_customer_adds_tests_changes_and_deletes_a_webhook(page, root, hooks, receiver, clock):
    def verifies(secret):
        request = receiver.requests[-1]
        return receive(
            request.content, request.headers, secret, format=StandardFormat(), now=clock()
        )

    hooks.start()
    page.goto(f"{root}?utm_source=mail")
    says(page, "No webhooks yet")
    click(page, "Add webhook")
    fill(
        page,
        {"URL": f" {URL} ", "Description": "Billing", "Filter as JSON": '{"data": {"id": 17}}'},
    )
    page.get_by_label("Only the types that I choose").check()
    expect(page.get_by_label("order.old")).to_have_count(0)
    page.get_by_label("order.paid").check()
    fill(page, {"Patterns": "kits/*", "Headers, one to a line": "X-Key: the-header"})
    page.get_by_text("The body and the signature").click()
    page.get_by_label("Format").select_option("standard")
    click(page, "Create webhook")
    secret = page.locator("#secret").inner_text()
    [webhook] = hooks.webhooks()
    assert (webhook.events, webhook.filter) == (("kits/*", "order.paid"), {"data": {"id": 17}})
    page.reload()
    assert secret not in page.content()

    click(page, "Send test event")
    expect(page.locator("h1")).to_have_text("test.ping Success")
    assert verifies(secret)
    click(page, "Billing")
    click(page, "Send an example")
    says(page, "your receiver may act on it")
    click(page, "Send example")
    expect(page.locator("h1")).to_have_text("order.paid Success")
    assert (sent(receiver)[-1], receiver.requests[-1].headers["X-Key"]) == (ORDER, "the-header")

    click(page, "Billing")
    click(page, "Rotate secret")
    page.get_by_label("The old secret stops signing").select_option("In an hour")
    click(page, "Rotate secret")
    new_secret = page.locator("#secret").inner_text()
    click(page, "Done")
    says(
        page, f"The old one also signs, until {clock() + timedelta(hours=1):%Y-%m-%d %H:%M:%S} UTC"
    )
    click(page, "End the old secret now")
    says(page, "The old secret no longer signs")
    hooks.send("order.paid", ORDER, tenant="acme")
    assert verifies(new_secret) and " " not in receiver.requests[-1].headers["webhook-signature"]

    click(page, "Delete")
    click(page, "Delete webhook")
    says(page, "No webhooks yet")
    page.goto(f"{root}/webhooks/{webhook.id}")
    says(page, "This webhook was deleted")
    page.context.add_cookies([{"name": "caller", "value": "other", "url": "http://127.0.0.1"}])
    page.reload()
    says(page, "There is nothing here")


def test_logins_are_given_shown_without_their_secrets_and_removed(page, root, hooks):
    cert = new_cert()
    page.goto(f"{root}/new")
    fill(page, {"URL": URL, "Token URL": f"{URL}/token", "Client ID": "shop"})
    fill(page, {"Client secret": "the-secret", "Certificate": cert.cert, "Private key": cert.key})
    click(page, "Create webhook")
    click(page, "Done")
    says(page, f"shop at {URL}/token")
    says(page, "A client certificate")
    click(page, "Edit")
    fill(page, {"Scope": "hooks"})
    click(page, "Save")
    click(page, "Edit")
    assert next(hooks.webhooks()).auth["scope"] == "hooks"
    fill(page, {"Token URL": "https://other.example/token"})
    assert not re.search("the-secret|BEGIN PRIVATE|BEGIN EC", page.content())
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("give the Client secret again")
    page.get_by_label("Remove OAuth2").check()
    page.get_by_label("Remove the stored certificate").check()
    fill(page, {"URL": "https://user:the-password@example.com/in"})
    click(page, "Save")
    says(page, "https://•••:•••@example.com/in")
    [webhook] = hooks.webhooks()
    assert (webhook.auth, webhook.has_client_cert, webhook.has_credentials) == (None, False, True)
    click(page, "Edit")
    page.get_by_label("Remove the stored login").check()
    click(page, "Save")
    says(page, "Your changes were saved")
    assert not next(hooks.webhooks()).has_credentials


@pytest.mark.usefixtures("database")
def test_one_order_is_found_among_thousands_and_sent_where_it_was_missed(
    page, root, hooks, receiver
):
    def add(description, **options):
        return hooks.create_webhook(URL, tenant="acme", description=description, **options)[0]

    asleep = add("Warehouse")
    hooks.update_webhook(asleep.id, state="disabled")
    add("Shipping", events="order.shipped")
    add("Billing", filter={"data": 1017})
    hooks.publish_many(
        NewEvent("order.paid", n, tenant="acme", summary=f"Order {n} was paid", tags=f"order:{n}")
        for n in range(1000, 5500)
    )
    hooks.drain()
    hooks.update_webhook(asleep.id, state="active")
    page.goto(root)
    click(page, "Events")
    for typed in ("1017", "order:1017", str(next(hooks.deliveries()).id)):
        fill(page, {"Search": typed})
        with page.expect_navigation():
            click(page, "Search")
        expect(page.locator("tbody tr")).to_have_text([re.compile("Order 1017 was paid")])
    click(page, "order.paid")
    expect(page.locator("#data")).to_have_text("1017")
    rows = page.get_by_role("listitem")
    expect(rows.filter(has_text="Billing")).to_contain_text("Delivered")
    expect(rows.filter(has_text="Shipping")).to_contain_text("Not subscribed")
    expect(rows.filter(has_text="Warehouse")).to_contain_text("Missed")
    click(page, "Send now")
    says(page, "It is on its way")
    hooks.drain()
    expect(rows.filter(has_text="Warehouse")).to_contain_text("Delivered")
    assert sent(receiver) == [1017, 1017]
    assert hooks.get_webhook(asleep.id).missed_since is not None


@pytest.mark.usefixtures("database")
def test_after_a_long_outage_the_prefilled_form_recovers_all_that_was_missed(
    page, root, hooks, receiver, clock
):
    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    receiver.respond(503)
    for number in range(56):
        clock.advance(timedelta(hours=6))
        hooks.publish("order.paid", number, tenant="acme")
        hooks.drain()
    receiver.respond(200)
    receiver.requests.clear()
    page.goto(f"{root}/webhooks/{webhook.id}")
    says(page, re.compile(r"failing since \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"))
    click(page, "Enable")
    says(page, "may still be owed")
    click(page, "Recover missed events")
    prefilled = page.get_by_label("Since").input_value()
    fill(page, {"Since": f"{clock():%d %B %Y}", "Until": f"{clock():%Y-%m-%d}"})
    click(page, "Recover events")
    says(page, "queued again")
    todays = hooks.drain()
    click(page, "Recover missed events")
    expect(page.get_by_label("Since")).to_have_value(prefilled)
    click(page, "Recover events")
    expect(page.locator("#notice")).to_have_text(f"{56 - todays} events were queued again.")
    expect(page.locator("#owed")).to_have_count(0)
    hooks.drain()
    assert todays > 0 and sorted(sent(receiver)) == list(range(56))


def test_a_failed_attempt_says_what_came_or_comes_next(page, root, hooks, receiver, clock):
    def sequel_of(row):
        page.goto(f"{root}/webhooks/{webhook.id}/deliveries/{row.id}")
        return page.locator("#sequel").inner_text()

    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    receiver.respond(500)
    [first] = hooks.send("order.paid", 1, tenant="acme")
    clock.advance(10)
    replay = hooks.replay(first.id)
    ping = hooks.ping(webhook.id)
    hooks.drain()
    planned = hooks.outcomes(first.system_event_id)[0].next_retry_at
    assert planned > clock()
    expected = f"Will retry at {planned:%Y-%m-%d %H:%M:%S} UTC."
    assert sequel_of(first) == sequel_of(replay) == expected
    assert sequel_of(ping).startswith("Given up")

    receiver.respond(200)
    sequel_of(first)
    click(page, "Replay")
    says(page, "This page updates by itself")
    control(page, "Replay").focus()
    hooks.drain()
    expect(page.locator("#announcer")).to_have_text("Delivered.")
    expect(control(page, "Replay")).to_be_focused()
    assert sequel_of(first).startswith("Delivered later")

    for _ in range(25):
        hooks.replay(first.id)
    page.reload()
    says(page, "Only the newest 25 attempts are shown")


@pytest.mark.usefixtures("database")
def test_deliveries_are_filtered_and_paged_on_a_phone_and_by_keyboard(
    open_tab, root, hooks, receiver, clock
):
    def numbers():
        return [int(text) for text in page.locator("tbody small").all_inner_texts()]

    def turn_by_keyboard(name):
        for _ in range(4):
            page.keyboard.press("Tab")
            if page.locator(":focus").inner_text() == name:
                break
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator("tbody tr").first).to_be_in_viewport()

    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    hooks.send("order.shipped", 0, tenant="acme", summary="99")
    receiver.respond(httpx.Response(503))
    hooks.publish_many(NewEvent("order.paid", n, tenant="acme", summary=str(n)) for n in range(80))
    hooks.drain()
    page = open_tab(viewport={"width": 360, "height": 640})
    page.goto(f"{root}/webhooks/{webhook.id}")
    says(page, re.compile(r"1 succeeded\s+80 failed"))
    page.get_by_label("Status").select_option("failed")
    fill(page, {"Since (UTC)": f"{clock():%Y/%m/%d}", "Until (UTC)": f"{clock():%d %b %Y}"})
    with page.expect_navigation():
        click(page, "Filter")
    expect(page.locator("tbody tr").first).to_be_in_viewport()
    for name, newest in [("Older", 54), ("Older", 29), ("Newer", 54), ("Newer", 79)]:
        turn_by_keyboard(name)
        assert numbers() == list(range(newest, newest - 25, -1))

    page.get_by_label("Status").select_option("success")
    click(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.go_back()
    expect(page.locator("tbody .failed")).to_have_count(25)
    expect(page.get_by_label("Status")).to_have_value("failed")


def test_staff_find_a_tenants_webhook_suspend_it_and_always_see_whose_it_is(open_tab, root, hooks):
    wanted, _ = hooks.create_webhook("https://erp.example.com/", tenant="acme", description="Stock")
    [row] = hooks.send("order.paid", 1, tenant="acme")
    for n in range(55):
        hooks.create_webhook(URL, tenant=f"shop-{n}")
    page, customer = open_tab("staff"), open_tab("acme")
    page.goto(root)
    for name, count in [("Older", 25), ("Older", 6), ("Newer", 25), ("Older", 6)]:
        with page.expect_navigation():
            click(page, name)
        expect(page.get_by_role("listitem")).to_have_count(count)
    for typed in ("ACM", "Erp.Example", " stock "):
        page.goto(f"{root}?search={typed}")
        expect(page.get_by_role("listitem")).to_have_text([re.compile("Stock")])

    here = f"/webhooks/{wanted.id}"
    tails = ["", "/edit", "/rotate", "/recover", "/delete", "/example", f"/deliveries/{row.id}"]
    for path in [f"/events/{row.system_event_id}", *(here + tail for tail in tails), here]:
        page.goto(root + path)
        says(page, "Tenant acme")
    click(page, "Suspend")
    says(page, "Tenant acme")
    click(page, "Suspend webhook")
    expect(page.locator("h1")).to_have_text("Stock Suspended")
    customer.goto(root + here)
    says(customer, "To have that lifted, contact support")
    expect(customer.locator("#state .actions, #settings .actions")).to_have_count(0)
    click(page, "Lift the suspension")
    expect(page.locator("h1")).to_have_text("Stock Active")

    page.goto(f"{root}/new")
    fill(page, {"URL": URL})
    click(page, "Create webhook")
    expect(page.get_by_role("alert")).to_contain_text("Tenant is empty")
    page.get_by_label("No tenant").check()
    click(page, "Create webhook")
    says(page, "The webhook was created")
    assert next(hooks.webhooks()).tenant is None
