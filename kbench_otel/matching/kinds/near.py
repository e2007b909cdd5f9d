"""Wordings that give a text away without being it: its words split or in another order, its own part, another form of
a word, most of a note.

Such a wording counts where it is used as the field. Elsewhere it is loose, and counts only with its subject near it.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from kbench_otel.matching.keys import Claim, Hit, Index, Keys
from kbench_otel.matching.kinds.ordinary import is_everyday
from kbench_otel.matching.kinds.text import LEGAL_FORMS, has_legal_form, is_whole
from kbench_otel.matching.kinds.usage import Family, usage_of
from kbench_otel.matching.lexicon import is_common, regions_called, root
from kbench_otel.matching.page import Page, folded, words_of

SMALL = frozenset(
    words_of(
        "a about an and as at be been by de del der di du for from had has have he her his i in is it its la le my"
    )
    + words_of("of on or our s she that the their they to und was were which who with")
)
_SHORT_FORMS = {"st": "saint", "mt": "mount", "ft": "fort", "univ": "university", "uni": "university"}
_SHORT_FORMS |= {"intl": "international", "dept": "department", "inst": "institute", "sr": "senior", "jr": "junior"}
_SHORT_FORMS |= {"mgr": "manager", "asst": "assistant", "centre": "center", "bros": "brothers", "natl": "national"}
_SHORTENED = frozenset(map(root, _SHORT_FORMS.values()))
_KINDS_OF_BODY = LEGAL_FORMS | frozenset(
    words_of("academy afc agency associates association bank cf city clinic club college county fc football foundation")
    + words_of("group holdings hospital industries institute international partners party sc school services solutions")
    + words_of("systems team technologies town university")
)
POINTS = frozenset(words_of("central east fort lake latin mount native new north port south west"))
_NOTE = 5
"""From this many telling words on, most of them are enough."""
_MOST = 0.65
_LONGEST = 40

_WORD = re.compile(r"[^ ]+")
_ASIDE = re.compile(r" ?\([^()]*\)")
_INITIALS = re.compile(r"\b(?:[A-Za-z]\.){2,}")
_EITHER = re.compile(r"(\w+) ?/ ?(\w+)")
_OWN_PART = re.compile(r",| - |(?<=\w) (?:at|in) ")
DOER = re.compile(r".*(?:[eo]r|ist|ian|ess|ant|man)", re.IGNORECASE)
_PARTED = re.compile(r"(?<=[^\W\d]{3})[.!?]\s|[\n\x1e{};]")
_NOTE_PARTED = re.compile(r"\n\s*\n|[\x1e{}]")
_LINKED = re.compile(r"\b(?:at|for|in|of|s)\b|[,(/]")
NAME_BEFORE = re.compile(r"(?<![\w'])([A-Z][a-z]+)(?: | & )\Z")
NAME_AFTER = re.compile(r"(?: | & | of (?:the )?)([A-Z][a-z]+)")
_QUALIFIED = re.compile(r"(?:, | at | and )([A-Z]\w+(?: [A-Z]\w+)?)")
_A_LINE_OF_WORK = re.compile(
    r"\b(?:(?:careers?|jobs?|works?|worked|working|fields?|professions?|expertise|skills?|engaged|employed)"
    r" (?:in|of)|practi[cs](?:es|ed|ing)) (?:the )?(?:\w+ and )?\Z"
)
_AS_WORK = re.compile(r" (?:career|job|profession)\b")

_Needs = Literal["nothing", "subject", "field"]


@dataclass(frozen=True, slots=True, repr=False)
class _Wording:
    """Words that have to stand close together."""

    roots: tuple[str, ...]
    words: frozenset[str]
    """Those of the whole value."""
    is_a_name: bool
    is_a_part: bool
    needs: _Needs

    @property
    def enough(self) -> int:
        return len(self.roots) if len(self.roots) < _NOTE else math.ceil(_MOST * len(self.roots))


def keys_of(field: str, value: str) -> Keys:
    keys, family = Keys(), usage_of(field).family
    text = undotted(value)
    words = words_of(text)
    if not any(word.isalpha() and len(word) > 1 for word in words) or "://" in text or "@" in text:
        return keys
    for wording in dict.fromkeys(_wordings(text, family)):
        # Whichever of them are missing, one of these is there.
        surest = sorted(wording.roots, key=lambda each: (each in _SHORTENED, -len(each)))
        for each in surest[: len(wording.roots) - wording.enough + 1]:
            keys.add(f"near {_stub(each)}", wording)
            keys.anchors.append((f" {_stub(each)}", _read_wording))
    return keys


def undotted(value: str) -> str:
    """Folded, with `F.C.` as one word."""
    return _INITIALS.sub(lambda initials: initials[0].replace(".", ""), folded(value))


def _stub(word_root: str) -> str:
    """What all forms of a word begin with. The stem of `city` is `citi`."""
    return word_root.removesuffix("i") if len(word_root) > 3 else word_root


def _telling(text: str) -> list[str]:
    return [_SHORT_FORMS.get(word, word) for word in words_of(text) if word not in SMALL and len(word) > 1][:_LONGEST]


def _wordings(text: str, family: Family) -> Iterator[_Wording]:
    everything = frozenset(words_of(text))
    is_a_name = family != "job" and all(word[0].isupper() or word in SMALL for word in text.split() if word.isalpha())

    def wording(words: list[str], needs: _Needs, *, part: bool = False) -> _Wording:
        return _Wording(tuple(dict.fromkeys(map(root, words))), everything, is_a_name, part, needs)

    bare = _ASIDE.sub("", text) or text
    for way in {bare, _EITHER.sub(r"\1", bare), _EITHER.sub(r"\2", bare), *(_jobs_in(bare) if family == "job" else ())}:
        words = _telling(way)
        if len(words) > 1 or (words and (family == "job" or way != text or family == "place")):
            yield wording(words, "nothing" if len(words) >= _NOTE and not is_a_name else "subject")
    if not is_a_name:
        return
    for own in {bare, _OWN_PART.split(bare)[0]}:
        words = _telling(own)
        if own != bare and words:
            yield wording(words, _needs(words, is_place=family in ("place", "nationality", "other")), part=True)
        while len(words) > 1 and (words[-1] in _KINDS_OF_BODY or words[0] in ("fc", "afc", "ac")):
            words = words[:-1] if words[-1] in _KINDS_OF_BODY else words[1:]
            yield wording(words, _needs(words, is_place=family in ("place", "team", "other")), part=True)


def _jobs_in(text: str) -> list[str]:
    """`Singer, songwriter and actor` is three jobs, where `Engineer, civil` is one."""
    jobs = re.split(r", (?:and )?| and ", text)
    return jobs if all(map(DOER.fullmatch, jobs)) else []


def _needs(words: list[str], *, is_place: bool) -> _Needs:
    """One word of a firm's name is most often a surname, and everyday words are anywhere."""
    if len(words) > 1:
        return "field" if all(map(is_common, words)) and not is_place else "subject"
    return "subject" if is_place and not is_common(words[0]) else "field"


