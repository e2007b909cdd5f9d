"""Ways to measure that hold up on a busy machine."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import NamedTuple, TypeVar

import psutil

from benchmarks.table import figure

MB = 1e6
_T = TypeVar("_T")
_CALL = """
import pathlib, pickle, sys
path = pathlib.Path(sys.argv[1])
path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes())()))
"""


class Comparison(NamedTuple):
    """Medians over the rounds. The ratio is taken within each round, so that a slow spell weighs on both sides."""

    first: float
    second: float
    ratio: float

    def detail(self, unit: str, factor: float = 1) -> str:
        return f"{figure(self.first * factor)} against {figure(self.second * factor)} {unit}"


def compare(one_round: Callable[[], tuple[float, float]], rounds: int, *, warm_up: bool = True) -> Comparison:
    """`one_round` makes fresh data and measures both sides."""
    if warm_up:
        one_round()
    pairs = [one_round() for _ in range(rounds)]
    firsts, seconds = zip(*pairs, strict=True)
    return Comparison(median(firsts), median(seconds), median(first / second for first, second in pairs))


def cpu(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """Seconds of CPU, by default over all threads."""
    start = clock()
    work()
    return clock() - start


def scaled(size: float, scale: float) -> int:
    return max(1, round(size * scale))


def in_own_process(function: Callable[..., _T], *arguments: object) -> _T:
    """Not through `multiprocessing`: monitors in its workers add up their counts, from one measure to the next."""
    with scratch() as folder:
        (path := folder / "call.pickle").write_bytes(pickle.dumps(partial(function, *arguments)))
        subprocess.run([sys.executable, "-c", _CALL, path], check=True)
        result: _T = pickle.loads(path.read_bytes())
    return result


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="kbench-otel-benchmark-") as folder:
        yield Path(folder)


@contextmanager
def memory_of(pid: int | None = None) -> Iterator[list[float]]:
    """A list that fills with the process's resident megabytes, 50 times a second."""
    process, samples, done = psutil.Process(pid or os.getpid()), list[float](), Event()

    def sample() -> None:
        with suppress(psutil.NoSuchProcess):
            while not samples or not done.wait(0.02):
                samples.append(process.memory_info().rss / MB)

    (sampler := Thread(target=sample)).start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()
