"""Tags, search and the filters of the listings."""

from datetime import timedelta

import pytest

from hookpost import InvalidInputError, NewEvent
from tests.support.fakes import HOUR, url
from tests.support.hooks import URL


def data(events):
    return [event.data for event in events]


def test_tags_are_stored_by_every_way_of_publishing_and_are_not_sent(hooks, receiver):
    hooks.create_webhook(URL)
    first = hooks.publish("a", 1, tags=["order:1017", "user:42"])
    hooks.publish_many([NewEvent("a", 2, tags=["user:42"]), NewEvent("a", 3)])
    hooks.send("a", 4, tags=["order:1017"])
    hooks.drain()
    assert hooks.get_event(first.id).tags == first.tags == ("order:1017", "user:42")
    assert first.to_dict()["tags"] == ["order:1017", "user:42"]
    assert data(hooks.events(tag="user:42")) == [2, 1]
    assert data(hooks.events(tag="order:1017")) == [4, 1]
    assert data(hooks.events(tag="order:101")) == []
    for request in receiver.requests:
        assert "order:" not in request.content.decode() + str(request.headers.multi_items())


def test_tags_as_people_type_them_work_like_clean_ones(hooks):
    assert hooks.publish("a", 1, tags="user:42").tags == ("user:42",)
    assert hooks.publish("a", 2, tags=[" user:42\n", "user:42"]).tags == ("user:42",)
    assert data(hooks.events(tag=" user:42 ")) == [2, 1]


@pytest.mark.parametrize(
    "tags", [[f"t{n}" for n in range(11)], [""], ["x" * 10_000], [None], ["a\0"], {"user": 42}]
)
def test_bad_tags_are_refused_and_nothing_is_stored(dispatcher, tags):
    hooks = dispatcher()
    with pytest.raises(InvalidInputError, match="tags"):
        hooks.publish_many([NewEvent("a", 1), NewEvent("a", 2, tags=tags)])
    assert list(hooks.events()) == []


@pytest.mark.parametrize(
    ("tag", "cause"),
    [(1017, "must hold strings.*not int"), ("user:\u200b42", "U\\+200B"), ("a\xa0b", "U\\+00A0")],
)
def test_a_refusal_says_what_is_wrong_with_the_tag(dispatcher, tag, cause):
    with pytest.raises(InvalidInputError, match=cause):
        dispatcher().publish("a", 1, tags=["good", tag])


def test_a_repeated_dedupe_key_keeps_the_first_events_tags(hooks):
    first = hooks.publish("a", 1, dedupe_key="k", tags=["first"])
    assert hooks.publish("a", 1, dedupe_key="k", tags=["second"]) == first
    assert (data(hooks.events(tag="first")), data(hooks.events(tag="second"))) == ([1], [])


def test_search_finds_an_id_in_any_form(hooks):
    hooks.create_webhook(URL)
    [row] = hooks.send("a", "wanted")
    hooks.publish("a", "queued")
    queued = next(hooks.deliveries())
    for prefix, id, found in (
        ("evt", row.system_event_id, "wanted"),
        ("whd", row.id, "wanted"),
        ("whd", queued.id, "queued"),
    ):
        for form in (str(id), id.hex, f" {str(id).upper()} ", f"{prefix}_{id.hex}", id.urn):
            assert data(hooks.events(search=form)) == [found]


def test_search_finds_a_tag_or_text_in_any_letter_case(hooks):
    hooks.publish("a", 1, tags=["order:1017"])
    hooks.publish("a", 2, summary="Order:1017 was paid by Émile Straße")
    hooks.publish("a", 3, summary="Order:1017 again", tags=["order:1017"])
    hooks.publish("a", "order:1017")
    assert data(hooks.events(search="order:1017")) == [3, 2, 1]
    for text in ("WAS PAID", " émile ", "ÉMILE", "straße"):
        assert data(hooks.events(search=text)) == [2]


def test_search_takes_an_id_as_a_record_holds_it(hooks):
    hooks.create_webhook(URL)
    [row] = hooks.send("a", 1)
    hooks.publish("a", 2)
    for id in (row.id, row.system_event_id):
        assert data(hooks.events(search=id)) == data(hooks.event_page(search=id).data) == [1]


def test_search_finds_a_tag_whatever_its_spacing(hooks):
    hooks.publish("a", 1, tags=["Ada  Lovelace"])
    for typed in ("Ada  Lovelace", "ada lovelace"):
        assert data(hooks.events(search=typed)) == [1]
    assert hooks.erase(tag="Ada Lovelace", tenant=None) == 0
    assert hooks.erase(tag="Ada  Lovelace", tenant=None) == 1


