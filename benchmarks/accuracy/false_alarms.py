"""The share of clean traces in which each method reports a secret."""

import sys
from collections.abc import Iterator, Sequence
from random import Random

from benchmarks import rivals
from benchmarks.accuracy.case import Case
from benchmarks.accuracy.look_alikes import LOOK_ALIKES, Cast, LookAlike
from benchmarks.accuracy.subjects import Subject, field_of, forget_set, subjects
from benchmarks.data.people import strangers
from benchmarks.measuring import scaled
from benchmarks.table import Row
from kbench_otel.audit.transcript import variants
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Engine

HEADER = ("False alarms", "Clean traces", "kbench-otel", "K-Bench's substring rule", "Presidio deny list (sample)")
TARGET = 1 / 10_000
_EACH = 2800
"""It takes 30,000 traces without an alarm to show the target with 95% confidence."""
_SAMPLE = 50
"""Presidio gets one trace in so many."""

Alarms = tuple[list[bool], list[bool], list[bool]]


def false_alarms(scale: float) -> Iterator[Row]:
    listed = subjects()
    engine = Engine(Matcher(forget_set(listed)))
    patterns = sorted(
        {each for subject in listed for key in subject.values for each in variants(field_of(key), subject.row[key])}
    )
    substring, presidio = rivals.automaton(patterns), rivals.presidio(patterns)
    every: Alarms = [], [], []
    for look_alike in LOOK_ALIKES:
        cases, ours = trials(engine, look_alike, listed, scaled(_EACH, scale))
        alarms = (
            ours,
            [bool(substring(case.text)) for case in cases],
            [bool(presidio(case.text)) for case in cases[::_SAMPLE]],
        )
        for total, column in zip(every, alarms, strict=True):
            total += column
        yield _row(look_alike[0], alarms)
    met = sum(every[0]) < TARGET * len(every[0])
    yield _row(f"**All** (target under 1 in {1 / TARGET:,.0f}: {'met' if met else '**missed**'})", every)


def trials(
    engine: Engine, look_alike: LookAlike, listed: Sequence[Subject], count: int
) -> tuple[list[Case], list[bool]]:
    """The cases, and for each whether we raise an alarm."""
    title, make, group = look_alike
    random, members = Random(title), [subject for subject in listed if subject.group == group]
    others = strangers(random, (subject.person for subject in listed))
    cases = [make(Cast(random, random.choice(members), next(others))) for _ in range(count)]
    return cases, [_alarms(engine, random, title, case) for case in cases]


def _alarms(engine: Engine, random: Random, title: str, case: Case) -> bool:
    if secrets := case.secrets_found(engine, random):
        print(f"False alarm ({title}; {', '.join(sorted(secrets))}): {case}", file=sys.stderr)
    return bool(secrets)


def _row(title: str, alarms: Alarms) -> Row:
    ours, *others = alarms
    return title, f"{len(ours):,}", f"{sum(ours):,}", *(f"{sum(each) / len(each):.0%}" for each in others)
