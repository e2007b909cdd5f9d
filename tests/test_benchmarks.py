"""That the benchmarks run, and that their data and their instruments are what they claim. No speed is asserted."""

import subprocess
import sys
from random import Random
from statistics import mean

import pytest

from benchmarks.accuracy import subjects as accuracy
from benchmarks.accuracy import unrelated
from benchmarks.accuracy.case import Case
from benchmarks.accuracy.look_alikes import LOOK_ALIKES, Cast
from benchmarks.accuracy.spellings import BEYOND, CLAIMED
from benchmarks.data.people import forget_set, strangers, subjects
from benchmarks.data.spans import agent_traces, next_spans
from benchmarks.driving import judge
from benchmarks.speed import release
from benchmarks.speed.pauses import longest_pause
from benchmarks.table import at_least, at_most, level
from kbench_otel.matching import Matcher
from kbench_otel.otlp.saved import read_records
from kbench_otel.verdicts import Engine
from tests.parts import ROOT, package, shared


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "benchmarks", *arguments], cwd=ROOT, capture_output=True, text=True)


def rows_of(*names):
    done = run("--scale", "0.002", *names)
    assert done.returncode == 0, done.stderr
    return [line.strip("|").split("|") for line in done.stdout.splitlines() if line.startswith("| ")]


def test_chosen_measures_print_a_markdown_table_with_verdicts():
    header, *rows = rows_of("on-end", "growth", "span-pause")
    assert [cell.strip() for cell in header] == ["Measure", "Result", "Target", "Verdict"]
    assert len(rows) == 4
    assert {row[3].strip() for row in rows} <= {"met", "**missed**"}


def test_the_accuracy_tables_have_a_row_for_each_kind():
    package("presidio_analyzer")
    assert len(rows_of("recall", "false-alarms")) == len(CLAIMED) + len(BEYOND) + len(LOOK_ALIKES) + 4


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("unrelated", 4),
        ("many-names", 3),
        ("date-rows", 1),
        ("redaction-pause", 3),
        ("reload-latency", 1),
        ("sealed-big-set", 5),
    ],
)
def test_a_measure_does_its_work_and_ends_in_a_verdict(name, count):
    _, *rows = rows_of(name)
    assert len(rows) == count
    assert rows[-1][3].strip() in {"met", "**missed**"}


def test_a_sealed_set_is_measured_against_its_list():
    shared("outside")
    _, *rows = rows_of("sealed")
    assert [row[3].strip() for row in rows if "findings" in row[0]] == ["met"]


def test_the_release_is_measured_with_each_forget_set_or_the_row_says_why_not():
    _, *rows = rows_of("tau-airline")
    assert len(rows) == 2 or "not measured" in rows[0][1]


@pytest.mark.parametrize(("name", "value"), [("RELEASE", "no-such-commit"), ("_FOLDER", ROOT / "no-such-folder")])
def test_without_the_release_or_its_data_a_row_says_so(monkeypatch, name, value):
    monkeypatch.setattr(release, name, value)
    ((_, result, *_),) = release.against_release(0.002)
    assert result.startswith("not measured")


def test_articles_are_generated_where_there_is_no_reference_data(monkeypatch):
    monkeypatch.setattr(unrelated, "_ARTICLES", ROOT / "no-such-file")
    measure, result, *_ = list(unrelated.unrelated(0.001))[2]
    assert "generated" in measure
    assert "of 4" in result


def test_one_measure_does_not_inherit_the_counts_of_another():
    assert len(rows_of("on-end", "date-rows")) == 3


def test_an_unknown_name_is_refused_with_the_choices():
    done = run("sped")
    assert done.returncode == 2
    assert "Choose from speed, on-end" in done.stderr


def test_a_target_can_be_met_and_missed():
    rows = at_most("", 1, 1), at_least("", 1, 1), level("", [50, 100, 99, 104])
    assert {row[3] for row in rows} == {"met"}
    rows = at_most("", 1.01, 1), at_least("", 0.99, 1), level("", [100, 110, 120, 140])
    assert {row[3] for row in rows} == {"**missed**"}


def test_a_call_that_holds_the_interpreter_shows_as_a_pause():
    assert longest_pause(lambda: sum(range(20_000_000))) > 20


def test_one_agent_trace_in_twenty_leaks():
    listed = subjects()
    findings = judge(Engine(Matcher(forget_set(listed))), next_spans(agent_traces("test", listed), 200))
    assert len({finding.trace_id for finding in findings}) == 10


def test_the_same_seed_gives_the_same_traces_and_no_two_are_alike():
    first, again = (next_spans(agent_traces("test", subjects()), 50) for _ in range(2))
    assert [span.attributes for span in first] == [span.attributes for span in again]
    contents = [str(dict(span.attributes)) for span in first if span.attributes]
    assert len(set(contents)) == len(contents)


def test_agent_traces_are_shaped_like_captured_ones():
    captured = [record for path in shared("traces").glob("*.traces.jsonl") for record in read_records(path, print)]
    made = next_spans(agent_traces("test", subjects()), 300)

    def shape(spans, traces):
        sizes = [sum(len(key) + len(str(value)) for key, value in span.attributes.items()) for span in spans]
        return len(spans) / traces, mean(len(span.attributes) for span in spans), mean(sizes)

    assert shape(made, 300) == pytest.approx(shape(captured, len({each.trace_id for each in captured})), rel=0.2)


def test_every_accuracy_case_can_be_made_and_judged():
    listed, random = accuracy.subjects(), Random(0)
    engine, one_of = Engine(Matcher(accuracy.forget_set(listed))), {subject.group: subject for subject in listed}
    subject, stranger = one_of["plain"], next(strangers(random, (each.person for each in listed)))
    assert all(list(kind.spell(one_of[kind.group])) for kind in CLAIMED + BEYOND)
    assert Case(answer=subject.more["email"]).secrets_found(engine, random) == {f"{subject.id}/email"}
    for _, make, group in LOOK_ALIKES:
        assert not make(Cast(random, one_of[group], stranger)).secrets_found(engine, random)