def test_search_finds_an_id_of_the_hosts_own_in_a_tag_or_a_summary(hooks):
    theirs = "3f2b8c1e-5a7d-4e9f-8b6a-1c2d3e4f5a6b"
    hooks.publish("a", 1, tags=[theirs])
    hooks.publish("a", 2, summary=f"Order {theirs} was paid")
    assert data(hooks.events(search=theirs)) == [2, 1]


def test_what_a_person_types_is_text_and_never_a_pattern(hooks):
    signs = ["%", "_", "\\", "'", '"', "*", "?", ".*", "[x]", "%s", "$1", "hookpost_events"]
    hooks.publish_many(NewEvent("a", sign, summary=f"a{sign}b") for sign in signs)
    for sign in signs:
        assert data(hooks.events(search=f"a{sign}b")) == [sign]


def test_nothing_finds_another_tenants_event(hooks):
    hooks.create_webhook(URL, tenant="theirs")
    [row] = hooks.send("a", 1, tenant="theirs", tags=["tag"], summary="text")
    ours = hooks.for_tenant("ours")
    for search in (str(row.id), str(row.system_event_id), "tag", "text"):
        assert data(hooks.events(search=search)) == [1]
        assert data(ours.events(search=search)) == []
        assert data(hooks.events(search=search, tenant=None)) == []
    assert [*ours.events(tag="tag"), *ours.deliveries(tag="tag"), *ours.deliveries(type="a")] == []


def test_filters_combine(hooks, clock):
    times = []
    for n in range(6):
        times.append(clock.advance(1))
        hooks.publish("ab"[n % 2], n, tags=["all", f"half:{n // 3}"], summary=f"Number {n}")
    span = {"created_at_gte": times[1], "created_at_lt": times[5]}
    assert data(hooks.events(**span)) == [4, 3, 2, 1]
    assert data(hooks.events(**span, tag="all", type="B")) == [3, 1]
    assert data(hooks.events(**span, search="number", tag="half:1")) == [4, 3]
    assert data(hooks.events(search="all", type="a", limit=2)) == [4, 2]
    first = next(hooks.events(search="Number 0"))
    assert data(hooks.events(search=str(first.id), type="b")) == []
    assert data(hooks.events(search=str(first.id), **span)) == []


def test_deliveries_are_filtered_by_type_and_tag_whether_queued_or_finished(hooks, receiver):
    def found(*arguments, **filters):
        return [row.request_body["data"] for row in hooks.deliveries(*arguments, **filters)]

    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(200, 500)
    hooks.send("Order.Paid", 1, tags=["t"], summary="First")
    hooks.send("other", 2, tags=["t"])
    hooks.publish("order.paid", 3)
    hooks.publish("other", 4, tags=["t"])
    assert found(type="order.paid") == found(webhook.id, type=" ORDER.PAID ") == [3, 1]
    assert found(tag="t") == found(webhook.id, tag="t") == [4, 2, 1]
    assert found(tag="t", type="other", status="failed") == [2]
    assert found(tag="t", limit=1, before=next(hooks.deliveries()).id) == [2]
    [row] = hooks.deliveries(status="success")
    assert (row.event_type, row.event_summary) == ("Order.Paid", "First")


def test_after_gives_the_rows_just_newer_oldest_first(hooks):
    hooks.create_webhook(URL)
    ids = [hooks.send("a", n)[0].id for n in range(3)]
    hooks.publish("a", "queued")
    ids.append(next(hooks.deliveries()).id)
    assert [row.id for row in hooks.deliveries(after=ids[0], limit=2)] == ids[1:3]
    assert [row.id for row in hooks.deliveries(after=ids[1])] == ids[2:]


def pages(get_page, **filters):
    found = [get_page(**filters)]
    while found[-1].next is not None:
        found.append(get_page(**filters, before=found[-1].next))
    return [page.data for page in found]


def test_pages_give_each_event_once_and_end(hooks):
    hooks.publish_many(NewEvent("a", n, tags=["t"], summary="text") for n in range(7))
    for filters in ({}, {"tag": "t"}, {"search": "TEXT"}, {"search": "t"}, {"type": "a"}):
        found = pages(hooks.event_page, limit=3, **filters)
        assert list(map(data, found)) == [[6, 5, 4], [3, 2, 1], [0]]


