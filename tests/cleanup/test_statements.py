import csv
import io
from random import Random

import pytest

from kbench_otel.cleanup.history import seconds
from tests.cleanup.ledgers import START, printed, reasons, state, watch


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.jsonl"


def minutes(periods):
    return [tuple(int(seconds(each[key]) - START) // 60 for key in ("from", "to")) for each in periods]


def test_a_crash_is_a_gap_though_another_replica_went_on(path):
    watch(path, 0, 10)
    watch(path, 0, 4, stops=False)
    statement = state("s-1", path)
    assert (reasons(statement), minutes(statement["gaps"])) == (["crash"], [(4, 5)])


def test_another_services_monitor_does_not_fill_a_gap_and_its_gaps_are_for_its_own_subjects(path):
    watch(path, 0, 2)
    watch(path, 5, 7)
    watch(path, 0, 9, "s-2", service="desk", gaps=["cut"])
    statement = state("s-1", path)
    assert (minutes(statement["watched"]), minutes(statement["gaps"])) == ([(0, 2), (5, 7)], [(2, 5)])


def test_a_service_that_never_got_the_request_is_named_beside_the_outcome(path):
    watch(path, 0, 2, "s-1", service="retired")
    watch(path, 0, 9, "s-1", service="desk")
    watch(path, 0, 4, "s-1")
    watch(path, 4, 9, "s-1", "s-2")
    assert [state(each, path)["not_listed_in"] for each in ("s-1", "s-2")] == [[], ["desk"]]
    assert "was not on the list of desk," in printed("--subject", "s-2", "--format", "html", path)[1]


def test_gaps_before_a_subject_was_listed_are_not_theirs(path):
    watch(path, 0, 2, gaps=["shed"], stops=False)
    watch(path, 5, 7, "s-1", "s-2")
    assert [state(each, path)["status"] for each in ("s-1", "s-2")] == [3, 0]


@pytest.mark.parametrize(("lags_until", "gaps"), [(2, []), (8, [(3, 8)])])
def test_a_replica_that_goes_on_without_the_subject_is_a_gap(path, lags_until, gaps):
    watch(path, 1, 10, "s-1", "s-2")
    watch(path, 0, lags_until, "s-1")
    assert minutes(state("s-2", path)["gaps"]) == gaps


def test_lines_that_were_taken_out_are_a_gap(path):
    watch(path, 0, 6)
    watch(path, 0, 6)
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:3] + lines[5:]))
    statement = state("s-1", path)
    assert (reasons(statement), minutes(statement["gaps"])) == (["missing_entries"], [(2, 4)])


def test_a_torn_line_is_no_gap_for_those_who_were_listed_later(path):
    watch(path, 0, 2)
    path.write_text(path.read_text() + '{"version":1,"kind":"find')
    watch(path, 2, 4)
    watch(path, 4, 6, "s-1", "s-2")
    assert [reasons(state(each, path)) for each in ("s-1", "s-2")] == [["unreadable_ledger"], []]


def test_a_watch_whose_set_is_lost_watched_nobody(path):
    watch(path, 0, 2)
    path.write_text(path.read_text().partition("\n")[2])
    statement = state("s-1", path)
    assert (statement["outcome"], reasons(statement)) == ("not_watched", ["unreadable_ledger"])


@pytest.mark.parametrize("seed", range(15))
def test_a_fleets_statement_agrees_with_a_count_of_its_minutes(tmp_path, seed):
    random, everyone = Random(seed), [f"s-{number}" for number in range(8)]
    lives = []
    for _ in range(random.randint(1, 8)):
        start, ids = random.randrange(30), sorted(random.sample(everyone, random.randint(5, 8)))
        lives.append((range(start, start + random.randint(1, 8)), ids))
        watch(tmp_path / f"{random.randrange(3)}.jsonl", start, lives[-1][0].stop, *ids)
    rows = {row["subject"]: row for row in csv.DictReader(io.StringIO(printed("--all", tmp_path)[1]))}
    assert rows.keys() == {each for _, ids in lives for each in ids}
    for subject, row in rows.items():
        statement = state(subject, tmp_path)
        watched, gaps = ({at for each in minutes(statement[key]) for at in range(*each)} for key in ("watched", "gaps"))
        assert watched == {at for life, ids in lives if subject in ids for at in life}
        assert watched | gaps == set(range(min(watched), max(life.stop for life, _ in lives)))
        spans = sum(5 * len(life) for life, ids in lives if subject in ids)
        assert sum(each["spans"] for each in statement["watched"]) == spans
        assert (row["watched_to"], int(row["gaps"])) == (statement["as_of"], len(statement["gaps"]))
