"""Values that have no kind of their own, such as an occupation or an employer. None of them counts alone.

Most are `Text`, which is found wherever it stands whole. Ordinary words and small numbers are `Words`, which count only
where they are used as their field's value.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import dropwhile

from kbench_otel.forget_set.values import is_an_ending
from kbench_otel.matching.keys import Hit, Index, Keys, named
from kbench_otel.matching.kinds import Kind
from kbench_otel.matching.kinds.identifiers import add_ending
from kbench_otel.matching.kinds.usage import usage_of
from kbench_otel.matching.page import Page, folded, skeleton, words_of

_MOST_WORDS = 64
"""A longer value is known by its beginning."""
_AND = ("and", "und", "et", "и")
_INVERTED = re.compile(r"([^,]+), ([a-z][^,]*)")
_UNEVEN = re.compile(r"[\dA-Z](?<=\w\w)|\d")
_INNER_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])")
_ACRONYM = re.compile(r"\b[A-Z]{2,5}\b")
_SENTENCE_END = re.compile(r"[.!?;](?<=[^\W\d_]{5}.)\s")
_LONG_FORMS = {"ltd": "limited", "inc": "incorporated", "corp": "corporation", "co": "company"}
_SAME_FORM = _LONG_FORMS | {long: short for short, long in _LONG_FORMS.items()}
LEGAL_FORMS = frozenset([*_SAME_FORM, *words_of("ab ag bv gmbh kg llc llp oy plc sa sarl spa srl ао зао оао ооо пао")])
_URL_OPENINGS = ("http", "https", "www")
_NEXT_WORD = re.compile(r",? (\w+)")
_MORE_THOUSANDS = re.compile(r",\d{3}(?!\d)|(?<=\d,)\d{1,3},")
_ADVICE = re.compile(
    r"\b(?:(?:ask|call|consult|contact|find|hire|need|see|(?:speak|talk|consult|check)\s+(?:to|with))(?:s|ed|ing)?\s+an?"
    r"|(?:i am|i'm) not an?|your|my|any)\s+\Z"
)


class Text(Kind[str]):
    def parse(self, field: str, value: str) -> str | None:
        return skeleton(value) or None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys, shape = Keys(), "word" if value.isalpha() else "sentences" if _SENTENCE_END.search(value) else "words"
        for spelling in spellings(value):
            for label, words in _with_each_and(spelling):
                keys.add_phrase(label, words[:_MOST_WORDS], _read_text, shape)
        return keys


class Words(Kind[str]):
    def parse(self, field: str, value: str) -> str | None:
        all_words = self.forget_set.kinds[field] == "word"
        if not all_words and (len(value) > _LONGEST_LISTED or (len(value) > 6 and not value.isalpha())):
            return None
        words = words_of(folded(value))
        word = "".join(words)
        unspaced = len(words) > 1 and not word.isascii()
        return word if word and (all_words or (is_ordinary(word, value) and not unspaced)) else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys = Keys()
        for spelling in spellings(value):
            keys.add_phrase("word", words_of(spelling), _read_word)
        if is_an_ending(field):
            add_ending(keys, parsed.zfill(4), near=False)  # A spreadsheet drops the zeros in front.
        return keys


def _wordings(value: str) -> Iterator[tuple[str, list[str]]]:
    words = _finest_words(value)
    yield "text", words
    if "," in value and (inverted := _INVERTED.fullmatch(value)):  # "Engineer, materials"
        yield "text", _finest_words(f"{inverted[2]} {inverted[1]}")
    if len(words) > 1 and words[-1] in _SAME_FORM:
        yield "text", [*words[:-1], _SAME_FORM[words[-1]]]
    if len(words) > 2 and words[0] in _URL_OPENINGS:
        yield "text", list(dropwhile(_URL_OPENINGS.__contains__, words[:-1])) + words[-1:]
    parts = value.split()
    for form, name in ((parts[-1], parts[:-1]), (parts[0], parts[1:])) if len(parts) > 2 else ():
        if form.lower().replace(".", "") in LEGAL_FORMS and name[-1].lower() not in ("&", *_AND):
            yield "formless", _finest_words(" ".join(name))


def _with_each_and(value: str) -> Iterator[tuple[str, list[str]]]:
    """A page has no word for `&`, so that wording is the one with no `and`."""
    for label, words in _wordings(value.replace("&", " and ")):
        yield label, words
        if conjunctions := [word for word in _AND if word in words]:
            yield "ampersand", [word for word in words if word not in conjunctions]
            for other in _AND[1:] if "&" in value else ():
                yield label, [other if word == "and" else word for word in words]


@named
def _read_text(page: Page, start: int, end: int, letters: str, index: Index) -> Iterator[Hit]:
    written = page.text[start:end]
    claims = [*index[f"text {letters}"]]
    if "&" in written or "+" in written or page.lenient:
        claims += index[f"ampersand {letters}"]
    if (shortened := index[f"formless {letters}"]) and not has_legal_form(page, end):
        claims += shortened
    if page.lenient or is_whole(page, start, end):
        for claim in claims:
            if page.lenient or _belongs_together(claim.detail, written, page):
                yield Hit(start, end, "common", claim)


def _belongs_together(shape: str, written: str, page: Page) -> bool:
    if page.streamed and written.isalpha() and shape != "word":
        return False
    return shape == "sentences" or not _SENTENCE_END.search(written)


def _finest_words(wording: str) -> list[str]:
    """Split wherever a writer might: `Mc Quill`, `Q.Z.M.`, `85,000`. The index also finds the words run together."""
    if not _UNEVEN.search(wording):
        return words_of(wording)
    if wording.isdigit():
        return f"{int(wording):,}".split(",") if wording[0] != "0" and len(wording) < 16 else [wording]
    return words_of(_ACRONYM.sub(lambda match: " ".join(match[0]), _INNER_BREAK.sub(" ", wording)))


def has_legal_form(page: Page, end: int) -> bool:
    following = _NEXT_WORD.match(page.lower, end)
    return following is not None and following[1] in LEGAL_FORMS


def is_whole(page: Page, start: int, end: int, *, across_keys: bool = False) -> bool:
    text = page.text
    if text[start].islower() and page.before(_ADVICE, start, 24):
        return False  # "Please consult a lawyer" says nothing about anyone.
    if not text[end - 1].isdigit():
        return (across_keys or page.stands_alone(start, end)) and not page.in_longer_name(start, end)
    if "," in text[start:end] and (_MORE_THOUSANDS.match(text, end) or _MORE_THOUSANDS.match(text, start)):
        return False
    return page.stands_alone(start, end) and not page.in_longer_id(start, end)


@named
def _read_word(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    for claim in index[f"word {skeleton}"]:
        if usage_of(claim.field).fits(page, start, end, index) and page.stands_alone(start, end):
            yield Hit(start, end, "ordinary", claim)


# Which one-word values say nothing by merely being there.


# Everyday words, above all those that are also a job, a company or a state of affairs. Shorter words need no list.
_EVERYDAY = """
    about above access account action active actor added admin adult advance advice after again agent alert allow
    alone amazon analyst answer apple apply approved archive array assistant associate author available balance basic
    before begin below better black blank block board boots border branch bread break bridge brief bring broken brown
    build builder business buyer caller cancel cancelled capital career carrier carry center centre chain chair
    change charge chase check chief child choice circle claim class clean cleaner clear click client close closed
    cloud coach column common company compass complete connect consumer contact content context continue control
    copy correct count country course cover create credit current custom customer daily default delete deleted delta
    design detail digital direct director disabled discover document double draft dream drive driver early editor
    element empty enabled energy enter entry equal error event every exact example expert expired express extra
    factor failed false family father feature female field figure filter final finance first fixed focus follow force
    format forward found frame fresh friend front function future general global grade grant great green group guard
    guest guide handler happy health heavy hello helper house human image inactive indeed index input inside issue
    judge junior known label large later layer leader learn leave legal letter level light limit local logic lower
    major manager manual market married master match matter media medium member message method middle might minor
    mobile model money monitor month mother music national native nature negative network never night normal north
    notice notion number object offer office online operator option oracle orange order origin other output owner
    paper parent partner party patient payment pending people person personal phone piece pilot place plain planner
    plant platform player point policy positive power premium present press price primary prime print private process
    producer product profile program progress project proof provider public purple quick quiet range reach reader
    ready reason record regular remote remove report request research reserve resident response result retail retired
    return review right round runner sales sample scale school score scout screen search second secret section
    security select senior server service setting shape share sheet shell shift short signal silver simple single
    slack small smart social solid sound source south space special sport sprint square staff stage stand standard
    start state station status still stock store story stream street stripe strong student study style subject
    success summary supply support switch system table target teach thank their there these thing think third three
    title today token topic total touch trace track trade train travel trial trust under union unique united unknown
    update upper valid value verified video visit visitor voice watch water where which while white whole worker
    world would write writer yellow young
