"""What a reload of the forget set costs the agent: pauses, slower requests, and the memory of forked workers."""

import asyncio
import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import psutil

from benchmarks.data.people import FIELDS, subjects, write_forget_set
from benchmarks.driving import PATIENCE, processor_for, require
from benchmarks.measuring import MB, in_own_process, scaled, scratch
from benchmarks.speed.pauses import longest_pause
from benchmarks.table import Row, at_most, figure, noted
from kbench_otel import LeakMonitor

_WORKERS = 8


def _versions(folder: Path, count: int, reloads: int = 1) -> list[Path]:
    """Each gives every id to another person, so that a reload can keep nothing."""
    listed = subjects(count + reloads)
    return [write_forget_set(folder / f"{at}.csv", listed[at : at + count]) for at in range(reloads + 1)]


def _wait_for_another(monitor: LeakMonitor, fingerprint: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while monitor.matcher.forget_set.fingerprint == fingerprint:
        require(time.monotonic() < deadline, "the forget set was reloaded")
        time.sleep(0.1)
    time.sleep(1)  # The old set is freed once the worker lets go of it.


def _reload(monitor: LeakMonitor, path: Path, version: Path) -> None:
    fingerprint = monitor.matcher.forget_set.fingerprint
    version.replace(path)
    _wait_for_another(monitor, fingerprint)


def pause(scale: float) -> Iterator[Row]:
    count = scaled(25_000, scale)
    with scratch() as folder:
        longest = in_own_process(_pause, *_versions(folder, count, scaled(3, scale)))
    yield at_most(f"Longest pause during a reload of {count * len(FIELDS):,} secrets", longest, 100, " ms")


def _pause(path: Path, *versions: Path) -> float:
    monitor = processor_for(path).monitor
    return median(longest_pause(partial(_reload, monitor, path, version)) for version in versions)


def latency(scale: float) -> Iterator[Row]:
    count = scaled(100_000, scale)
    with scratch() as folder:
        during, before = in_own_process(_latency, *_versions(folder, count))
    measure = f"An asyncio request at p90 while {count:,} subjects reload, against before"
    yield at_most(measure, during / before, 2, detail=f"{figure(during * 1e3)} against {figure(before * 1e3)} ms")


def _latency(path: Path, version: Path) -> tuple[float, float]:
    """A request is ten round trips on a socket and a sleep of 20 ms."""
    monitor = processor_for(path).monitor

    async def echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            writer.write(line)
        writer.close()

    async def request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> float:
        start = time.perf_counter()
        for _ in range(10):
            writer.write(b"ping\n")
            await reader.readline()
        await asyncio.sleep(0.02)
        return time.perf_counter() - start

    async def measure() -> tuple[float, float]:
        async with await asyncio.start_server(echo, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            before, during = [await request(reader, writer) for _ in range(100)], []
            with ThreadPoolExecutor(1) as pool:
                reloading = pool.submit(_reload, monitor, path, version)
                while not reloading.done():
                    during.append(await request(reader, writer))
                reloading.result()
            writer.close()
            await reader.read()
        return quantiles(during, n=10)[-1], quantiles(before, n=10)[-1]

    return asyncio.run(measure())


def workers(scale: float) -> Iterator[Row]:
    count = scaled(25_000, scale)
    with scratch() as folder:
        anew = in_own_process(_growth, *_versions(folder, count))
        listed = subjects(count + scaled(250, scale))
        first, longer = write_forget_set(folder / "a.csv", listed[:count]), write_forget_set(folder / "b.csv", listed)
        added = in_own_process(_growth, first, longer)
    measure = f"Growth of each of {_WORKERS} forked workers when 1% is added to {count:,} subjects"
    yield noted(measure, f"{figure(added)} MB")
    yield noted("The same when all are replaced", f"{figure(anew)} MB")


def _growth(path: Path, version: Path) -> float:
    """In proportional set size, which counts a shared page once. The parent reloads too, as gunicorn's does."""
    monitor, processes = processor_for(path).monitor, [psutil.Process()]
    fingerprint, (read_end, write_end) = monitor.matcher.forget_set.fingerprint, os.pipe()
    for _ in range(_WORKERS):
        if not (pid := os.fork()):
            try:
                _wait_for_another(monitor, fingerprint)
            finally:
                os.close(write_end)
                time.sleep(PATIENCE)
                os._exit(0)
        processes.append(psutil.Process(pid))
    os.close(write_end)
    try:
        time.sleep(3)  # Each worker starts its threads, and tests itself.
        before = sum(process.memory_full_info().pss for process in processes)
        _reload(monitor, path, version)
        os.read(read_end, 1)
        return float(sum(process.memory_full_info().pss for process in processes) - before) / len(processes) / MB
    finally:
        for process in processes[1:]:
            process.send_signal(signal.SIGKILL)
