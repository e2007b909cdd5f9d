"""How the workers of a run publish one total.

Each keeps its counts in a `Slot` of the file that they share, and any of them can add the slots up. One at a time
serves that total on the metrics `Port`, and each has a `Pusher` that sends it to the Pushgateway.
"""

import errno
import threading
import time
from contextlib import suppress
from functools import partial
from itertools import count

from kbench_otel.monitor.counters import Counters
from kbench_otel.monitor.settings import Settings
from kbench_otel.monitor.workers import SharedFile, is_unfinished
from kbench_otel.report.prometheus import Pushgateway
from kbench_otel.report.server import Server
from kbench_otel.report.snapshot import Snapshot
from kbench_otel.verdicts import Count

_PORT_LOCK, _PUSH_LOCK, _FIRST_SLOT_LOCK = range(3)
_PUSH_PATIENCE = 10
"""Seconds that a worker waits for its turn to push."""


class Slot:
    """Whoever takes over a slot carries its counts on, so no total ever falls. With no file, the process is alone."""

    def __init__(self, file: SharedFile | None, counters: Counters) -> None:
        self._file, self._counters = file, counters
        self._guard = threading.RLock()
        self._last_read: dict[int, Snapshot] = {}
        self._number = next(number for number in count() if self.lock(_FIRST_SLOT_LOCK + number))
        last = self._read(self._file, self._number) if self._file else Snapshot()
        self._inherited = last.lasting()
        if is_unfinished(last):  # Its process was killed, which nothing else will show from now on.
            for service_name in last.by("records_total", "service_name") or ["unknown_service"]:
                counters.count(Count("gaps", service_name, "shed"))
        self._published: Snapshot | None = None
        self._failing = False

    def lock(self, number: int) -> bool:
        return (file := self._open_file()) is None or file.lock(number)

    def unlock(self, number: int) -> None:
        if file := self._open_file():
            file.unlock(number)

    def publish(self) -> Snapshot:
        with self._guard:
            own = self._inherited + self._counters.snapshot()
            if (file := self._open_file()) and own != self._published:
                self._write(file, own)
            return own

    def total(self) -> Snapshot:
        """Ours is published first, so that nothing is shown that our death could take back."""
        with self._guard:
            own = self.publish()
            return own + self._others(self._file) if self._file else own

    def leave(self) -> None:
        """From now on the others' counts stand still for us, and ours for them."""
        with self._guard:
            self.publish()
            if self._file:
                self._inherited += self._others(self._file).lasting()
            self.unlock(_FIRST_SLOT_LOCK + self._number)
            self._file = None

    def _open_file(self) -> SharedFile | None:
        if self._file and not self._file.is_open():
            self._file = None
            self._counters.trouble("workers", OSError(errno.EBADF, "closed by the application"))
        return self._file

    def _others(self, file: SharedFile) -> Snapshot:
        total = Snapshot()
        for number in file.slots():
            if number != self._number:
                theirs = self._read(file, number)
                total += theirs if file.is_locked(_FIRST_SLOT_LOCK + number) else theirs.lasting()
        return total

    def _write(self, file: SharedFile, own: Snapshot) -> None:
        try:
            file.write(self._number, own)
            self._published, self._failing = own, False
        except OSError as error:
            if not self._failing:
                self._counters.trouble("workers", error)
            self._failing = True

    def _read(self, file: SharedFile, number: int) -> Snapshot:
        for _ in range(5):
            if snapshot := file.read(number):
                self._last_read[number] = snapshot
                break
            time.sleep(0.002)
        return self._last_read.get(number, Snapshot())


class Port:
    """The worker that holds the port's lock serves it. So if that one cannot bind, a stranger is in the way."""

    def __init__(self, number: int, settings: Settings, slot: Slot, counters: Counters) -> None:
        self.number = number
        self.server: Server | None = None
        self._settings, self._slot, self._counters = settings, slot, counters
        self._ours = self._refused = False

    def tend(self) -> None:
        """Take the port over if nobody serves it."""
        self._ours = self._ours or self._slot.lock(_PORT_LOCK)
        if self.server or not self._ours:
            return
        host, token, link = self._settings.metrics_host, self._settings.status_token, self._settings.trace_url
        try:
            on_error = partial(self._counters.trouble, "server")
            self.server = Server(host, self.number, self._slot.total, token=token, trace_url=link, on_error=on_error)
            self.number = self.server.port
        except (OSError, UnicodeError) as error:
            if not self._refused:
                self._counters.trouble("port", error)
            self._refused = True

    @property
    def bound(self) -> int | None:
        """The port on which we or another worker serve."""
        return None if self._ours and not self.server else self.number or None

    def close(self) -> None:
        if self.server:
            self.server.close()
        if self._ours:
            self._slot.unlock(_PORT_LOCK)


class Pusher:
    """Keeps the run's total on the Pushgateway."""

    def __init__(self, url: str, slot: Slot) -> None:
        self._gateway, self._slot = Pushgateway(url), slot

    def push(self) -> None:
        """Workers take turns, or one that read the total earlier could push it later."""
        deadline = time.monotonic() + _PUSH_PATIENCE
        while not self._slot.lock(_PUSH_LOCK):
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(0.02)
        try:
            total = self._slot.total()
            # All workers agree on when the run started, and no other run started in the same microsecond.
            self._gateway.push(f"run-{total.value('start_time_seconds'):.6f}", total)
        finally:
            self._slot.unlock(_PUSH_LOCK)

    def sweep(self) -> None:
        # Other programs take pushes too, and have no such route.
        with suppress(OSError, ValueError, LookupError):
            self._gateway.sweep(time.time())
