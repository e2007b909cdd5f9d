"""Prose through the whole engine, against matchers that do nothing else."""

from collections.abc import Iterator
from functools import partial
from random import Random

from opentelemetry.sdk.trace import ReadableSpan

from benchmarks import rivals
from benchmarks.data.frameworks.openinference import retrieval
from benchmarks.data.people import FIELDS, forget_set, subjects
from benchmarks.data.prose import prose
from benchmarks.data.spans import ended
from benchmarks.driving import judge
from benchmarks.measuring import MB, compare, cpu, scaled
from benchmarks.table import Row, at_least
from kbench_otel.audit.transcript import variants
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Engine

_PAGE, _PAGES = 2000, 200
_RIVALS = (  # The slow ones get fewer of the pages.
    ("a bare pyahocorasick pass", rivals.automaton, _PAGES, 0.5),
    ("a Presidio deny list", rivals.presidio, 2, 300),
    ("one regex alternation", rivals.alternation, 2, 300),
)


def retrievals(random: Random) -> list[ReadableSpan]:
    return ended(retrieval(prose(random, _PAGE)) for _ in range(_PAGES))


def against_rivals(scale: float) -> Iterator[Row]:
    listed, random = subjects(), Random("prose")
    engine = Engine(Matcher(forget_set(listed)))
    patterns = sorted({each for person in listed for key in FIELDS for each in variants(key, person.record[key])})
    for name, make, pages, target in _RIVALS:
        speeds = compare(partial(_speeds, random, engine, make(patterns), pages), scaled(7, scale))
        measure = f"Speed on prose, against {name}"
        yield at_least(measure, speeds.ratio, target, detail=speeds.detail("MB/s", 1 / MB))


def _speeds(random: Random, engine: Engine, rival: rivals.Rival, pages: int) -> tuple[float, float]:
    texts = [prose(random, _PAGE) for _ in range(_PAGES)]
    spans, folded = ended(map(retrieval, texts)), [rivals.plain(text) for text in texts[:pages]]
    ours, theirs = cpu(lambda: judge(engine, spans)), cpu(lambda: list(map(rival, folded)))
    return sum(map(len, texts)) / ours, sum(map(len, folded)) / theirs
