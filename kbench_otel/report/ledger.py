"""The ledger: an append-only record of who was watched, when, and what was found. docs/statement.md has the format.

Any number of processes append to one file. Each reads what the others wrote of forget sets, so that a file has a set's
ids once. A line is one `write`, so the lock only saves space: whoever cannot get it writes without it.
"""

import hashlib
import json
import os
import re
import socket
import sys
import threading
import time
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from kbench_otel.errors import InputError
from kbench_otel.finding import Finding
from kbench_otel.forget_set import ForgetSet
from kbench_otel.report import rosters
from kbench_otel.report.findings_log import LineFile, append, lock

if sys.platform != "win32":
    import fcntl

VERSION = 1
LONGEST_WATCH = 60
"""Seconds within which a running monitor writes its next line."""
SUBJECT_BYTES, TRACE_BYTES = 6, 4
"""Of the two hashes that say that a trace was about a subject. The second only tells that subject's traces apart."""

_LINE_START = re.compile(rb'^\{"version": ?\d+, ?"kind"', re.MULTILINE)
_SET_LINE = b'{"version":%d,"kind":"set"' % VERSION
_CHUNK, _SAMPLE, _ANCHOR = 1 << 18, 1 << 16, 256
_LOCK_PATIENCE = 20
_turns: dict[int, threading.Lock] = {}
"""By process, since a fork may copy one that is held. A lock on a file does not keep one process's threads apart."""

Standing = Literal["exposure", "user", "exempt", "drill"]


@dataclass(frozen=True, kw_only=True)
class Watch:
    """What one monitor saw in a minute or less, or one scan of one service, with one forget set."""

    monitor: str
    by: str
    start: float
    end: float
    records: Mapping[str, int]
    """Spans and log records, by service."""
    files: Mapping[str, int] = field(default_factory=dict)
    gaps: Sequence[tuple[str, str, int]] = ()
    """Service, reason and count. The service is empty if it is any of the monitor's."""
    traces: bytes = b""
    stopped: bool = False


class TraceMarks:
    """Which traces were about whom, in ten bytes each. One thread may add while another takes."""

    def __init__(self) -> None:
        self._marks = bytearray()

    def __bool__(self) -> bool:
        return bool(self._marks)

    def add(self, trace: str, subjects: Iterable[str]) -> None:
        for subject in subjects:
            self._marks.extend(subject_mark(subject) + _hashed(trace, TRACE_BYTES))

    def take(self) -> bytes:
        taken = bytes(self._marks)
        del self._marks[: len(taken)]
        return taken


def subject_mark(subject: str) -> bytes:
    return _hashed(subject, SUBJECT_BYTES)


class _SetLine(NamedTuple):
    base: str | None
    subjects: int
    offset: int
    size: int


class _Contents(NamedTuple):
    """The sets in a file up to `offset`. If the bytes before that have changed, the file was rotated."""

    sets: Mapping[str, _SetLine]
    offset: int = 0
    anchor: bytes = b""


class Ledger(LineFile):
    """Raises `InputError` when it is made, and `OSError` later. One thread writes watches, and any writes findings."""

    _access = os.O_RDWR

    def __init__(self, path: str, apart_from: str | None = None) -> None:
        super().__init__(path)
        if apart_from and os.path.realpath(apart_from) == os.path.realpath(path):
            raise InputError(f"{path}: is the findings log. Give --ledger a file of its own.")
        if not hasattr(os, "pread"):
            raise InputError("--ledger needs Linux, macOS or another POSIX system.")
        if cause := _unfit(self._path):
            raise InputError(f"{path}: {cause}. Give --ledger a file of its own.")
        self.prepare("--ledger")
        self._family = os.urandom(4).hex()
        self._contents = _Contents({})
        self._fingerprint = self._digest = self._last_written = ""

    def monitor_id(self) -> str:
        """Forks differ only in the last part, which is the process's id."""
        return f"{self._family}.{_machine()}.{os.getpid()}"

    @contextmanager
    def or_input_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self._name}: {error.strerror}. The ledger lacks this scan, so run it again.") from None

    def write_finding(self, finding: Finding) -> None:
        said = {key: getattr(finding, key) for key in ("time", "trace_id", "secret", "channel", "source")}
        _write(self.open().number, "finding", service=finding.service_name, standing=_standing(finding), **said)

    def write_watch(self, watch: Watch, forget_set: ForgetSet | None) -> None:
        """`forget_set` is None while none could be read."""
        file = self.open()  # Held to the end, so that the set and the watch go to the same file.
        optional = {
            "records": watch.records,
            "files": watch.files,
            "gaps": watch.gaps,
            "traces": b64encode(watch.traces).decode(),
            "stopped": watch.stopped,
        }
        _write(
            file.number,
            "watch",
            monitor=watch.monitor,
            by=watch.by,
            set=self._enter(file.number, forget_set) if forget_set else None,
            **{"from": round(watch.start, 3), "to": round(watch.end, 3)},
            **{key: value for key, value in optional.items() if value},
        )

    def _enter(self, file: int, forget_set: ForgetSet) -> str:
        """See that the file has this set, and return its digest."""
        if forget_set.fingerprint != self._fingerprint or not self._digest:
            self._digest, self._fingerprint = rosters.digest(rosters.roster_of(forget_set)), forget_set.fingerprint
        if self._digest not in self._sets_in(file):
            with _turn(file):
                if self._digest not in (sets := self._sets_in(file)):
                    base, changes = self._difference(file, sets, forget_set)
                    _write(file, "set", set=self._digest, base=base, subjects=len(forget_set.subjects), ids=changes)
        self._last_written = self._digest
        return self._digest

    def _difference(
        self, file: int, sets: Mapping[str, _SetLine], forget_set: ForgetSet
    ) -> tuple[str | None, list[str]]:
        """From our own last set, or else from the latest of those that are nearest in size."""
        size = len(forget_set.subjects)
        base = min(
            reversed([*sets]),
            key=lambda each: (each != self._last_written, abs(sets[each].subjects - size)),
            default=None,
        )
        changes: set[str] = set()
        with suppress(ValueError, LookupError):  # The base is damaged, or was rotated away just now.
            step = base
            while step:
                line = sets[step]
                _toggle(changes, rosters.unpack(json.loads(os.pread(file, line.size, line.offset))["ids"]))
                step = line.base
            if changes and len(_toggle(changes, rosters.roster_of(forget_set))) < size:
                return base, rosters.pack(changes)
        return None, rosters.pack(rosters.roster_of(forget_set))

    def _sets_in(self, file: int) -> Mapping[str, _SetLine]:
        """Only what was added since the last call is read."""
        known, offset, anchor = self._contents
        if os.pread(file, len(anchor), offset - len(anchor)) != anchor:
            known, offset, anchor = _Contents({})
        sets = dict(known)
        for line in _lines(file, offset):
            if line.startswith(_SET_LINE):
                with suppress(ValueError, LookupError, TypeError):
                    entry = json.loads(line)
                    if entry["base"] is None or entry["base"] in sets:
                        sets.setdefault(
                            entry["set"], _SetLine(entry["base"], int(entry["subjects"]), offset, len(line))
                        )
            offset, anchor = offset + len(line), line[-_ANCHOR:]
        self._contents = _Contents(sets, offset, anchor)
        return sets


