"""Can we see? Whatever keeps a monitor from it, as a code that a panel turns into words. The worse, the higher.

The limits are those of the alerts, with less waiting. Silence counts after ten minutes, as on the status page.
"""

from typing import NamedTuple

from dashboards.panels import Words
from dashboards.queries import RECORDS, START, of_job, of_service, running

SEES, SEES_AGAIN, BLIND = range(3)
"""`BLIND` is the lowest code of a cause."""

_UP = of_job("up")
TARGETS = f'({_UP} and on (job, instance) (up{{job=~"kbench.*"}} or present_over_time({START}[1d])))'
_TESTED = running(of_job("kbench_self_test_timestamp_seconds"))
SELF_TEST = f"min({running(of_job('kbench_self_test_ok'))} or time() - {_TESTED} < bool 900)"
STALE_AFTER = 30 * 86400


def forget_set(name: str) -> str:
    """The lowest value among the sets in use."""
    return f"min{running(of_job(f'kbench_forget_set_{name}'))}"


def _lately(moment: str) -> str:
    return f"time() - max_over_time({moment}[1h]) < 3600"


def _gap(reasons: str) -> str:
    return _lately(of_service("kbench_last_gap_timestamp_seconds", f'reason=~"{reasons}"'))


def _lost_replies() -> str:
    """Some users always press "stop". The 1 is a counter's first step, which `increase()` misses."""
    service = "namespace, job, service_name"
    lost, calls = (
        f"sum by ({service}) (increase({counter}[6h]))"
        for counter in (of_service("kbench_gaps_total", 'reason="no_output"'), of_service("kbench_model_calls_total"))
    )
    return f"{_gap('no_output')} unless on ({service}) {lost} + 1 < 0.05 * {calls}"


def _no_content() -> str:
    content = of_service("kbench_channel_records_total", 'channel!="other"')
    return f"{running(RECORDS)} unless on (namespace, job) {content}"


def _silence() -> str:
    """From all that is chosen, from one job that used to have it, or for a job that has never had any span."""
    latest = of_service("kbench_last_record_timestamp_seconds")
    fresh = f"(time() - max_over_time({latest}[10m]) < 600)"
    any_service = of_job("kbench_records_total", 'service_name=~".*"')
    return (
        f"({START} unless on () {fresh})"
        f" or ({running(latest)} unless on (namespace, job) {fresh})"
        f" or ({running(START)} unless on (namespace, job) present_over_time({any_service}[10m]))"
    )


def _down_for(time: str) -> str:
    """One failed scrape, or a pod that is starting, is no outage."""
    return f"{TARGETS} == 0 and {_UP} offset {time} == 0"


def _lost_job() -> str:
    known = f"present_over_time({START}[1d]) unless on (job, instance) present_over_time(push_time_seconds[1d])"
    return f"({known}) unless on (namespace, job) {START}"


def _shrink() -> str:
    """A monitor knows of its own reloads. Only the alert sees that one started with a shorter list."""
    return f"{_lately(of_job('kbench_forget_set_last_shrink_timestamp_seconds'))} or {_alert('KBenchForgetSetShrank')}"


def _alert(names: str) -> str:
    return of_job("ALERTS", f'alertname=~"{names}"', 'alertstate="firing"')


def _collector(names: str) -> str:
    """A Collector has a job of its own and may feed any monitor, so no variable narrows this. It needs our rules."""
    return f'ALERTS{{alertname=~"{names}", alertstate="firing"}}'


class _Cause(NamedTuple):
    words: str
    query: str
    """It has a result while the cause holds."""
    colour: str = "orange"
    is_remembered: bool = True
    """Not for what a quiet night or a restart brings about, or the answer would never be a plain yes."""


_CAUSES = dict(
    enumerate(
        [
            _Cause("The forget set is old", f"time() - {forget_set('modified_timestamp_seconds')} > {STALE_AFTER}"),
            _Cause("The monitor had errors", _lately(of_job("kbench_last_error_timestamp_seconds", 'part!="reload"'))),
            _Cause("Content is cut", _gap("cut|dropped")),
            _Cause("Replies are not recorded", _lost_replies()),
            _Cause("Spans are not sampled", _gap("unsampled")),
            _Cause("Batches were refused", _lately(of_job("kbench_last_refusal_timestamp_seconds"))),
            _Cause("A Collector drops spans", _collector("KBenchCollectorDropping")),
            _Cause("Spans were dropped", _gap("shed|evicted")),
            _Cause("A reload failed", f"{forget_set('reload_ok')} == 0"),
            _Cause("The forget set shrank", _shrink()),
            _Cause("Content is missing", _gap("no_content|masked")),
            _Cause("Spans carry no content", _no_content(), is_remembered=False),
            _Cause("Spans do not come in", _silence(), is_remembered=False),
            _Cause("A Collector is stuck", _collector("KBenchCollectorStuck"), "red", is_remembered=False),
            _Cause("A Collector is down", _collector("KBenchCollectorDown"), "red", is_remembered=False),
            _Cause("A target is down", _down_for("1m"), "red", is_remembered=False),
            _Cause("The self-test fails", f"{SELF_TEST} == 0", "red"),
            _Cause("A job has no monitor", f"{_lost_job()} and on () {START}", "red", is_remembered=False),
            _Cause("Nothing reports", f"absent({START})", "red", is_remembered=False),
        ],
        BLIND,
    )
)
_OUTAGES = (
    _down_for("5m"),
    f"absent_over_time({START}[5m])",
    f"present_over_time({_alert('KBenchMonitorDown|KBenchMonitorAbsent')}[$__interval])",
    f"present_over_time({_collector('KBenchCollectorDown|KBenchCollectorStuck')}[$__interval])",
)
"""Longer than a restart. The alerts also tell of those that fall between two steps of a long time range."""

WORDS: Words = {code: (cause.words, cause.colour) for code, cause in _CAUSES.items()}


def codes() -> str:
    """A series for each cause that holds now, worst first. With none, one that tells of the rest of the time range."""
    now = [
        f'label_replace({code} * group({cause.query}), "cause", "{cause.words}", "", "")'
        for code, cause in _CAUSES.items()
    ]
    earlier = [*(cause.query for cause in _CAUSES.values() if cause.is_remembered), *_OUTAGES]
    ever = _any([f"group({query})" for query in earlier])
    otherwise = f"or on () {SEES_AGAIN} * max_over_time({ever}[$__range:$__interval])\nor on () vector({SEES})"
    return f"sort_desc({_any(now)}\n{otherwise})"


def _any(queries: list[str]) -> str:
    return "(\n  " + "\n  or ".join(queries) + "\n)"
