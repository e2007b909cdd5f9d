"""CSV and TSV, with any usual separator."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from kbench_otel.errors import InputError
from kbench_otel.forget_set.formats.grid import Row, read_grid
from kbench_otel.forget_set.formats.header import HEAD_ROWS, find_header
from kbench_otel.forget_set.formats.text import HALF_WRITTEN, Text
from kbench_otel.forget_set.table import Table
from kbench_otel.forget_set.tuning import Tuning

_SEPARATORS = ",;\t|:^~¦\x01\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\W*', re.IGNORECASE)
_QUOTED_LINE = re.compile(r'"([^"]*(?:""[^"]*)*)"\n?')


def read_delimited(text: Text, tuning: Tuning) -> Table:
    head = list(islice(filter(str.strip, text.lines()), HEAD_ROWS))
    stated = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda each: _fit(head, each, tuning))
    _, width = _fit(head, separator, tuning)
    table = read_grid(_rows(text, separator, width), text.name, tuning, full_rows=True)
    return replace(table, form=f"CSV, {text.encoding}, separated by {separator!r}, {table.form}")


def _fit(head: list[str], separator: str, tuning: Tuning) -> tuple[int, int]:
    """The right separator is the one under which the best header shows."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows.extend(enumerate(_reader(head, separator, 2, strict=False)))
    header = find_header(rows, tuning)
    return (header.score, len(header.labels)) if header else (0, 0)


def _rows(text: Text, separator: str, width: int) -> Iterator[Row]:
    number = 0
    try:
        for number, cells in enumerate(_reader(text.lines(), separator, width, strict=True), 1):
            yield number, cells
    except csv.Error:
        raise InputError(
            f"{text.name}, row {number + 1}: a quote is not closed, or text follows it. "
            f"Close it, and double each quote inside a cell. {HALF_WRITTEN}"
        ) from None


def _reader(lines: Iterable[str], separator: str, width: int, *, strict: bool) -> Iterator[list[str]]:
    mended = (_mended(line, separator, width) if line[:1] == '"' or '" ' in line else line for line in lines)
    return csv.reader(mended, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _mended(line: str, separator: str, width: int) -> str:
    """Excel quotes a whole row when it has opened the file as one column. People pad their cells to line them up."""
    if width > 1 and line.count(separator) >= width - 1 and (wrapped := _QUOTED_LINE.fullmatch(line)):
        line = wrapped[1].replace('""', '"') + "\n"
    return re.sub(f'" +(?={re.escape(separator)}|$)', '"', line) if '" ' in line else line
