"""What a cell of a database says. Agents keep their state there as JSON, MessagePack or pickles, maybe compressed.

Nothing is unpickled or imported. A blob of no known form gives the text that stands in it.
"""

import pickletools
import re
import struct
import warnings
import zlib
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from io import BytesIO
from itertools import pairwise

import msgpack

from kbench_otel.files import readings
from kbench_otel.record import Value

Cell = str | bytes | int | float | None
PACKED = re.compile(
    rb"%PDF|PK\x03\x04|PAR1|BZh\d1AY|\x28\xb5\x2f\xfd|\xfd7zXZ|\x5d\0\0.\0\xff|\x04\x22\x4d\x18", re.DOTALL
)
"""The starts of forms that hold text which we cannot get at."""

_DEEPEST = 8
_LARGEST = 64 << 20
_BY_CHANCE = 1024
"""A random id can start as zlib does, and inflate to less than this."""
_COMPRESSED = re.compile(rb"\x1f\x8b\x08|[\x18\x28\x38\x48\x58\x68\x78]")
"""gzip, or zlib with a window of any size."""
_BASE64 = re.compile(r"[\w+/-]{16,}={0,2}", re.ASCII)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_RUN = re.compile("[^\x00-\x08\x0e-\x1f\x7f\ufffd]{4,}")
_WIDE_RUN = re.compile(rb"(?:[ -~\xa0-\xff]\0){4,}[ -~]?")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_]{2})(?=\d)|(?<=\d)(?=[^\W\d_]{2})")


class CellReader:
    def __init__(self) -> None:
        self.unread = 0
        """Blobs that are known to hold more than was seen."""

    def value(self, cell: Cell, depth: int = 0) -> Value:
        if isinstance(cell, str):
            each: list[Value] = [text for (text,) in readings([cell])]
            with suppress(ValueError, zlib.error):
                if blob := _bytes_in(cell, is_unicode=not each[1:]):
                    self.unread += bool(PACKED.match(blob))
                    each.append(self._inflated(blob, depth + 1))
            return each if each[1:] else cell
        if not isinstance(cell, bytes):
            return cell
        forms: tuple[Callable[[bytes, int], Value], ...] = (self._inflated, self._pickled, self._packed, self._plain)
        for form in forms if depth < _DEEPEST else ():
            with suppress(ValueError, LookupError, struct.error, zlib.error, RecursionError):
                return form(cell, depth + 1)
        self.unread += bool(PACKED.match(cell))
        wide = [run.decode("latin-1").replace("\0", "") for run in _WIDE_RUN.findall(cell)]
        return [*texts_in_bytes(cell), *wide]

    def _inflated(self, blob: bytes, depth: int) -> Value:
        if depth > _DEEPEST or not _COMPRESSED.match(blob):
            raise ValueError
        stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
        content = stream.decompress(blob, _LARGEST)
        if not stream.eof and len(content) < _BY_CHANCE:
            raise ValueError
        self.unread += not stream.eof or bool(stream.unused_data)
        return self.value(content, depth)

    def _pickled(self, blob: bytes, depth: int) -> Value:
        """Its texts and numbers in order, each after the text before it, which in a dict is its key."""
        if not (blob.startswith((b"\x80", b"(", b"}", b"]", b"c")) and blob.endswith(b".")):
            raise ValueError
        stream, parts = BytesIO(blob), list[Value]([""])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # One about an escape would quote it.
            for code, part, _ in pickletools.genops(stream):
                if isinstance(part, str | bytes | bytearray):
                    raw = part if isinstance(part, str) else bytes(part)
                    parts.append(_pickled_date(raw) or self.value(raw, depth))
                elif code.name.startswith(("BININT", "INT", "LONG")) and "_" not in code.name:
                    parts.append(part)
        if stream.read(1):
            raise ValueError
        return [{key: part} if _is_key(key) else part for key, part in pairwise(parts)]  # type: ignore[dict-item]

    def _packed(self, blob: bytes, depth: int) -> Value:
        def opened(part: Value) -> Value:
            return self.value(part, depth) if isinstance(part, bytes) else part

        if len(blob) == 1:
            raise ValueError
        value = msgpack.unpackb(
            blob,
            strict_map_key=False,
            timestamp=1,
            list_hook=lambda items: _as_object([*map(opened, items)]),
            object_pairs_hook=lambda pairs: {str(opened(key)): opened(each) for key, each in pairs},
            ext_hook=lambda code, content: opened(content),  # LangGraph's hold MessagePack again.
        )
        return opened(value)

    def _plain(self, blob: bytes, depth: int) -> Value:
        if _CONTROL.search(blob) or PACKED.match(blob):
            raise ValueError
        return self.value(blob.decode(errors="surrogateescape"))


def texts_in_bytes(data: bytes, encoding: str = "utf-8") -> list[str]:
    """Binary forms put nothing between their texts, or a length that reads as a letter. So each comes parted too."""
    runs = _RUN.findall(data.decode(encoding, "replace"))
    return list(dict.fromkeys([*runs, *(_JOINT.sub(" ", run) for run in runs)]))


def _bytes_in(text: str, *, is_unicode: bool) -> bytes:
    """A text column may hold a compressed value, as it is or in base64."""
    if not is_unicode:
        return text.encode(errors="surrogateescape")
    return b64decode(text + "==", altchars="-_") if _BASE64.fullmatch(text) else b""


def _is_key(part: Value) -> bool:
    return isinstance(part, str) and len(part) < 64 and part.isidentifier()


def _pickled_date(state: str | bytes) -> str | None:
    """A date or a time is pickled as bytes that start with the year in two, the month and the day."""
    if isinstance(state, bytes) and len(state) in (4, 10):
        with suppress(ValueError):
            return date(*struct.unpack(">HBB", state[:4])).isoformat()
    return None


def _as_object(items: list[Value]) -> Value:
    """LangGraph packs an object as its module, its class and the arguments."""
    match items:
        case ["datetime", "date", [int(year), int(month), int(day)]]:
            return f"{year:04}-{month:02}-{day:02}"
    return items
