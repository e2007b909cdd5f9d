"""How the processes of one run find each other, to show one total on one port or one Pushgateway.

A run is a first process, and the workers that it forks or spawns. They meet in one file. Each writes its snapshot to a
slot of its own there, and holds a lock to say that it lives, which the system drops however the worker ends. It is one
open file, and not a folder, so that a forked worker keeps it after giving up root.
"""

import errno
import os
import stat
import sys
import threading
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from kbench_otel.monitor.exits import reset_after_fork
from kbench_otel.monitor.settings import Settings
from kbench_otel.report.findings_log import Descriptor
from kbench_otel.report.snapshot import Snapshot

if sys.platform != "win32":
    import fcntl

RUN_VARIABLE = "KBENCH_RUN"
"""Set by `kbench-otel run`, which makes one run of all that it starts."""

_SLOT_BYTES = 1 << 20
"""The file is sparse, so a slot takes only what is written to it."""
_FORKED_WITHOUT_EXEC = 0x40
_SPAWNED = (b"--multiprocessing-fork", b"from multiprocessing.forkserver import")

_shared_files: dict[str, "SharedFile"] = {}
"""Those that this process has open, by topic."""
_users: Counter[str] = Counter()


@contextmanager
def one_run(settings: Settings) -> Iterator[dict[str, str]]:
    """For a launcher: the variables that make one run of all the processes that get them."""
    run = _run_led_by(os.getpid())
    try:
        yield {**settings.to_environment(), RUN_VARIABLE: run}
    finally:
        for path in _shared_files_of(run):
            path.unlink(missing_ok=True)


def run_snapshots() -> list[Snapshot]:
    """For a launcher with no monitor of its own: what each slot of its run last showed."""
    files = map(SharedFile, _shared_files_of(_run_led_by(os.getpid())))
    return [file.read(slot) or Snapshot() for file in files for slot in file.slots()]


class Peers:
    """A monitor, and its counterparts in the other processes of the run. It lasts through a fork."""

    def __init__(self, settings: Settings) -> None:
        self._run, self._topic = _this_run(), _topic(settings)
        with suppress(OSError):
            if self._topic not in _shared_files or not _shared_files[self._topic].is_open():
                _shared_files[self._topic] = _open_shared_file(self._run, self._topic)
        self.shared_file = _shared_files.get(self._topic)
        self.key = self.shared_file.key if self.shared_file else object()
        """Equal for the monitors that show the same total."""
        _users[self._topic] += 1

    @property
    def leads(self) -> bool:
        return self._run == _run_led_by(os.getpid())

    def leave(self) -> None:
        """Only the first process knows that the run is over. A worker may yet be replaced."""
        _users[self._topic] -= 1
        if self.shared_file and self.leads and not _users[self._topic]:
            del _shared_files[self._topic]
            self.shared_file.path.unlink(missing_ok=True)


def _forget_locks() -> None:
    for file in _shared_files.values():
        file.forget_locks()


def is_unfinished(own: Snapshot, *, killed: bool = False) -> bool:
    """Whether a process that has ended left work behind. A child that was forked only to run another program makes no
    last scan either, but has held nothing."""
    return bool(own.value("queue_capacity_bytes") and (killed or own.value("queue_bytes") or own.value("state_bytes")))


def _topic(settings: Settings) -> str:
    """Counterparts have the same port. Without one: the same forget set, and the same place in their process."""
    if settings.metrics_port:
        return f"port-{settings.metrics_port}"
    origin = zlib.crc32(os.fsencode(settings.origin))
    return next(topic for place in count() if not _users[topic := f"{origin:08x}-{place}"])


