"""What every command does at its terminal: print text safely, show how far it has read, and stop when it is told to."""

import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from kbench_otel.wording import aligned, plain

if TYPE_CHECKING:
    from rich.progress import Progress

_FIRST_AFTER, _EVERY_ON_A_TERMINAL, _EVERY_IN_A_LOG = 1.0, 0.2, 10.0
"""Seconds."""


def printable(text: str) -> str:
    """Plain, and with escapes for what the encoding of standard output lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    return plain(text).encode(encoding, "backslashreplace").decode(encoding)


def csv_cell(value: object) -> str:
    """A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first."""
    text = printable(" ".join(value) if isinstance(value, list) else str(value))
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def print_aligned(rows: Sequence[Sequence[str]]) -> None:
    print("\n".join([*aligned([list(map(printable, row)) for row in rows]), ""]))


def say(*lines: str) -> None:
    """On standard error, after what has been printed so far."""
    sys.stdout.flush()
    for line in lines:
        print(plain(line), file=sys.stderr)


def not_read(problems: Sequence[str], most: int = 20) -> list[str]:
    more = [f"and {len(problems) - most:,} more."] if problems[most:] else []
    return [f"Not read: {problem}" for problem in (*problems[:most], *more)]


@contextmanager
def progress(total: int, title: str = "Scanning", *, in_bytes: bool = True) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the number of bytes, or things, just done. `total` is 0 where it is not known.

    A terminal gets a bar that goes away, and a log a line now and then. A short scan shows nothing, and loads no rich.
    """
    bar: Progress | None = None
    done, due = 0, time.monotonic() + _FIRST_AFTER

    def advance(size: int) -> None:
        nonlocal bar, done, due
        done += size
        if not size or time.monotonic() < due:
            return
        bar = bar or _bar(title, in_bytes)
        (task,) = bar.tasks
        task.completed, task.total = done, total if done <= total else None  # A file may grow.
        if live := bar.console.is_interactive:
            bar.start()
            bar.refresh()
        else:
            bar.console.print(bar)
        due = time.monotonic() + (_EVERY_ON_A_TERMINAL if live else _EVERY_IN_A_LOG)

    try:
        yield advance
    finally:
        if bar:
            bar.live.stop()


def _bar(title: str, in_bytes: bool) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, MofNCompleteColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True, force_terminal=sys.stderr.isatty(), soft_wrap=True)
    share = TaskProgressColumn("({task.percentage:.0f}%)")
    count = DownloadColumn() if in_bytes else MofNCompleteColumn()
    columns = [TextColumn(f"{title}:"), *[BarColumn()] * console.is_interactive, count, share]
    # Findings for the screen have to be printed above the bar. Those for a file or a pipe must not come near it.
    bar = Progress(*columns, console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty())
    bar.add_task("")
    return bar


@contextmanager
def on_signal(stop: Callable[[], object], *numbers: int) -> Iterator[None]:
    """Call `stop` at the first of these signals. A second is handled as it was before, so it does not have to wait.

    One that is ignored stays so, as SIGINT is in a shell's background job. That is why none is turned into another.
    """
    previous = {n: handler for n in numbers if (handler := signal.getsignal(n)) not in (signal.SIG_IGN, None)}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def handle(*_: object) -> None:
        restore()
        stop()

    try:
        for number in previous:
            signal.signal(number, handle)
        yield
    finally:
        restore()
