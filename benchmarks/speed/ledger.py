"""What a ledger costs: its size after a day without a leak, the agent's longest pause, and a statement's time.

The day is simulated: the monitor's own recorders write it, by a clock of ours.
"""

import copy
import io
import time
import uuid
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from unittest import mock

from benchmarks.driving import require
from benchmarks.measuring import MB, cpu, scaled, scratch
from benchmarks.speed.pauses import longest_pause
from benchmarks.table import Row, at_most, figure, noted
from kbench_otel.cli import main
from kbench_otel.forget_set import ForgetSet, forget_set_of
from kbench_otel.forget_set.subjects import Subjects, pack
from kbench_otel.monitor import recording
from kbench_otel.monitor.counters import Counters
from kbench_otel.monitor.turns import short_turns
from kbench_otel.report.ledger import Ledger, Watch
from kbench_otel.verdicts import Count

_WORKERS, _RECYCLED_AFTER, _ADDED_HOURLY = 8, 1800, 5
_TRACES_A_SECOND, _SPANS_A_TRACE, _ABOUT_SUBJECTS = 20, 10, 0.05
_STEP = 29
"""Seconds: half of the time between two entries."""
_NOTHING = Watch(monitor="parent", by="scan", start=0, end=0, records={}, stopped=True)


class _Clock:
    def __init__(self, now: float) -> None:
        self.now = now

    def time(self) -> float:
        return self.now

    monotonic = time


def one_day(scale: float) -> Iterator[Row]:
    random, count, hours = Random("ledger"), scaled(250_000, scale), scaled(24, scale)
    ids = [str(uuid.UUID(int=random.getrandbits(128), version=4)) for _ in range(count + _ADDED_HOURLY * hours)]
    with scratch() as folder:
        sets = _forget_set(ids[:count]), _forget_set(ids)
        pause = max(longest_pause(partial(_enter, folder / "pause.jsonl", each)) for each in sets)
        _live(path := folder / "ledger.jsonl", ids, count, hours, random)
        size = path.stat().st_size / MB
        one, every = (cpu(partial(_state, path, *whom)) for whom in (["--subject", ids[0]], ["--all"]))
    traffic = f"{_WORKERS} workers, {_TRACES_A_SECOND} traces a second, {_ABOUT_SUBJECTS:.0%} of them about a subject"
    yield at_most(f"A ledger after {hours} hours: {count:,} UUIDs, {traffic}", size, 10, " MB")
    yield noted("A statement from it, and `--all`", f"{figure(one)} s and {figure(every)} s")
    yield at_most("Longest pause while those ids are written, whole or as a change", pause, 100, " ms")


def _forget_set(ids: list[str]) -> ForgetSet:
    some = forget_set_of([{"id": "1", "name": "Quillon Testwright", "email": "quillon@example.org"}])
    return replace(
        some,
        subjects=Subjects(dict.fromkeys(ids, pack((), [("email", "quillon@example.org")], None))),
        fingerprint=str(len(ids)),
    )


def _enter(path: Path, forget_set: ForgetSet) -> None:
    with short_turns():
        Ledger(str(path)).write_watch(_NOTHING, forget_set)


def _state(path: Path, *whom: str) -> None:
    with redirect_stdout(io.StringIO()):
        require(main(["statement", *whom, str(path)]) == 0, "every subject was watched without a gap")


class _Worker:
    """A new process, but for what it knows of the file and the set: to work that out again would only take time."""

    def __init__(self, parent: Ledger, forget_set: ForgetSet, random: Random) -> None:
        ledger, loader = copy.copy(parent), mock.Mock(ok=True, is_waiting=False, modified=time.time())
        ledger._family, self._random = random.randbytes(4).hex(), random
        self._counters = Counters(lambda text: False)
        self.recorder = recording.Recorder(ledger, loader, self._counters, forget_set, live=True, is_fork=False)
        self.recorder.tend()

    def serve(self, listed: list[str]) -> None:
        traces, random = round(_TRACES_A_SECOND * _STEP / _WORKERS), self._random
        self._counters.count(Count("records", "support-agent", "span"), traces * _SPANS_A_TRACE)
        for _ in range(traces):
            if random.random() < _ABOUT_SUBJECTS:
                self.recorder.note_trace(random.randbytes(16).hex(), [random.choice(listed)])
        self.recorder.tend()

    def stop(self) -> None:
        self.recorder.stop()
        self.recorder.tend()


def _live(path: Path, ids: list[str], count: int, hours: int, random: Random) -> None:
    clock, workers = _Clock(time.time() - hours * 3600), list[_Worker]()
    with mock.patch.object(recording, "time", clock):
        for second in range(0, hours * 3600, _STEP):
            if second % 3600 < _STEP:
                listed = ids[: count + second // 3600 * _ADDED_HOURLY]
                forget_set, parent = _forget_set(listed), Ledger(str(path))
                parent.write_watch(replace(_NOTHING, start=clock.now, end=clock.now), forget_set)
                for worker in workers:
                    worker.recorder.change_set(forget_set)
            if workers and second % (_RECYCLED_AFTER // _WORKERS) < _STEP:
                workers.pop(0).stop()
            workers += [_Worker(parent, forget_set, random) for _ in range(_WORKERS - len(workers))]
            clock.now += _STEP
            for worker in workers:
                worker.serve(listed)
        clock.now += 1
        for worker in workers:
            worker.stop()
