"""Can the monitor see?"""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards import blindness
from dashboards.blindness import forget_set
from dashboards.frame import frame
from dashboards.panels import ANY_IS_BAD, ANY_IS_DOUBTFUL, Panel, bars, events, figure, graph, verdict
from dashboards.queries import (
    NONE,
    RECORDS,
    START,
    in_range,
    in_step,
    of_job,
    of_service,
    or_none_observed,
    otherwise,
    running,
    share,
    zero,
)
from kbench_otel.finding import KBENCH_CHANNELS

_ENDED = ("Nothing now, but there were gaps earlier", "yellow")


def dashboard() -> Dashboard:
    sections = {
        "At a glance": [[_causes()], _health()],
        "What does it see?": [_coverage(), _gaps()],
        "Does it keep up?": _load(),
        "What does it look for?": _forget_set(),
    }
    return frame("kbench-sight", "Can the monitor see?", "Whether a flat zero can be trusted.", sections)


def _causes() -> Panel:
    return verdict(
        "What keeps it from seeing?",
        "Worst first. A gap, a refusal, an error or a shrink stays here for an hour. The runbook has each remedy.",
        blindness.codes(),
        {**blindness.WORDS, blindness.SEES: ("Nothing", "green"), blindness.SEES_AGAIN: _ENDED},
        size=20,
    )


def _health() -> list[Panel]:
    without_content = share(in_range(_gap("no_content")), in_range(of_service("kbench_model_calls_total")))
    return [
        figure("Monitors", "Instances that report now, without finished jobs.", f"count{running(START)}", unit="short"),
        figure(
            "Targets down",
            "Targets that should serve the monitor's metrics, and cannot be scraped.",
            f"sum(1 - {blindness.TARGETS})",
            unit="short",
            colours=ANY_IS_BAD,
        ),
        figure(
            "Self-test",
            "Whether each monitor caught its made-up secret in all six channels, within the last 15 minutes.",
            blindness.SELF_TEST,
            unit="none",
            words={0: ("Failing", "red"), 1: ("Passing", "green")},
        ),
        figure(
            "Model calls without content",
            "Switch content capture on, and masking off. If prompts may not be stored, run with --strip-content.",
            otherwise(f"clamp_max({without_content}, 1)", NONE),  # A prompt without content counts too.
            unit="percentunit",
            colours=ANY_IS_BAD,
            words={NONE: ("No model call", "orange")},
        ),
    ]


def _coverage() -> list[Panel]:
    seen = in_range(of_service("kbench_channel_records_total"), "channel")
    return [
        bars(
            "Coverage by channel",
            "Records that showed each channel in the time range. Never seen is not the same as clean.",
            "\nor ".join([seen, *(zero("channel", channel) for channel in KBENCH_CHANNELS.values())]),
            label="channel",
            colours={0: "blue"},
            words={0: ("Never seen", "orange")},
        ).height(8),
        graph(
            "Records scanned",
            "Spans and log records in each second, by service.",
            {"{{service_name}}": f"sum by (service_name) (rate({RECORDS}[$__rate_interval]))"},
            unit="cps",
            top=0.1,
        ),
    ]


def _gaps() -> list[Panel]:
    return [
        _gaps_over_time(
            "Content missing or cut",
            "no_content: capture is off (see --strip-content). masked: a mask stands for content. no_output: a reply "
            "or a tool's content was never recorded, as when a stream is aborted. cut, dropped: limits of the SDK or "
            "the instrumentation. unsampled: the sampler. withheld: redaction failed, and exporters got no content.",
            {
                "no_content": "red",
                "masked": "super-light-red",
                "no_output": "orange",
                "cut": "yellow",
                "dropped": "super-light-yellow",
                "unsampled": "purple",
                "withheld": "blue",
            },
        ),
        _gaps_over_time(
            "Shed spans and evicted traces",
            "shed: the queue was full (--queue-bytes), or the exit came before the scan (--exit-timeout). "
            "evicted: the state was full (--state-bytes), "
            "or a name came after its trace's text had been dropped.",
            {"shed": "red", "evicted": "orange"},
        ),
    ]


def _load() -> list[list[Panel]]:
    queue = f"{of_job('kbench_queue_bytes')} / {of_job('kbench_queue_capacity_bytes')}"
    ours = '{exporter="load_balancing/kbench"}'
    fill = {
        "Fullest instance": f"max{running(queue)}",
        "Fullest Collector": f"max(otelcol_exporter_queue_size{ours} / otelcol_exporter_queue_capacity{ours})",
    }
    scanning = running(f"rate({of_job('kbench_scan_seconds_total')}[$__rate_interval])")
    cores = {"Busiest instance": f"max{scanning}", "Average": f"avg{scanning}"}
    state = {"Largest instance": f"max{running(of_job('kbench_state_bytes'))}"}
    return [
        [
            graph("Queue", "At 100% spans are shed, or refused.", fill, unit="percentunit", top=1),
            graph("Scan time", "CPU time spent on scanning, as a share of one core.", cores, unit="percentunit", top=1),
            graph("State", "What is remembered of open traces and conversations.", state, unit="bytes", top=1 << 20),
        ],
        [
            _troubles(
                "Refused batches",
                "Requests that a receiver had no room for. Their senders may have tried again, or dropped the spans.",
                "kbench_refused_batches_total",
                "job",
            ),
            _troubles(
                "The monitor's own errors", "By the part that failed. The log says how.", "kbench_errors_total", "part"
            ),
        ],
    ]


def _forget_set() -> list[list[Panel]]:
    when, gone = (of_job(f"kbench_forget_set_last_shrink_{name}") for name in ("timestamp_seconds", "subjects"))
    shrinks = f"last_over_time({gone}[$__range]) and time() - max_over_time({when}[$__range]) < $__range_s"
    sizes = [
        figure("Subjects", "In the smallest forget set in use.", forget_set("subjects"), unit="short"),
        figure("Secrets", "In the smallest forget set in use.", forget_set("secrets"), unit="short"),
        figure(
            "Subjects dropped by a reload",
            "By the latest reload in the time range that dropped over a tenth. They are no longer watched.",
            f"max({shrinks}) or 0 * group({START})",
            unit="short",
            colours=ANY_IS_DOUBTFUL,
        ),
    ]
    freshness = [
        figure(
            "Age of the forget set",
            "The time since the oldest forget set in use was written.",
            f"time() - {forget_set('modified_timestamp_seconds')}",
            unit="dtdurations",
            colours={0: "green", blindness.STALE_AFTER: "orange"},
        ),
        figure(
            "Latest reload",
            "After a failed reload the last good forget set stays in use, and new subjects are not watched.",
            forget_set("reload_ok"),
            unit="none",
            words={0: ("Failed", "red"), 1: ("Worked", "green")},
        ),
    ]
    history = graph(
        "Subjects over time",
        "A fall shows here even if it came with a restart, which no alert notices.",
        {"Smallest forget set": forget_set("subjects")},
        unit="short",
        top=4,
    )
    return [sizes, freshness, [history.decimals(0).height(6)]]


def _gap(reasons: str) -> str:
    return of_service("kbench_gaps_total", f'reason=~"{reasons}"')


def _gaps_over_time(title: str, about: str, colours: dict[str, str]) -> Panel:
    query = or_none_observed(in_step(_gap("|".join(colours)), "reason"), "reason")
    return events(title, about, query, label="reason", colours=colours)


def _troubles(title: str, about: str, counter: str, label: str) -> Panel:
    query = or_none_observed(in_step(of_job(counter), label), label, f"group({START})")
    return events(title, about, query, label=label, colours={})
