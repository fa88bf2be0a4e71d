"""Double clicks, two tabs, stale pages and refused forms do no harm."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from starlette.exceptions import HTTPException

from hookpost import NewEvent, OAuth2, StorageError, receive
from tests.support.hooks import URL
from tests.support.processes import until
from tests.web.support import authorize, click, control, fill, says

HEADERS = "Headers, one to a line"


@pytest.fixture
def webhook(hooks):
    return hooks.create_webhook(URL, tenant="acme", headers={"Authorization": "Bearer abc"})[0]


@pytest.fixture
def here(root, webhook):
    return f"{root}/webhooks/{webhook.id}"


def point_at(page, name):
    page.wait_for_load_state()
    control(page, name).hover()


def press(page, click_count=1):
    """Unlike `click`, this does not wait for the next page."""
    page.mouse.down(click_count=click_count)
    page.mouse.up(click_count=click_count)


def hidden_boxes(answer):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', answer.text))


@pytest.mark.usefixtures("database")
def test_a_double_click_acts_once_and_reports_truly(open_tab, root, host, hooks, receiver, clock):
    def twice(name):
        point_at(page, name)
        posts = host.posts
        host.awaited_posts = posts + 2
        press(page)
        until(lambda: host.posts == posts + 1)
        press(page, click_count=2)
        until(lambda: host.posts == posts + 2)

    # With no script, only the server stands between the two clicks and two actions.
    page = open_tab(java_script_enabled=False)
    page.goto(f"{root}/new")
    fill(page, {"URL": URL})
    twice("Create webhook")
    old_secret = page.locator("#secret").inner_text()
    [webhook] = hooks.webhooks()

    here = f"{root}/webhooks/{webhook.id}"
    page.goto(f"{here}/rotate")
    twice("Rotate secret")
    new_secret = page.locator("#secret").inner_text()
    [row] = hooks.send("a", 1, tenant="acme")
    for secret in (old_secret, new_secret):
        assert receive(
            receiver.requests[0].content, receiver.requests[0].headers, secret, now=clock()
        )

    page.goto(f"{here}/deliveries/{row.id}")
    twice("Replay")
    says(page, "Waiting to be sent")
    page.goto(here)
    twice("Send test event")
    says(page, "Waiting to be sent")
    assert hooks.drain() == 2

    hooks.update_webhook(webhook.id, state="disabled")
    hooks.publish_many(NewEvent("a", n, tenant="acme") for n in range(32))
    page.goto(here)
    twice("Enable")
    says(page, "may still be owed")
    expect(page.locator("#notice")).to_have_count(0)
    click(page, "Recover missed events")
    twice("Recover events")
    says(page, "32 events were queued again.")

    click(page, "Delete")
    twice("Delete webhook")
    says(page, "The webhook was deleted.")


def test_the_second_click_does_nothing_on_the_page_that_the_first_brought(page, here):
    page.goto(here)
    click(page, "Pause")
    point_at(page, "Resume")
    page.evaluate("addEventListener('submit', event => { event.preventDefault(); wasSent = 1 })")
    for click_count, is_sent in [(2, False), (1, True)]:
        press(page, click_count)
        assert page.evaluate("'wasSent' in window") == is_sent


def test_a_form_that_met_an_outage_after_it_acted_does_not_act_again(
    client, hooks, webhook, monkeypatch
):
    def lose_the_answer(*arguments, **options):
        secrets.append(rotate(*arguments, **options))
        raise StorageError("the connection was lost")

    view, path = type(hooks.for_customer("acme")), f"/manage/webhooks/{webhook.id}/rotate"
    secrets, rotate = [], view.rotate_secret
    with monkeypatch.context() as patch:
        patch.setattr(view, "rotate_secret", lose_the_answer)
        refused = client.post(path, data=hidden_boxes(client.get(path)) | {"grace": "3600"})
    assert secrets[0] in client.post(path, data=hidden_boxes(refused) | {"grace": "3600"}).text


@pytest.mark.usefixtures("database")
def test_one_form_sent_many_times_at_once_acts_once_and_a_changed_one_acts_again(client, hooks):
    def create(url):
        answer = client.post("/manage/new", data={"url": url, "form_id": "one"})
        return re.search(r"whsec_\w+", answer.text)[0]

    with ThreadPoolExecutor(6) as pool:
        [secret] = set(pool.map(create, [URL] * 6))
    assert create(f"{URL}/2") != secret
    assert len(list(hooks.webhooks())) == 2


@pytest.mark.usefixtures("database")
def test_two_people_edit_and_neither_undoes_the_other(open_tab, here, hooks, webhook):
    first, second, third, fourth = tabs = [open_tab() for _ in range(4)]
    for tab in tabs:
        tab.goto(f"{here}/edit")
    fill(first, {"URL": "https://new.example/in", HEADERS: "X-Key: new"})
    click(first, "Save")
    says(first, "Your changes were saved")
    fill(second, {"Description": "Billing"})
    click(second, "Save")
    says(second, "Your changes were saved")
    saved = hooks.get_webhook(webhook.id)
    assert (saved.url, list(saved.headers)) == ("https://new.example/in", ["X-Key"])

    fill(fourth, {HEADERS: "Authorization: Bearer for-the-old-host"})
    click(fourth, "Save")
    says(fourth, "Someone else changed Custom headers to “X-Key” and URL to")
    fill(third, {"Description": "Accounts"})
    click(third, "Save")
    says(third, "Someone else changed Description to “Billing”")
    assert hooks.get_webhook(webhook.id) == saved
    click(third, "Save")
    expect(third.locator("h1")).to_contain_text("Accounts")
    assert hooks.get_webhook(webhook.id).url == saved.url


@pytest.mark.parametrize(
    "typed",
    [
        {"url": "HTTPS://New.Example:443/in#top"},
        {"url": "https://user:password@new.example/in"},
        {"url": "https://bücher.example/bücher"},
        {"rate_limit": "10.0"},
        {"filter": '{"data":{"region":"EU"}}'},
        {"token_url": "https://Login.Example/token", "client_id": "a", "client_secret": "b"},
    ],
)
def test_an_edit_that_is_sent_twice_does_not_clash_with_itself(client, hooks, typed):
    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    path = f"/manage/webhooks/{webhook.id}/edit"
    form = hidden_boxes(client.get(path)) | {"url": webhook.url} | typed
    for _ in range(2):
        assert "Your changes were saved" in client.post(path, data=form, follow_redirects=True).text
    assert hooks.get_webhook(webhook.id) != webhook


@pytest.mark.parametrize("typed", ["{", '{"data": {"paid": 1}}'])
def test_a_filter_that_differs_from_the_other_persons_clashes(client, hooks, webhook, typed):
    path = f"/manage/webhooks/{webhook.id}/edit"
    form = hidden_boxes(client.get(path)) | {"filter": typed}
    hooks.update_webhook(webhook.id, filter={"data": {"paid": True}})
    assert "Someone else changed Filter" in client.post(path, data=form).text


def test_a_client_secret_never_goes_to_a_token_url_that_someone_else_put_in(client, hooks):
    webhook, _ = hooks.create_webhook(URL, tenant="acme", auth=OAuth2(URL, "shop", "old"))
    path = f"/manage/webhooks/{webhook.id}/edit"
    form = hidden_boxes(client.get(path)) | {"token_url": URL, "client_secret": "for-the-old-url"}
    hooks.update_webhook(webhook.id, auth=OAuth2("https://new.example/token", "shop", "theirs"))
    assert "Someone else changed Token URL" in client.post(path, data=form).text


def test_a_stale_button_does_not_end_a_later_grace(client, hooks, webhook, clock):
    hooks.rotate_secret(webhook.id, grace=3600)
    path = f"/manage/webhooks/{webhook.id}"
    form = hidden_boxes(client.get(path))
    clock.advance(60)
    hooks.rotate_secret(webhook.id, grace=3600)
    assert "stale" in client.post(f"{path}/end-grace", data=form).headers["Location"]
    assert hooks.get_webhook(webhook.id).grace_until


def test_a_new_port_drops_no_header_unannounced(page, here, hooks, webhook):
    page.goto(f"{here}/edit")
    says(page, "If you change the scheme, host or port")
    fill(page, {"URL": "https://example.com:8443/in"})
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("does not move with it: the custom headers")
    assert hooks.get_webhook(webhook.id) == webhook
    page.get_by_label("Remove the stored headers").check()
    click(page, "Save")
    says(page, "https://example.com:8443/in")
    assert hooks.get_webhook(webhook.id).headers == {}


def test_a_form_keeps_what_was_typed_through_a_refusal_an_outage_and_a_sign_out(
    page, here, hooks, webhook, receiver, monkeypatch
):
    def fail(*_, **__):
        raise StorageError("locked")

    def save(trouble):
        click(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text(trouble)
        for label, text in typed.items():
            expect(page.get_by_label(label, exact=True)).to_have_value(text)
        expect(page.get_by_label("Remove the stored headers")).to_be_checked()

    typed = {"URL": "https://u:pw@example.com/in", "Description": "Billing", HEADERS: "X-Key: abc"}
    page.goto(f"{here}/edit")
    fill(page, typed | {"Requests per second": "fast"})
    page.get_by_label("Remove the stored headers").check()
    save("Rate limit must be a number")
    expect(page.get_by_label("Requests per second")).to_be_focused()
    fill(page, {"Requests per second": "5"})
    for method, trouble in [("update_webhook", "Try again shortly"), ("get_webhook", "still here")]:
        with monkeypatch.context() as patch:
            patch.setattr(type(hooks.for_customer("acme")), method, fail)
            save(trouble)
    cookies = page.context.cookies()
    page.context.clear_cookies()
    save("You are signed out")
    page.context.add_cookies(cookies)
    click(page, "Save")
    says(page, "Your changes were saved")
    hooks.send("a", 1, tenant="acme")
    headers = receiver.requests[0].headers
    assert (headers["X-Key"], headers["Authorization"]) == ("abc", "Basic dTpwdw==")


def test_the_buttons_follow_the_state_and_a_stale_one_does_no_harm(
    open_tab, here, hooks, webhook, receiver
):
    receiver.respond(500, 410)
    [row] = hooks.send("a", 1, tenant="acme")
    live = open_tab()
    live.goto(here)
    click(live, "Pause")
    click(live, "Resume")
    expect(live.locator("h1")).to_have_text("Webhook Failing")
    hooks.publish("a", 2, tenant="acme")
    live.reload()
    paths = {"Pause": here, "Send test event": here, "Replay": f"{here}/deliveries/{row.id}"}
    stale = {name: open_tab(java_script_enabled=False) for name in paths}
    for name, tab in stale.items():
        tab.goto(paths[name])
    # One announcement may replace another before the test looks.
    live.locator("#announcer").evaluate(
        """announcer => new MutationObserver(() => announcer.dataset.all += announcer.textContent)
            .observe(announcer, {childList: true})"""
    )
    hooks.drain()
    disabled = hooks.get_webhook(webhook.id)
    expect(live.get_by_role("button", name="Enable")).to_be_visible()
    assert "The webhook is now disabled." in live.locator("#announcer").get_attribute("data-all")
    for name, tab in stale.items():
        click(tab, name)
        says(tab, "That was not done, because the page was out of date")
    says(stale["Pause"], "410 Gone")
    assert hooks.get_webhook(webhook.id) == disabled


def to_login(request):
    if access := authorize(request):
        return access
    raise HTTPException(303, headers={"Location": "/login"})


@pytest.mark.parametrize("refuse", [authorize, to_login])
def test_a_live_page_says_when_the_sign_in_has_ended_and_stops(
    page, mount, here, hooks, webhook, refuse
):
    mount(refuse)
    page.goto(f"{here}/deliveries/{hooks.ping(webhook.id).id}")
    expect(page.get_by_text("This page updates by itself")).to_be_visible()
    page.context.clear_cookies()
    expect(page.get_by_role("alert")).to_contain_text("signed out. This page no longer updates")
    expect(page.get_by_text("This page updates by itself")).to_be_hidden()


@pytest.mark.parametrize(
    ("old", "new", "is_saved"),
    [
        ("https://[2606:4700::ABCD]/a", "https://[2606:4700::ABCE]/b", False),
        ("https://[2606:4700::ABCD]/a", "https://[2606:4700::abcd]/b", True),
        ("https://i❤.example/a", "https://i❤.example/b", True),
        ("https://example.com/a", "\u200bhttps://example.com/b", True),
    ],
)
def test_an_edit_is_held_up_just_when_it_would_drop_the_headers(client, hooks, old, new, is_saved):
    webhook, _ = hooks.create_webhook(old, tenant="acme", headers={"X-Key": "v"})
    answer = client.post(f"/manage/webhooks/{webhook.id}/edit", data={"url": new})
    assert ("another scheme, host or port" in answer.text) is not is_saved
    stored = hooks.get_webhook(webhook.id)
    assert (stored.url.endswith("/b"), list(stored.headers)) == (is_saved, ["X-Key"])


def test_a_multipart_form_is_refused_and_not_taken_for_an_empty_one(client, hooks, webhook):
    path = f"/manage/webhooks/{webhook.id}/edit"
    answer = client.post(path, files={"description": (None, "New")})
    assert (answer.status_code, hooks.get_webhook(webhook.id)) == (415, webhook)
