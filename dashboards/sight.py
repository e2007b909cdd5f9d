"""Can the monitor see?"""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards.frame import frame
from dashboards.panels import ANY_IS_BAD, Panel, bars, events, figure, graph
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


def dashboard() -> Dashboard:
    sections = {
        "Is it running?": [_health()],
        "What does it see?": [_coverage(), _gaps()],
        "Does it keep up?": _load(),
        "What does it look for?": [_forget_set()],
    }
    return frame("kbench-sight", "Can the monitor see?", "Whether a flat zero can be trusted.", sections)


def _health() -> list[Panel]:
    up = of_job("up")
    known = f'(up{{job=~"kbench.*"}} or present_over_time({START}[1d]))'
    tested = running(of_job("kbench_self_test_timestamp_seconds"))
    without_content = share(in_range(_gap("no_content")), in_range(of_service("kbench_model_calls_total")))
    return [
        figure("Monitors", "Instances that report now, without finished jobs.", f"count{running(START)}", unit="short"),
        figure(
            "Targets down",
            "Targets that should serve the monitor's metrics, and cannot be scraped.",
            f"sum(1 - ({up} and on (job, instance) {known}))",
            unit="short",
            colours=ANY_IS_BAD,
        ),
        figure(
            "Self-test",
            "Whether each monitor caught its made-up secret in all six channels, within the last 15 minutes.",
            f"min({running(of_job('kbench_self_test_ok'))} or time() - {tested} < bool 900)",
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
        ),
        graph(
            "Records scanned",
            "Spans and log records in each second, by service.",
            {"{{service_name}}": f"sum by (service_name) (rate({RECORDS}[$__rate_interval]))"},
            unit="cps",
        ),
    ]


def _gaps() -> list[Panel]:
    return [
        _gaps_over_time(
            "Content missing or cut",
            "no_content: capture is off (see --strip-content). masked: a mask stands for content. no_output: a reply "
            "or a tool's content was never recorded, as when a stream is aborted. cut, dropped: limits of the SDK or "
            "the instrumentation. unsampled: the sampler. withheld: redaction failed, and exporters got no content.",
            "no_content|masked|no_output|cut|dropped|unsampled|withheld",
        ),
        _gaps_over_time(
            "Shed spans and evicted traces",
            "shed: the queue was full (--queue-bytes), or the exit came before the scan (--exit-timeout). "
            "evicted: the state was full (--state-bytes), "
            "or a name came after its trace's text had been dropped.",
            "shed|evicted",
        ),
    ]


def _load() -> list[list[Panel]]:
    fill = f"max{running(of_job('kbench_queue_bytes') + ' / ' + of_job('kbench_queue_capacity_bytes'))}"
    scanning = running(f"rate({of_job('kbench_scan_seconds_total')}[$__rate_interval])")
    cores = {"Busiest instance": f"max{scanning}", "Average": f"avg{scanning}"}
    state = {"Largest instance": f"max{running(of_job('kbench_state_bytes'))}"}
    errors = or_none_observed(in_step(of_job("kbench_errors_total"), "part"), "part", f"group({START})")
    return [
        [
            graph("Queue", "At 100% spans are shed, or refused.", {"Fullest instance": fill}, unit="percentunit"),
            graph("Scan time", "CPU time spent on scanning, as a share of one core.", cores, unit="percentunit"),
        ],
        [
            graph("State", "What is remembered of open traces and conversations.", state, unit="bytes"),
            events("The monitor's own errors", "By the part that failed. The log says how.", errors, label="part"),
        ],
    ]


def _forget_set() -> list[Panel]:
    def least(name: str) -> str:
        return f"min{running(of_job(f'kbench_forget_set_{name}'))}"

    return [
        figure("Subjects", "In the smallest forget set in use.", least("subjects"), unit="short"),
        figure("Secrets", "In the smallest forget set in use.", least("secrets"), unit="short"),
        figure(
            "Age of the forget set",
            "The time since the oldest forget set in use was written.",
            f"time() - {least('modified_timestamp_seconds')}",
            unit="dtdurations",
            colours={0: "green", 30 * 86400: "orange"},
        ),
        figure(
            "Latest reload",
            "After a failed reload the last good forget set stays in use, and new subjects are not watched.",
            least("reload_ok"),
            unit="none",
            words={0: ("Failed", "red"), 1: ("Worked", "green")},
        ),
    ]


def _gap(reasons: str) -> str:
    return of_service("kbench_gaps_total", f'reason=~"{reasons}"')


def _gaps_over_time(title: str, about: str, reasons: str) -> Panel:
    query = or_none_observed(in_step(_gap(reasons), "reason"), "reason")
    return events(title, about, query, label="reason")