class SharedFile:
    """A process must open it only once: to close any descriptor of a file drops all its locks on that file."""

    def __init__(self, path: Path) -> None:
        self.path, self.key = path, object()
        self._descriptor = Descriptor(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW)
        self._file = self._descriptor.number
        self.forget_locks()
        self.is_locked(0)  # Raises now on a file system that has no locks.

    def is_open(self) -> bool:
        return self._descriptor.is_open()

    def forget_locks(self) -> None:
        """A forked child holds none of its parent's locks."""
        self._held: set[int] = set()
        self._guard = threading.RLock()

    def lock(self, number: int) -> bool:
        with self._guard:
            if number in self._held or not self._try(fcntl.LOCK_EX, number):
                return False
            self._held.add(number)
            return True

    def unlock(self, number: int) -> None:
        with self._guard:
            self._try(fcntl.LOCK_UN, number)
            self._held.discard(number)

    def is_locked(self, number: int) -> bool:
        with self._guard:
            if number in self._held or not self._try(fcntl.LOCK_SH, number):
                return True
            self._try(fcntl.LOCK_UN, number)
            return False

    def slots(self) -> range:
        return range(-(-os.fstat(self._file).st_size // _SLOT_BYTES))

    def write(self, slot: int, snapshot: Snapshot) -> None:
        packed = zlib.compress(snapshot.to_json().encode(), 1)  # For its checksum as much as for its size.
        data = len(packed).to_bytes(4, "big") + packed
        if len(data) > _SLOT_BYTES or os.pwrite(self._file, data, slot * _SLOT_BYTES) < len(data):
            raise OSError(errno.ENOSPC, "the snapshot does not fit")

    def read(self, slot: int) -> Snapshot | None:
        """`None` while the slot is being written, or if its writer was cut short."""
        file, start = self._file, slot * _SLOT_BYTES
        size = min(int.from_bytes(os.pread(file, 4, start), "big"), _SLOT_BYTES)
        try:
            return Snapshot.from_json(zlib.decompress(os.pread(file, size, start + 4))) if size else Snapshot()
        except (zlib.error, ValueError, TypeError):
            return None

    def _try(self, operation: int, number: int) -> bool:
        try:
            fcntl.lockf(self._file, operation | (0 if operation == fcntl.LOCK_UN else fcntl.LOCK_NB), 1, number)
        except (BlockingIOError, PermissionError):
            return False
        return True


def _open_shared_file(run: str, topic: str) -> SharedFile:
    """Raises `OSError` if there is nowhere to keep it."""
    for folder in _folders():
        with suppress(OSError):
            _sweep(folder, run)
            return SharedFile(folder / f"{run}.{topic}")
    raise OSError(errno.EACCES, "no private folder")


def _shared_files_of(run: str) -> list[Path]:
    return [path for folder in _folders() for path in folder.glob(f"{run}.*")]


def _sweep(folder: Path, ours: str) -> None:
    """Remove what ended runs left. Their ids mean nothing in another container, so a file in use is left alone."""
    for path in folder.iterdir():
        run = path.name.partition(".")[0]
        if run != ours and _is_over(run):
            with suppress(OSError), path.open("r+b") as file:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()


def _folders() -> Iterator[Path]:
    """Those that only this user can enter. A container with a read-only root still has /dev/shm."""
    for parent in (os.environ.get("TMPDIR") or "/tmp", "/dev/shm") if sys.platform != "win32" else ():
        folder = Path(parent, f"kbench-otel-{os.geteuid()}")
        try:
            folder.mkdir(0o700, exist_ok=True)
            status = folder.lstat()
        except OSError:
            continue
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077:
            yield folder


class _Process(NamedTuple):
    parent: int
    session: int
    flags: int
    started: int
    command: bytes


def _this_run() -> str:
    """A name that no earlier or later run on this machine has."""
    pid = os.getpid()
    while (process := _process(pid)) and _is_worker(process):
        pid = process.parent
    return os.environ.get(RUN_VARIABLE) or _run_led_by(pid)


def _run_led_by(pid: int) -> str:
    process = _process(pid)
    return f"{pid}-{process.started if process else 0}-{_boot()}"


def _is_over(run: str) -> bool:
    """False where that cannot be told."""
    pid = run.partition("-")[0]
    return pid.isdecimal() and _process(os.getpid()) is not None and _run_led_by(int(pid)) != run


def _is_worker(process: _Process) -> bool:
    parent = _process(process.parent)
    if parent is None:
        return False
    if any(mark in process.command for mark in _SPAWNED):
        return True
    # Not every sandbox shows the flag. A daemon is forked too, but has left its parent's session.
    forked = bool(process.flags & _FORKED_WITHOUT_EXEC) or process.command == parent.command
    return forked and process.session == parent.session


def _process(pid: int) -> _Process | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        command = Path(f"/proc/{pid}/cmdline").read_bytes()
        return _Process(int(fields[1]), int(fields[3]), int(fields[6]), int(fields[19]), command)
    except (OSError, IndexError):
        return None


@cache
def _boot() -> str:
    """Process ids and start times come round again after a reboot. Without /proc, chance has to keep runs apart."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    except OSError:
        return os.urandom(4).hex()


reset_after_fork(_forget_locks)
