"""Account numbers and keys, with or without separators. Only a long one is distinctive."""

import re
from collections.abc import Container, Iterator

from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds import digit_runs, endings
from kbench_otel.matching.kinds.kind import Kind
from kbench_otel.matching.page import Page, folded, words_of
from kbench_otel.matching.screen import ALWAYS, Screen

_SHORTEST = 5
_LONGEST_GROUPED = 34
"""An IBAN. Longer values are keys, which nobody writes in groups."""
_LONGEST_PHRASE = 64
_FIRST_GROUP = re.compile(r"[a-z]{1,6}(?=\d)")
_OBJECT_END = re.compile(r"\}[,\]]")
_GROUP = re.compile(r"[ ./_-]{0,3}([^\W_]+)")


class Identifiers(Kind[str]):
    can_count_alone = True

    def parse(self, field: str, value: str) -> str | None:
        """Its letters and digits. The dots of an IP address matter too."""
        letters = "".join(_words(value))
        if len(letters) < _SHORTEST or _is_a_word(letters):
            return None
        return value if digit_runs.IP.fullmatch(value) else letters

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys = Keys([(f"identifier {parsed}", None)])
        if _is_a_number(value, parsed):
            keys.sweeps.append(_sweep)
        elif groups := _first_groups(value, parsed):
            keys.phrases += [([group], _read_groups) for group in groups]
        else:
            keys.phrases.append((_words(value), _read_dotted if "." in parsed else _read))
        if _is_distinctive(parsed):
            endings.add(keys, parsed)
        return keys

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        if not _is_distinctive(parsed):
            return
        if _is_a_number(value, parsed):
            screen.add_token(parsed[-digit_runs.TAIL :], subject, digit_runs.tails_on)
        elif groups := _first_groups(value, parsed):
            screen.add_word(parsed, subject)
            for group in groups - {parsed}:
                screen.add_pair(group, parsed, subject, _run_on, ALWAYS)
        else:
            screen.add_phrase(_words(value), subject)


def _sweep(page: Page, index: Index) -> Iterator[Hit]:
    for start, end, digits in digit_runs.numbers_on(page):
        if index[f"identifier {digits}"] and digit_runs.is_whole_number(page, start, end):
            yield from _hits(start, end, digits, index)


def _read(page: Page, start: int, end: int, letters: str, index: Index) -> list[Hit]:
    hits = _hits(start, end, letters, index)
    return hits if hits and page.stands_alone(start, end) and not page.in_longer_id(start, end) else []


def _read_dotted(page: Page, start: int, end: int, digits: str, index: Index) -> list[Hit]:
    dotted = ".".join(page.plain[start:end].split())
    return _read(page, start, end, dotted, index) if dotted != digits else []


def _read_groups(page: Page, start: int, end: int, first_group: str, index: Index) -> Iterator[Hit]:
    for letters, last in _groups(page, start, end):
        yield from _read(page, start, last, letters, index)


def _run_on(page: Page, start: int, end: int, _: Container[str]) -> list[str]:
    return [letters for letters, _ in _groups(page, start, end)]


def _groups(page: Page, start: int, end: int) -> Iterator[tuple[str, int]]:
    """This group with each further one, and where that ends."""
    letters = page.plain[start:end]
    while len(letters) <= _LONGEST_GROUPED:
        yield letters, end
        if (group := _GROUP.match(page.lower, end)) is None:
            break
        letters, end = letters + group[1], group.end()


def _hits(start: int, end: int, letters: str, index: Index) -> list[Hit]:
    claims = index[f"identifier {letters}"]
    return [Hit(start, end, "distinctive" if _is_distinctive(letters) else "common", claim) for claim in claims]


def _words(value: str) -> list[str]:
    """Text is cut at `},` and `}]`, so a password with one in it is known by its longer side."""
    return words_of(folded(max(_OBJECT_END.split(value), key=len)))[:_LONGEST_PHRASE]


def _is_a_word(letters: str) -> bool:
    return letters.isalpha() and len(letters) < 12


def _is_a_number(value: str, letters: str) -> bool:
    """One that the sweep finds, which passes over decimals."""
    is_long = digit_runs.SHORTEST <= len(letters) <= digit_runs.LONGEST
    return is_long and letters.isdigit() and not digit_runs.DECIMAL_OR_IP.fullmatch(value)


def _first_groups(value: str, letters: str) -> set[str]:
    """`DE89 3704`, `AB 12 34` and `123-456` begin like this. Nothing for what nobody writes in groups."""
    is_mixed = value not in (value.upper(), value.lower())
    if len(letters) > _LONGEST_GROUPED or is_mixed or digit_runs.DECIMAL_OR_IP.fullmatch(value):
        return set()
    groups = {letters, _words(value)[0], *(letters[:size] for size in (2, 3, 4) if not letters[:size].isalpha())}
    return groups | {prefix[0]} if (prefix := _FIRST_GROUP.match(letters)) else groups


def _is_distinctive(letters: str) -> bool:
    """Numbers such as 10000000 turn up everywhere."""
    bare = letters.replace(".", "")
    return len(bare) >= digit_runs.TAIL and (len(bare) > 11 or len(set(bare)) > 2)
