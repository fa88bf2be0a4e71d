"""Spans and metrics, if the host has set up OpenTelemetry.

A host that has set it up has imported it, so hookpost imports nothing and needs nothing.
"""

import inspect
import sys
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any
from uuid import UUID

from hookpost._queue.attempts import Result
from hookpost._telemetry.logs import logger
from hookpost.records import Stats

_NANOSECONDS_PER_MS = 1_000_000
_UNTRACED = nullcontext(None)
_ADVICE = "explicit_bucket_boundaries_advisory"
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10)


def _provider(module: str, getter: str) -> Any:
    """The host's provider, or `None` while the API has only its own stand-in."""
    get = getattr(sys.modules.get(module), getter, None)
    provider = get and get()
    return None if type(provider).__module__.startswith(module) else provider


@cache
def _tracer_of(provider: Any) -> Any:
    return provider and provider.get_tracer("hookpost")


def _tracer() -> Any:
    return _tracer_of(_provider("opentelemetry.trace", "get_tracer_provider"))


@contextmanager
def _harmless() -> Iterator[None]:
    """A fault in the host's telemetry must never stop an event or a delivery."""
    try:
        yield
    except Exception as error:
        _log_once(type(error).__name__)


@cache
def _log_once(kind: str) -> None:
    logger.warning("OpenTelemetry raised %s, so some telemetry is missing", kind, exc_info=True)


def publishing(count: int) -> AbstractContextManager[str | None]:
    """A span around a publish. It gives the context to store with the events."""
    return _publish_span(count) if "opentelemetry.trace" in sys.modules else _UNTRACED


@contextmanager
def _publish_span(count: int) -> Iterator[str | None]:
    trace = sys.modules["opentelemetry.trace"]
    span = stored = None
    with _harmless():
        if tracer := _tracer():
            attributes = {
                "messaging.system": "hookpost",
                "messaging.operation.name": "publish",
                "messaging.operation.type": "send",
                "messaging.batch.message_count": count,
            }
            span = tracer.start_span("publish", kind=trace.SpanKind.PRODUCER, attributes=attributes)
            context = span.get_span_context()
            stored = f"{context.trace_id:x}-{context.span_id:x}-{context.trace_flags:x}"
    if span is None:
        yield None
        return
    try:
        # An error's text may quote the host's input.
        with trace.use_span(span, record_exception=False, set_status_on_exception=False):
            yield stored
    except Exception as error:
        span.set_attribute("error.type", type(error).__name__)
        span.set_status(trace.StatusCode.ERROR)
        raise
    finally:
        with _harmless():
            span.end()


class Reporter:
    """Reports one worker's attempts, and its storage's backlog for as long as it lives."""

    def __init__(self, storage_name: str, stats: Callable[[], Stats]) -> None:
        self.storage_name = storage_name
        self.stats = stats

    def finished(self, results: Sequence[Result], now: int) -> None:
        with _harmless():
            self._report(results, now)

    def _report(self, results: Sequence[Result], now: int) -> None:
        tracer = _tracer() if results else None
        meters = _meters_of(_provider("opentelemetry.metrics", "get_meter_provider"))
        if meters:
            meters.reporters.add(self)
        if not (tracer or meters):
            return
        for result in results:
            outcome = _outcome(result)
            if meters:
                meters.record(result, outcome)
            if tracer:
                _attempt_span(tracer, result, outcome, now)


def _outcome(result: Result) -> dict[str, object]:
    status, error = result.reply.status, result.reply.error
    outcome: dict[str, object] = {"hookpost.status": "success" if result.succeeded else "failed"}
    if status is not None:
        outcome["http.response.status_code"] = status
    if not result.succeeded:
        outcome["error.type"] = error.partition(":")[0] if error else str(status)
    return outcome


def _attempt_span(tracer: Any, result: Result, outcome: dict[str, object], now: int) -> None:
    trace = sys.modules["opentelemetry.trace"]
    job, event, request = result.attempt.job, result.attempt.event, result.attempt.request
    attributes = outcome | {
        "http.request.method": "POST",
        "hookpost.delivery.id": str(UUID(job.id)),
        "hookpost.webhook.id": str(UUID(job.webhook_id)),
        "hookpost.event.id": str(UUID(job.event_id)),
        "hookpost.event.type": event.type,
    }
    if job.attempt > 1:
        attributes["http.request.resend_count"] = job.attempt - 1
    if request is not None:
        attributes["server.address"] = request.endpoint.target.host
        attributes["server.port"] = request.endpoint.target.port
    links = []
    if event.trace:
        trace_id, span_id, flags = (int(part, 16) for part in event.trace.split("-"))
        links.append(
            trace.Link(trace.SpanContext(trace_id, span_id, True, trace.TraceFlags(flags)))
        )
    # Spans are on the real clock, whichever clock the dispatcher has.
    ended = time.time_ns() - (now - result.ended_at) * 1000
    span = tracer.start_span(
        "POST",
        kind=trace.SpanKind.CLIENT,
        attributes=attributes,
        links=links,
        start_time=ended - (result.reply.duration_ms or 0) * _NANOSECONDS_PER_MS,
    )
    if not result.succeeded:
        span.set_status(trace.StatusCode.ERROR)
    span.end(ended)


class _Meters:
    """One set for each provider, which would ignore the callbacks of a second."""

    def __init__(self, provider: Any) -> None:
        self.reporters: weakref.WeakSet[Reporter] = weakref.WeakSet()
        meter = provider.get_meter("hookpost")
        self._attempts = meter.create_counter(
            "hookpost.attempts", "{attempt}", "Finished attempts."
        )
        # Versions before 1.30 take no advice on the buckets.
        takes_advice = _ADVICE in inspect.signature(meter.create_histogram).parameters
        self._duration = meter.create_histogram(
            "hookpost.attempt.duration",
            "s",
            "Duration of the HTTP call.",
            **({_ADVICE: _BUCKETS} if takes_advice else {}),
        )
        meter.create_observable_gauge(
            "hookpost.backlog",
            [lambda _: self._observe(lambda stats: stats.backlog)],
            "{delivery}",
            "Deliveries that are queued or scheduled.",
        )
        meter.create_observable_gauge(
            "hookpost.oldest_due.age",
            [lambda _: self._observe(_seconds)],
            "s",
            "How long the oldest due delivery has waited.",
        )

    def record(self, result: Result, outcome: dict[str, object]) -> None:
        self._attempts.add(1, outcome)
        if result.reply.duration_ms is not None:
            self._duration.record(result.reply.duration_ms / 1000, outcome)

    def _observe(self, figure: Callable[[Stats], float | None]) -> Iterator[Any]:
        observation = sys.modules["opentelemetry.metrics"].Observation
        for reporter in list(self.reporters):
            if (value := figure(reporter.stats())) is not None:
                yield observation(value, {"db.namespace": reporter.storage_name})


def _seconds(stats: Stats) -> float | None:
    return None if stats.oldest_due_age is None else stats.oldest_due_age.total_seconds()


@cache
def _meters_of(provider: Any) -> _Meters | None:
    return None if provider is None else _Meters(provider)
