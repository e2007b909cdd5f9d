"""The findings log: one whole line of JSON for each finding, from any number of processes, to a file or a pipe.

The ledger appends its lines in the same way.
"""

import errno
import os
import select
import signal
import stat
import sys
import time
import weakref
from contextlib import suppress
from pathlib import Path

from kbench_otel.errors import InputError
from kbench_otel.finding import Finding

if sys.platform != "win32":
    import fcntl

# With O_NONBLOCK, a pipe that has no reader gives an error at once, and the wait for a full one can be given up.
_FLAGS = os.O_APPEND | os.O_CREAT | getattr(os, "O_NONBLOCK", 0)
_PAUSE = 0.01
_STANDARD = {"/dev/stdout": "1", "/dev/stderr": "2"}
_OWN_DESCRIPTORS = (Path("/dev/fd"), Path("/proc/self/fd"))


class LineFile:
    """A file that only its owner can read, and that may be rotated at any time."""

    _access = os.O_WRONLY

    def __init__(self, path: str) -> None:
        self._name, self._path = path, Path(path).absolute()
        self._file: Descriptor | None = None
        self.is_stream = False
        """Whether it is a pipe or a terminal, so that `write` waits for its reader."""

    def prepare(self, flag: str) -> None:
        """At start-up, which a full disk must not stop: it may pass."""
        try:
            self.open()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                advice = f"Give {flag} a file that this user can write."
                raise InputError(f"{self._name}: {error.strerror}. {advice}") from None

    def open(self) -> "Descriptor":
        """The file that now has the log's name. After a rotation, that is a new one."""
        if (file := self._file) is None or not file.is_open() or self._rotated(file):
            self.close()
            inherited = _inherited(self._path)
            file = self._file = Descriptor(self._path if inherited is None else inherited, _FLAGS | self._access)
            mode = file.status.st_mode
            self.is_stream = not stat.S_ISREG(mode) and os.name == "posix"
            if stat.S_ISREG(mode) and mode & 0o077 and os.name == "posix" and inherited is None:
                os.fchmod(file.number, 0o600)
        return file

    def close(self) -> None:
        """A `write` that waits on another thread gives up."""
        self._file = None

    def _rotated(self, file: "Descriptor") -> bool:
        try:
            return not os.path.samestat(self._path.stat(), file.status)
        except FileNotFoundError:
            return True
        except PermissionError:  # A worker that has given up root can still write to what it inherited.
            return False


class FindingsLog(LineFile):
    def write(self, finding: Finding) -> None:
        file, line = self.open(), f"{finding.to_json()}\n".encode()
        if self.is_stream:
            self._send(file, line)
        else:
            append(file.number, line)

    def _send(self, file: "Descriptor", line: bytes) -> None:
        """A pipe may take a long line in parts, so the processes take turns."""
        if signal.getsignal(signal.SIGPIPE) == signal.SIG_DFL:  # Or the reader's death would be the agent's.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGPIPE})
        sent, waited = 0, False
        while self._file is file:
            if not file.is_open():
                raise OSError(errno.EBADF, "closed by the application")
            try:
                if lock(file.number, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    sent += os.write(file.number, line[sent:])
            except BlockingIOError:
                pass
            except OSError:
                lock(file.number, fcntl.LOCK_UN)
                raise
            if sent in (0, len(line)):
                lock(file.number, fcntl.LOCK_UN)
            if sent == len(line):
                break
            waited = True
            time.sleep(_PAUSE)
        if waited:  # The others get some of the room too, or they would take the reader for stuck.
            time.sleep(3 * _PAUSE)


def has_room(stream: int, patience: float) -> bool:
    """Whether a short line can be written within that many seconds. True where that cannot be told."""
    with suppress(Exception):
        return bool(select.select([], [stream], [], patience)[1])
    return True


def _inherited(path: Path) -> int | None:
    """The descriptor that `/dev/stdout` and the like stand for, where opening them anew will not do. A socket cannot
    be, and in a file the program would write over our lines."""
    number = _STANDARD.get(str(path), path.name if path.parent in _OWN_DESCRIPTORS else "")
    mode = path.stat().st_mode if number.isdecimal() else 0
    return int(number) if stat.S_ISREG(mode) or stat.S_ISSOCK(mode) else None


def lock(file: int, operation: int) -> bool:
    """False if another process has the lock. Not every system can lock a pipe: a short line is whole all the same."""
    try:
        fcntl.lockf(file, operation)
    except OSError as error:
        return not isinstance(error, BlockingIOError | PermissionError)
    return True


def append(file: int, line: bytes) -> None:
    """One `write` in append mode, which the system does not mix with another process's."""
    written = os.write(file, line)
    if written < len(line):
        with suppress(OSError):  # The start of a line that a full disk cut short would spoil the next line too.
            end = os.lseek(file, 0, os.SEEK_CUR)
            if os.fstat(file).st_size == end:
                os.ftruncate(file, end - written)
        raise OSError(errno.ENOSPC, "only a part of the line was written")


class Descriptor:
    """A file that we keep open in a process that is not ours.

    A daemon closes every descriptor and then uses the numbers again. We must not write to, or close, its files.
    """

    def __init__(self, file: Path | int, flags: int) -> None:
        self.number = os.dup(file) if isinstance(file, int) else os.open(file, flags, 0o600)
        self.status = os.fstat(self.number)
        weakref.finalize(self, _close, self.number, self.status).atexit = False  # The last scan comes later.

    def is_open(self) -> bool:
        return _is_open(self.number, self.status)


def _is_open(number: int, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.fstat(number), status)
    except OSError:
        return False


def _close(number: int, status: os.stat_result) -> None:
    if _is_open(number, status):
        os.close(number)
