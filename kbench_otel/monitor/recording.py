"""A running monitor's entries in its ledger: each finding at once, and a watch at least once a minute.

A watch holds what the monitor's counters gained in its time, so a span costs nothing more to scan. One that cannot be
written is dropped: each starts where the last ended, so a statement sees the hole.
"""

import threading
import time
from collections import Counter, deque
from contextlib import suppress

from kbench_otel.finding import Finding
from kbench_otel.forget_set import ForgetSet
from kbench_otel.monitor.counters import Counters
from kbench_otel.monitor.loading import Loader
from kbench_otel.monitor.turns import short_turns
from kbench_otel.report.ledger import LONGEST_WATCH, Ledger, TraceMarks, Watch

_DUE_AFTER = LONGEST_WATCH - 2
_SHORTEST = 0.002
"""Seconds. A watch must end after it starts, in a ledger's milliseconds, though the clock was set back."""
_EARLY_WATCHES = 8
"""How many an hour a flush may have written before they are due. Some programs flush after every request."""
_MOST_WAITING = 10_000
_STALE_AFTER = 30 * 86400
"""As in the alert KBenchForgetSetStale."""
_LOSSES = {"ledger": "not_written"} | {
    f"request_{cause}": "refused"
    for cause in ("malformed", "too_large", "unauthenticated", "unsupported", "unread", "fault")
}
"""The monitor's errors that are gaps, though no service is known."""


class Recorder:
    """The scanner tells it what happens, and a job of its own calls `tend`, which alone may take long."""

    def __init__(
        self, ledger: Ledger, loader: Loader, counters: Counters, forget_set: ForgetSet, *, live: bool, is_fork: bool
    ) -> None:
        self._ledger, self._loader, self._counters = ledger, loader, counters
        self._id, self._by = ledger.monitor_id(), "processor" if live else "receiver"
        self._forget_set = None if loader.is_waiting else forget_set
        self._traces = TraceMarks()
        self.note_trace = self._traces.add
        self._lock = threading.Lock()
        self._start, self._due = time.time(), time.monotonic() + _DUE_AFTER * is_fork
        """A fork may be about to become another program, which would look like a crash. So it waits for work."""
        self._is_unknown = is_fork
        self._records: Counter[str] = Counter()
        self._gaps: Counter[tuple[str, str]] = Counter()
        """Like `_records`, the totals when the last watch ended."""
        self._noted: Counter[tuple[str, str]] = Counter()
        self._set_trouble = self._trouble_with_set()
        self._ended: deque[tuple[Watch, ForgetSet | None]] = deque(maxlen=8)
        self._unwritten: deque[Finding] = deque(maxlen=_MOST_WAITING)
        self._early: deque[float] = deque(maxlen=_EARLY_WATCHES)
        self._is_hurried = self._is_stopping = self._has_stopped = False

    def note_finding(self, finding: Finding) -> None:
        try:
            self._ledger.write_finding(finding)
        except OSError as error:
            self._unwritten.append(finding)
            self._counters.trouble("ledger", error)

    def note_gap(self, reason: str) -> None:
        with self._lock:
            self._noted["", reason] += 1

    def change_set(self, forget_set: ForgetSet) -> None:
        with self._lock:
            self._end_watch()
            self._forget_set = forget_set
            self._due = 0  # A crash must not hide who was added.

    def hurry(self) -> None:
        """Like `stop`, it may be called in a signal handler, and so only leaves word for `tend`."""
        self._is_hurried = True

    def stop(self) -> None:
        self._is_stopping = True

    def tend(self) -> None:
        with self._lock:
            if self._is_stopping or self._is_due():
                self._end_watch(stopped=self._is_stopping)
        while self._ended:
            with self._counters.guard("ledger"):
                self._write(*self._ended.popleft())

    def _is_due(self) -> bool:
        now, (records, gaps) = time.monotonic(), self._totals()
        is_hurried, self._is_hurried = self._is_hurried, False
        if now >= self._due or records.keys() - self._records.keys() or self._trouble_with_set() != self._set_trouble:
            return True
        has_news = records != self._records or gaps != self._gaps or bool(self._traces)
        if is_hurried and has_news and (len(self._early) < _EARLY_WATCHES or now - self._early[0] > 3600):
            self._early.append(now)
            return True
        return False

    def _end_watch(self, *, stopped: bool = False) -> None:
        (records, gaps), end = self._totals(), max(time.time(), self._start + _SHORTEST)
        if self._has_stopped or (self._is_unknown and stopped and not (records or gaps)):
            return
        lacks = gaps - self._gaps + Counter(("", each) for each in [self._set_trouble] if each)
        watch = Watch(
            monitor=self._id,
            by=self._by,
            start=self._start,
            end=end,
            records=records - self._records,
            gaps=[(service, reason, count) for (service, reason), count in lacks.items()],
            traces=self._traces.take(),
            stopped=stopped,
        )
        self._ended.append((watch, self._forget_set))
        self._start, self._due = end, time.monotonic() + _DUE_AFTER
        self._records, self._gaps, self._set_trouble = records, gaps, self._trouble_with_set()
        self._is_unknown, self._has_stopped = False, stopped

    def _totals(self) -> tuple[Counter[str], Counter[tuple[str, str]]]:
        series = self._counters.snapshot().series
        records, gaps = Counter[str](), self._noted.copy()
        for (service, _), count in series.get("records_total", {}).items():
            records[service] += int(count)
        for (service, reason), count in series.get("gaps_total", {}).items():
            gaps[service, reason] += int(count)
        for (part,), count in series.get("errors_total", {}).items():
            if part in _LOSSES:
                gaps["", _LOSSES[part]] += int(count)
        return records, gaps

    def _trouble_with_set(self) -> str | None:
        if not self._loader.ok:
            return "forget_set_failed"
        return "forget_set_stale" if time.time() - self._loader.modified > _STALE_AFTER else None

    def _write(self, watch: Watch, forget_set: ForgetSet | None) -> None:
        with suppress(OSError):  # The watch will fail in the same way.
            while self._unwritten:
                self._ledger.write_finding(self._unwritten[0])
                self._unwritten.popleft()
        with short_turns():
            self._ledger.write_watch(watch, forget_set)