def starts_a_ledger(text: bytes) -> bool:
    """Though it may be cut anywhere."""
    return _SET_LINE.startswith(text) or bool(_LINE_START.search(text))


def has_ended(monitor_id: str) -> bool:
    """Whether that monitor ran on this machine, and its process is gone."""
    machine, _, pid = monitor_id.partition(".")[2].partition(".")
    if machine != _machine() or not pid.isdecimal() or os.name != "posix":
        return False
    with suppress(OSError):  # A process that was killed stays, as a zombie, until its parent asks for it.
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:1] == [b"Z"]
    try:
        os.kill(int(pid), 0)
    except (OSError, OverflowError) as error:
        return not isinstance(error, PermissionError)
    return False


def _machine() -> str:
    """The same for those to whom a process's id means the same."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return _hashed(f"{socket.gethostname()} {namespace}", 3).hex()


def _hashed(text: str, size: int) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=size).digest()


def _standing(finding: Finding) -> Standing:
    if not finding.counts:
        return "drill" if finding.drill else "exempt"
    return "user" if finding.source == "user" else "exposure"


def _unfit(path: Path) -> str | None:
    """A slip on the command line must not add our lines to someone's traces."""
    with suppress(OSError):
        if path.is_fifo() or path.is_socket() or str(path).startswith(("/dev/std", "/dev/fd/", "/dev/tty")):
            return "is a stream, and a ledger has to be read back"
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_SAMPLE).strip(b"\0 \r\n")
                file.seek(max(path.stat().st_size - _SAMPLE, 0))
                if not (starts_a_ledger(head) or _LINE_START.search(file.read(_SAMPLE))):
                    return "holds something other than a ledger"
    return None


def _write(file: int, kind: str, **fields: object) -> None:
    """A line that a crash left torn is ended first, or it would spoil this one too."""
    line = json.dumps({"version": VERSION, "kind": kind, **fields}, separators=(",", ":"))
    size = os.fstat(file).st_size
    is_torn = size > 0 and os.pread(file, 1, size - 1) not in b"\n"
    append(file, b"%s%s\n" % (b"\n" * is_torn, line.encode()))


def _lines(file: int, offset: int) -> Iterator[bytes]:
    """The whole ones. Forks share a descriptor, so its own position is not used."""
    end, begun = os.fstat(file).st_size, list[bytes]()
    while offset < end and (chunk := os.pread(file, _CHUNK, offset)):
        offset += len(chunk)
        *ended, rest = chunk.split(b"\n")
        for line in ended:
            yield b"".join([*begun, line, b"\n"])
            begun.clear()
        begun.append(rest)


def _toggle(members: set[str], items: Iterable[str]) -> set[str]:
    """One by one, as `^=` would not let other threads run."""
    for item in items:
        (members.remove if item in members else members.add)(item)
    return members


@contextmanager
def _turn(file: int) -> Iterator[None]:
    deadline, ours = time.monotonic() + _LOCK_PATIENCE, _turns.setdefault(os.getpid(), threading.Lock())
    is_held = ours.acquire(timeout=_LOCK_PATIENCE)
    try:
        while not lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB) and time.monotonic() < deadline:
            time.sleep(0.02)
        yield
    finally:
        lock(file, fcntl.LOCK_UN)
        if is_held:
            ours.release()
