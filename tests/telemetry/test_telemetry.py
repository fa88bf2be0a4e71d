import json
import logging

import pytest
from tenacity import stop_after_attempt, wait_none

from hookpost import RetryPolicy
from tests.support.hooks import rows
from tests.support.processes import run_python


def test_logging_is_quiet_when_all_is_well_and_has_ids_as_fields(dispatcher, receiver, caplog):
    caplog.set_level(logging.INFO, "hookpost")
    twice = RetryPolicy(wait=wait_none(), stop=stop_after_attempt(2))
    hooks = dispatcher(transport=receiver, retry=twice)
    hooks.create_webhook("https://example.com/private")
    hooks.send("a", "private")
    assert caplog.records == []
    receiver.respond(500, 410)
    hooks.publish("a", "private")
    hooks.drain()
    assert [record.levelname for record in caplog.records] == ["INFO", "WARNING", "WARNING"]
    record, row = caplog.records[1], rows(hooks)[-1]
    assert (record.delivery_id, record.event_id) == (str(row.id), str(row.system_event_id))
    assert "private" not in str([vars(record) for record in caplog.records])


# Providers are process-wide, so this runs in a process of its own.
TRACED = """
    import json, httpx
    from opentelemetry import metrics, trace
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from hookpost import Dispatcher, MemoryStorage
    from hookpost.testing import FakeClock, FakeReceiver

    fake, now = FakeReceiver(), FakeClock()
    hooks = Dispatcher(MemoryStorage(), transport=fake, clock=now)
    provider, spans, reader = TracerProvider(), InMemorySpanExporter(), InMemoryMetricReader()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([reader]))
    hooks.create_webhook("https://u:private@example.com/private?private", secret="private")
    fake.respond(httpx.ConnectError("private"), 200)
    with trace.get_tracer("host").start_as_current_span("checkout"):
        hooks.publish("a", "private", summary="private")
    hooks.drain(); now.advance(10); hooks.drain()
    found = [json.loads(span.to_json()) for span in spans.get_finished_spans()]
    hooks.publish("a", 2); now.advance(7)
    print(json.dumps([found, json.loads(reader.get_metrics_data().to_json())]))
"""


@pytest.fixture(scope="module")
def traced():
    printed = run_python(TRACED)
    assert "private" not in printed
    return json.loads(printed)


def test_each_attempt_has_a_span_linked_to_its_publish(traced):
    publish, checkout, failed, succeeded = traced[0]
    assert publish["parent_id"] == checkout["context"]["span_id"]
    for span in (failed, succeeded):
        assert span["links"][0]["context"]["span_id"] == publish["context"]["span_id"]
        assert span["attributes"]["server.address"] == "example.com"
    assert failed["status"]["status_code"] == "ERROR"
    assert failed["attributes"]["error.type"] == "connection"
    assert succeeded["attributes"]["http.response.status_code"] == 200


def test_metrics_count_attempts_and_show_the_backlog(traced):
    [scope] = traced[1]["resource_metrics"][0]["scope_metrics"]
    assert {
        metric["name"]: [
            one.get("value", one.get("count")) for one in metric["data"]["data_points"]
        ]
        for metric in scope["metrics"]
    } == {
        "hookpost.attempts": [1, 1],
        "hookpost.attempt.duration": [1, 1],
        "hookpost.backlog": [1],
        "hookpost.oldest_due.age": [7],
    }


def test_the_core_loads_no_optional_library():
    code = """
        import sys
        from hookpost import Dispatcher, MemoryStorage
        from hookpost.testing import FakeReceiver
        hooks = Dispatcher(MemoryStorage(), transport=FakeReceiver())
        hooks.create_webhook("https://example.com"); hooks.send("a", 1)
        print({"opentelemetry", "fastapi", "jinja2", "psycopg", "cryptography"} & set(sys.modules))
    """
    assert run_python(code) == "set()\n"
