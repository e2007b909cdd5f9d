"""Traces about other people that are flagged. With so long a list, many of those people are a subject's namesake."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from random import Random

from benchmarks.accuracy.case import Case
from benchmarks.data.prose import prose
from benchmarks.data.reference import SHARED, passages
from benchmarks.data.residents import JOBS, Resident, residents
from benchmarks.driving import require
from benchmarks.measuring import scaled
from benchmarks.table import Row, at_most, figure, noted
from kbench_otel.forget_set import forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Engine

TARGET = 7
_SUBJECTS = 25_000
_EACH = 4250
"""With the 1,504 passages of the reference data, each used once, that makes 10,000 traces."""
_ARTICLES = SHARED / "corpus" / "prose.jsonl.gz"


def unrelated(scale: float) -> Iterator[Row]:
    workloads = alarms(scaled(_EACH, scale))
    origin = "Wikipedia" if _ARTICLES.exists() else "generated"
    titles = {
        "tables": "tables of 100 people",
        "biographies": "ten biographies at a time",
        "articles": f"articles ({origin})",
    }
    for name, flagged in workloads.items():
        rate, detail = _rate(flagged)
        yield noted(f"Unrelated traces flagged: {titles[name]}", f"{figure(rate)} in 10,000 ({detail})")
    rate, detail = _rate([each for flagged in workloads.values() for each in flagged])
    yield at_most(f"Unrelated traces flagged, with {_SUBJECTS:,} subjects: all", rate, TARGET, " in 10,000", detail)


def alarms(count: int) -> dict[str, list[bool]]:
    """For each workload, whether each of its first `count` traces is flagged."""
    listed = {f"p-{at:06}": each for at, each in enumerate(islice(residents(Random("residents")), _SUBJECTS))}
    engine = Engine(Matcher(forget_set_of({"id": key, **each.record} for key, each in listed.items())))
    # Somebody with a subject's name and date of birth is that subject.
    taken = {(each.name, each.born) for each in listed.values()}
    flagged = {}
    for name, cases in (("tables", _tables), ("biographies", _biographies), ("articles", _articles)):
        random = Random(name)
        others = (each for each in residents(random) if (each.name, each.born) not in taken)
        flagged[name] = [_alarm(engine, random, listed, name, case) for case in islice(cases(random, others), count)]
    for cases in (_tables, _biographies):
        control = next(cases(random, iter(listed.values())))
        require(control.secrets_found(engine, random), "the same trace is flagged when it is about subjects")
    return flagged


def _alarm(engine: Engine, random: Random, listed: Mapping[str, Resident], workload: str, case: Case) -> bool:
    if secrets := case.secrets_found(engine, random):
        owners = {secret: listed[secret.partition("/")[0]].record for secret in sorted(secrets)}
        print(f"False alarm ({workload}; {owners}): {case.documents or case.result!r}", file=sys.stderr)
    return bool(secrets)


def _rate(flagged: list[bool]) -> tuple[float, str]:
    return 10_000 * sum(flagged) / len(flagged), f"{sum(flagged):,} of {len(flagged):,}"


def _tables(random: Random, people: Iterator[Resident]) -> Iterator[Case]:
    while True:
        records = [person.record for person in islice(people, 100)]
        yield Case("Who signed up this week?", random.choice((json.dumps, _csv, _markdown))(records))


def _csv(records: list[dict[str, str]]) -> str:
    return "\n".join(map(",".join, [records[0], *(record.values() for record in records)]))


def _markdown(records: list[dict[str, str]]) -> str:
    rows: list[Iterable[str]] = [records[0], ["---"] * len(records[0]), *(record.values() for record in records)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _biographies(random: Random, people: Iterator[Resident]) -> Iterator[Case]:
    question = "Who is speaking at the fair?"
    while True:
        texts = [person.biography(random) for person in islice(people, 10)]
        yield random.choice((_retrieved(question, *texts), Case(question, "\n\n".join(texts))))


def _articles(random: Random, people: Iterator[Resident]) -> Iterator[Case]:
    if _ARTICLES.exists():
        random.shuffle(real := passages(_ARTICLES))
        texts: Iterable[str] = real
    else:
        texts = (_article(random, person) for person in people)
    return (_retrieved("What does the encyclopedia say?", text) for text in texts)


def _article(random: Random, person: Resident) -> str:
    remarks = f"The account by {person.name} says otherwise.", f"It was the work of a local {random.choice(JOBS)}."
    return "\n\n".join(f"{prose(random, 500)} {remark}" for remark in remarks)


def _retrieved(question: str, *documents: str) -> Case:
    """The tool hands the retriever's documents on to the model."""
    return Case(question, json.dumps([{"content": text} for text in documents]), documents=documents)
