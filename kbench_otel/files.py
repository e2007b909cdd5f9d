"""From bytes to lines, in whichever encoding they were saved."""

import codecs
import io
import re
from collections.abc import Iterator

from kbench_otel.errors import InputError

# UTF-32 comes first: its mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
# Western words have an accent here and there. Whole words of high bytes, or signs among letters, are another code page.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[A-Za-z][\x81\x86-\x90\x9d\x9f\xa3\xa5\xb3\xb9\xbf][a-z]")
HALF_WRITTEN = "If the file was still being written, write it beside its place and then rename it."


class TextFile:
    """A text file, decoded a line at a time so that no single call holds up other threads."""

    def __init__(self, data: bytes, name: str) -> None:
        if data.endswith(bytes(16)):
            raise InputError(f"{name}: ends in zero bytes. {HALF_WRITTEN}")
        self.name = name
        self._data = data
        self._codec = self.encoding = _codec(data)

    def lines(self) -> Iterator[str]:
        errors = "surrogateescape" if self._codec == "UTF-8" else "strict"
        stream = io.TextIOWrapper(io.BytesIO(self._data), self._codec, errors)
        try:
            for number, line in enumerate(stream, 1):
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
        """Each line is judged alone, because rows that were added on another system may differ from the rest."""
        raw = line.encode(errors="surrogateescape")
        if not line.endswith("\n") and _is_cut_utf8(raw) and not self._data[: -len(raw)].isascii():
            raise InputError(f"{self.name}, line {number}: ends in the middle of a character. {HALF_WRITTEN}")
        text = raw.decode("cp1252", "replace")
        if _NOT_WESTERN.search(raw) or "\ufffd" in text:
            raise InputError(f"{self.name}, line {number}: is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        self.encoding = "Windows-1252"
        return text


def _codec(data: bytes) -> str:
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return codec
    even, odd = data[0:200:2].count(0), data[1:200:2].count(0)
    if max(even, odd) * 4 > len(data[:200]):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return "UTF-8"


def _is_cut_utf8(raw: bytes) -> bool:
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data"
    return False