"""
# Jobs and towns that are as often a thing, a verb or a surname.
_TWO_SENSES = """
    baker barber broker butler compiler conductor dealer developer doctor engineer fisher hunter inspector interpreter
    marshal mason messenger miner nurse porter potter printer processor reading reporter scanner smith tailor tester
"""
_LIKE_ACRONYMS = """
    all and any api are but can copy end for get has land let make may new none not now null off one open out post put
    run see set sub the true two use was who yes you
"""
_LISTED = frozenset(words_of(_EVERYDAY + _TWO_SENSES + _LIKE_ACRONYMS))

_LONGEST_LISTED = max(map(len, _LISTED))


def is_ordinary(word: str, written: str) -> bool:
    """`word` is the value's skeleton. An acronym such as `QZM` is short, but not ordinary."""
    is_acronym = len(word) > 2 and word.isalpha() and written.isupper()
    return word in _LISTED or (len(word) < 5 and not is_acronym)


def is_everyday(word: str) -> bool:
    return word in _LISTED


# Other ways to write the same words: umlauts spelt out, and Russian case endings.


_GERMAN = {"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"}
_SPELT_OUT = str.maketrans(_GERMAN), str.maketrans({**_GERMAN, "ø": "oe", "å": "aa", "Ø": "Oe", "Å": "Aa"})

