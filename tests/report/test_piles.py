"""Findings by the thing to fix: within bounds, over workers, and with the worst kept."""

import random
from collections import Counter

import pytest

from kbench_otel.finding import CHANNELS, REMEDIES
from kbench_otel.report import Snapshot
from kbench_otel.report.piles import MOST_SECRETS, MOST_TRACES, ROOM
from tests.monitor.kit import finding
from tests.report.test_snapshot import tallied


def over_workers(findings, pick):
    workers = [[], [], []]
    for each in enumerate(findings):
        pick.choice(workers).append(each)
    return sum((Snapshot.from_json(tallied(each).to_json()) for each in workers), Snapshot())


def any_finding(pick, names, **fields):
    name = f"n{pick.randrange(names)}"
    chosen = {
        "trace_id": f"{pick.randrange(names * 4):032x}",
        "secret": f"s-{pick.randrange(20)}/email",
        "channel": pick.choice(CHANNELS),
        "source": pick.choice([*REMEDIES]),
        "drill": pick.random() < 0.1,
        "exemption": pick.choice([None] * 9 + ["Agreed."]),
    }
    return finding(**chosen | dict.fromkeys(("tool", "source_tool", "document", "model"), name) | fields)


@pytest.mark.parametrize("seed", range(20))
def test_workers_piles_add_up_to_those_of_one_process_and_count_every_finding(seed):
    pick = random.Random(seed)
    findings = [any_finding(pick, names=2) for _ in range(300)]
    total = over_workers(findings, pick)
    assert total == tallied(enumerate(findings))
    counted = sum((Counter({pile.cause: pile.total}) for pile in total.piles.values()), Counter())
    assert counted == Counter(each.cause for each in findings)


@pytest.mark.parametrize("names", [1, 1000])
def test_no_flood_of_lesser_findings_pushes_out_a_critical_one_or_outgrows_the_bounds(names):
    pick = random.Random(names)
    critical = finding(tool="n0", trace_id="cc" * 16)
    lesser = [{"channel": "tool_result"}, {"drill": True}, {"exemption": "Agreed."}, {"source": "user"}]
    total = over_workers([critical, *(any_finding(pick, names, **pick.choice(lesser)) for _ in range(3000))], pick)
    assert [*total.piles[critical.cause, "critical"].latest] == [critical]
    assert Counter(pile.severity for pile in total.piles.values()) <= Counter(ROOM)
    assert all(len(pile.latest) <= MOST_TRACES and len(pile.secrets) <= MOST_SECRETS for pile in total.piles.values())


def test_the_pile_that_has_been_quiet_longest_gives_way_whatever_the_senders_clocks_say():
    early, ahead = finding(tool="early"), finding(tool="ahead", time="2200-01-01T00:00:00Z")
    others = [finding(tool=f"n{number}") for number in range(ROOM["critical"] - 1)]
    names = {pile.cause.name for pile in tallied(enumerate([early, ahead, early, *others])).piles.values()}
    assert names & {"early", "ahead"} == {"early"}


def test_recent_findings_are_newest_first():
    findings = [finding(tool=tool, trace_id=f"{number:032x}") for number, tool in enumerate("aba")]
    assert tallied(enumerate(findings)).recent == tuple(reversed(findings))
