"""The findings log: one line of JSON for each finding, from any number of processes."""

import errno
import os
import stat
import weakref
from contextlib import suppress
from pathlib import Path

from kbench_otel.finding import Finding

# --- A file that we keep open in a process that is not ours.


class Descriptor:
    """A daemon closes every descriptor and then uses the numbers again. We must not write to, or close, its files."""

    def __init__(self, path: Path, flags: int) -> None:
        self.number = os.open(path, flags, 0o600)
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


# --- The findings log: one line of JSON for each finding, from any number of processes.


# With O_NONBLOCK, a pipe that nobody reads gives an error, and does not stop the scan.
_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NONBLOCK", 0)


class FindingsLog:
    """Each line is one `write` in append mode, which the system does not mix with another process's."""

    def __init__(self, path: str) -> None:
        self._path = Path(path).absolute()
        self._file: Descriptor | None = None

    def open(self) -> int:
        """The file that now has the log's name. After a rotation, that is a new one."""
        if self._file is None or not self._file.is_open() or self._rotated(self._file):
            self.close()
            self._file = Descriptor(self._path, _FLAGS)
            mode = self._file.status.st_mode
            if stat.S_ISREG(mode) and mode & 0o077 and os.name == "posix":
                os.fchmod(self._file.number, 0o600)
        return self._file.number

    def write(self, finding: Finding) -> None:
        file, line = self.open(), f"{finding.to_json()}\n".encode()
        written = os.write(file, line)
        if written < len(line):
            _take_back(file, written)
            raise OSError(errno.ENOSPC, "only a part of the line was written")

    def close(self) -> None:
        self._file = None

    def _rotated(self, file: Descriptor) -> bool:
        try:
            return not os.path.samestat(self._path.stat(), file.status)
        except FileNotFoundError:
            return True
        except PermissionError:  # A worker that has given up root can still write to what it inherited.
            return False


def _take_back(file: int, written: int) -> None:
    """Remove the start of a line that a full disk cut short, or it would spoil the next line too."""
    with suppress(OSError):
        end = os.lseek(file, 0, os.SEEK_CUR)
        if os.fstat(file).st_size == end:
            os.ftruncate(file, end - written)
