"""Long numbers, however their digits are grouped. Phone numbers, account numbers and digests all start here."""

import re
from collections.abc import Iterator

from kbench_otel.matching.decoding.shapes import byte_classes
from kbench_otel.matching.page import Page

SHORTEST, LONGEST = 7, 32
TAIL = 8
"""The screen knows a number by its last digits. One with fewer never counts alone."""
IP = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
DECIMAL_OR_IP = re.compile(rf"\d+\.\d+|{IP.pattern}")

_GROUPS_IN_A_TABLE = 5
"""In a table of numbers, trying every stretch of groups would cost far too much."""
_SHAPE = byte_classes({"0": "0123456789", "-": " \t\n-./()_+"})
_RUN = re.compile(rb"0(?:-{0,3}0){%d,}" % (SHORTEST - 1))
_GROUP = re.compile("[0-9]+")
_EXTENSION = re.compile(r"(?:x|ext)\.? ?\d")
# Spans are full of these. Sooner or later one has a listed number's digits: a Unix time reads as a German mobile.
_IS = r"""["']?[:=] ?["']?\Z"""
_SIZE_KEY = re.compile(
    r"(?:bytes|length|size|(?<!ac)(?<!dis)count|tokens|duration|latency|elapsed|offset|nanos?|millis|seconds"
    rf"|[_.][mn]s){_IS}"
)
_TIME_KEY = re.compile(rf"(?:timestamp|created|updated|expires|edat|[_.](?:at|time)|\b(?:exp|iat|nbf|ts)){_IS}")
_UNIX_TIME = re.compile(r"1\d{9}(?:\d{3}){0,3}")


def numbers_on(page: Page) -> Iterator[tuple[int, int, str]]:
    """The range and the digits of each stretch of whole groups, since a run can hold several numbers."""
    for run in _runs(page.lower):
        groups = list(_GROUP.finditer(page.lower, *run))
        most = _GROUPS_IN_A_TABLE if len(groups) > 2 * LONGEST else LONGEST
        for first, opening in enumerate(groups):
            digits = ""
            for group in groups[first : first + most]:
                digits += group[0]
                if len(digits) > LONGEST:
                    break
                if len(digits) >= SHORTEST:
                    yield opening.start(), group.end(), digits


def tails_on(page: Page) -> Iterator[str]:
    """The last digits of each of those."""
    for run in _runs(page.lower):
        tail = ""
        for group in _GROUP.findall(page.lower, *run):
            yield (tail := (tail + group)[-TAIL:])


def _runs(text: str) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(text.encode("ascii", "replace").translate(_SHAPE)):
        start, end = run.span()
        if text[start + 1] != "." or not text[start + 2 : end].isdigit():  # An embedding is thousands of decimals.
            yield start, end


def is_whole_number(page: Page, start: int, end: int) -> bool:
    if page.lenient:
        return True
    text = page.lower
    written = text[start:end]
    if page.plain[start - 1] != " " or (page.plain[end] != " " and not _EXTENSION.match(text, end)):
        return False
    if DECIMAL_OR_IP.fullmatch(written) and not (text[start - 1] == "+" and written.count(".") > 1):
        return False
    if written.isdigit() and text[start - 1] != "+" and _is_a_measure(page, start, written):
        return False
    if page.in_longer_id(start, end) or not page.stands_alone(start, end):
        return False
    # "1111 2222 3333" is not in "1111 2222 3333 4444", but it is in "1111 2222 3333 12/27".
    groups = written.split(" ")
    if len(groups) > 2 and len(set(map(len, groups))) == 1:
        group = rf"\d{{{len(groups[0])}}}"
        before, after = re.compile(rf"(?<!\S){group} \Z"), re.compile(rf" {group}(?![\w/:-])")
        return not (page.before(before, start) or after.match(text, end))
    return True


def _is_a_measure(page: Page, start: int, digits: str) -> bool:
    is_time = _UNIX_TIME.fullmatch(digits) and page.before(_TIME_KEY, start, 16)
    return bool(is_time or page.before(_SIZE_KEY, start, 16))
