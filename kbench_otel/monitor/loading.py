"""The forget set and the tuning now in use, and their reloading.

The set comes from a file, or from a command so that it lies on no disk. A reload that fails leaves the old set in use.
"""

import hashlib
import os
import shlex
import signal
import stat
import subprocess
import threading
import time
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from kbench_otel.errors import InputError
from kbench_otel.forget_set import DEFAULT_TUNING, ForgetSet, Tuning, parse_forget_set, read_forget_set, read_tuning
from kbench_otel.forget_set.subjects import Subjects
from kbench_otel.matching import Matcher
from kbench_otel.monitor.settings import FORMS, Settings, variable
from kbench_otel.monitor.turns import short_turns

POLL = 1.0
"""Seconds between two looks at the files. A change is taken up once two looks in a row agree."""
_RETRY = 60.0
"""Seconds after which a file that failed is read again though it has not changed, in case the fault was ours."""
_RETRY_WHILE_WAITING = 5.0
_COMMAND = "the forget set's command"
"""What messages call it. Its words may hold a password, and what it prints may hold anything."""
FOLDER = "KBENCH_RUN_FOLDER"
"""Holds the launcher's folder. The command runs there while it exists, since the program may move to another."""
MOST_OUTPUT = 512 << 20
_NOBODY = ForgetSet(subjects=Subjects({}), kinds={}, secret_count=0, fingerprint="", modified=0)


class Loaded(NamedTuple):
    matcher: Matcher
    tuning: Tuning


class Version(NamedTuple):
    """What tells one state of a file from the next. Symlinks are followed, so a swap of one is a change."""

    inode: int = 0
    size: int = 0
    modified: int = 0
    changed: int = 0
    last_byte: bytes = b""


_UNREAD = Version(inode=-1)


class _Fetched(NamedTuple):
    forget_set: ForgetSet | None
    """`None` if the command printed what it did before."""
    tuning: Tuning
    modified: float
    printed: bytes = b""
    """A digest of the command's output."""


class Loader:
    """Raises `InputError` when it is made, if there is no good forget set. A `patient` one waits for it instead.

    One thread polls, and any may read.
    """

    loaded: Loaded
    modified: float
    ok: bool

    def __init__(self, settings: Settings, given: ForgetSet | None, *, patient: bool = False) -> None:
        if given is None and not settings.forget_set and not settings.forget_set_command:
            raise InputError("No forget set is given. Pass --forget-set FILE, or set KBENCH_FORGET_SET.")
        self._settings, self._given = settings, given
        self._command = settings.forget_set_command if given is None else None
        self._set_paths = [Path(path).absolute() for path in settings.forget_set_paths if given is None]
        self._news: deque[str] = deque()
        self._tuning_path, self._key_path = _absolute(settings.tuning), _absolute(settings.seal_key_file)
        self._seen = self._tried = self._good = self._versions()
        self._printed = b""
        try:
            self._take_up(self._read(self._read_tuning()), None)
        except InputError:
            if not patient:
                raise
            self.loaded, self.modified, self.ok = Loaded(Matcher(_NOBODY), DEFAULT_TUNING), time.time(), False
            self._good = self._tried = (_UNREAD, _UNREAD)
        self._tried_at = time.monotonic()

    @property
    def is_waiting(self) -> bool:
        return self.loaded.matcher.forget_set is _NOBODY

    def gauges(self) -> dict[str, float]:
        forget_set = self.loaded.matcher.forget_set
        return {
            "forget_set_subjects": len(forget_set.subjects),
            "forget_set_secrets": forget_set.secret_count,
            "forget_set_modified_timestamp_seconds": self.modified,
            "forget_set_reload_ok": int(self.ok),
        }

    def take_news(self) -> list[str]:
        """What the log should say of the loads since the last call."""
        return [self._news.popleft() for _ in range(len(self._news))]

    def is_current(self) -> bool:
        """Whether what is in use came from the files as they are now."""
        return self._versions() == self._good

    def poll(self) -> None:
        earlier, self._seen = self._seen, self._versions()
        if self._seen != earlier or (self._seen == self._tried and not self._due()):
            return
        self._tried_at = time.monotonic()
        # If a file is written to while we read it, neither success nor failure means anything.
        try:
            for path, good, new in zip(self._set_paths, self._good, self._seen, strict=False):
                _check_whole(path, good, new)
            with short_turns():
                reading = self._read(self.loaded.tuning if self._seen == self._good else self._read_tuning())
                if self._versions() == self._seen:
                    self._take_up(reading, self.loaded.matcher)
        except Exception:
            if self._versions() == self._seen:
                self._tried, self.ok = self._seen, False
                raise

    def _due(self) -> bool:
        age = time.monotonic() - self._tried_at
        if self.is_waiting and age >= _RETRY_WHILE_WAITING:
            return True
        return age >= self._settings.forget_set_interval if self._command else not self.ok and age >= _RETRY

    def _read_tuning(self) -> Tuning:
        return read_tuning(self._tuning_path, date_order=self._settings.date_order)

    def _read(self, tuning: Tuning) -> _Fetched:
        key_file = str(self._key_path) if self._key_path else None
        if not self._command:
            forget_set = self._given or read_forget_set(self._set_paths, tuning, seal_key_file=key_file)
            return _Fetched(forget_set, tuning, forget_set.modified)
        output = output_of(self._command, self._settings.forget_set_timeout)
        printed, now = hashlib.sha256(output).digest(), time.time()
        if printed == self._printed and tuning is self.loaded.tuning:
            return _Fetched(None, tuning, now, printed)
        forget_set = parse_forget_set(output, _COMMAND, tuning, modified=now, seal_key_file=key_file)
        return _Fetched(forget_set, tuning, now, printed)

    def _take_up(self, reading: _Fetched, earlier: Matcher | None) -> None:
        if reading.forget_set is not None:
            if earlier:
                reading.forget_set.subjects.share_with(earlier.forget_set.subjects)
            self.loaded = Loaded(Matcher(reading.forget_set, reading.tuning, earlier), reading.tuning)
        self.modified, self._printed = reading.modified, reading.printed
        self._good = self._tried = self._seen
        self.ok = True

    def _versions(self) -> tuple[Version, ...]:
        return tuple(map(_version, (*self._set_paths, self._tuning_path, self._key_path)))


