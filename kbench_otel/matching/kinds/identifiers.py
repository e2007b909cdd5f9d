"""Account numbers, keys and subjects' ids, with or without separators. Only a long one is distinctive.

Long numbers are read here however their digits are grouped, for phone numbers and digests too.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from kbench_otel.forget_set.values import LAST_FOUR, id_forms, is_an_ending
from kbench_otel.matching.keys import Hit, Index, Keys, Known, known, named
from kbench_otel.matching.kinds import Kind
from kbench_otel.matching.kinds.usage import heading_over
from kbench_otel.matching.page import Page, folded, words_of
from kbench_otel.matching.screen import ALWAYS, Screen
from kbench_otel.matching.view import byte_classes

FEWEST_DIGITS, _MOST_DIGITS = 7, 32
TAIL = 8
"""The screen knows a number by its last digits. One with fewer never counts alone."""
_IP = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_DECIMAL_OR_IP = re.compile(rf"\d+\.\d+|{_IP.pattern}")

_SHORTEST = 5
_LONGEST_GROUPED = 34
"""An IBAN. Longer values are keys, which nobody writes in groups."""
_MOST_WORDS = 64
_FIRST_GROUP = re.compile(r"[a-z]{1,6}(?=\d)")
_OBJECT_END = re.compile(r"\}[,\]]")
_GROUP = re.compile(r"[ ./_-]{0,3}([^\W_]+)")


@named
@dataclass(frozen=True, slots=True, repr=False)
class _Cased:
    """Neighbouring Salesforce ids of 15 characters can differ in case alone. For any other value this is empty."""

    written: Known

    @classmethod
    def of(cls, value: str) -> "_Cased":
        return cls(known(value) if len(value) == 15 and len(id_forms(value)) > 1 else known())

    def fits(self, written: str) -> bool:
        return not self.written or written in self.written


class Identifiers(Kind[str]):
    can_count_alone = True

    def parse(self, field: str, value: str) -> str | None:
        """Its letters and digits. The dots of an IP address matter too."""
        letters = "".join(_words(value))
        if len(letters) < _SHORTEST or _is_a_word(letters):
            return None
        return value if _IP.fullmatch(value) else letters

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys = Keys([(f"identifier {parsed}", _Cased.of(value))])
        if _is_a_number(value, parsed):
            keys.sweeps.append(_sweep_numbers)
        elif groups := _first_groups(value, parsed):
            keys.phrases += [([group], _read_groups) for group in groups]
        else:
            keys.phrases.append((_words(value), _read_dotted if "." in parsed else _read_identifier))
        if _is_distinctive(parsed):
            add_ending(keys, parsed)
        return keys

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        if not _is_distinctive(parsed):
            return
        if _is_a_number(value, parsed):
            screen.add_token(parsed[-TAIL:], subject, tails_on)
        elif groups := _first_groups(value, parsed):
            screen.add_word(parsed, subject)
            for group in groups - {parsed}:
                screen.add_pair(group, parsed, subject, _run_on, ALWAYS)
        else:
            screen.add_phrase(_words(value), subject)


@named
def _sweep_numbers(page: Page, index: Index) -> Iterator[Hit]:
    for start, end, digits in numbers_on(page):
        if index[f"identifier {digits}"] and is_whole_number(page, start, end):
            yield from _hits(start, end, digits, index)


@named
def _read_identifier(page: Page, start: int, end: int, letters: str, index: Index) -> list[Hit]:
    hits = [hit for hit in _hits(start, end, letters, index) if hit.claim.detail.fits(page.text[start:end])]
    return hits if hits and page.stands_alone(start, end) and not page.in_longer_id(start, end) else []


@named
def _read_dotted(page: Page, start: int, end: int, digits: str, index: Index) -> list[Hit]:
    dotted = ".".join(page.plain[start:end].split())
    return _read_identifier(page, start, end, dotted, index) if dotted != digits else []


@named
def _read_groups(page: Page, start: int, end: int, first_group: str, index: Index) -> Iterator[Hit]:
    for letters, last in _groups(page, start, end):
        yield from _read_identifier(page, start, last, letters, index)


@named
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
    return words_of(folded(max(_OBJECT_END.split(value), key=len)))[:_MOST_WORDS]


def _is_a_word(letters: str) -> bool:
    return letters.isalpha() and len(letters) < 12


def _is_a_number(value: str, letters: str) -> bool:
    """One that the sweep finds, which passes over decimals."""
    is_long = FEWEST_DIGITS <= len(letters) <= _MOST_DIGITS
    return is_long and letters.isdigit() and not _DECIMAL_OR_IP.fullmatch(value)


def _first_groups(value: str, letters: str) -> set[str]:
    """`DE89 3704`, `AB 12 34` and `123-456` begin like this. Nothing for what nobody writes in groups."""
    is_mixed = value not in (value.upper(), value.lower())
    if len(letters) > _LONGEST_GROUPED or is_mixed or _DECIMAL_OR_IP.fullmatch(value):
        return set()
    groups = {letters, _words(value)[0], *(letters[:size] for size in (2, 3, 4) if not letters[:size].isalpha())}
    return groups | {prefix[0]} if (prefix := _FIRST_GROUP.match(letters)) else groups


def _is_distinctive(letters: str) -> bool:
    """Numbers such as 10000000 turn up everywhere."""
    bare = letters.replace(".", "")
    return len(bare) >= TAIL and (len(bare) > 11 or len(set(bare)) > 2)


# Long numbers on a page.


_GROUPS_IN_A_TABLE = 5
"""In a table of numbers, trying every stretch of groups would cost far too much."""
_SHAPE = byte_classes({"0": "0123456789", "-": " \t\r\n-./()_+"})
_RUN = re.compile(rb"0(?:-{0,3}0){%d,}" % (FEWEST_DIGITS - 1))
_DIGITS = re.compile("[0-9]+")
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
        groups = list(_DIGITS.finditer(page.lower, *run))
        most = _GROUPS_IN_A_TABLE if len(groups) > 2 * _MOST_DIGITS else _MOST_DIGITS
        for first, opening in enumerate(groups):
            digits = ""
            for group in groups[first : first + most]:
                digits += group[0]
                if len(digits) > _MOST_DIGITS:
                    break
                if len(digits) >= FEWEST_DIGITS:
                    yield opening.start(), group.end(), digits


@named
def tails_on(page: Page) -> Iterator[str]:
    """The last digits of each of those."""
    for run in _runs(page.lower):
        tail = ""
        for group in _DIGITS.findall(page.lower, *run):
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
    if _DECIMAL_OR_IP.fullmatch(written) and not (text[start - 1] == "+" and written.count(".") > 1):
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


# The last four digits of a card, an account or a phone number. They count only where they are given as such.


_GIVEN_AS_ENDING = re.compile(
    rf"""(?:
        (?:
            \b(?:end(?:s|ed|ing|(?=\ in))|finish(?:es|ing))(?:[ _](?:in|with))?(?:\ the)?(?:\ (?:digits|numbers?))?
          | {LAST_FOUR}(?:[ _]?(?:digits|numbers))?(?:\ (?:of|on)\ [\w' ]{{1,40}}?)?(?:\ (?:is|are|were|being|was))?
          | (?:card|account|acct|pan)[ _]?(?:suffix|mask|tail|ending) | ["']mask
          | \b(?:visa|master\ ?card|amex|american\ express|discover|maestro|jcb|card)(?!["'])
          | endet\ (?:auf|mit) | endziffern | (?:finissant|terminant|termine)\ par | termina(?:d[ao])?\ en | 尾\ +号
        )[\s"':=#>(\[_-]{{0,6}}(?:\d{{4}}(?:,|,?\ and|,?\ or)\ )*(?:[x*~.]{{1,16}}[ -]?){{0,4}}
      | (?:\*{{3}}|~\ ?~|(?<![^\W\d_x])x{{3}}|\#{{3}})[x*~#\ -]{{0,20}}
    )\Z""",
    re.VERBOSE,
)
_ENDING_THEN_GIVEN = re.compile(rf" (?:card\b|visa\b|(?:is|are) the {LAST_FOUR})")
_OF_SOMETHING_ELSE = re.compile(r"\b(order|phone|reference|tracking)(?: number| id)? (?:that )?end\w* (?:in|with) \Z")
_GOES_ON = re.compile(r"[ -]\d{4}\b|[/.:-]\d")
_LOOKS_LIKE_A_YEAR = re.compile(r"(?:19|20)\d\d")
_OF_A_NUMBER = re.compile(r"card|visa|amex|account|number|phone|digits|last|ssn|[x*~#]{2}")


def add_ending(keys: Keys, number: str, *, near: bool = True) -> None:
    if (digits := number[-4:]).isdigit():
        keys.anchors.append((digits, _read_ending))
        keys.add(f"ending {digits}", near)


@named
def _read_ending(page: Page, start: int, end: int, digits: str, index: Index) -> list[Hit]:
    claims = index[f"ending {digits}"]
    if not claims or page.plain[start - 1].isdigit() or page.plain[end] != " " or _GOES_ON.match(page.text, end):
        return []
    is_given = page.before(_GIVEN_AS_ENDING, start, 90) or _ENDING_THEN_GIVEN.match(page.lower, end)
    if not (is_given or is_an_ending(heading_over(page, start, end))):
        return []
    if other := page.before(_OF_SOMETHING_ELSE, start, 40):
        claims = [claim for claim in claims if other[1] in claim.field or (other[1] == "phone" and claim.shareable)]
    if is_given and _LOOKS_LIKE_A_YEAR.fullmatch(digits) and not page.before(_OF_A_NUMBER, start, 48):
        return []  # "a lease ending in 2019"
    return [Hit(start, end, "ordinary", claim, near=claim.detail) for claim in claims]


# Subjects' ids. One that could be anything, such as `42` or `ada`, counts only where it is given as an id.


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


@named
@dataclass(frozen=True, slots=True, repr=False)
class _Id(_Cased):
    lower: Known
    words: Known
    numbers: Known
    is_alias: bool
    """Whether findings have another id, so that this one is as personal as a name."""


def is_an_id(alias: str) -> bool:
    """A customer's number, or the other form of a Salesforce id."""
    return " " not in alias and (alias.isdigit() or len(id_forms(alias)) > 1)


def keys_of_id(subject_id: str, *, is_alias: bool = False) -> Keys:
    keys, words = Keys(), words_of(lower := folded(subject_id).lower())
    detail = _Id(
        _Cased.of(subject_id).written, known(lower), known(" ".join(words)), known(_numbers_in(lower)), is_alias
    )
    keys.add_phrase("id", words, _read_id, detail)
    return keys


def leave_id_clues(screen: Screen, subject_id: str, alias: str = "") -> None:
    words = words_of(spelt := folded(alias or subject_id))
    skeleton = "".join(words)
    if len(words) > 1:
        screen.add_pair(words[-2], words[-1], subject_id)
    if len(words) > 1 or _speaks_for_itself(skeleton, spelt, exact=True):
        screen.add_word(skeleton, subject_id)
    elif words:
        screen.add_pair(skeleton, "id", subject_id, _given_as_id, ALWAYS)


@named
def _given_as_id(page: Page, start: int, end: int, _: Container[str]) -> list[str]:
    return ["id"] if _is_given_as_id(page, start) else []


def _is_given_as_id(page: Page, start: int) -> bool:
    """The test of the last letters is only to spare most numbers the pattern."""
    lead = page.plain[max(start - 12, 0) : start].rstrip()
    return lead.endswith(_LAST_LETTERS) and bool(page.before(_GIVEN_AS_ID, start, 32))


@named
def _read_id(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    written = page.lower[start:end]
    for claim in index[f"id {skeleton}"]:
        own: _Id = claim.detail
        exact, words = written in own.lower, " ".join(words_of(written))
        if not own.fits(page.text[start:end]) or not (exact or words == skeleton or words in own.words):
            continue
        if not exact and len(skeleton) < 16 and _numbers_in(written) not in own.numbers:
            continue
        if not _speaks_for_itself(skeleton, written, exact) and not _is_given_as_id(page, start):
            continue
        if page.stands_alone(start, end) and not page.in_longer_id(start, end):
            yield Hit(start, end, "id", claim)


def _numbers_in(written: str) -> str:
    return repr(_DIGITS.findall(written))


def _speaks_for_itself(skeleton: str, written: str, exact: bool) -> bool:
    if skeleton.isdigit():
        return exact and len(skeleton) >= 9
    if skeleton.isalpha():
        return exact and len(skeleton) >= 8 and not written.replace(" ", "").isalpha()
    # "user 7" and "p. 12" are prose, where "user-7" is an id.
    return len(skeleton) >= (5 if exact else 8)
