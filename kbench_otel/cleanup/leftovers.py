"""What deleted and overwritten rows have left in a SQLite file. https://www.sqlite.org/fileformat.html has the layout.

DELETE only marks a row's bytes as free, unless `secure_delete` is on, and a log or a journal keeps earlier versions of
whole pages in any case. No query shows those bytes, and whoever has the file can read them.
"""

import os
import re
import struct
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise, takewhile
from typing import BinaryIO

from kbench_otel.cleanup.cells import texts_in_bytes
from kbench_otel.cleanup.database import JOURNAL, LOG, LOG_MARKS

FREE, DAMAGED = "free space", "damaged pages"

_PAGE_SIZES = [1 << power for power in range(9, 17)]
_ENCODINGS = {2: "utf-16-le", 3: "utf-16-be"}
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}
"""Of a b-tree's page, by its first byte."""
_NUMBER_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0)
"""By serial type. From 12 on, an even one is a blob and an odd one a text."""
_MOST_COLUMNS, _SHORTEST, _MOST_LOST = 64, 6, 48
_MOST_BLOBS = 2
"""Every other letter reads as a blob's type, so this soon ends a guess that has started in the middle of a text."""
_BLANK = re.compile(rb"(?<=\0{8})\0{48,}(?=\0{8})")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]|\Z")
_BETWEEN_RECORDS = re.compile(rb"[\x00-\x09\x0b-\x1f]+")
"""A header has such a byte, so what has none is of one row. A name must not identify a date in the next."""
_MAYBE_TYPES = re.compile(rb"(?<=[\x00-\x1f])(?=[^\0])|(?<=[\x00-\x0f].)(?=[^\0])", re.DOTALL)
"""A record's types follow its header's size, or the two bytes of a free block's size that were written over that."""
_WIDE_TEXT = re.compile(rb"(?:[ -~]\0){3}")
_TEXT = re.compile("[^\x00-\x08\x0e-\x1f\ufffd]+")


