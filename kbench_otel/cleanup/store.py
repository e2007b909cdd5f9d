"""Where a dump of a store holds a secret. A line, or a row of a table, is the unit that identifies a subject."""

import codecs
import csv
import gzip
import io
import re
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, groupby
from operator import attrgetter, or_
from pathlib import Path
from typing import NamedTuple

from kbench_otel.cleanup.fixes import STDIN, unpacked
from kbench_otel.errors import InputError
from kbench_otel.matching import Matcher, Matches

# --- A text file as numbered lines, in flat memory and whatever its encoding.


LONGEST_PIECE = 1 << 20
_OVERLAP = 4096
_SEPARATORS = ",;\t|"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PACKED = (b"%PDF", b"PK\x03\x04", b"PAR1", b"BZh9", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")
_LEGACY = ("cp1252", "cp1250", "cp1251", "gb18030", "shift_jis")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Line(NamedTuple):
    """A long line comes as several of these, with one number. A row of a table has the number of its first line."""

    number: int
    text: str
    cells: list[str] | None = None


def lines(stream: io.BufferedReader) -> Iterator[Line]:
    encoding = _encoding(stream.peek(4096)[:4096])
    errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
    text = io.TextIOWrapper(stream, encoding, errors)
    number, tail = 1, ""
    while piece := text.readline(LONGEST_PIECE):
        yield Line(number, tail + piece)
        # The overlap starts at a space where it can, so that the end of a longer number is not taken for a whole one.
        overlap = piece[-_OVERLAP:]
        number, tail = (number + 1, "") if piece.endswith("\n") else (number, overlap[overlap.find(" ", 0, 1024) + 1 :])


def rows(source: Iterator[Line]) -> Iterator[Line]:
    """Lines joined into the rows of a table. Those that do not parse as one are passed on as they are."""
    if (first := next(source, None)) is None:
        return
    taken: list[Line] = []

    def take() -> Iterator[str]:
        for line in chain([first], source):
            taken.append(line)
            yield line.text

    reader = csv.reader(take(), delimiter=max(_SEPARATORS, key=first.text.count), strict=True)
    while True:
        try:
            if (cells := next(reader, None)) is None:
                return
            yield Line(taken[0].number, "".join(line.text for line in taken), cells)
        except csv.Error:
            yield from taken
        taken.clear()


def readings(line: Line) -> list[Line]:
    """A line that is not UTF-8 does not say what it is, so it is read in each of the usual older encodings."""
    if not _UNDECODED.search(line.text):
        return [line]

    def read(text: str, encoding: str) -> str:
        return text.encode("utf-8", "surrogateescape").decode(encoding, "replace")

    return [
        Line(line.number, read(line.text, encoding), line.cells and [read(cell, encoding) for cell in line.cells])
        for encoding in ("utf-8", *_LEGACY)
    ]


def _encoding(head: bytes) -> str:
    if marked := next((encoding for mark, encoding in _MARKS.items() if head.startswith(mark)), None):
        return marked
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 32 and min(even, odd) * 10 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    if even or odd or head.startswith(_PACKED):
        raise InputError("it is not text. Export its content as plain text, CSV or JSON Lines")
    return "utf-8-sig"


# --- Where a dump of a store holds a secret. A line, or a row of a table, is the unit that identifies a subject.


_TABLES = {".csv", ".tsv"}
_HIDDEN = "***"
_PIECES_HELD = 12
_INDENTED = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{[ \t]*\r?\n\s*"')


class Occurrence(NamedTuple):
    file: str
    line: int
    secret: str
    evidence: str


@dataclass
class StoreScan:
    matcher: Matcher
    lines: int = 0
    hits: int = 0
    problems: list[str] = field(default_factory=list)
    spread: list[str] = field(default_factory=list)
    """The files of indented JSON that identify a subject. There a name and its values never share a line."""

    def of(
        self, files: Sequence[Path], on_progress: Callable[[int], object] = lambda size: None
    ) -> Iterator[Occurrence]:
        for number, path in enumerate(files, 1):
            name = _shown(path, number, self.matcher.reveals)
            try:
                for hit in self._file(path, name, on_progress):
                    self.hits += 1
                    yield hit
            except (EOFError, gzip.BadGzipFile, zlib.error):
                self.problems.append(f"{name}: the gzip data is damaged or cut short, so its end cannot be read.")
            except OSError as error:
                self.problems.append(f"{name}: {error.strerror}.")
            except InputError as error:
                self.problems.append(f"{name}: {error}.")

    def _file(self, path: Path, name: str, on_progress: Callable[[int], object]) -> Iterator[Occurrence]:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            stream = unpacked(file)
            indented = _INDENTED.match(stream.peek(64))
            table = _TABLES & {suffix.lower() for suffix in path.suffixes}
            source = rows(lines(stream)) if table else lines(stream)
            for number, matches in self._matches(source, on_progress):
                self.lines += 1
                if indented and matches.subjects and name not in self.spread[-1:]:
                    self.spread.append(name)
                yield from (Occurrence(name, number, *secret) for secret in sorted(self._secrets(matches).items()))

    def _matches(self, source: Iterator[Line], on_progress: Callable[[int], object]) -> Iterator[tuple[int, Matches]]:
        header: list[str] | None = None
        for number, pieces in groupby(source, attrgetter("number")):
            matches, held = Matches(), deque[Line](maxlen=_PIECES_HELD)
            for line in pieces:
                on_progress(len(line.text))
                held += (each := readings(line))
                matches = reduce(or_, (self._find(one, header or [], matches.subjects) for one in each), matches)
            if matches.subjects and len(held) > 1:  # The name may have come after the value.
                matches = reduce(or_, (self._find(one, header or [], matches.subjects) for one in held), matches)
            if header is None and line.cells and len(line.cells) > 1:
                # A first row that names someone is data, and would otherwise identify them in every row.
                header = [] if matches.subjects else line.cells
            yield number, matches

    def _find(self, line: Line, header: list[str], subjects: frozenset[str]) -> Matches:
        matches = self.matcher.find(line.text, subjects)
        if not line.cells:
            return matches
        row = dict(zip(header, line.cells, strict=False))
        # The text shows an address that runs over several cells. It does not show which column a word stands in.
        if len(row) == len(line.cells):
            matches = replace(matches, values=frozenset(shown for shown in matches.values if shown.distinctive))
        return self.matcher.find(row, matches.subjects | subjects) | matches

    def _secrets(self, matches: Matches) -> dict[str, str]:
        """Each secret, with its evidence."""
        exposed = sorted(matches.exposed(matches.subjects), key=lambda shown: shown.distinctive)
        return {shown.secret: "distinctive" if shown.distinctive else "passage" for shown in exposed}


def _shown(path: Path, number: int, reveals: Callable[[str], bool]) -> str:
    """A memory is often filed under its subject's name. As much of the path is shown as gives nothing away."""
    if path == STDIN:
        return "standard input"
    if not reveals(str(path)):
        return str(path)
    hidden = str(Path(*(_HIDDEN if reveals(part) else part for part in path.parts)))
    return f"{_HIDDEN if reveals(hidden) else hidden} (file {number})"
