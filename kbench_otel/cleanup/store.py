"""Where a dump of a store holds a secret. A line, or a row of a table, is the unit that identifies a subject."""

import gzip
import re
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby
from operator import attrgetter, or_
from pathlib import Path
from typing import NamedTuple

from kbench_otel.cleanup.lines import Line, lines, readings, rows
from kbench_otel.cleanup.log import STDIN, unpacked
from kbench_otel.errors import InputError
from kbench_otel.matching import Matcher, Matches

_TABLES = {".csv", ".tsv"}
_HIDDEN = "***"
_PIECES_HELD = 12
_INDENTED = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{[ \t]*\r?\n\s*"')


class Hit(NamedTuple):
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

    def of(self, files: Sequence[Path], on_progress: Callable[[int], object] = lambda size: None) -> Iterator[Hit]:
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

    def _file(self, path: Path, name: str, on_progress: Callable[[int], object]) -> Iterator[Hit]:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            stream = unpacked(file)
            indented = _INDENTED.match(stream.peek(64))
            table = _TABLES & {suffix.lower() for suffix in path.suffixes}
            source = rows(lines(stream)) if table else lines(stream)
            for number, matches in self._matches(source, on_progress):
                self.lines += 1
                if indented and matches.subjects and name not in self.spread[-1:]:
                    self.spread.append(name)
                yield from (Hit(name, number, *secret) for secret in sorted(self._secrets(matches).items()))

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
