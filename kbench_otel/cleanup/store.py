"""Where a store, or a dump of one, holds a secret. A line, or a row of a table, is the unit that identifies a subject.

A dump is read as numbered lines, in flat memory however long the file or the line. A SQLite file is read as its rows,
and then as what deleted rows have left in it.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from itertools import chain, groupby
from operator import attrgetter, or_
from pathlib import Path
from typing import NamedTuple

from kbench_otel.cleanup.cells import PACKED
from kbench_otel.cleanup.database import SIGNATURE, database_of, is_sidecar, snapshot
from kbench_otel.cleanup.stored_rows import RowScan, StoredCell, evidence_of
from kbench_otel.errors import InputError
from kbench_otel.files import STDIN, OnProgress, OpenFile, decoded, encoding_of, opened, readings
from kbench_otel.matching import Matcher, Matches

_LONGEST_PIECE = 1 << 20
_OVERLAP = 4096
_SEPARATORS = ",;\t|"
_TEXT = re.compile("[\n,]|[ -~]{2}")
_NO_TEXT = re.compile("[\x00-\x06\ufffd]")
_TABLES = {".csv", ".tsv"}
_HIDDEN = "***"
_PIECES_HELD = 12
_INDENTED = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{[ \t]*\r?\n\s*"')
_SPREAD = "It is indented JSON, so names and values are on different lines. Dump one record to a line: jq -c '.[]'"
_NOT_TEXT = (
    "it is not text, nor a SQLite database, or it is encrypted. Export its content as plain text, CSV or JSON Lines"
)
_SIDECAR = "it is a SQLite database's log or journal. Pass the database, and this is read with it"


class _DumpLine(NamedTuple):
    """A long line comes as several of these, with one number. A row of a table has the number of its first line."""

    number: int
    text: str
    cells: list[str] | None = None


class StoredSecret(NamedTuple):
    file: str
    line: int
    secret: str
    evidence: str

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def to_dict(self) -> dict[str, object]:
        return self._asdict()


Stored = StoredSecret | StoredCell


@dataclass
class StoreScan:
    matcher: Matcher
    lines: int = 0
    rows: int = 0
    tables: int = 0
    hits: int = 0
    problems: list[str] = field(default_factory=list)
    unseen: dict[str, None] = field(default_factory=dict)
    """The files that were read but not seen whole, each with the cause."""

    def of(self, files: Sequence[Path], on_progress: OnProgress = lambda size: None) -> Iterator[Stored]:
        @lru_cache(256)
        def shown_beside(path: Path, number: int, subject: str) -> str:
            return _shown(path, number, lambda text: self.matcher.reveals(text, {subject}))

        given = set(files)
        for number, path in enumerate(files, 1):
            if (database := database_of(path)) and database in given and _is_database(database):
                continue
            name = _shown(path, number, self.matcher.reveals)
            try:
                for hit in self._file(path, name, on_progress):
                    self.hits += 1
                    yield hit._replace(file=shown_beside(path, number, hit.secret.rpartition("/")[0]))
            except OSError as error:
                self.problems.append(f"{name}: {error.strerror}.")
            except InputError as error:
                self.problems.append(f"{name}: {error}.")

    def _file(self, path: Path, name: str, on_progress: OnProgress) -> Iterator[Stored]:
        def on_problem(cause: str) -> None:
            self.problems.append(f"{name}: {cause}.")

        with opened(path, on_problem) as file:
            if not file.head.startswith(SIGNATURE):
                yield from self._dump(file, path, name, on_progress)
                return
            scan = RowScan(self.matcher, name, on_problem, lambda why: self.unseen.setdefault(f"{name}. {why}"))
            with snapshot(path, file, on_problem) as database:
                yield from scan.of(database, on_progress)
                self.tables += len(database.tables)
            self.rows += scan.rows

    def _dump(self, file: OpenFile, path: Path, name: str, on_progress: OnProgress) -> Iterator[StoredSecret]:
        indented = _INDENTED.match(file.head)
        table = _TABLES & {suffix.lower() for suffix in path.suffixes}
        source = _rows(_lines(file)) if table else _lines(file)
        for number, matches in self._matches(source, on_progress):
            self.lines += 1
            if indented and matches.subjects:
                self.unseen.setdefault(f"{name}. {_SPREAD}")
            yield from (StoredSecret(name, number, *secret) for secret in evidence_of(matches).items())

    def _matches(self, source: Iterator[_DumpLine], on_progress: OnProgress) -> Iterator[tuple[int, Matches]]:
        header: list[str] | None = None
        for number, pieces in groupby(source, attrgetter("number")):
            matches, held = Matches(), deque[_DumpLine](maxlen=_PIECES_HELD)
            for line in pieces:
                on_progress(len(line.text))
                held += (each := _readings(line))
                matches = reduce(or_, (self._find(one, header or [], matches.subjects) for one in each), matches)
            if matches.subjects and len(held) > 1:  # The name may have come after the value.
                matches = reduce(or_, (self._find(one, header or [], matches.subjects) for one in held), matches)
            if header is None and line.cells and len(line.cells) > 1:
                # A first row that names someone is data, and would otherwise identify them in every row.
                header = [] if matches.subjects else line.cells
            yield number, matches

    def _find(self, line: _DumpLine, header: list[str], subjects: frozenset[str]) -> Matches:
        matches = self.matcher.find(line.text, subjects)
        if not line.cells:
            return matches
        row = dict(zip(header, line.cells, strict=False))
        # The text shows an address that runs over several cells. It does not show which column a word stands in.
        if len(row) == len(line.cells):
            matches = replace(matches, values=frozenset(shown for shown in matches.values if shown.distinctive))
        return self.matcher.find(row, matches.subjects | subjects) | matches


def _is_database(path: Path) -> bool:
    with suppress(OSError), opened(path, lambda cause: None) as file:
        return file.head.startswith(SIGNATURE)
    return False


def _shown(path: Path, number: int, reveals: Callable[[str], bool]) -> str:
    """A memory is often filed under its subject's name. As much of the path is shown as gives nothing away."""
    if path == STDIN:
        return "standard input"
    if not reveals(str(path)):
        return str(path)
    hidden = str(Path(*(_HIDDEN if reveals(part) else part for part in path.parts)))
    return f"{_HIDDEN if reveals(hidden) else hidden} (file {number})"


