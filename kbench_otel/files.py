"""From a file to its text: opened whether gzipped or not, and decoded in whichever encoding it was saved.

charset-normalizer tells the encoding from the start of the file. Decoding then goes piece by piece, so that memory
stays flat and no single call holds up the agent's threads. The start cannot tell of a code page further on, as in rows
that were added on another system, so UTF-8 keeps the bytes that it cannot decode, and such a line is judged alone.
"""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kbench_otel.errors import InputError

STDIN = Path("-")
HALF_WRITTEN = "If the file was still being written, write it beside its place and then rename it."

OnProgress = Callable[[int], object]
"""Given the size of each read from the file."""

_HEAD = 4096
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_MARKED = ["utf_16", "utf_32"]
_UNMARKED = ["utf_8", "cp1252", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_NO_SURROGATES = bytes.maketrans(bytes(range(0xD8, 0xE0)), b"N" * 8)
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "gb18030", "shift_jis")
_UNDECODED = re.compile("[\udc80-\udcff]")
# Western words have an accent here and there. Whole words of high bytes, or signs among letters, are another code page.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[A-Za-z][\x81\x86-\x90\x9d\x9f\xa3\xa5\xb3\xb9\xbf][a-z]")


@dataclass(frozen=True, repr=False)
class OpenFile:
    stream: io.BufferedReader
    """All of the content, unpacked."""
    head: bytes
    """The start of the content, which has not been taken from the stream."""
    gzipped: bool


@contextmanager
def opened(
    path: Path, on_damage: Callable[[str], object], on_progress: OnProgress = lambda size: None
) -> Iterator[OpenFile]:
    """A file or standard input, through gzip if it starts as gzip does. Damaged gzip data gives what came before."""
    file: Any
    with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
        source = _Source(file.read1, on_damage, on_progress)
        if gzipped := source.head.startswith(b"\x1f\x8b"):
            source = _Source(gzip.GzipFile(fileobj=io.BufferedReader(source)).read1, on_damage, lambda size: None)
        yield OpenFile(io.BufferedReader(source, 1 << 16), source.head, gzipped)


def encoding_of(head: bytes) -> str:
    """The codec for a file that starts so. It is "UTF-8" for all text of 8 bits, as those are told apart by line."""
    head, marked = head[:_HEAD], head.startswith(_MARKS)
    # With neither a mark nor the zero bytes of wide text to go by, the library takes some short files for UTF-16.
    # A run of zeros is no sign of it: a log that was truncated under its writer starts with one.
    if not marked and head.replace(bytes(4), b"").count(0) * 32 <= len(head):
        return "UTF-8"
    from charset_normalizer import from_bytes

    # It rules out an encoding in which the sample ends within a character, or within a surrogate pair.
    sample = head[: len(head) // 4 * 4].translate(_NO_SURROGATES)
    match = from_bytes(sample, cp_isolation=_MARKED if marked else _UNMARKED, enable_fallback=False).best()
    # It has no answer for text that is unlike prose, such as a table of keys. The first four bytes then decide.
    name = (match.encoding if match else json.detect_encoding(head)).upper().replace("_", "-")
    return name if name.startswith(("UTF-16", "UTF-32")) else "UTF-8"


def decoded(stream: io.BufferedIOBase, encoding: str, errors: str) -> io.TextIOWrapper:
    """`errors` is for wide text. What is not UTF-8 in UTF-8 is kept, for `readings` or `TextFile` to judge."""
    buffer: Any = stream
    return io.TextIOWrapper(buffer, *(("utf-8-sig", "surrogateescape") if encoding == "UTF-8" else (encoding, errors)))


def readings(texts: list[str]) -> list[list[str]]:
    """What these parts of a `decoded` line may say. A line is too short to tell its code page, so each is given."""
    if not any(map(_UNDECODED.search, texts)):
        return [texts]
    raw = [text.encode(errors="surrogateescape") for text in texts]
    return [[part.decode(encoding, "replace") for part in raw] for encoding in ("utf-8", *_CODE_PAGES)]


class TextFile:
    """A forget set or a tuning file. It needs one reading, so what is half written or in doubt is refused."""

    def __init__(self, data: bytes, name: str) -> None:
        if data.endswith(bytes(16)):
            raise InputError(f"{name}: ends in zero bytes. {HALF_WRITTEN}")
        self.name = name
        self._data = data
        self._codec = self.encoding = encoding_of(data)

    def lines(self) -> Iterator[str]:
        try:
            for number, line in enumerate(decoded(io.BytesIO(self._data), self._codec, "strict"), 1):
                if line.isascii() and "`" not in line and "\x00" not in line:
                    yield line
                    continue
                if not line.isascii():
                    line = (self._as_windows(line, number) if _UNDECODED.search(line) else line).lstrip("\ufeff")
                # A code fence comes along when a table is copied from a chat. It stays a line, to keep the count.
                yield "\n" if line.startswith("```") else line.replace("\x00", "")
        except UnicodeError:
            raise InputError(f"{self.name}: is not whole {self._codec}. {HALF_WRITTEN}") from None

    def _as_windows(self, line: str, number: int) -> str:
        raw = line.encode(errors="surrogateescape")
        if not line.endswith("\n") and _is_cut_utf8(raw) and not self._data[: -len(raw)].isascii():
            raise InputError(f"{self.name}, line {number}: ends in the middle of a character. {HALF_WRITTEN}")
        text = raw.decode("cp1252", "replace")
        if _NOT_WESTERN.search(raw) or "\ufffd" in text:
            raise InputError(f"{self.name}, line {number}: is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        self.encoding = "Windows-1252"
        return text


def _is_cut_utf8(raw: bytes) -> bool:
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data"
    return False


class _Source(io.RawIOBase):
    """Bytes whose start can be looked at, even from a pipe, and that end with a report rather than an exception."""

    def __init__(
        self, read: Callable[[int], bytes], on_damage: Callable[[str], object], on_progress: OnProgress
    ) -> None:
        self._read, self._on_damage, self._on_progress = read, on_damage, on_progress
        self.head = b""
        while len(self.head) < _HEAD and (more := self._next(_HEAD - len(self.head))):
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._next(len(buffer))
        self._unread = self._unread[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        try:
            data = self._read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            self._on_damage("the gzip data is damaged or cut short, so its end cannot be read")
            data = b""
        if not data:  # A terminal would wait for a second end of input.
            self._read = lambda size: b""
        self._on_progress(len(data))
        return data
