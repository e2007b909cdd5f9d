import random

from kbench_otel.finding import CHANNELS
from kbench_otel.report import Snapshot
from kbench_otel.report.snapshot import FAMILIES, MOST_SERIES, MOST_VALUES, OVERFLOW, PREFIX, Tally
from kbench_otel.verdicts import Count
from tests.monitor.kit import finding
from tests.parts import ROOT


def tallied(findings):
    tally = Tally()
    for now, each in findings:
        tally.finding(each, now)
    return tally.snapshot()


def test_however_findings_are_split_among_workers_the_sum_is_the_same():
    for seed in range(30):
        pick = random.Random(seed)
        findings = [
            (now, finding(time=f"{now:03}", service_name=pick.choice("ab"), channel=pick.choice(CHANNELS)))
            for now in range(pick.randrange(120))
        ]
        workers = [[], [], []]
        for each in findings:
            pick.choice(workers).append(each)
        assert sum((Snapshot.from_json(tallied(each).to_json()) for each in workers), Snapshot()) == tallied(findings)


def test_one_unhealthy_worker_shows_in_the_sum():
    healthy, failing = (
        Snapshot({"forget_set_reload_ok": {(): ok}, "self_test_ok": {("answer",): ok}}) for ok in (1, 0)
    )
    assert healthy + failing == failing


def test_drills_and_exempt_findings_are_counted_apart_and_move_no_alert():
    snapshot = tallied([(1, finding(drill=True)), (2, finding(exemption="Agreed."))])
    assert snapshot.value("drill_leaks_total") == snapshot.value("exempt_leaks_total") == 1
    assert snapshot.value("leaks_total") == snapshot.value("last_leak_timestamp_seconds") == 0


def test_a_near_match_is_a_leak_and_is_counted_once_more_as_near():
    apart = [finding(match="near", drill=True), finding(match="near", exemption="Agreed.")]
    snapshot = tallied(enumerate([finding(), finding(match="near"), *apart]))
    assert (snapshot.value("leaks_total"), snapshot.value("near_leaks_total")) == (2, 1)
    assert snapshot.series["near_leaks_total"].keys() == snapshot.series["leaks_total"].keys()


def test_a_service_starts_with_its_rates_at_zero():
    tally = Tally()
    tally.count(Count("records", "shop", "span"), 1, now=1)
    assert tally.snapshot().by("channel_leaking_traces_total", "channel", service_name="shop") == {"answer": 0}
    assert tally.snapshot().by("leaking_traces_total", "service_name") == {"shop": 0}


def test_endless_label_values_make_a_bounded_number_of_series_and_lose_no_count():
    pick = random.Random(0)
    snapshot = tallied(
        (now, finding(service_name=f"pod-{pick.randrange(500)}", secret=f"s-1/{pick.randrange(100)}"))
        for now in range(1, 30_001)
    )
    assert snapshot.value("leaks_total") == 30_000
    assert snapshot.value("last_leak_timestamp_seconds") == 30_000
    assert len(snapshot.series["leaks_total"]) == len(snapshot.exemplars) <= MOST_SERIES + 1
    services = {labels[0] for labels in snapshot.series["last_leak_timestamp_seconds"]}
    assert len(services - {OVERFLOW}) == MOST_VALUES["service_name"]


def test_the_manual_lists_every_metric():
    manual = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in FAMILIES if f"`{PREFIX}{name}`" not in manual] == []
