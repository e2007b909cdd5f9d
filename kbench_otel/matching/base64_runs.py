"""Text inside base64: standard or URL-safe, padded or not, wrapped in lines, and starting anywhere in a run."""

import binascii
import re
import string
from collections.abc import Iterator
from functools import partial

from kbench_otel.matching.view import Range, Stretch, View, byte_classes

_SHORTEST_BASE64 = 8
_PROBE, _PROBE_EVERY = 64, 1024
_BASE64_SHAPE = byte_classes(
    {"A": string.ascii_uppercase, "a": string.ascii_lowercase, "0": string.digits, "-": "+/-_"}
)
# Encoded text is thick with capitals. Words, camelCase, snake_case and hex are not, and are passed over in C.
_MIXED = re.compile(
    rb"""A(?!aaa[^A](?<!0.....))(?<!AA)  # Most capitals begin a word.
    (?=[a-]{0,2}[A0]|(?<=0A)|aaaAaaaA)(?<!0000-00-00A)
    [^ ]*\ (?<=[^ ]{%d}\ )  # To the end of a run that is long enough."""
    % _SHORTEST_BASE64,
    re.VERBOSE,
)
_NEXT_LINE = re.compile(r"[ \t\r\n]{1,12}([A-Za-z0-9+/_-]+)")
_STANDARD = bytes.maketrans(b"-_", b"+/")
_LEAST_TEXT = 9
"""By chance, shorter stretches of any bytes are printable."""
# Printable ASCII, then the bytes that continue a character, and those that begin one of two or three bytes.
_UTF8 = byte_classes({"t": string.printable, "c": range(0x80, 0xC0), "2": range(0xC2, 0xE0), "3": range(0xE0, 0xF0)})
_PRINTABLE = re.compile("[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f\udc80-\udcff]{3,}")


def base64_texts(view: View) -> list[View]:
    shape = view.text.encode("ascii", "replace").translate(_BASE64_SHAPE) + b" "
    texts: list[View] = []
    end = 0
    while mixed := _MIXED.search(shape, end):
        start, end = shape.rfind(b" ", 0, mixed.start()) + 1, mixed.end() - 1
        if shape.find(b"a", start, end) >= 0:
            ranges = _wrapped_lines(view.text, start, end) if view.text[end : end + 1].isspace() else [(start, end)]
            end = ranges[-1][1]
            encoded = view.text[start:end].encode().translate(_STANDARD, string.whitespace.encode())
            if _may_hold_text(encoded):
                texts += _texts_in_run(view.joined(ranges), encoded)
    return texts


def _wrapped_lines(text: str, start: int, end: int) -> list[Range]:
    """An encoder wraps at one width, so the run goes on for as long as the lines are full."""
    ranges, width = [(start, end)], end - start
    while width >= 16 and end - start == width and (line := _NEXT_LINE.match(text, end)) and "\n" in line[0]:
        start, end = line.span(1)
        ranges.append((start, end))
        if len(ranges) == 2:  # The first line may have begun late.
            width = max(width, end - start)
    return ranges


def _may_hold_text(encoded: bytes) -> bool:
    """Most runs are random ids, so all four alignments are tried in one call. An image is only sampled."""
    if len(encoded) > _PROBE_EVERY:
        encoded = b"".join(encoded[at : at + _PROBE] for at in range(0, len(encoded), _PROBE_EVERY))
    least = max(min(len(encoded) * 3 // 4 - 1, _LEAST_TEXT), 5) if len(encoded) < 200 else 3 * _LEAST_TEXT
    shifted = (encoded + b"A" * (5 - len(encoded) % 4)) * 4  # One more than a multiple of four, four times over.
    classes = binascii.a2b_base64(shifted).translate(_UTF8)
    return b"t" * least in classes.replace(b"2c", b"tt").replace(b"3cc", b"ttt")


def _texts_in_run(run: View, encoded: bytes) -> Iterator[View]:
    for offset in range(4):
        data = binascii.a2b_base64(encoded[offset : len(encoded) - ((len(encoded) - offset) % 4 == 1)] + b"==")
        text = data.decode("utf-8", "surrogateescape")
        whole = View(text, run, partial(_base64_way_back, text, offset, len(encoded)))
        least = min(_LEAST_TEXT, len(data) - 1)
        yield from (
            whole.joined([found.span()]) for found in _PRINTABLE.finditer(text) if len(found[0].encode()) >= least
        )


def _base64_way_back(text: str, offset: int, length: int) -> list[Stretch]:
    """Each character stands for the groups of four that hold its bytes."""
    stretches, done = [], 0
    for at, character in enumerate(text):
        first, done = done, done + len(character.encode("utf-8", "surrogateescape"))
        start, end = offset + first // 3 * 4, min(offset + (done + 2) // 3 * 4, length)
        stretches.append(Stretch(at, 1, start, end, copied=False))
    return stretches
