"""Telemetry never stops a delivery. Providers are process-wide, so each test has its process."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.processes import missing, run_python

# `.ci/run` installs it there.
OLD_RELEASE = Path(sys.prefix, "old-opentelemetry")

DELIVER = """
from hookpost import Dispatcher, MemoryStorage
from hookpost.testing import FakeReceiver
hooks = Dispatcher(MemoryStorage(), transport=FakeReceiver())
hooks.create_webhook("https://example.com/in")
for n in range(2):
    hooks.publish("a", n)
    assert hooks.drain(60) == 1
assert [row.status for row in hooks.deliveries()] == ["success"] * 2
"""


def test_a_release_before_1_30_gets_its_metrics():
    if not OLD_RELEASE.exists():
        missing("An old OpenTelemetry")
    before = """
        from opentelemetry import metrics, trace, version
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import InMemoryMetricReader
        from opentelemetry.sdk.trace import TracerProvider
        assert version.__version__ < "1.30"
        trace.set_tracer_provider(TracerProvider())
        metrics.set_meter_provider(MeterProvider([reader := InMemoryMetricReader()]))
    """
    code = textwrap.dedent(before) + DELIVER + "print(reader.get_metrics_data().to_json())"
    paths = os.pathsep.join([str(OLD_RELEASE), os.environ.get("PYTHONPATH", "")])
    printed = run_python(code, env=os.environ | {"PYTHONPATH": paths})
    assert "hookpost.attempts" in printed and "hookpost.attempt.duration" in printed


@pytest.mark.parametrize("method", ["get_tracer", "on_start", "on_end", "get_meter"])
def test_a_provider_that_raises_stops_nothing(method):
    before = """
        import sys
        from opentelemetry import metrics, trace
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
        tracers, processor, meters = TracerProvider(), SpanProcessor(), MeterProvider()
        for one in (tracers, processor, meters):
            setattr(one, sys.argv[1], lambda *_, **__: 1 / 0)
        tracers.add_span_processor(processor)
        trace.set_tracer_provider(tracers)
        metrics.set_meter_provider(meters)
    """
    assert run_python(textwrap.dedent(before) + DELIVER + "print('sent')", method) == "sent\n"
