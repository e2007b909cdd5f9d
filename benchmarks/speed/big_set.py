"""A forget set of a million secrets."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

from opentelemetry.sdk.trace import ReadableSpan

from benchmarks.data.people import FIELDS, forget_set, subjects, write_forget_set
from benchmarks.data.spans import agent_traces, next_spans
from benchmarks.driving import judge, processor_for
from benchmarks.measuring import compare, cpu, in_own_process, memory_of, scaled, scratch
from benchmarks.speed.prose import retrievals
from benchmarks.table import Row, at_least, at_most
from kbench_otel.matching import Matcher
from kbench_otel.verdicts import Engine


def million_secrets(scale: float) -> Iterator[Row]:
    count = max(1000, scaled(250_000, scale))
    with scratch() as folder:
        write_forget_set(folder / "forget.csv", subjects(count))
        yield from in_own_process(_rows, folder / "forget.csv", count, scale)


def _rows(path: Path, count: int, scale: float) -> list[Row]:
    matchers, title = list[Matcher](), f"{count * len(FIELDS):,} secrets"
    with memory_of() as memory:
        seconds = cpu(lambda: matchers.append(processor_for(path).monitor.matcher))
    rows = [
        at_most(f"{title}: time from the CSV file to a running monitor", seconds, 12, " s"),
        at_most(f"{title}: the process's peak memory", max(memory), 535, " MB"),
    ]
    listed, random = subjects(count), Random("pages")
    big, small = Engine(matchers[0]), Engine(Matcher(forget_set(listed[:1000])))
    workloads = {
        "prose": partial(retrievals, random),
        "agent traces": partial(next_spans, agent_traces("big set", listed), 120),
    }
    for name, fresh in workloads.items():
        speeds = compare(partial(_speeds, big, small, fresh), scaled(7, scale))
        measure = f"{title}: speed on {name}, against 4,000"
        rows.append(at_least(measure, speeds.ratio, 0.5, detail=speeds.detail("spans a second")))
    return rows


def _speeds(big: Engine, small: Engine, fresh: Callable[[], list[ReadableSpan]]) -> tuple[float, float]:
    first, second = fresh(), fresh()
    return len(first) / cpu(lambda: judge(big, first)), len(second) / cpu(lambda: judge(small, second))
