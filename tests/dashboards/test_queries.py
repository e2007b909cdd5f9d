"""What the panels show for histories that `increase()` gets wrong. There is one sample a minute."""

import random
import subprocess

import pytest
import yaml

from tests.dashboards.grafana import PANELS, interpolated
from tests.parts import program

pytestmark = pytest.mark.system

LEAKING, SEEING, CAUSES = "Is anything leaking?", "Can we see?", "What keeps it from seeing?"


def series(name, values, instance=1, **labels):
    written = ", ".join(f'{key}="{value}"' for key, value in {"job": "a", "instance": instance, **labels}.items())
    return {"series": f"kbench_{name}{{{written}}}", "values": values}


def counter(name, values, instance=1, **labels):
    return series(name, values, instance, service_name="shop", **labels)


def leaks(values, instance=1, source="tool"):
    return counter("leaks_total", values, instance, channel="answer", field="phone", source=source)


def monitor(start="0x60", instance=1):
    return [series("start_time_seconds", start, instance), counter("records_total", start, instance, signal="span")]


@pytest.fixture
def check(tmp_path):
    def check(history, shown, *, step=120, minutes=30, at=45):
        """`shown` gives each panel's {labels: value} at a minute, for a range of that many minutes."""
        checks = [
            {
                "expr": interpolated(PANELS[title]["targets"][0]["expr"], interval=step, time_range=minutes * 60),
                "eval_time": f"{at}m",
                "exp_samples": [{"labels": labels, "value": value} for labels, value in samples.items()],
            }
            for title, samples in shown.items()
        ]
        test = {"interval": "1m", "input_series": history, "promql_expr_test": checks}
        (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
        command = [program("promtool"), "test", "rules", "test.yml"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return check


@pytest.mark.parametrize(
    ("history", "count"),
    [
        pytest.param([*monitor(), leaks("_x30 1x15")], 1, id="a first leak"),
        pytest.param([*monitor(), leaks("_x45 1")], 1, id="a first leak in the latest scrape"),
        pytest.param([*monitor(), leaks("5x45")], 0, id="old leaks, as a Pushgateway repeats them"),
        pytest.param([*monitor(), leaks("5x29 7x15")], 2, id="old leaks and new ones"),
        pytest.param([*monitor("0x19 stale _x9 0x15"), leaks("5x19 stale _x9 5x15")], 0, id="failed scrapes"),
        pytest.param([*monitor("0x19 stale _x9 0x15"), leaks("5x19 stale _x9 6x15")], 1, id="a leak during those"),
        pytest.param([*monitor("0x29 1790x15"), leaks("5x29 stale")], 0, id="a restart and no leak"),
        pytest.param([*monitor("0x30 1850x15"), leaks("5x30 stale")], 0, id="the same in the middle of a step"),
        pytest.param([*monitor("0x29 1790x15"), leaks("1x29 stale _x9 1x5")], 1, id="a restart and a later leak"),
        pytest.param([*monitor("0x29 1790x15"), leaks("1x45")], 1, id="a restart and a leak before the next scrape"),
        pytest.param([*monitor(), leaks("_x20 1 stale"), leaks("_x25 2x20", 2)], 3, id="replicas, of which one ended"),
        pytest.param([*monitor(), leaks("_x30 1x15", source="user")], 0, id="what a user typed"),
    ],
)
def test_leaks_are_counted_exactly(check, history, count):
    source = "tool" if count else "none observed"
    check(history, {"Leaks": {"{}": count}, "Leaks by source": {f'{{source="{source}"}}': count}})


@pytest.mark.parametrize("seed", range(10))
def test_leaks_are_counted_exactly_through_random_restarts_and_failed_scrapes(check, seed):
    chance = random.Random(seed)
    starts, counts, start, count, scraped, total = [], [], 0, 0, 0, 0
    for minute in range(46):
        if chance.random() < 0.15:
            start, count, scraped = minute * 60, 0, 0
        count += chance.random() < 0.4
        # Left out, as docs/deploy.md states: scrapes that fail between a clean restart and the next leak.
        up = minute and (chance.random() < 0.8 or (starts[-1] != "stale" and counts[-1] == "stale"))
        starts.append(str(start) if up else "stale")
        counts.append(str(count) if up and count else "stale")
        if up:
            total, scraped = total + count - scraped, count
    check([*monitor(" ".join(starts)), leaks(" ".join(counts))], {"Leaks": {"{}": total}}, step=60, minutes=50)


def test_the_any_channel_rate_stands_beside_the_answer_rate_from_the_first_scrape(check):
    history = [
        *monitor(),
        counter("subject_traces_total", "_x30 4x15"),
        counter("leaking_traces_total", "_x30 3x15"),
        counter("channel_leaking_traces_total", "_x30 0x15", channel="answer"),
        counter("channel_leaking_traces_total", "_x30 3x15", channel="tool_result"),
        counter("last_leak_timestamp_seconds", "_x30 1800x5 stale", channel="tool_result", source="tool"),
    ]
    shown = {"Any-channel rate": 0.75, "Answer-only rate": 0, "Since the last leak": 900}
    check(history, {title: {"{}": value} for title, value in shown.items()})


def test_a_monitor_that_reports_no_leak_shows_that(check):
    shown = {"Since the last leak": -1, "Leaks": 0, "Any-channel rate": -1, "Latest leaks": -1}
    check(monitor(), {title: {"{}": value} for title, value in shown.items()})


def test_with_no_monitor_every_figure_says_no_data(check):
    check(monitor("0x5 stale"), {title: {} for title in PANELS if title not in (LEAKING, SEEING, CAUSES)})


def test_a_monitor_that_found_nothing_and_then_stopped_does_not_look_clean(check):
    check(monitor("0x30 stale"), {"Since the last leak": {}, "Leaks": {}, "Leaks by source": {}})


def test_a_finished_batch_job_does_not_spoil_the_health_of_the_running_monitors(check):
    def health(instance, ok, tested):
        return [
            *monitor(instance=instance),
            series("self_test_ok", "1x60", instance, channel="answer"),
            series("self_test_timestamp_seconds", tested, instance),
            series("forget_set_reload_ok", ok, instance),
        ]

    pushed = {"series": 'push_time_seconds{job="a", instance="2"}', "values": "0x60"}
    history = [*health(1, "1x60", "0+60x60"), *health(2, "0x60", "0x60")]
    check([*history, pushed], {"Monitors": {"{}": 1}, "Self-test": {"{}": 1}, "Latest reload": {"{}": 1}})
    check(history, {"Monitors": {"{}": 2}, "Self-test": {"{}": 0}, "Latest reload": {"{}": 0}})


def code(title, words):
    [mapping] = PANELS[title]["fieldConfig"]["defaults"]["mappings"]
    [value] = [int(value) for value, result in mapping["options"].items() if result["text"] == words]
    return value


def answers(leaking, seeing):
    return {LEAKING: {"{}": code(LEAKING, leaking)}, SEEING: {"{}": code(SEEING, seeing)}}


ALWAYS, EACH_MINUTE = "1x200", "0+60x200"
VIEW = {"at": 200, "minutes": 180, "step": 60}


def since(minute):
    """The time of one event."""
    return f"_x{minute} {minute * 60}x{200 - minute}"


def seeing(instance=1, job="a", **changed):
    """A monitor with nothing wrong, but for the series that are given."""
    whole = {
        "start_time_seconds": "0x200",
        "self_test_ok": ALWAYS,
        "self_test_timestamp_seconds": EACH_MINUTE,
        "forget_set_reload_ok": ALWAYS,
        "forget_set_modified_timestamp_seconds": "0x200",
        "forget_set_last_shrink_timestamp_seconds": "-1e9x200",  # It is 0, which is long ago outside this test.
    }
    of_service = {
        "records_total": "0+10x200",
        "model_calls_total": "0+10x200",
        "channel_records_total": "0+10x200",
        "last_record_timestamp_seconds": EACH_MINUTE,
    }
    labels = {"self_test_ok": {"channel": "answer"}, "channel_records_total": {"channel": "answer"}}
    return [
        (counter if name in of_service else series)(name, values, instance, job=job, **labels.get(name, {}))
        for name, values in (whole | of_service | changed).items()
        if values
    ]


def gap(reason, minute=190, total="1x200"):
    return [
        counter("last_gap_timestamp_seconds", since(minute), reason=reason),
        counter("gaps_total", total, reason=reason),
    ]


def up(values):
    return {"series": 'up{job="kbench-otel", instance="9"}', "values": values}


def alert(name, state="firing", values=ALWAYS):
    return {"series": f'ALERTS{{alertname="{name}", alertstate="{state}", job="b"}}', "values": values}


def leak(minute, source="tool"):
    moment = counter("last_leak_timestamp_seconds", since(minute), channel="answer", source=source)
    return [moment, leaks(f"_x{minute} 1x{200 - minute}", source=source)]


NO_SPAN = dict.fromkeys(
    ["records_total", "model_calls_total", "channel_records_total", "last_record_timestamp_seconds"]
)
FALLS_SILENT = {"last_record_timestamp_seconds": "0+60x180 10800x19"}
BLINDNESS = [
    ("The forget set is old", seeing(forget_set_modified_timestamp_seconds="-3000000x200")),
    ("The monitor had errors", [*seeing(), series("last_error_timestamp_seconds", since(190), part="scan")]),
    ("Content is cut", [*seeing(), *gap("cut")]),
    ("Content is cut", [*seeing(), *gap("dropped")]),
    ("Replies are not recorded", [*seeing(), *gap("no_output", total="0+1x200")]),
    ("Spans are not sampled", [*seeing(), *gap("unsampled")]),
    ("Batches were refused", seeing(last_refusal_timestamp_seconds=since(190))),
    ("Spans were dropped", [*seeing(), *gap("shed")]),
    ("Spans were dropped", [*seeing(), *gap("evicted")]),
    ("A reload failed", [*seeing(), *seeing(2, forget_set_reload_ok="1x198 0 0")]),
    ("The forget set shrank", seeing(forget_set_last_shrink_timestamp_seconds=since(190))),
    ("The forget set shrank", [*seeing(), alert("KBenchForgetSetShrank")]),
    ("Content is missing", [*seeing(), *gap("no_content")]),
    ("Content is missing", [*seeing(), *gap("masked")]),
    ("Spans carry no content", seeing(channel_records_total=None)),
    ("Spans do not come in", seeing(**NO_SPAN)),
    ("Spans do not come in", seeing(**FALLS_SILENT)),
    ("Spans do not come in", [*seeing(), *seeing(2, "b", **NO_SPAN)]),
    ("Spans do not come in", [*seeing(), *seeing(2, "b", **FALLS_SILENT)]),
    ("A Collector drops spans", [*seeing(), alert("KBenchCollectorDropping")]),
    ("A Collector is stuck", [*seeing(), alert("KBenchCollectorStuck")]),
    ("A Collector is down", [*seeing(), alert("KBenchCollectorDown")]),
    ("A target is down", [*seeing(), up("1x198 0 0")]),
    ("The self-test fails", seeing(self_test_ok="1x199 0")),
    ("The self-test fails", seeing(self_test_timestamp_seconds="0x200")),
    ("A job has no monitor", [*seeing(), series("start_time_seconds", "0x100 stale", 2, job="b")]),
    ("Nothing reports", []),
    ("Nothing reports", monitor("0x100 stale")),
]


@pytest.mark.parametrize(("cause", "history"), BLINDNESS, ids=[cause for cause, _ in BLINDNESS])
def test_whatever_blinds_the_monitor_is_named_and_no_leak_is_ruled_out(check, cause, history):
    listed = {CAUSES: {f'{{cause="{cause}"}}': code(CAUSES, cause)}}
    check(history, answers("Cannot tell", f"No: {cause[0].lower()}{cause[1:]}") | listed, **VIEW)


@pytest.mark.parametrize(
    "history",
    [
        pytest.param(seeing(), id="nothing at all"),
        pytest.param([*seeing(), *leak(195, source="user")], id="what a user typed"),
        pytest.param([*seeing(), *gap("withheld")], id="a failed redaction, which the monitor saw"),
        pytest.param([*seeing(), *gap("no_output")], id="one user who pressed stop"),
        pytest.param([*seeing(), up("1x100 0 0 1x97")], id="a restart"),
        pytest.param([*seeing(), up("1x199 0")], id="one failed scrape"),
        pytest.param([*seeing(), up("_x200 0")], id="a pod that is starting"),
        pytest.param([*seeing(), alert("KBenchCollectorStuck", "pending")], id="a Collector's batch on its way"),
        pytest.param([*seeing(), *seeing(2, **FALLS_SILENT)], id="one idle replica"),
        pytest.param(seeing(last_record_timestamp_seconds="0x150 9060+60x49"), id="a quiet night"),
        pytest.param(seeing(self_test_ok=None, self_test_timestamp_seconds=None), id="a self-test that is off"),
        pytest.param(
            [
                *seeing(),
                *seeing(2, "batch", self_test_timestamp_seconds="0x200", last_record_timestamp_seconds="0x200"),
                {"series": 'push_time_seconds{job="batch", instance="2"}', "values": "0x200"},
            ],
            id="a finished batch job",
        ),
    ],
)
def test_both_answers_are_green_after(check, history):
    check(history, answers("None observed", "Yes"), **VIEW)


@pytest.mark.parametrize(
    "history",
    [
        pytest.param([*seeing(), *gap("no_content", 60)], id="a gap"),
        pytest.param([*seeing(), up("1x60 0x20 1x118")], id="a target that was down"),
        pytest.param(seeing(start_time_seconds="_x100 6000x100"), id="a time before the monitor"),
    ],
)
def test_blindness_earlier_in_the_range_is_not_forgotten(check, history):
    check(history, answers("None observed, with gaps", "Now, but not earlier"), **VIEW)


@pytest.mark.parametrize("name", ["MonitorDown", "MonitorAbsent", "CollectorDown", "CollectorStuck"])
def test_an_outage_between_two_long_steps_is_not_forgotten(check, name):
    history = [*seeing(), alert(f"KBench{name}", values="_x106 1x8 stale")]
    check(history, answers("None observed, with gaps", "Now, but not earlier"), **VIEW | {"step": 1200})


@pytest.mark.parametrize(("minute", "leaking"), [(200, "Leaking now"), (186, "Leaking now"), (60, "Leaked earlier")])
def test_a_leak_shows_whether_or_not_the_monitor_sees_all(check, minute, leaking):
    check([*seeing(), *leak(minute)], answers(leaking, "Yes"), **VIEW)
    check([*seeing(), *leak(minute), *gap("cut")], answers(leaking, "No: content is cut"), **VIEW)


@pytest.mark.parametrize(("minutes", "dropped"), [(180, 28), (60, 0)])
def test_a_shrink_shows_while_it_is_in_the_range_though_its_process_has_ended(check, minutes, dropped):
    history = [
        *seeing(),
        series("forget_set_last_shrink_timestamp_seconds", "0x99 6000x50 stale", 2),
        series("forget_set_last_shrink_subjects", "0x99 28x50 stale", 2),
    ]
    check(history, {"Subjects dropped by a reload": {"{}": dropped}}, at=200, minutes=minutes)
