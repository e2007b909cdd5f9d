"""The forget set and the tuning now in use, and their reloading.

The set comes from files, or from a command so that it lies on no disk. A reload that fails leaves the old set in use.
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
from kbench_otel.forget_set.folders import ListFile, files_of
from kbench_otel.forget_set.subjects import Subjects
from kbench_otel.matching import Matcher
from kbench_otel.monitor.settings import FORMS, Settings, variable
from kbench_otel.monitor.turns import short_turns
from kbench_otel.wording import some

POLL = 1.0
"""Seconds between two looks at the files. A change is taken up once two looks in a row agree."""
_FILES_PER_POLL = 200
"""So many can be looked at for about a hundredth of a core. A larger folder is looked at less often."""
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


_Versions = dict[ListFile, Version]
_UNREAD: _Versions = {ListFile(""): Version()}


class _Fetched(NamedTuple):
    forget_set: ForgetSet | None
    """`None` if the command printed what it did before."""
    tuning: Tuning
    modified: float
    printed: bytes = b""
    """A digest of the command's output."""
    notes: tuple[str, ...] = ()


class _Shrink(NamedTuple):
    time: float = 0
    subjects: int = 0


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
        self._set_paths = [str(Path(path).absolute()) for path in settings.forget_set_paths if given is None]
        self._tuning_path, self._key_path = _absolute(settings.tuning), _absolute(settings.seal_key_file)
        self._seen: _Versions = {}
        self._seen = self._tried = self._good = self._versions()
        self._printed, self._shrink = b"", _Shrink()
        self._polls_to_skip = 0
        self._notes: tuple[str, ...] = ()
        self._news: deque[str] = deque()
        try:
            self._take_up(self._read(self._read_tuning()), None)
        except InputError:
            if not patient:
                raise
            self.loaded, self.modified, self.ok = Loaded(Matcher(_NOBODY), DEFAULT_TUNING), time.time(), False
            self._good = self._tried = _UNREAD
        self._tried_at = time.monotonic()

    @property
    def is_waiting(self) -> bool:
        return self.loaded.matcher.forget_set is _NOBODY

    def gauges(self) -> dict[str, float]:
        forget_set, shrink = self.loaded.matcher.forget_set, self._shrink
        return {
            "forget_set_subjects": len(forget_set.subjects),
            "forget_set_secrets": forget_set.secret_count,
            "forget_set_modified_timestamp_seconds": self.modified,
            "forget_set_reload_ok": int(self.ok),
            "forget_set_last_shrink_timestamp_seconds": shrink.time,
            "forget_set_last_shrink_subjects": shrink.subjects,
        }

    def take_news(self) -> list[str]:
        """What the log should say of the loads since the last call."""
        return [self._news.popleft() for _ in range(len(self._news))]

    def is_current(self) -> bool:
        """Whether what is in use came from the files as they are now."""
        self._polls_to_skip = 0  # Whoever asks will wait for the next.
        return self._versions() == self._good

    def poll(self) -> None:
        if (left := self._polls_to_skip) > 0:
            self._polls_to_skip = left - 1
            return
        earlier, self._seen = self._seen, self._versions()
        if self._seen == earlier:
            self._polls_to_skip = len(earlier) // _FILES_PER_POLL
        if self._seen != earlier or (self._seen == self._tried and not self._due()):
            return
        self._tried_at = time.monotonic()
        # If a file is written to while we read it, neither success nor failure means anything.
        try:
            with short_turns():
                self._check_whole()
                reading = self._read(self.loaded.tuning if self._seen == self._good else self._read_tuning())
                if self._versions() == self._seen:
                    self._take_up(reading, self.loaded.matcher)
        except Exception as error:
            if self._versions() == self._seen:
                self._tried, self.ok = self._seen, False
                raise self._without_names(error) from None

    def _due(self) -> bool:
        age = time.monotonic() - self._tried_at
        if self.is_waiting and age >= _RETRY_WHILE_WAITING:
            return True
        return age >= self._settings.forget_set_interval if self._command else not self.ok and age >= _RETRY

    def _check_whole(self) -> None:
        """A CSV that is cut inside its last value still parses. But it has shrunk, and lost its last line break."""
        from kbench_otel.forget_set.sealed_file import is_sealed  # Which knows its own size, and may end in any byte.

        for file, new in self._seen.items():
            good = self._good.get(file, new)
            is_cut = good.last_byte == b"\n" and new.last_byte not in b"\r\n}]" and new.size < good.size
            if is_cut and file.given in self._set_paths and not is_sealed(file.path):
                raise InputError(
                    f"{file.label(self._seen)}: stops in the middle of a line, as if half written. "
                    "End it with a line break."
                )

    def _without_names(self, error: Exception) -> Exception:
        """A file that is gone or ruined no longer shows whom it is named after, but the set in use does."""
        for file in self._seen if isinstance(error, InputError) else ():
            if file.path in str(error) and self.loaded.matcher.reveals("/".join(file.parts)):
                return InputError(str(error).replace(file.path, file.label(is_named=True)))
        return error

    def _read_tuning(self) -> Tuning:
        return read_tuning(self._tuning_path, date_order=self._settings.date_order)

    def _read(self, tuning: Tuning) -> _Fetched:
        if not self._command:
            notes: list[str] = []
            forget_set = self._given or read_forget_set(
                self._set_paths, tuning, seal_key_file=self._key_path, tuning_file=self._tuning_path, tell=notes.append
            )
            return _Fetched(forget_set, tuning, forget_set.modified, notes=tuple(dict.fromkeys(notes)))
        output = output_of(self._command, self._settings.forget_set_timeout)
        printed, now = hashlib.sha256(output).digest(), time.time()
        if printed == self._printed and self._seen == self._good:
            return _Fetched(None, tuning, now, printed)
        forget_set = parse_forget_set(output, _COMMAND, tuning, modified=now, seal_key_file=self._key_path)
        return _Fetched(forget_set, tuning, now, printed)

    def _take_up(self, reading: _Fetched, earlier: Matcher | None) -> None:
        if reading.forget_set is not None:
            if earlier:
                reading.forget_set.subjects.share_with(earlier.forget_set.subjects)
            self.loaded = Loaded(Matcher(reading.forget_set, reading.tuning, earlier), reading.tuning)
            if earlier:
                self._note_shrink(earlier.forget_set.subjects, reading.forget_set.subjects)
        self._news += [note for note in reading.notes if note not in self._notes]
        self.modified, self._printed, self._notes = reading.modified, reading.printed, reading.notes
        self._good = self._tried = self._seen
        self.ok = True

    def _note_shrink(self, before: Subjects, now: Subjects) -> None:
        """By who went and not by the size, since this month's list in place of last month's may be as long."""
        if (gone := before.count_gone(now)) * 10 > len(before):
            self._shrink = _Shrink(time.time(), gone)
            self._news.append(
                f"The forget set shrank: a reload dropped {gone:,} of {some(len(before), 'subject')}, and "
                f"{len(now):,} {'is' if len(now) == 1 else 'are'} watched now. "
                "If that was not meant, put the missing file or rows back."
            )

    def _versions(self) -> _Versions:
        others = [path for path in (self._tuning_path, self._key_path) if path]
        try:
            files = files_of(self._set_paths, besides=others)
        except InputError:  # Reading will raise it again.
            files = []
        return {file: _version(file.path, self._seen.get(file)) for file in (*files, *map(ListFile, others))}


def _absolute(path: str | None) -> str | None:
    return str(Path(path).absolute()) if path else None


def _version(path: str, known: Version | None) -> Version:
    try:
        if not stat.S_ISREG((status := Path(path).stat()).st_mode):
            return Version()  # A pipe can be read only once, so it never changes.
        marks = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if known and known[:-1] == marks:
            return known
        with Path(path).open("rb") as file:
            file.seek(max(status.st_size - 1, 0))
            return Version(*marks, file.read(1))
    except OSError:
        return Version()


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
