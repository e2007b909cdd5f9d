"""The shape that every format is read into: a table of clean cells.

It is kept by column, since kinds and dates are settled by column. A cell is cleaned of what saving added to it, and a
placeholder is told from a value.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from kbench_otel.errors import InputError

MAX_COLUMNS = 500
MAX_CELL = 32_767  # As in Excel.
BATCH_ROWS = 256
"""A column is worked on this many cells at a time, so that no single call holds up other threads."""
LIST = "\x1e"
"""Parts the values in a cell that came as a list. Cleaning takes it out of the user's text."""

_NOISE = re.compile(
    r"\x1b\[[\d;]*m|</?(?:a|b|i|u|p|em|strong|span|div|font)(?: [^<>]{0,200})?>|[\x00\u00ad\u200b\u200e\u200f\ufeff]"
)
_BREAK = re.compile(r"<br ?/?>|_x000D_|\r")
_CONTROL = re.compile(r"[\x01-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_ENTITY = re.compile(r"&#?\w{2,8};")
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([-+=@\d][^']*)""")
_OPENING_QUOTE = re.compile(r"'(?<!\w')")
_ACCENTS = re.compile("[\u0300-\u036f]")
_MOJIBAKE = re.compile("[ÂÃÅÐÑâ][^\x00-\x7f]")

_BLANKS = frozenset(
    (  # noqa: SIM905
        "n/a|na|n.a.|n.a|n/d|none|null|nil|nan|nat|undefined|unknown|missing|empty|blank|tbd|tba|tbc|todo|"
        "redacted|deleted|removed|withheld|not applicable|not available|not known|not provided|not given|not set|"
        "not specified|no data|no email|no phone|\\n|#n/a|#value!|#ref!|#name?|#div/0!|#num!|#null!|#error!|inf|"
        "infinity|k.a.|k. a.|unbekannt|keine angabe|inconnu|desconocido|sconosciuto|onbekend|нет|н/д|нет данных|"
        "неизвестно|无|未知"
    ).split("|")
)
_FILLER_SIGNS = r"\W_0xX"
_FILLER_DATE = r"(?:0001-01-01|1899-12-3[01]|1900-01-01|0?1[./]0?1[./]1900|9999-12-31)(?:[T ][\d:.Z+-]+)?"
_FILLER = re.compile(f"[{_FILLER_SIGNS}]*|{_FILLER_DATE}")

T = TypeVar("T")


class CellError(Exception):
    """What is wrong with a cell and how to mend it. The table adds the place."""


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Column:
    label: str
    cells: list[str]


@dataclass(frozen=True, slots=True, repr=False)
class Table:
    name: str
    form: str
    """How the file was saved, in words."""
    columns: Sequence[Column]
    numbers: Sequence[int]
    """Where each row is in the file."""
    unit: str = "row"
    """What those numbers count."""

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"

    def error(self, index: int, column: Column, cause: object) -> InputError:
        return InputError(f"{self.name}, {self.place(index)}, {column.label}: {cause}")

    def discard(self) -> None:
        """Free the cells a batch at a time. Freeing them all at once would hold up other threads."""
        for column in self.columns:
            while column.cells:
                del column.cells[-BATCH_ROWS:]

    def read(self, column: Column, convert: Callable[[str], T], rows: range | None = None) -> Iterator[T]:
        """Each cell of a column, or of these rows of it, converted."""
        for index in range(len(column.cells)) if rows is None else rows:
            cell = column.cells[index]
            try:
                if len(cell) > MAX_CELL:
                    raise CellError(f"is longer than {MAX_CELL:,} characters. Shorten it, or ignore the column.")
                yield convert(cell)
            except CellError as cause:
                raise self.error(index, column, cause) from None


def clean(cell: str) -> str:
    """Single spaces, composed accents, and no control character but the line break."""
    if _is_tidy(cell):
        return cell.strip()
    if _MOJIBAKE.search(cell):  # UTF-8 that was opened as Windows-1252, and saved again.
        with suppress(UnicodeError):
            cell = cell.encode("cp1252").decode()
    cell = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _BREAK.sub("\n", _NOISE.sub("", cell)))
    lines = (" ".join(line.split()) for line in _CONTROL.sub(" ", cell).split("\n"))
    cell = unicodedata.normalize("NFC", "\n".join(filter(None, lines)))
    guarded = _KEPT_AS_TEXT.fullmatch(cell)
    return (guarded[1] or guarded[2] or "") if guarded else cell


def clean_each(cells: Sequence[str]) -> Iterator[str]:
    """`clean` for a batch of cells. Most batches need only one look."""
    is_tidy = sum(map(len, cells)) <= MAX_CELL and _is_tidy(",".join(cells))
    return map(str.strip if is_tidy else clean, cells)


def _is_tidy(text: str) -> bool:
    untidy = "  " in text or "&" in text or "<" in text or "=" in text or ("_" in text and "_x0" in text)
    untidy = untidy or ("'" in text and _OPENING_QUOTE.search(text) is not None)
    return not untidy and text.isascii() and text.isprintable()


def is_placeholder(value: str) -> bool:
    """Whether this is a way to write "no value", or a filler such as "-", "???", "XXX" or "000-000-0000"."""
    return value.lower().strip("()[]<>") in _BLANKS or _FILLER.fullmatch(value) is not None


def listed(cell: str) -> list[str]:
    return cell.split(LIST) if cell else []


class Plain:
    """Cells that fit a pattern and are no placeholders. It must not match a tab, which no clean cell holds."""

    def __init__(self, pattern: str) -> None:
        no_filler = rf"(?=[^\t]*?[^{_FILLER_SIGNS}])(?!{_FILLER_DATE}\t)"
        bracket = r"[()\[\]<>]"
        self._misfit = re.compile(rf"\t(?!{no_filler}(?!{bracket})(?:{pattern})(?<!{bracket})\t)([^\t]*)(?=\t)")

    def exceptions(self, cells: Sequence[str]) -> set[str]:
        """The cells of a batch that may not be plain. One search through them all costs less than one for each."""
        found = set(self._misfit.findall("\t".join(["", *cells, ""])))
        if not _BLANKS.isdisjoint(map(str.lower, cells)):
            found.update(cell for cell in cells if cell.lower() in _BLANKS)
        return found


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
