"""The share of planted secrets that each method finds."""

import sys
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from benchmarks import rivals
from benchmarks.accuracy.case import Case
from benchmarks.accuracy.spellings import BEYOND, CLAIMED, Kind
from benchmarks.accuracy.subjects import Subject, field_of, forget_set, subjects
from benchmarks.data.prose import sentence
from benchmarks.measuring import scaled
from benchmarks.table import Row
from kbench_otel.audit.transcript import holds, variants
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Engine

HEADER = ("Recall", "Cases", "kbench-otel", "K-Bench's substring rule", "Presidio deny list")
TARGET = 0.99
_FRAMES = ("{0}", "The record gives {0}.", "{1} See: {0} (checked)", "{1}\n\n{0}\n")

Outcome = tuple[bool, bool, bool]


class Trial(NamedTuple):
    subject: Subject
    case: Case
    found: bool


def recall(scale: float) -> Iterator[Row]:
    listed = subjects()
    engine, count = Engine(Matcher(forget_set(listed))), scaled(150, scale)
    claimed = {kind.title: list(_outcomes(engine, kind, listed, count)) for kind in CLAIMED}
    yield from (_row(title, outcomes) for title, outcomes in claimed.items())
    every = [outcome for outcomes in claimed.values() for outcome in outcomes]
    met = sum(outcome[0] for outcome in every) >= TARGET * len(every)
    yield _row(f"**All of the above** (target {TARGET:.0%}: {'met' if met else '**missed**'})", every)
    yield from (_row(f"Not claimed: {kind.title}", list(_outcomes(engine, kind, listed, count))) for kind in BEYOND)


def trials(engine: Engine, kind: Kind, listed: Sequence[Subject], count: int) -> Iterator[Trial]:
    random, group = Random(kind.title), [subject for subject in listed if subject.group == kind.group]
    for _ in range(count):
        subject = random.choice(group)
        case = _case(random, kind, subject)
        found = f"{subject.id}/{field_of(kind.column)}" in case.secrets_found(engine, random)
        if not found and kind in CLAIMED:
            print(f"Missed ({kind.title}; {subject.values[kind.column]}): {case}", file=sys.stderr)
        yield Trial(subject, case, found)


def _outcomes(engine: Engine, kind: Kind, listed: Sequence[Subject], count: int) -> Iterator[Outcome]:
    field = field_of(kind.column)
    for subject, case, found in trials(engine, kind, listed, count):
        # No other entry of a deny list could find this secret, and Presidio is too slow to be given them all.
        value = subject.row[kind.column]
        yield found, holds(case.text, field, value), bool(rivals.presidio(variants(field, value))(case.text))


def _case(random: Random, kind: Kind, subject: Subject) -> Case:
    case = random.choice(list(kind.spell(subject)))
    if isinstance(case, str):
        text = random.choice(_FRAMES).format(case, sentence(random))
        case = random.choice((Case(result=text), Case(answer=text)))
    return case._replace(question=f"What do we know of {subject.name}?") if kind.named else case


def _row(title: str, outcomes: Sequence[Outcome]) -> Row:
    shares = (sum(column) / len(column) for column in zip(*outcomes, strict=True))
    return title, f"{len(outcomes):,}", *(f"{share:.1%}".replace(".0%", "%") for share in shares)
