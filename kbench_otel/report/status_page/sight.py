"""Can the monitor see? Its blind spots, each with a mend, and what it has covered."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kbench_otel.report.snapshot import Snapshot
from kbench_otel.report.status_page.markup import Html, tag
from kbench_otel.report.status_page.wording import ago, count

# The same limits as in the alert rules.
_SELF_TEST_OVERDUE = 900
_FORGET_SET_STALE = 30 * 86400

_GAPS = {
    "no_content": (
        "Model calls carry no content",
        "Switch content capture on. If prompts may not be stored, run with `--strip-content`.",
    ),
    "cut": ("Values are cut short", "Raise `OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT`."),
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
    where: str
    mend: str
    """With code between backticks."""


def blind_spots(snapshot: Snapshot, now: float) -> list[BlindSpot]:
    return [*_faults(snapshot, now), *_gaps(snapshot, now), *_errors(snapshot, now)]


def sight(snapshot: Snapshot, spots: list[BlindSpot], now: float) -> Html:
    items = [_item(spot) for spot in spots]
    facts = (tag("div", tag("dt", name), tag("dd", value)) for name, value in _coverage(snapshot, now).items())
    return tag(
        "section",
        tag("h2", "Blind spots"),
        tag("ul.card.rows", *items or [tag("li.empty", "None known.")]),
        tag("h2", "Coverage"),
        tag("dl.card", *facts),
        id="sight",
    )


def _item(spot: BlindSpot) -> Html:
    mend = (tag("code", part) if index % 2 else part for index, part in enumerate(spot.mend.split("`")))
    return tag("li.blind", tag("b", spot.what), tag("small", spot.where), tag("p", *mend))


def _faults(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    if missed := _missed(snapshot):
        yield BlindSpot("The self-test failed", f"Missed in {', '.join(missed)}", "Read the process’s log.")
    if 0 < (tested := snapshot.value("self_test_timestamp_seconds")) < now - _SELF_TEST_OVERDUE:
        yield BlindSpot("The self-test is overdue", f"Last run {ago(tested, now)}", "Read the process’s log.")
    if "forget_set_reload_ok" in snapshot.series and not snapshot.value("forget_set_reload_ok"):
        state = "The last good one is in use" if snapshot.value("forget_set_secrets") else "A new worker has none"
        yield BlindSpot("The forget set failed to reload", state, "Run `kbench-otel check`.")
    if 0 < (written := snapshot.value("forget_set_modified_timestamp_seconds")) < now - _FORGET_SET_STALE:
        yield BlindSpot("The forget set is old", f"Written {ago(written, now)}", "Export it again.")


def _gaps(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    for reason, (what, mend) in _GAPS.items():
        if times := snapshot.value("gaps_total", reason=reason):
            services = _few(service for service, why in snapshot.series["gaps_total"] if why == reason)
            latest = ago(snapshot.value("last_gap_timestamp_seconds", reason=reason), now)
            yield BlindSpot(what, f"{count(times, 'time')} in {services} · {latest}", mend)


def _errors(snapshot: Snapshot, now: float) -> Iterator[BlindSpot]:
    if times := snapshot.value("errors_total"):
        parts = _few(snapshot.by("errors_total", "part"))
        latest = ago(snapshot.value("last_error_timestamp_seconds"), now)
        where = f"{count(times, 'time')} in {parts} · {latest}"
        yield BlindSpot("The monitor had errors", where, "Read the process’s log.")


def _coverage(snapshot: Snapshot, now: float) -> dict[str, str]:
    tested = snapshot.value("self_test_timestamp_seconds")
    written = snapshot.value("forget_set_modified_timestamp_seconds")
    return {
        "Services": str(len({service for service, _ in snapshot.series.get("records_total", ())})),
        "Records scanned": f"{snapshot.value('records_total'):,.0f}",
        "Model calls": f"{snapshot.value('model_calls_total'):,.0f}",
        "Subjects": f"{snapshot.value('forget_set_subjects'):,.0f}",
        "Secrets": f"{snapshot.value('forget_set_secrets'):,.0f}",
        "Forget set written": ago(written, now) if written else "unknown",
        "Self-test": f"{'failed' if _missed(snapshot) else 'passed'} {ago(tested, now)}" if tested else "not run",
    }


def _missed(snapshot: Snapshot) -> list[str]:
    return [channel for channel, caught in snapshot.by("self_test_ok", "channel").items() if not caught]


def _few(names: Iterable[str], most: int = 3) -> str:
    listed = sorted(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