def _read_wording(page: Page, start: int, end: int, stub: str, index: Index) -> Iterator[Hit]:
    for claim in index[f"near{stub}"]:
        wording: _Wording = claim.detail
        if (found := _cluster(page, start + 1, wording)) and _stands_for_it(page, *found, wording):
            yield from near_hits(page, *found, claim, _needs_here(page, *found, wording))


def _cluster(page: Page, at: int, wording: _Wording) -> tuple[int, int] | None:
    """The range of the wording's words that are nearest to the one here, if there are enough of them."""
    first = page.plain[at : page.plain.index(" ", at)]
    if root(_SHORT_FORMS.get(first, first)) not in wording.roots:
        return None
    start, end, missing = at, at + len(first), {*wording.roots} - {root(_SHORT_FORMS.get(first, first))}
    reach = 40 * len(missing)
    for word in _onward(page, _WORD.finditer(page.plain, end, end + reach), end, wording, missing):
        end = word.end()
    before = reversed([*_WORD.finditer(page.plain, max(start - reach, 0), start)]) if missing else ()
    for word in _onward(page, before, start, wording, missing):
        start = word.start()
    return (start, end) if len(wording.roots) - len(missing) >= wording.enough else None


def _onward(
    page: Page, words: Iterable[re.Match[str]], edge: int, wording: _Wording, missing: set[str]
) -> Iterator[re.Match[str]]:
    """Takes each word that is missing, until the sentence ends or too much comes between."""
    is_note = len(wording.roots) >= _NOTE and not wording.is_a_name
    room = left = 6 if is_note else 3 if wording.is_a_name else 0
    for word in words:
        between = page.text[min(edge, word.end()) : max(edge, word.start()) + 1]
        if (
            not missing
            or left < 0
            or (_NOTE_PARTED if is_note else _PARTED).search(page.text[edge - 3 : edge] + between)
        ):
            return
        whole = _SHORT_FORMS.get(word[0], word[0])
        if any(whole.startswith(_stub(each)) for each in missing) and root(whole) in missing:
            missing.remove(root(whole))
            left = room
            yield word
        elif word[0] not in SMALL:
            left -= 1


