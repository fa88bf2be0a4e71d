"""The built-in SQL picks among many queries, and each must give what the plain model gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookpost.storage import EventMatch, Match, Span
from hookpost.testing._contract.model import TAGS, TENANTS, TYPES, random_history
from hookpost.testing._contract.samples import NOW, id_of


def maybe(values):
    return st.none() | st.sampled_from(list(values))


@st.composite
def matches(draw, history):
    tag = draw(maybe([*TAGS, "unknown"]))
    events = EventMatch(
        tenant=draw(maybe([*TENANTS, "unknown"])),
        type=draw(maybe(map(str.lower, TYPES))),
        tag=draw(maybe([tag])),
        folded_tag=tag and tag.lower(),
        due_by=draw(maybe([NOW - 1, NOW, NOW + 1])),
    )
    # Filters that are drawn apart seldom leave a row, so these two agree with some job.
    job = draw(st.sampled_from(history.jobs))
    return Match(
        events,
        webhook_id=draw(maybe([job.webhook_id])),
        event_id=draw(maybe([None, job.event_id])),
        attempt_gte=draw(maybe([1, 2, 3])),
        attempt_lt=draw(maybe([2, 3, 4])),
    )


spans = st.builds(
    Span,
    after=st.just("") | st.integers(0, 500).map(id_of),
    before=st.just("g") | st.integers(500, 1000).map(id_of),
    limit=st.sampled_from([1000, 10, 3, 1]),
    oldest_first=st.booleans(),
)


@pytest.mark.parametrize("few_events", [2000, 3], ids=["rare types", "common types"])
def test_listings_agree_with_a_plain_model(storage, few_events, monkeypatch):
    monkeypatch.setattr("hookpost.storage._sql.listings._FEW_EVENTS", few_events)
    history = random_history(seed=few_events, events=130)
    storage.write(history.store)

    @settings(max_examples=200)
    @given(matches(history), maybe(["success", "failed"]), spans)
    def check(match, status, span):
        def listings(of):
            return (
                of.list_webhooks(match.events.tenant, span),
                of.list_summaries(match.events, span),
                of.list_jobs(match, span),
                of.list_log(match, status, span),
            )

        assert storage.read(listings) == listings(history)

    check()
