"""PromQL that misses no first event, and tells "none observed" from "no data"."""

from textwrap import indent

NONE = -1
"""The value of a query for an age or a share when the monitor is reporting, but there is nothing to measure."""
NONE_OBSERVED = "none observed"
"""The name of the one series of a count by some label, when there is nothing to count."""


def of_job(name: str, *matchers: str) -> str:
    selectors = ", ".join(['namespace=~"$namespace"', 'job=~"$job"', *matchers])
    return f"{name}{{{selectors}}}"


def of_service(name: str, *matchers: str) -> str:
    return of_job(name, 'service_name=~"$service"', *matchers)


START = of_job("kbench_start_time_seconds")
RECORDS = of_service("kbench_records_total")
_WATCHED = f"group({RECORDS})"


def running(series: str) -> str:
    """Without the batch jobs that have finished, whose last values a Pushgateway repeats for ever."""
    return f"({series} unless on (job, instance) time() - push_time_seconds > 120)"


def in_step(counter: str, by: str = "") -> str:
    """How much a counter grew in each step of a graph.

    `increase()` misses whatever a counter held at its first scrape, which is all of a first leak or of a batch job.
    So we subtract the value before, where there is one. After failed scrapes that is the last value of the past hour,
    and after a restart there is none. Each step looks ahead, or the step under way would not show until its end.
    """
    after = f"last_over_time({counter}[$__interval] offset -$__interval)"
    return f"""sum by ({by}) (
  {after}
  - (
    ({counter} or (last_over_time({counter}[1h]) unless on (job, instance) {START}))
    unless (
      {counter} offset -$__interval
      and on (job, instance) {START} offset -$__interval != last_over_time({START}[1h])
    )
  ) >= 0
  or {after}
)"""


def in_range(counter: str, by: str = "") -> str:
    """How much a counter grew in the dashboard's time range."""
    return f"sum_over_time((\n{indent(in_step(counter, by), '  ')}\n)[$__range:$__interval])"


def share(part: str, whole: str) -> str:
    return f"({part} or 0 * {whole}) / ({whole} > 0)"


def otherwise(query: str, value: int) -> str:
    """An empty result becomes `value` while the monitor reports, and stays empty when it does not."""
    return f"({query})\nor on () {value} * {_WATCHED}"


def or_none_observed(query: str, label: str, watched: str = _WATCHED) -> str:
    """The same for a count by `label`."""
    return f"{query} > 0\nor on () {zero(label, NONE_OBSERVED, watched)}"


def zero(label: str, value: str, watched: str = _WATCHED) -> str:
    return f'label_replace(0 * {watched}, "{label}", "{value}", "", "")'
