"""Accuracy may not fall. Raise a floor when the engine gets better. All cases are seeded, and model-labelled."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.accuracy import false_alarms, recall, subjects, unrelated
from benchmarks.accuracy.case import secrets_in
from benchmarks.accuracy.look_alikes import LOOK_ALIKES
from benchmarks.accuracy.spellings import CLAIMED
from benchmarks.data.frameworks.openinference import retrieval
from benchmarks.data.reference import passages
from kbench_otel.forget_set import read_forget_set
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Engine
from tests.parts import shared

RECALL_CASES = 20
"""Of each kind. A kind must find them all, unless it has a floor of its own."""
RECALL_OF_KIND = {"Phone number listed as a digest": 15}
RECALL_OVERALL = 0.993

LOOK_ALIKE_CASES = 50
FALSE_ALARMS = 0

UNRELATED_TRACES = 50
UNRELATED_FLAGGED = {"tables": 0, "biographies": 0, "articles": 0}
"""At most."""

FOUND_OUTSIDE = {"smollm2": 46, "tau-airline": 838, "tau-retail": 1005, "tofu": 130}
"""Of 46, 838, 1,005 and 138."""

SAMPLES_RIGHT = {"whose": 24, "wordings": 25}
"""Of 24 and 25."""


@pytest.fixture(scope="module")
def listed():
    return subjects.subjects()


@pytest.fixture(scope="module")
def matcher(listed):
    return Matcher(subjects.forget_set(listed))


def output_of(script, *arguments):
    command = Path(sys.executable).with_name("kbench-otel")
    done = subprocess.run([sys.executable, script, "--command", command, *arguments], capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.stdout


def test_planted_secrets_are_found_in_each_kind_of_spelling(matcher, listed):
    engine = Engine(matcher)
    found = {
        kind.title: sum(trial.found for trial in recall.trials(engine, kind, listed, RECALL_CASES)) for kind in CLAIMED
    }
    assert {title: count for title, count in found.items() if count < RECALL_OF_KIND.get(title, RECALL_CASES)} == {}
    assert sum(found.values()) / (RECALL_CASES * len(CLAIMED)) >= RECALL_OVERALL


@pytest.mark.parametrize("look_alike", LOOK_ALIKES, ids=lambda each: each[0])
def test_a_look_alike_raises_no_alarm(matcher, listed, look_alike):
    _, alarms = false_alarms.trials(Engine(matcher), look_alike, listed, LOOK_ALIKE_CASES)
    assert sum(alarms) <= FALSE_ALARMS


def test_few_traces_about_other_people_are_flagged():
    shared("corpus/prose.jsonl.gz")  # Without it, the articles would be other ones.
    flagged = {workload: sum(alarms) for workload, alarms in unrelated.alarms(UNRELATED_TRACES).items()}
    assert {workload: count for workload, count in flagged.items() if count > UNRELATED_FLAGGED[workload]} == {}


@pytest.mark.parametrize("folder", FOUND_OUTSIDE)
def test_secrets_are_found_in_text_that_we_did_not_write_and_nothing_else_is(folder):
    output = output_of(shared("outside/score"), shared(f"outside/{folder}"))
    tally = json.loads(output.rpartition("total: ")[2])
    assert tally["found"] >= FOUND_OUTSIDE[folder]
    assert "unexpected" not in tally


@pytest.mark.parametrize("topic", SAMPLES_RIGHT)
def test_the_samples_get_the_right_result(topic):
    output = output_of(shared("samples/check"), shared(f"samples/{topic}.samples.jsonl"))
    right = re.search(r"^(\d+) of \d+ samples right$", output, re.MULTILINE)
    assert right, output
    assert int(right[1]) >= SAMPLES_RIGHT[topic], output


def test_nothing_is_found_in_prose_about_nobody():
    engine = Engine(Matcher(read_forget_set(shared("corpus/forget.csv"))))
    texts = passages(shared("corpus/prose.jsonl.gz"))
    assert texts
    assert {secret for text in texts for secret in secrets_in(engine, retrieval(text))} == set()