def _lines(file: OpenFile) -> Iterator[_DumpLine]:
    encoding = encoding_of(file.head)
    if PACKED.match(file.head) or not _is_text(file.head, encoding):
        raise InputError(_SIDECAR if is_sidecar(file.head) else _NOT_TEXT)
    text = decoded(file.stream, encoding, "replace")
    number, tail = 1, ""
    while piece := text.readline(_LONGEST_PIECE):
        yield _DumpLine(number, tail + piece)
        # The overlap starts at a space where it can, so that the end of a longer number is not taken for a whole one.
        overlap = piece[-_OVERLAP:]
        number, tail = (number + 1, "") if piece.endswith("\n") else (number, overlap[overlap.find(" ", 0, 1024) + 1 :])


def _is_text(head: bytes, encoding: str) -> bool:
    """Nearly any bytes decode as UTF-16, and would then be called clean. Without a mark, they have to read as text."""
    if encoding == "UTF-8":
        return 0 not in head
    start = head.decode(encoding, "replace")
    return not encoding.endswith(("LE", "BE")) or bool(_TEXT.search(start) and not _NO_TEXT.search(start[:-1]))


def _rows(source: Iterator[_DumpLine]) -> Iterator[_DumpLine]:
    """Lines joined into the rows of a table. Those that do not parse as one are passed on as they are."""
    if (first := next(source, None)) is None:
        return
    taken: list[_DumpLine] = []

    def take() -> Iterator[str]:
        for line in chain([first], source):
            taken.append(line)
            yield line.text

    reader = csv.reader(take(), delimiter=max(_SEPARATORS, key=first.text.count), strict=True)
    while True:
        try:
            if (cells := next(reader, None)) is None:
                return
            yield _DumpLine(taken[0].number, "".join(line.text for line in taken), cells)
        except csv.Error:
            yield from taken
        taken.clear()


def _readings(line: _DumpLine) -> list[_DumpLine]:
    each = readings([line.text, *(line.cells or ())])
    return [line] if len(each) == 1 else [_DumpLine(line.number, text, cells or None) for text, *cells in each]