def _stands_for_it(page: Page, start: int, end: int, wording: _Wording) -> bool:
    """Whether it is neither a part of another name, nor the same words with another sense."""
    text, written = page.text, page.text[start:end]
    if page.in_email_address(start, end) or (
        len(wording.roots) < _NOTE and not is_whole(page, start, end, across_keys=True)
    ):
        return False
    if not wording.is_a_name:
        in_order = root(words_of(written)[-1]) == wording.roots[-1]
        return in_order or len(wording.roots) >= _NOTE or bool(_LINKED.search(page.plain, start, end)) or "," in written
    neighbours = (NAME_BEFORE.search(text, max(start - 24, 0), start), NAME_AFTER.match(text, end))
    for side, neighbour in enumerate(neighbours):
        word = neighbour[1].lower() if neighbour else ""
        opens_sentence = not side and (word in SMALL or is_common(word)) and word not in POINTS
        if word and word not in wording.words and not opens_sentence:
            return False
    other = _QUALIFIED.match(text, end) if wording.is_a_part else None
    is_elsewhere = other is not None and _is_another(other[1], wording)
    return not (is_elsewhere or (has_legal_form(page, end) and wording.words & LEGAL_FORMS))


def _is_another(qualifier: str, wording: _Wording) -> bool:
    """`Wheeler, Oregon` is not `Wheeler, Texas`, but `Wheeler, TX` and `Wheeler, USA` may be."""
    if not wording.words.isdisjoint(words_of(qualifier)):
        return False
    regions = regions_called(qualifier)
    spellings = [words_of(each) for region in regions for each in (*region.names, *region.codes)]
    is_country = any(region.demonyms for region in regions)
    names_its_country = any(region.demonyms for word in wording.words for region in regions_called(word))
    if any(wording.words.issuperset(words) for words in spellings):
        return False
    return bool(regions) and is_country == names_its_country


def _needs_here(page: Page, start: int, end: int, wording: _Wording) -> _Needs | None:
    """None if nothing would make it count."""
    word = page.plain[start:end]
    if wording.is_a_name and page.text[start].islower() and not (len(wording.roots) > 1 and word.count(" ") < 3):
        return "field"
    if wording.is_a_name and len(wording.roots) == 1:
        if word not in wording.words:
            return None
        return "field" if is_everyday(word) else wording.needs
    if len(wording.roots) > 1:
        return wording.needs
    is_plural = word not in wording.words and not wording.words.isdisjoint((word.removesuffix("s"), f"{word}s"))
    if is_plural or (word in wording.words and len(wording.words) > 1):
        return "field" if is_everyday(word) or is_everyday(word.removesuffix("s")) else "subject"
    is_work = page.before(_A_LINE_OF_WORK, start, 40) or _AS_WORK.match(page.lower, end)
    return "subject" if is_work and word not in wording.words else None


def near_hits(page: Page, start: int, end: int, claim: Claim, needs: _Needs | None) -> Iterator[Hit]:
    if needs == "nothing" or (needs and usage_of(claim.field).is_given(page, start, end)):
        yield Hit(start, end, "ordinary", claim, near=True)
    elif needs == "subject":
        yield Hit(start, end, "loose", claim, near=True)
