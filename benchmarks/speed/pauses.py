"""How long the agent can be made to wait."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random
from statistics import median

from benchmarks.data.people import forget_set, subjects
from benchmarks.data.spans import ended
from benchmarks.driving import finish, processor_for, watch
from benchmarks.measuring import MB, scaled, scratch
from benchmarks.speed.growth import large_span
from benchmarks.table import Row, at_most

_IMPORT = """
import time, opentelemetry.sdk.logs, opentelemetry.sdk.trace.export, prometheus_client
start = time.process_time()
{statement}
print(time.process_time() - start)
"""
_STATEMENTS = ("import kbench_otel", "from kbench_otel import LeakSpanProcessor")


def longest_pause(work: Callable[[], object]) -> float:
    """The longest that a 1 ms sleep takes meanwhile, in ms, less the time that the machine gave to other processes."""
    longest, wall, used = 0.0, time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(1) as pool:
        task, done = pool.submit(work), False
        while not done:
            done = task.done()
            time.sleep(0.001)
            earlier, (wall, used) = (wall, used), (time.perf_counter(), time.process_time())
            longest = max(longest, min(wall - earlier[0], used - earlier[1]))
        task.result()
    return longest * 1e3


def during_large_span(scale: float) -> Iterator[Row]:
    listed, random, size = subjects(), Random("pause"), scaled(10 * MB, scale)
    processor = processor_for(forget_set(listed))
    traces = (ended([large_span(random, listed, size)]) for _ in range(scaled(3, scale)))
    pause = median(longest_pause(partial(watch, processor, spans)) for spans in traces)
    finish(processor)
    yield at_most(f"Longest pause of the agent during a {size / MB:g} MB span", pause, 100, " ms")


def importing(scale: float) -> Iterator[Row]:
    """The package loads its names on first use, so one is timed too. The first run compiles the bytecode."""
    with scratch() as folder:
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
        for statement in _STATEMENTS:
            command = [sys.executable, "-c", _IMPORT.format(statement=statement)]
            seconds = [float(subprocess.check_output(command, env=environment)) for _ in range(scaled(7, scale) + 1)]
            yield at_most(f"`{statement}`, beyond the SDK and prometheus-client", median(seconds[1:]) * 1e3, 50, " ms")