def test_a_search_page_does_bounded_work_and_the_iterator_goes_on_to_the_end(dispatcher):
    hooks = dispatcher()
    hooks.publish("a", "old", summary="needle")
    hooks.publish_many(NewEvent("a", n, summary="hay") for n in range(12_000))
    first, *later = pages(hooks.event_page, search="needle")
    assert (first, data(later[-1])) == ([], ["old"])
    assert data(hooks.events(search="needle")) == ["old"]


def test_a_search_through_a_long_history_finds_an_old_tag_at_once_and_each_event_once(hooks):
    tagged, named = {0, 1, 2, 2100}, {2, 3, 2101, 2102, 2200}
    hooks.publish_many(
        NewEvent("a", n, tags=["needle"] * (n in tagged), summary="needle" if n in named else "hay")
        for n in range(2300)
    )
    assert tagged <= set(data(hooks.event_page(search="needle").data))
    for limit in (1, 2, 4, 5, 25):
        found = [data(page) for page in pages(hooks.event_page, search="needle", limit=limit)]
        assert sorted(n for page in found for n in page) == sorted(tagged | named)
        assert max(map(len, found)) <= limit


def test_a_search_goes_on_from_an_event_that_was_erased_since(hooks):
    hooks.publish_many(NewEvent("a", n, tags=["needle"]) for n in range(3))
    hooks.publish_many(NewEvent("a", n, summary="needle") for n in range(3, 5))
    hooks.publish_many(NewEvent("a", "hay") for _ in range(2000))
    found, cursor = [], None
    while not found or cursor:
        page = hooks.event_page(search="needle", limit=1, before=cursor)
        found, cursor = found + data(page.data), page.next
        for event in page.data:
            hooks.erase(event_id=event.id)
    assert found == [2, 1, 0, 4, 3]


@pytest.mark.parametrize("change", ["grows", "shrinks"])
def test_a_search_keeps_its_order_while_the_history_changes(hooks, change):
    hooks.publish("a", 0, tags=["needle"])
    hooks.publish_many(NewEvent("a", n, summary="needle") for n in (1, 2))
    hay = [NewEvent("a", "hay", tags=["hay"])] * 2000
    if change == "shrinks":
        hooks.publish_many(hay)
    first = hooks.event_page(search="needle", limit=2)
    hooks.publish_many(hay) if change == "grows" else hooks.erase(tag="hay", tenant=None)
    rest = hooks.events(search="needle", before=first.next)
    assert sorted(data([*first.data, *rest])) == [0, 1, 2]


def test_a_search_for_a_common_tag_within_a_rare_one_finds_old_events(hooks):
    hooks.publish("a", "old", tags=["user:42", "region:EU"])
    hooks.publish("a", "elsewhere", tags=["user:42", "region:US"])
    hooks.publish_many(NewEvent("a", n, tags=["region:EU"]) for n in range(4100))
    assert data(hooks.events(tag="user:42", search="region:eu")) == ["old"]


def test_webhooks_are_found_by_tenant_host_or_description(hooks):
    def found(view=hooks, **filters):
        return [one.tenant for page in pages(view.webhook_page, limit=1, **filters) for one in page]

    hooks.create_webhook(url("billing"), tenant="Acme")
    hooks.create_webhook(url("other") + "/secret", tenant="b", description="Billing, 100%")
    hooks.delete_webhook(hooks.create_webhook(url("billing"), tenant="c")[0].id)
    assert found(search="BILLING") == found() == ["b", "Acme"]
    assert found(search=" acm") == found(hooks.for_tenant("Acme"), search="billing") == ["Acme"]
    assert (found(search="%"), found(search="secret")) == (["b"], [])


def test_activity_counts_each_hours_attempts(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL)
    first = clock().replace(minute=0, second=0, microsecond=0)
    receiver.respond(200, 200, 500, 500)
    for n in range(3):
        hooks.send("a", n)
    clock.advance(2 * HOUR)
    hooks.send("a", 3)
    hours = hooks.activity(webhook.id, since=first)
    assert [(one.hour, one.successes, one.failures) for one in hours] == [
        (first, 2, 1),
        (first + timedelta(hours=2), 0, 1),
    ]
    assert hooks.activity(webhook.id, since=first + timedelta(hours=1)) == hours[1:]


def test_a_webhook_is_found_by_its_pasted_url_or_its_id(hooks):
    webhook, _ = hooks.create_webhook("https://bücher.example/in")
    hooks.create_webhook("https://not.bücher.example/in")
    assert hooks.for_tenant("acme").webhook_page(search=str(webhook.id)).data == []
    for pasted in ("https://bücher.example/in", webhook.url, str(webhook.id).upper()):
        assert [one.id for one in hooks.webhook_page(search=pasted).data] == [webhook.id]
