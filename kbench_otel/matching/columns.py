"""A name in two cells of a row, with other cells between them: `Quill,4471,Ada`.

A row is a line of CSV, TSV or a drawn or aligned table, or else a JSON array or a tuple. A header says which cells go
together. With none, any two may, unless the surname has another first name beside it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from kbench_otel.matching.lazy import cached_property
from kbench_otel.matching.lexicon import is_given_name
from kbench_otel.matching.page import Page, words_of
from kbench_otel.matching.separate_keys import part_named
from kbench_otel.matching.view import BREAK, Range

_REACH = 600
"""How far a row goes on to either side."""
_WORDS = r"[^\W\d_]{1,30}(?:(?:\. ?|[ '-]|  (?=[\u1100-\uffff]))[^\W\d_]{1,30}){0,4}\.?"
_NAME = re.compile(_WORDS)
_NAME_IN_A_CELL = re.compile(
    rf"""(?:(?<=[|\t;,:\n{BREAK}])|(?<=[|\t;,\n"'] )|(?<=\A )|(?<=["'])(?!(?<=: .)[\w .-]+["'])|(?P<padded>(?<=  )))"""
    rf"""{_WORDS}(?= ?["']?(?: ?[|\t;,\r\n\])}}{BREAK}]|  )|(?(padded) \d|(?!)))(?!, (?:an?|and|but|the|who) )"""
)
"""Words with the edge of a cell on both sides. This is what keeps prose from being parsed as rows."""
_ITEM = r"""(?:"[^"\n]*"|'[^'\n]*'|[\w.+-]+(?:\([^()]*\))?|\[[^\[\]]*\](?!, ?\[))"""
_ITEMS, _TUPLE = re.compile(_ITEM), re.compile(rf"[\[(]\s*{_ITEM}(?:, ?(?:\n\s*)?{_ITEM}){{2,}}")
_MOST_INNER_BRACKETS = 4
# A table is most often a string in an object, whose other members share its first line and its last. And
# `grep` puts a file's name or a number first.
_BEFORE_A_LINE = re.compile(
    rf"""(?s:.*)(?:[\n{BREAK}]|(?:["']: ?\[?|\w=)["']|\.[a-z]{{3,4}}:(?:\d+:)?|(?<![^\s"'])\d+:(?=[^\W\d]))"""
)
_AFTER_A_LINE = re.compile(rf"""[\r\n{BREAK}]|["'](?:[}}\])]|, ?(?:["'][\w.]+["']:|\w+=))""")
_CELLS = {mark: re.compile(rf'(?:\A|{re.escape(mark)})( ?"[^"]*"|[^{mark}]*)') for mark in "|\t;,"}
_CELLS[" "] = re.compile(r"([^\W\d]\S*(?: [^\W\d]\S*)*|\S+)")
_BETWEEN_ROWS = re.compile(r'\], ?\[|\), \(|"\r?\n"')
_ROW_END = re.compile(r"[\n\]]")
_GAP = re.compile(r"  (?<=[!-+\--~]  )")
_ALIGNED_LABELS = re.compile(r"(\S+(?: [Nn]ame\b)?)")
_SURNAME_LABEL = re.compile("last|surname|family|lname|nachname|фамилия|apellido|cognome|sobrenome|achternaam|prenom")
_NO_NAME = re.compile(r"[\d@]| [a-z]{4}")
_GENERATION = re.compile(r"[JS][Rr]\.?")


class _Cell(NamedTuple):
    start: int
    end: int
    column: range
    """Its number or, in an aligned table, its place in the line."""
    text: str


class _Row(NamedTuple):
    cells: list[_Cell]
    shape: tuple[str, int]
    """What parts the cells, and how many there are. The rows of a table have one shape."""
    may_be_prose: bool = False

    def under(self, column: range) -> _Cell | None:
        for cell in self.cells:
            if cell.column.start < column.stop and column.start < cell.column.stop and _NAME.fullmatch(cell.text):
                size = column.stop - cell.column.start
                # Set to the right, the widest cell of the next column is only a space away.
                runs_on = cell.column.start > column.start and cell.text[size : size + 1] == " "
                return cell._replace(end=cell.start + size, text=cell.text[:size]) if runs_on else cell
        return None


_Pairs = list[tuple[range, range]]
"""The columns of each given name and its surname."""


class NameApart(NamedTuple):
    cells: tuple[Range, ...]
    """In the order in which the name is spoken."""
    is_labelled: bool


def words_in_row(page: Page, at: int, wanted: Set[str]) -> list[str]:
    """What could make a name with the cell that begins here. The row is parsed only if a wanted word may be in it."""
    text = page.text
    if not _NAME_IN_A_CELL.match(text, at):
        return []
    low, high = max(at - _REACH, 0), at + _REACH
    wall = "\n" if text[at - 1] not in "\"'" else (found := _BETWEEN_ROWS.search(text, at, high)) and found[0]
    if wall:
        low, high = max(text.rfind(wall, low, at), low), end if (end := text.find(wall, at, high)) > 0 else high
    if wanted.isdisjoint(page.plain[low:high].split()) or (row := _row_at(text, at)) is None:
        return []
    return words_of(" ".join(cell.text for cell in row.cells if _NAME.fullmatch(cell.text)))


def joins_two_rows(text: str, start: int, end: int) -> bool:
    """Whether these words are the last cell of one row and the first of the next, and not a name over a line's end."""
    if not _ROW_END.search(text, start, end):
        return False
    one, other = _row_at(text, start), _row_at(text, end - 1)
    if not (one and other) or one.may_be_prose or other.may_be_prose or one.cells[0] == other.cells[0]:
        return False
    return any(cell.start == start for cell in one.cells) and any(cell.end == end for cell in other.cells)


class Columns:
    """Those of one text. `named` are the ranges that are known to be names, in order."""

    def __init__(self, text: str, named: Sequence[Range] = ()) -> None:
        self._text, self._named = text, named

    def names_at(self, offsets: Iterable[int]) -> Iterator[NameApart]:
        """Those that a cell which begins at one of these offsets may be a part of."""
        for at in offsets:
            row = _row_at(self._text, at) if _NAME_IN_A_CELL.match(self._text, at) else None
            if row is None or (own := next((cell for cell in row.cells if cell.start == at), None)) is None:
                continue
            suffix = [cell for cell in row.cells if _GENERATION.fullmatch(cell.text)][:1]
            labelled = self._header_of(row)
            for pair in _unlabelled(row, own) if labelled is None else _cells_under(row, labelled):
                if at in (pair[0].start, pair[1].start):
                    yield NameApart(tuple((cell.start, cell.end) for cell in (*pair, *suffix)), labelled is not None)

    def people_at(self, at: int) -> list[Range]:
        """The cells of this row that hold names, going by its header, or else by a row whose names are known."""
        if not (self._headers or self._examples) or (row := _row_at(self._text, at)) is None:
            return []
        pairs = _cells_under(row, self._header_of(row) or self._examples.get(row.shape, []))
        return [(cell.start, cell.end) for pair in pairs for cell in pair if not part_named(pair[0].text)]

    def _header_of(self, row: _Row) -> _Pairs | None:
        headers = self._headers.get(row.shape, [])
        above = bisect_left(headers, row.cells[0].start, key=lambda header: header[0])
        return headers[above - 1][1] if above else None

    @cached_property
    def _headers(self) -> dict[tuple[str, int], list[tuple[int, _Pairs]]]:
        """Each with the offset of its end."""
        headers: dict[tuple[str, int], list[tuple[int, _Pairs]]] = {}
        lower, at = self._text.lower(), 0
        while label := _SURNAME_LABEL.search(lower, at):
            row = _row_at(self._text, label.start(), is_a_header=True)
            at = max(row.cells[-1].end if row else 0, label.end())
            if row and (pairs := _labelled(row)) is not None:
                headers.setdefault(row.shape, []).append((at, pairs))
        return headers

    @cached_property
    def _examples(self) -> dict[tuple[str, int], _Pairs]:
        examples = {}
        for one, other in pairwise(self._named):
            if other[0] - one[1] < _REACH and " " not in self._text[slice(*min(one, other, key=_length))]:
                row = _row_at(self._text, one[0])
                columns = [cell.column for cell in row.cells if cell[:2] in (one, other)] if row else []
                if row and len(columns) == 2:
                    examples[row.shape] = [(columns[0], columns[1])]
        return examples


def _length(span: Range) -> int:
    return span[1] - span[0]


def _labelled(header: _Row) -> _Pairs | None:
    """None if it is no header. `customer_first_name` goes with no `agent_last_name`."""
    parts = {(part.name, part.prefix): cell.column for cell in header.cells if (part := part_named(cell.text))}
    if not {"first", "last"} <= {name for name, _ in parts}:
        return None
    prefixes = [prefix for name, prefix in parts if name == "first" and ("last", prefix) in parts]
    return [(parts["first", prefix], parts["last", prefix]) for prefix in prefixes]


def _cells_under(row: _Row, pairs: _Pairs) -> Iterator[tuple[_Cell, _Cell]]:
    for columns in pairs:
        given, surname = map(row.under, columns)
        if given and surname and given != surname:
            yield (surname, given) if surname.text >= "\u1100" else (given, surname)  # As in China, Japan and Korea.


def _unlabelled(row: _Row, own: _Cell) -> Iterator[tuple[_Cell, _Cell]]:
    """It has to be a record, which a list of names or of words is not."""
    if row.may_be_prose or not any(_NO_NAME.search(cell.text) for cell in row.cells):
        return
    texts, at = [cell.text for cell in row.cells], row.cells.index(own)
    if any(part.whole == "name" for part in filter(None, map(part_named, texts))):  # A table that lost its line ends.
        return
    for other, text in enumerate(texts):
        is_a_candidate = abs(other - at) > 1 and _NAME.fullmatch(text) and not (text.islower() or own.text.islower())
        is_whole = _is_a_whole_name(text) or _is_a_whole_name(own.text)
        if is_a_candidate and not is_whole and not _has_a_closer_partner(texts, *sorted((at, other))):
            yield own, row.cells[other]


def _is_a_whole_name(cell: str) -> bool:
    """Ada Holt who lives in Quill is not Ada Holt Quill."""
    first, *others = cell.lower().split() or [""]
    return not cell[:1].islower() and is_given_name(first) and any(len(word.rstrip(".")) > 2 for word in others)


def _has_a_closer_partner(texts: list[str], left: int, right: int) -> bool:
    """`Tom,Quill,17,Ada` is another person, but `17,Ada,Jane,Quill` has a middle name."""

    def word(at: int) -> str:
        return texts[at].lower() if 0 <= at < len(texts) and len(texts[at]) > 2 and texts[at].isalpha() else ""

    between = left + 1 if right - left == 2 else None
    neighbours = (at + step for at in (left, right) if not is_given_name(word(at)) for step in (-1, 1))
    return any(is_given_name(word(at)) for at in neighbours if at != between)


def _row_at(text: str, at: int, *, is_a_header: bool = False) -> _Row | None:
    row = _tuple_at(text, at) or _line_at(text, at, is_a_header)
    return row if row and len(row.cells) > 2 else None


def _tuple_at(text: str, at: int) -> _Row | None:
    low, start = max(at - _REACH, 0), at + 1
    for _ in range(_MOST_INNER_BRACKETS):
        if (start := max(text.rfind("[", low, start), text.rfind("(", low, start))) < 0:
            break
        if (found := _TUPLE.match(text, start, at + _REACH)) and found.end() > at:
            items = enumerate(_ITEMS.finditer(text, start + 1, found.end()))
            cells = [_cell(item[0], item.start(), range(number, number + 1)) for number, item in items]
            return _Row(cells, ("[", len(cells)))
    return None


def _line_at(text: str, at: int, is_a_header: bool) -> _Row | None:
    low = max(at - _REACH, 0)
    before = _BEFORE_A_LINE.match(text, max(text.rfind("\n", low, at), low), at)
    after = _AFTER_A_LINE.search(text, at, at + _REACH)
    if before is None and low:
        return None
    start = before.end() if before else 1  # A page begins with a space.
    line = text[start : after.start() if after else at + _REACH].rstrip(" ")
    mark = "|" if "|" in line else "\t" if "\t" in line else max(",;", key=line.count)
    if mark in ",;" and (line.count(mark) < 2 or len(_GAP.findall(line)) > 1):
        found = (_ALIGNED_LABELS if is_a_header else _CELLS[" "]).finditer(line)
        cells = [_cell(each[1], start + each.start(), range(*each.span())) for each in found]
        return _Row(cells, (" ", 0), "  " not in line.lstrip())
    numbered = enumerate(_CELLS[mark].finditer(line))
    cells = [_cell(each[1], start + each.start(1), range(number, number + 1)) for number, each in numbered]
    return _Row(cells, (mark, len(cells)), mark in ",;" and line.count(f"{mark} ") == line.count(mark))


def _cell(written: str, start: int, column: range) -> _Cell:
    text = written.strip(" \"'")
    start += len(written) - len(written.lstrip(" \"'"))
    return _Cell(start, start + len(text), column, text)