class Leftovers:
    def __init__(self, files: Mapping[str, BinaryIO]) -> None:
        self._files = files
        header = self._read("", 0, 100)
        size = _number(header, 16, 2)
        self._size = size if size in _PAGE_SIZES else 1 << 16 if size == 1 else 4096
        self._count = -(-os.fstat(files[""].fileno()).st_size // self._size)
        self._frames = list(self._log_frames())
        self._latest = {page: offset for page, offset, is_committed in self._frames if is_committed}
        self._encoding = _ENCODINGS.get(_number(self._page(1), 56, 4), "utf-8")

    def pieces(self, *, everything: bool) -> Iterator[tuple[str, bytes]]:
        """Each with where it is. Some are old copies of rows that are still there."""
        free, end = self._free_pages(), _number(self._page(1), 28, 4) or self._count
        in_file = ((number + 1, "", number * self._size) for number in range(self._count))
        for number, suffix, offset in chain(in_file, ((page, LOG, offset) for page, offset, _ in self._frames)):
            page, start = self._read(suffix, offset, self._size), 100 * (number == 1)
            in_use = b"" if everything or number in free or number > end else self._page(number)
            found = _unused(page, start) if page == in_use else (x for x in _parts(page, start) if x not in in_use)
            place = "write-ahead log" if suffix else DAMAGED if everything else FREE
            yield from ((place, piece) for piece in found)
        offset = 0
        while JOURNAL in self._files and (piece := self._read(JOURNAL, offset, 2 * self._size)):
            yield "journal", piece
            offset += self._size

    def records(self, piece: bytes) -> Iterator[list[str]]:
        """The texts of each record that may be there. A wrong guess only cuts text in the wrong places."""
        for part in _BLANK.split(piece):
            if len(part) < _SHORTEST:
                continue
            is_wide = self._encoding != "utf-8"
            for stretch in (part, part[1:]) if is_wide else _BETWEEN_RECORDS.split(part):
                if texts := texts_in_bytes(stretch, self._encoding):
                    yield texts
            for start in _MAYBE_TYPES.finditer(part):
                if not (is_wide and _WIDE_TEXT.match(part, start.start())):
                    yield from self._carved(part, start.start())

    def _carved(self, data: bytes, at: int) -> Iterator[list[str]]:
        """A record has nothing between its values, so only the types before them tell a date from a house number."""
        texts, size, blobs = list[tuple[int, int]](), 0, 0
        for _ in range(_MOST_COLUMNS):
            kind, at = _varint(data, at)
            length = _NUMBER_SIZES[kind] if kind < 10 else (kind - 12) // 2
            texts += [(size, size + length)] * (kind > 13 and kind % 2)
            size, blobs = size + length, blobs + (kind > 11 and not kind % 2)
            if length < 0 or blobs > _MOST_BLOBS or (end := at + size) > len(data):
                return
            # The next record starts with small numbers. Text before those is a first value whose type is lost.
            stop = _CONTROL.search(data, end, end + _MOST_LOST) if texts else None
            for start in {at, stop.start() - size} if stop and stop.start() < end + _MOST_LOST else ():
                values = (data[start + a : start + b].decode(self._encoding, "replace") for a, b in texts)
                if len(sound := list(takewhile(_TEXT.fullmatch, values))) == len(texts):
                    sound += filter(_TEXT.fullmatch, [data[at:start].decode(self._encoding, "replace")])
                    # What is taken for a blob may be the start of the next record.
                    yield from ([text] for text in sound) if blobs else [sound]

    def _read(self, suffix: str, offset: int, size: int) -> bytes:
        (file := self._files[suffix]).seek(offset)
        return file.read(size)

    def _page(self, number: int) -> bytes:
        place = (LOG, self._latest[number]) if number in self._latest else ("", (number - 1) * self._size)
        return self._read(*place, self._size)

    def _log_frames(self) -> Iterator[tuple[int, int, bool]]:
        """Each page's number and offset, and whether it counts. A log that starts again has new salt."""
        if LOG not in self._files or not (header := self._read(LOG, 0, 32)).startswith(LOG_MARKS):
            return
        offsets = range(32, os.fstat(self._files[LOG].fileno()).st_size - 24, 24 + self._size)
        frames = [(offset + 24, *struct.unpack(">II8s", self._read(LOG, offset, 16))) for offset in offsets]
        last = max((offset for offset, _, commits, salt in frames if commits and salt == header[16:24]), default=0)
        yield from ((page, offset, offset <= last) for offset, page, _, _ in frames)

    def _free_pages(self) -> set[int]:
        free, trunk = set[int](), _number(self._page(1), 32, 4)
        while trunk and trunk not in free:
            page = self._page(trunk)
            free |= {trunk, *(_number(page, at, 4) for at in range(8, len(page), 4)[: _number(page, 4, 4)])}
            trunk = _number(page, 0, 4)
        return free


def _parts(page: bytes, start: int) -> list[bytes]:
    """The whole page, cut where its cells start."""
    starts = (_number(page, at, 2) for at in _pointers(page, start))
    return [page[a:b] for a, b in pairwise(sorted({0, *starts, len(page)}))]


def _unused(page: bytes, start: int) -> Iterator[bytes]:
    """The gap before a page's cells, and the free blocks among them."""
    if not (pointers := _pointers(page, start)).stop:
        return
    yield page[pointers.stop : _number(page, start + 5, 2) or 1 << 16]
    last, block = 0, _number(page, start + 1, 2)
    while block > last:
        yield page[block : block + _number(page, block + 2, 2)]
        last, block = block, _number(page, block, 2)


def _pointers(page: bytes, start: int) -> range:
    if not (size := _HEADER_SIZES.get(_number(page, start, 1))):
        return range(0)
    return range(start + size, min(len(page), start + size + 2 * _number(page, start + 3, 2)), 2)


def _number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "big")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for size, byte in enumerate(data[at : at + 4], 1):
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value, at + size
    return value, len(data) + 1