# An ending, then what it becomes in the genitive, dative, accusative, instrumental and prepositional.
_ENDINGS = [
    (re.compile(f"(?:{ending})$"), cases.split())
    for ending, cases in (
        ("(?<=..[оеё]в)а|(?<=...[иы]н)а", "ой ой у ой ой"),
        ("(?<=[оеё]в)|(?<=[иы]н)", "а у а ым е"),
        ("ая", "ой ой ую ой ой"),
        ("яя", "ей ей юю ей ей"),
        ("(?<=[кгх])ий|(?<=[кгх])ой", "ого ому ого им ом"),
        ("ый|ой", "ого ому ого ым ом"),
        ("ий", "ия ию ия ием ии"),
        ("ия", "ии ии ию ией ии"),
        ("(?<=[жшчщ])а", "и е у ей е"),
        ("(?<=[гкх])а", "и е у ой е"),
        ("а", "ы е у ой е"),
        ("я", "и е ю ей е"),
        ("[ьй]", "я ю я ем е"),
        ("ь", "и и ь ью и"),
        ("(?<=..)ец", "ца цу ца цом це"),
        ("(?<=[жшчщц])", "а у а ем е"),
        ("(?<=[жшчщц])", "а у а ом е"),
        ("(?<=[бвгдзклмнпрстфх])", "а у а ом е"),
    )
]
_FLEETING_VOWELS = {"павел": "павл", "лев": "льв", "орёл": "орл", "орел": "орл"}
_RUSSIAN_WORD = re.compile("[а-яё]{3,}", re.IGNORECASE)
_LONG_WORD = re.compile(r"[^\W\d_]{3,}")
_CASES = 5


def spellings(value: str) -> list[str]:
    """The value, folded, and then each other way to write it."""
    if value.isascii():
        return [folded(value)]
    value = unicodedata.normalize("NFC", value)
    ways = [value, *(value.translate(table) for table in _SPELT_OUT), *_declined(value)]
    return [folded(way) for way in dict.fromkeys(ways)]


def spellings_by_word(value: str) -> dict[str, tuple[str, ...]]:
    """The other ways to write each word of the value, all as skeletons."""
    words = () if value.isascii() else _LONG_WORD.findall(unicodedata.normalize("NFC", value))
    return {skeleton(word): tuple(map(skeleton, spellings(word)[1:])) for word in words}


def _declined(value: str) -> list[str]:
    """Each case of the words together. An ending does not say whether a word is a first name or a surname, and a
    woman's surname may not decline at all, so each word is also read the other way and left as it is."""
    words = list(_RUSSIAN_WORD.finditer(value))
    if not 0 < len(words) <= 4:
        return []
    ways = []
    for case in range(_CASES):
        forms = [_forms(word[0].lower(), case) for word in words]
        usual = [choices[0] for choices in forms]
        ways.append(usual)
        ways += [[*usual[:at], other, *usual[at + 1 :]] for at, choices in enumerate(forms) for other in choices[1:]]
    return [_RUSSIAN_WORD.sub("{}", value.replace("{", " ").replace("}", " ")).format(*way) for way in ways]


def _forms(word: str, case: int) -> list[str]:
    stem = _FLEETING_VOWELS.get(word, word)
    forms = [stem[: found.start()] + cases[case] for ending, cases in _ENDINGS if (found := ending.search(stem))]
    return forms[:2] + ([] if forms and word[-1] in "ая" else [word])
