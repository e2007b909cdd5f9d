"""A sealed set against the list that it was made from."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

from opentelemetry.sdk.trace import ReadableSpan

from benchmarks.data.people import subjects, write_forget_set
from benchmarks.data.reference import SHARED
from benchmarks.data.spans import agent_traces, next_spans
from benchmarks.driving import judge, processor_for, require
from benchmarks.measuring import MB, compare, cpu, in_own_process, memory_of, scaled, scratch
from benchmarks.speed.prose import retrievals
from benchmarks.table import Row, at_least, at_most, figure, noted
from kbench_otel.forget_set import read_forget_set
from kbench_otel.forget_set.sealed_file import KEY_VARIABLE
from kbench_otel.matching import Matcher
from kbench_otel.matching.sealing import seal
from kbench_otel.otlp.archive import Sight, scan
from kbench_otel.verdicts import Engine

_KEY = "a made-up key, for benchmarks alone"


def against_plain(scale: float) -> Iterator[Row]:
    with scratch() as folder:
        write_forget_set(plain := folder / "forget.csv", listed := subjects())
        yield from _generated("Sealed", plain, _sealed(plain, folder), len(listed), scale)
        if not SHARED.exists():
            yield noted("Sealed, on other people's data", "not measured: no reference data beside the checkout")
            return
        sets = {
            each.parent.name: (each, [each.with_name("traces.jsonl.gz")]) for each in SHARED.glob("outside/*/*.csv")
        }
        sets["traces"] = SHARED / "corpus" / "forget.csv", sorted(SHARED.glob("traces/*.jsonl"))
        for name, (plain, files) in sorted(sets.items())[: scaled(len(sets), scale)]:
            yield from _on_files(f"Sealed, on {name}", _sealed(plain, folder), plain, files, scale)


def quarter_million(scale: float) -> Iterator[Row]:
    count = max(1000, scaled(250_000, scale))
    title = f"Sealed, {count:,} subjects"
    with scratch() as folder:
        write_forget_set(plain := folder / "forget.csv", subjects(count))
        seconds, peak = in_own_process(_sealing, plain, folder)
        size = (sealed := folder / "forget.sealed").stat().st_size / MB
        yield noted(f"{title}: sealing", f"{figure(seconds)} s and {peak:,.0f} MB, for a file of {figure(size)} MB")
        os.environ[KEY_VARIABLE] = _KEY
        (ours, our_peak), (theirs, their_peak) = (in_own_process(_loading, each) for each in (sealed, plain))
        yield at_most(
            f"{title}: loading, against the CSV", ours / theirs, 1, detail=f"{ours:.1f} against {theirs:.1f} s"
        )
        yield noted(f"{title}: peak memory", f"{our_peak:,.0f} against {their_peak:,.0f} MB")
        yield from _generated(title, plain, sealed, count, scale)


def _sealed(plain: Path, folder: Path) -> Path:
    os.environ[KEY_VARIABLE] = _KEY
    with (path := folder / "forget.sealed").open("wb") as file:
        seal(read_forget_set(plain), _KEY.encode(), file)
    return path


def _sealing(plain: Path, folder: Path) -> tuple[float, float]:
    with memory_of() as memory:
        return cpu(lambda: _sealed(plain, folder)), max(memory)


def _loading(path: Path) -> tuple[float, float]:
    with memory_of() as memory:
        return cpu(lambda: processor_for(path)), max(memory)


def _generated(title: str, plain: Path, sealed: Path, count: int, scale: float) -> Iterator[Row]:
    engines = [Engine(Matcher(read_forget_set(each))) for each in (sealed, plain)]
    workloads = {
        "agent traces": partial(next_spans, agent_traces("sealed", subjects(count)), 240),
        "prose": partial(retrievals, Random("pages")),
    }
    for name, fresh in workloads.items():
        times = compare(partial(_per_span, engines, fresh), scaled(7, scale))
        yield at_most(f"{title}: CPU on generated {name}", times.ratio, 2, detail=times.detail("µs a span", 1e6))


def _per_span(engines: Sequence[Engine], fresh: Callable[[], list[ReadableSpan]]) -> tuple[float, float]:
    spans = fresh()
    ours, theirs = (cpu(partial(judge, engine, spans)) / len(spans) for engine in engines)
    return ours, theirs


def _on_files(title: str, sealed: Path, plain: Path, files: list[Path], scale: float) -> Iterator[Row]:
    found: dict[Path, set[str]] = {}

    def both() -> tuple[float, float]:
        (ours, found[sealed]), (theirs, found[plain]) = (in_own_process(_scan, each, files) for each in (sealed, plain))
        return ours, theirs

    times = compare(both, scaled(3, scale), warm_up=False)
    require(found[plain], "the leaks were found")
    same, extra = len(found[sealed] & found[plain]), len(found[sealed] - found[plain])
    detail = f"{same:,} of {len(found[plain]):,}, and {extra} others"
    yield at_least(f"{title}: the plain set's findings", 100 * same / len(found[plain]), 99, "%", detail)
    yield at_most(f"{title}: CPU", times.ratio, 2, detail=times.detail("s"))


def _scan(forget_set: Path, files: list[Path]) -> tuple[float, set[str]]:
    """Loading is left out, which would favour the sealed set."""
    engine, found = Engine(Matcher(read_forget_set(forget_set)), live=False, in_order=True), set[str]()
    return cpu(lambda: found.update(each.to_json() for each in scan(files, engine, Sight(), lambda _: None))), found
