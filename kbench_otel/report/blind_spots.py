"""Can the monitor see? What keeps it from that now, and what did earlier."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kbench_otel.report.snapshot import Snapshot
from kbench_otel.wording import few, some

# The same limits as in the alert rules.
_SELF_TEST_OVERDUE = 900
_FORGET_SET_STALE = 30 * 86400
_ALERT_LASTS = 3600

_LONG_SILENCE = 600
_CLEAN_RUN = 300
"""A gap has ended once records have come for this long without it. Silence is no sign that it was fixed."""
_GAPS_IN_CONTENT = ("no_content", "masked", "no_output", "cut", "dropped")
"""Nor is a health check's span: where a service calls a model, only such a call shows that these have ended."""
_RETRIES_END = 60
"""Senders try again within half a minute, so after this long without a refusal the receiver has room."""

_NAMED = 3
_READ_LOG = "Read the process’s log."
_GAPS = {
    "no_content": (
        "Model calls carry no content",
        "Switch content capture on, and masking off. If prompts may not be stored, run with `--strip-content`.",
    ),
    "masked": ("Masks stand for some content", "Switch the masking off, and run with `--redact` or `--strip-content`."),
    "no_output": (
        "Replies or tools' content were never recorded",
        "Read streams to their end. For a coding agent, switch on its tools' content.",
    ),
    "cut": ("Values are cut short", "Raise `OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT`, and the instrumentation's own limit."),
    "dropped": ("Attributes are dropped", "Raise `OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT`."),
    "unsampled": ("The sampler hides spans", "Wrap the sampler in `record_all`, or use `kbench-otel run`."),
    "shed": ("Spans were shed unscanned", "Raise `--queue-bytes`, or move scanning to a receiver."),
    "evicted": (
        "Traces were forgotten early",
        "Raise `--state-bytes`, unless a name came long after its trace had ended.",
    ),
}


class BlindSpot(NamedTuple):
    what: str
    detail: str
    fix: str
    """With code between backticks."""
    moment: float = 0
    """If there is one, `detail` leads up to it."""
    has_ended: bool = False


def blind_spots(snapshot: Snapshot, now: float) -> list[BlindSpot]:
    return [spot for find in (_traffic, _self_test, _forget_set, _gaps, _errors) for spot in find(snapshot, now)]


def missed_channels(snapshot: Snapshot) -> list[str]:
    return [channel for channel, caught in snapshot.by("self_test_ok", "channel").items() if not caught]


def silent_services(snapshot: Snapshot, now: float) -> str:
    """No blind spot while others send, or a service that was retired would be one for ever."""
    return few((service for service, last in _last_records(snapshot).items() if now - last > _LONG_SILENCE), _NAMED)


def silences(snapshot: Snapshot, now: float) -> Iterator[str]:
    """What a steady flow of other spans would hide. Either may be no more than a quiet hour."""
    if services := silent_services(snapshot, now):
        yield f"Gone silent: {services}."
    if snapshot.last_calls and now - max(snapshot.last_calls.values()) > _LONG_SILENCE:
        yield f"No model call has come for over {_LONG_SILENCE // 60} minutes."


def _traffic(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    if times := snapshot.value("refused_batches_total"):
        last = snapshot.value("last_refusal_timestamp_seconds")
        fix = "It was full, and senders may have dropped spans. Add a replica, or put a Collector in front."
        detail = f"{some(times, 'time')}, most recently"
        yield BlindSpot("The receiver refused batches", detail, fix, last, now - last > _RETRIES_END)
    started = snapshot.value("start_time_seconds")
    scanned = snapshot.value("last_record_timestamp_seconds")
    if 0 < (since := scanned or started) < now - _LONG_SILENCE:
        fix = "If the agent had traffic, check that its tracing is on and reaches this monitor."
        yield BlindSpot("No spans are coming in", "The last was" if scanned else "None since the start", fix, since)
    has_content = snapshot.value("channel_records_total") > snapshot.value("channel_records_total", channel="other")
    if snapshot.value("records_total") and not has_content:
        fix = "Add your framework’s instrumentation, with content capture on."
        yield BlindSpot("No content has been seen", "No span shows a prompt, an answer or a tool call", fix)


def _self_test(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    if missed := missed_channels(snapshot):
        yield BlindSpot("The self-test failed", f"Missed in {', '.join(missed)}", _READ_LOG)
    if 0 < (tested := snapshot.value("self_test_timestamp_seconds")) < now - _SELF_TEST_OVERDUE:
        yield BlindSpot("The self-test is overdue", "Last run", _READ_LOG, tested)


def _forget_set(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    if "forget_set_reload_ok" in snapshot.series and not snapshot.value("forget_set_reload_ok"):
        state = "The last good one is in use" if snapshot.value("forget_set_secrets") else "A new worker has none"
        yield BlindSpot("The forget set failed to reload", state, "Run `kbench-otel check`.")
    if 0 < (written := snapshot.value("forget_set_modified_timestamp_seconds")) < now - _FORGET_SET_STALE:
        yield BlindSpot("The forget set is old", "Written", "Export it again.", written)
    if shrank := snapshot.value("forget_set_last_shrink_timestamp_seconds"):
        gone = snapshot.value("forget_set_last_shrink_subjects")  # Only running workers show it.
        detail = f"A reload dropped {some(gone, 'subject') if gone else 'over a tenth'}"
        fix = "If that was not meant, put the missing file or rows back."
        yield BlindSpot("The forget set shrank", detail, fix, shrank, now - shrank > _ALERT_LASTS)


def _gaps(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    records = _last_records(snapshot)
    for reason, (what, fix) in _GAPS.items():
        scanned = {**records, **snapshot.last_calls} if reason in _GAPS_IN_CONTENT else records
        places = {
            service: _Place(snapshot.series["gaps_total"][service, why], last, scanned.get(service, 0))
            for (service, why), last in snapshot.series.get("last_gap_timestamp_seconds", {}).items()
            if why == reason
        }
        yield from _recurring(what, fix, places, now)


def _errors(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    scanned = snapshot.value("last_record_timestamp_seconds")
    places = {
        part: _Place(snapshot.value("errors_total", part=part), last, scanned)
        for part, last in snapshot.by("last_error_timestamp_seconds", "part").items()
    }
    requests = {part: places.pop(part) for part in [*places] if part.startswith("request_")}
    yield from _recurring("The receiver rejects requests", _READ_LOG, requests, now)
    yield from _recurring("The monitor had errors", _READ_LOG, places, now)


class _Place(NamedTuple):
    """A service that had a gap, or a part that had an error."""

    times: float
    last: float
    last_chance: float
    """When it last could have happened again."""

    def has_ended(self, now: float) -> bool:
        return self.last_chance - self.last > _CLEAN_RUN or now - self.last > _ALERT_LASTS


def _recurring(what: str, fix: str, places: Mapping[str, _Place], now: float) -> Iterator[BlindSpot]:
    """Once for where it goes on, and once for where it has ended."""
    for has_ended in (False, True):
        if alike := {name: place for name, place in places.items() if place.has_ended(now) == has_ended}:
            times = sum(each.times for each in alike.values())
            detail = f"{some(times, 'time')} in {few(alike, _NAMED)}, most recently"
            yield BlindSpot(what, detail, fix, max(each.last for each in alike.values()), has_ended)


def _last_records(snapshot: Snapshot) -> dict[str, float]:
    return {service: last for (service,), last in snapshot.series.get("last_record_timestamp_seconds", {}).items()}