def _absolute(path: str | None) -> Path | None:
    return Path(path).absolute() if path else None


def _version(path: Path | None) -> Version:
    try:
        if path is None or not stat.S_ISREG((status := path.stat()).st_mode):
            return Version()  # A pipe can be read only once, so it never changes.
        with path.open("rb") as file:
            file.seek(max(status.st_size - 1, 0))
            return Version(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, file.read(1))
    except OSError:
        return Version()


def _check_whole(path: Path | None, good: Version, new: Version) -> None:
    """A CSV file that is cut inside its last value still parses. But it has shrunk, and lost its last line break."""
    if good.last_byte == b"\n" and new.last_byte not in b"\r\n}]" and new.size < good.size:
        raise InputError(f"{path}: stops in the middle of a line, as if half written. End it with a line break.")


def output_of(command: str, timeout: float) -> bytes:
    process = _start(command)
    output: Future[bytes] = Future()
    timer = threading.Timer(timeout, _give_up, (process, output, f"took more than {timeout:g} s"))
    for thread in (timer, threading.Thread(target=_read, args=(process, output))):
        thread.daemon = True
        thread.start()
    try:
        status = _wait(process)
        printed = output.result()
    except KeyboardInterrupt:
        _give_up(process, output, "was interrupted")
        raise
    finally:
        timer.cancel()
    if status is None:
        raise InputError(
            f"{_COMMAND}: ended with an unknown status, as the application reaped it. It will be run again."
        )
    if status != 0:
        raise InputError(
            f"{_COMMAND}: ended with status {status}. What it prints is never logged, so run it by hand to see why."
        )
    return printed


def _start(command: str) -> subprocess.Popen[bytes]:
    ours = {variable(name) for name in FORMS}
    folder = os.environ.get(FOLDER)
    try:
        return subprocess.Popen(
            shlex.split(command),
            cwd=folder if folder and Path(folder).is_dir() else None,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: value for name, value in os.environ.items() if name not in ours},
            start_new_session=True,
        )
    except OSError as error:
        cause = error.strerror
    raise InputError(f"{_COMMAND}: cannot be started: {cause}. It runs with no shell; for one, write sh -c '...'.")


def _wait(process: subprocess.Popen[bytes]) -> int | None:
    """`None` if the application reaped it first, as gunicorn's master may. `Popen.wait` would call that success."""
    try:
        process.returncode = os.waitstatus_to_exitcode(os.waitpid(process.pid, 0)[1])
    except ChildProcessError:
        process.wait()
        return None
    return process.returncode


def _read(process: subprocess.Popen[bytes], output: Future[bytes]) -> None:
    chunks, size = [], 0
    with cast(IO[bytes], process.stdout) as pipe:
        while size <= MOST_OUTPUT and (chunk := os.read(pipe.fileno(), 1 << 16)):
            chunks.append(chunk)
            size += len(chunk)
        if size > MOST_OUTPUT:
            _give_up(process, output, f"printed more than {MOST_OUTPUT >> 20} MiB")
    with suppress(InvalidStateError):
        output.set_result(b"".join(chunks))


def _give_up(process: subprocess.Popen[bytes], output: Future[bytes], cause: str) -> None:
    with suppress(InvalidStateError):
        output.set_exception(InputError(f"{_COMMAND}: {cause}, and was stopped. Run it by hand to see why."))
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
