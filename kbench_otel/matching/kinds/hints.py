"""What falls short of a name counts with one thing only: a full date of the subject's, in the same entry.

The date has to be given as that of its field, or to stand beside the hint as in a table.
"""

import re
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache, partial

from kbench_otel.matching.keys import Hit, gap
from kbench_otel.matching.kinds.date_fragments import cues_of, topic_of
from kbench_otel.matching.kinds.dates import dates_at, dates_between
from kbench_otel.matching.page import PARAGRAPH_END, Page
from kbench_otel.matching.screen import Look, Screen
from kbench_otel.matching.slices import OBJECT_END

REACH = 300
"""How far, in characters, a date may stand from a hint."""

_IN_PROSE = re.compile(r"(?<![\w\"'])[a-z]+ |[.!?] ")
_FIRST_WORD, _LAST_WORD = re.compile(" [a-z]+ "), re.compile("(?s:.*)( [a-z]+ )")
"""The sign of prose that is quickest to find."""
_CAME_INTO_THE_WORLD = re.compile(r"\b(?:the world|nee|b\.) ")


def goes_with(page: Page, hint: Hit, date: Hit) -> bool:
    text, (start, end) = page.text, gap(hint, date)
    if max(date.end - hint.start, hint.start - date.start) > REACH or OBJECT_END in text[start:end]:
        return False
    if PARAGRAPH_END.search(text, start, end):
        return False
    if not any(day == date.claim.detail for _, _, day in dates_between(page, date.start, date.end)):
        return False
    is_beside = not (_IN_PROSE.search(text, start, end) or "\n" in text[start:end].strip())
    return is_beside or _is_given(page, date.start, cues_of(topic_of(date.claim.field)))


def leave_clues(screen: Screen, subject: str, words: Sequence[str], field: str, date: str) -> None:
    """A hint holds one of these words of the name."""
    look = _look_for(field)
    for word in words:
        screen.add_pair(date[:4], date + word, subject, look, sign=word)
    screen.add_pair(date[:4], date, "", look, sign=words[0])  # So that the words by any other date are not looked at.


@lru_cache(maxsize=512)
def _look_for(field: str) -> Look:
    return partial(_words_by_the_date, cues_of(topic_of(field)))


def _words_by_the_date(cues: tuple[str, ...], page: Page, year: int, _: int, listed: Container[str]) -> Iterator[str]:
    for start, end, date in dates_at(page, year):
        if date not in listed:
            continue
        low, high = max(start - REACH, 0), end + REACH
        if not _is_given(page, start, cues):
            before, after = _LAST_WORD.match(page.text, low, start), _FIRST_WORD.search(page.text, end, high)
            low, high = max(before.start(1) - 24, 0) if before else low, after.end() if after else high
        yield from map(date.__add__, page.plain[low : page.plain.find(" ", high)].split())


def _is_given(page: Page, start: int, cues: tuple[str, ...]) -> bool:
    lead = page.lower[max(start - 60, 0) : start]
    return any(map(lead.__contains__, cues)) or bool(_CAME_INTO_THE_WORLD.search(lead))
