"""Data that is all dates, and about nobody."""

import json
from collections.abc import Iterator
from random import Random

from benchmarks.data.conversations import look_up
from benchmarks.data.people import birthday, forget_set, subjects
from benchmarks.data.prose import prose
from benchmarks.data.spans import ended
from benchmarks.driving import finish, processor_for, require, watch
from benchmarks.measuring import MB, compare, cpu, scaled
from benchmarks.table import Row, at_most

_ROW = 39
"""The mean length of a row."""


def against_prose(scale: float) -> Iterator[Row]:
    random, size, rounds = Random("date rows"), scaled(MB, scale), scaled(5, scale)
    ours = processor_for(forget_set(subjects()))

    def seconds(result: str) -> float:
        spans = ended([look_up(random, result)])
        return cpu(lambda: watch(ours, spans))

    def one_round() -> tuple[float, float]:
        days = (birthday(random) for _ in range(size // _ROW + 1))
        rows = json.dumps([{"year": day.year, "month": day.month, "day": day.day} for day in days])
        return seconds(rows), seconds(prose(random, len(rows)))

    times = compare(one_round, rounds)
    finish(ours, leaks=False)
    require(ours.monitor.snapshot().value("records_total") == 2 * (rounds + 1), "every span was scanned")
    measure = f"Time for {size / MB:g} MB of year, month and day rows, against prose"
    yield at_most(measure, times.ratio, 3, detail=times.detail("ms", 1e3))
