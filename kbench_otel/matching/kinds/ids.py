"""Subjects' ids. One that could be anything, such as `42` or `ada`, counts only where it is given as an id."""

import re
from collections.abc import Container, Iterator

from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.page import Page, folded, words_of
from kbench_otel.matching.screen import ALWAYS, Screen

_WHO = (
    "account|applicant|candidate|client|contact|customer|cust|employee|enduser|member|patient|people|person|profile|"
    "record|student|subject|subscriber|user"
)
_GIVEN_AS_ID = re.compile(
    rf"""(?:
        (?:{_WHO})(?:[ ._-]?(?:ids?|no|nr|num|number|ref|key|name)|s(?=/))?
      | (?<![a-z_.-])(?<!order\ )(?<!ticket\ )(?<!request\ )u?id
    )(?!(?<=user):\ \Z)(?:\ is)?[\s"':=\#/.(\[>]{{1,6}}\Z""",
    re.VERBOSE,
)
_LAST_LETTERS = (*_WHO.split("|"), "id", "s", "no", "nr", "num", "number", "ref", "key", "name")
_NUMBER = re.compile("[0-9]+")


def keys_of(subject_id: str) -> Keys:
    keys = Keys()
    keys.add_phrase("id", words_of(folded(subject_id)), _read)
    return keys


def leave_clues(screen: Screen, subject_id: str) -> None:
    words = words_of(folded(subject_id))
    skeleton = "".join(words)
    if len(words) > 1:
        screen.add_pair(words[-2], words[-1], subject_id)
    if len(words) > 1 or _speaks_for_itself(skeleton, folded(subject_id), exact=True):
        screen.add_word(skeleton, subject_id)
    elif words:
        screen.add_pair(skeleton, "id", subject_id, _given_as_id, ALWAYS)


def _given_as_id(page: Page, start: int, end: int, _: Container[str]) -> list[str]:
    return ["id"] if _is_given_as_id(page, start) else []


def _is_given_as_id(page: Page, start: int) -> bool:
    """The test of the last letters is only to spare most numbers the pattern."""
    lead = page.plain[max(start - 12, 0) : start].rstrip()
    return lead.endswith(_LAST_LETTERS) and bool(page.before(_GIVEN_AS_ID, start, 32))


def _read(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    written = page.lower[start:end]
    for claim in index[f"id {skeleton}"]:
        own = folded(claim.subject).lower()
        exact = written == own
        if not exact and words_of(written) not in ([skeleton], words_of(own)):
            continue
        if not exact and len(skeleton) < 16 and _NUMBER.findall(written) != _NUMBER.findall(own):
            continue
        if not _speaks_for_itself(skeleton, written, exact) and not _is_given_as_id(page, start):
            continue
        if page.stands_alone(start, end) and not page.in_longer_id(start, end):
            yield Hit(start, end, "id", claim)


def _speaks_for_itself(skeleton: str, written: str, exact: bool) -> bool:
    if skeleton.isdigit():
        return exact and len(skeleton) >= 9
    if skeleton.isalpha():
        return exact and len(skeleton) >= 8 and not written.replace(" ", "").isalpha()
    # "user 7" and "p. 12" are prose, where "user-7" is an id.
    return len(skeleton) >= (5 if exact else 8)
