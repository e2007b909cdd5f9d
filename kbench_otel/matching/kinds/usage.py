"""How a text gives a value as one field's: `Occupation: Copy`, `works at Target`, `born in Wheeler`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from kbench_otel.forget_set.gist import gist
from kbench_otel.matching.keys import Index
from kbench_otel.matching.lexicon import is_given_name
from kbench_otel.matching.page import Page, folded, words_of

Family = Literal["job", "employer", "school", "team", "illness", "nationality", "place", "trait", "other"]

KIN = (
    "father|mother|dad|mom|mum|parents?|husband|wife|spouse|partner|son|daughter|child|brother|sister|uncle|aunt|kin"
    "|grand(?:father|mother)"
)

_REACH, _LONGEST_TABLE = 80, 20_000
_POSTS = (
    "analyst|ceo|chair(?:man|woman)?|consultant|director|employee|engineer|executive|fellow|head|intern|lecturer"
    "|president|professor|researcher|scientist|staff|worker"
)
_LIVES = (
    r"(?:liv(?:e|es|ed|ing)|resid(?:e|es|ed|ing)|based|grew up|growing up|raised|settled|died"
    r"|(?:born|birth)(?: \S+){0,5}) in|(?:is|am|was|'m|comes?|came|hail\w*|originat\w+|originally) from"
    r"|(?:native|resident|citizen|national) of|moved to"
)
# Other names for a field, and the phrases that lead up to its value.
_FAMILIES: dict[Family, tuple[str, str]] = {
    "job": (
        "occupation|profession|job|job.?title|position|career|beruf|профессия|должность",
        r"(?:work(?:s|ed|ing)?|employed|serv(?:es|ed|ing)|known|trained|listed|career|living|job|retired|performed|play(?:s|ed|ing))"
        r"(?: \S+){0,4} as|role of|appointed|elected|работает",
    ),
    "employer": (
        "employer|company|organi[sz]ation|workplace|firm|работодатель",
        r"(?:work(?:s|ed|ing)?|employed|job|staff|employee)(?: \S+){0,4} (?:at|for|by|with)|employee of|joined"
        r"|affiliated with|(?:hired|fired|recruited|selected|chosen) by|(?:retired|resigned) from|quit"
        rf"|(?:{_POSTS}|career|years|teach(?:es|ing)|taught)(?: (?:of|in)(?: \w+){{1,2}})? at",
    ),
    "school": (
        "university|college|school|education|alma.?mater|educated.?at",
        r"(?:stud(?:y|ies|ied|ying|ent)|educated|enrolled|graduat\w+|degree|alumn\w+|doctorate|ph\.?d\.?|mba|[bm]\.?[as]c?\.?)"
        r"(?: \S+){0,4} (?:at|from|of)|attend(?:s|ed|ing)?(?: \S+ and)?|went to",
    ),
    "team": (
        "club|team",
        r"(?:play(?:s|ed|ing|er)?|signed|manage[drs]|attached)(?: \S+){0,3} (?:for|with|at)|joined|member of",
    ),
    "illness": ("diagnosis|condition|illness|disease", r"diagnosed with|suffer(?:s|ed|ing) from|treated for|has"),
    "nationality": (
        "nationality|citizenship|country|country.?code",
        rf"{_LIVES}|(?:he|she) (?:is|was)|they are|i(?: a|')m",
    ),
    "place": ("city|town|residence|place|place.?of.?(?:birth|death)|location|origin|region|born.?in", _LIVES),
    "trait": ("gender|sex|status|religion|ethnicity", r"(?:he|she) is|they are|identifies as"),
}
_ASIDE = r"(?:'s| (?:of|for) [^.\n]{1,40}?| (?:on|in) (?:\w+ )?\w+|, [^,.\n]{1,40},)?"
# A loose link is as often no link at all, as in "the occupation of land", so the value must then have its capital.
_LINK = (
    rf"""{_ASIDE}(?: (?:is|was|as)(?: \w+ as)?:?|:)| {{1,2}}-|[\s"']{{0,3}}(?:=>|[:=>|\n\t])| of(?= an? )|,(?=an? )"""
    r"|(?P<loose> of|[?,]| ?\()"
)
_FIELD_ALONE = re.compile(r"(?:occupation|profession|employer|nationality|birth.?place|home.?town) ")
_STANDING = "former|freelance|full.time|junior|part.time|professional|qualified|retired|senior|trained"
_LEAD_IN = rf"""[\s"'_\[(]{{0,6}}(?:(?:an?|the) )?(?:(?:{_STANDING}) )?[\s"'_]{{0,3}}\Z"""
_A = rf"""an? (?:(?:{_STANDING}) )?["'_]{{0,2}}\Z"""
_IS_A = re.compile(rf"(?:(?<!this )(?<!here )(?<!that )(?<!it )\b(?:is|was|are|as|been|became|being)|'s|[,(]) ?{_A}")
_SOMEBODY = (
    rf"(?:\b(?:[Hh]e|[Ss]he|[Tt]hey|[Yy]ou|who|I|{KIN}|(?:[A-Z]\w+|(?:Mrs?|Ms|Dr)\.) [A-Z]\w+"
    r"|(?P<word>(?!(?:There|Here|It|This|That)\b)[A-Z]\w+)(?!,))|\))"
)
_IS = (
    r"(?:,? (?:also |later |once )?(?:is|was|are|were|am|has been|became|remains)(?: also| now| once| both)?|'[sm]|'re)"
)
_SOMEBODY_IS_A = re.compile(rf"{_SOMEBODY}(?:{_IS}|,) {_A}")
# "… is an award-winning Danish actor, director and" leads up to a job, where "… is a fan of the" does not.
_QUALITY = r"(?!(?:an?|the|of|in|on|at|to|for|from|with|by|who|that|which|not|no|his|her|their|as|is|was)\b)[\w.'-]+,? "
_SOMEBODY_IS_SUCH = re.compile(
    rf"(?:{_SOMEBODY}{_IS}|[A-Z]\w+ [A-Z]\w+,(?= an? [A-Z])) (?:an?|the|one of the)"
    rf" (?:{_QUALITY}){{0,9}}(?:an? |[A-Z]\w+-)?\Z"
)
_POST_AT = re.compile(
    r"(?:(?<=\ba )|(?<=\ban ))(?:[\w-]+ ){0,2}(?!customer|member|offer|order|shopper|visitor|voucher)"
    r"\w*(?:[eo]r|[iy]st|ant|ian|associate|chef|clerk|cook|employee|intern|nurse) at \Z"
)
_PERSON_NEXT = re.compile(r",? (?:s?he|they)\b")
_TITLE_OF = re.compile(rf"(?:,? (?:and )?[a-z]+(?=,? and |,)|,? and [a-z]+)?,? (?:(?P<word>[A-Z][a-z]+)\b|(?:{KIN})\b)")
_BEFORE_TITLE = re.compile(r"\b(?:[Tt]he|[Hh](?:is|er)|[Tt]heir|former|retired|[A-Z][a-z]+(?:an|ish|ese|ch)) \Z")
_DOES_SOMETHING = re.compile(r"\w{3}(?:(?<!answ)(?<!ord)(?<!cov)(?<!ent)(?<!off)(?<!filt)er|or|ist|ent)\Z")
# After a job comes the end of a clause. "A land surveyor" and "a copy of it" go on.
_ENDS_THERE = re.compile(
    r"""[_"']{0,2}(?:\s*(?:[^\w\s-]|\n|\Z)| - | (?:a[st]|and|but|by|for|from|in|on|since|until|who|with|\w+ed|\w+ing"""
    r"|born|now|today|there|here|years?|best|known|wh(?:ose|en|ile|ereas)|before|after|or|too)\b| \w+:)"
)
_ALL_THAT_IS_SAID = re.compile(
    r"""(?:\A|(?:answer|completion|content|message|output|response|result|text|value)["']? ?[:=])"""
    r"""[\s"'_]{0,4}(?:an? )?\Z"""
)
_OF_ITS_PEOPLE = {
    "employer": re.compile(rf" (?:{_POSTS}|employs)\b"),
    "school": re.compile(r" (?:alumn\w+|graduate|student)\b|-educated"),
}
_SAYS_MORE_OF_A_JOB = re.compile(r" (?:of|to|that|whom|active|associated|famous|noted|responsible)\b")
_CELL_BREAK = re.compile(r"[|\t;,]")
_NOTHING_MORE = re.compile(r"""[_.!]{0,3}(?:["']|\s*\Z)""")
_NAME = r"[A-ZА-Я][\w'.-]{1,30}"
_CELL_AFTER_NAME = re.compile(rf"""{_NAME} {_NAME}["']? ?(?:[,|\t;:(][^\n]{{0,200}}?)?[,|\t;:(-] ?["']?\Z""")
_OWN_KEY = re.compile(r"""["']\w+["']: ?["']?\Z""")
_CELL_END = re.compile(r"""["']| ?(?:[,|\t;\n)\]]|\.?\s*\Z)""")


@dataclass(frozen=True, slots=True)
class _Usage:
    family: Family
    label: re.Pattern[str]
    named: re.Pattern[str]
    named_after: re.Pattern[str]
    led_up_to: re.Pattern[str] | None

    def is_given(self, page: Page, start: int, end: int) -> bool:
        """Whether the field's name, or a phrase for it, stands right by this range."""
        if self.named_after.match(page.lower, end) and not page.joined_to(start, end, "-"):
            return True
        people = _OF_ITS_PEOPLE.get(self.family)
        if (people and page.text[start].isupper() and people.match(page.text, end)) or self.label.fullmatch(
            heading_over(page, start, end)
        ):
            return True
        if not (self._is_named(page, start) or (self.led_up_to and page.before(self.led_up_to, start, _REACH))):
            return False
        text = page.text
        # In mid-sentence a capital marks the value: "works at Target full time".
        is_marked = not text[start].islower() and text[start - 2].isalpha() and not text[end + 1].isupper()
        return is_marked or bool(_ENDS_THERE.match(text, end))

    def fits(self, page: Page, start: int, end: int, index: Index) -> bool:
        """Whether an ordinary word is used as this field, in that way or in any other."""
        text = page.text
        if self.is_given(page, start, end) or (self.family == "job" and _is_a_job(page, start, end, index)):
            return True
        if self.family == "trait" and describes_a_person(page, start, index):
            return True
        if not text[start].isupper():
            return False
        if self.family == "employer" and _is_an_employer(page, start, end, index):
            return True
        if _NOTHING_MORE.match(text, end) and page.before(_ALL_THAT_IS_SAID, start, 24):
            return True
        return bool(_CELL_END.match(text, end) and _is_in_row_of_a_name(text, start))

    def _is_named(self, page: Page, start: int) -> bool:
        """`Occupation: Copy`. A number needs no link, and nor does a name that can be nothing else: `age 39`."""
        named = page.before(self.named, start, _REACH)
        if named is None or not page.starts_word(named.start()):
            return False
        first = page.text[start]
        if named["link"]:
            return not named["loose"] or not first.islower()
        return first.isdigit() or bool(_FIELD_ALONE.fullmatch(named[0]))


@lru_cache(maxsize=512)
def usage_of(field: str) -> _Usage:
    family, own = _family_of(gist(field) or field), "[ _.-]?".join(words_of(folded(field)))
    names, phrases = map(folded, _FAMILIES.get(family, (own, "")))
    return _Usage(
        family,
        label=re.compile(f"{own}|{names}"),
        named=re.compile(rf"(?:{own}|{names})(?:s|d|.?(?:name|code))?(?P<link>{_LINK})?{_LEAD_IN}"),
        named_after=re.compile(rf"""["'_]? (?:(?:is|was|as) (?:his|her|their)|by) (?:{own}|{names})\b"""),
        led_up_to=re.compile(rf"\b(?:{phrases}){_LEAD_IN}") if phrases else None,
    )


def describes_a_person(page: Page, start: int, index: Index) -> bool:
    """Whether the word here is part of what somebody is said to be: `Ada is a retired Danish Olympic rower`."""
    return _is_said_of_a_person(_SOMEBODY_IS_SUCH, page.text, start, index)


def heading_over(page: Page, start: int, end: int) -> str:
    """In lower case, the header of the table's column in which this range is a whole cell. Empty if it is none."""
    text, line = page.lower, page.lower.rfind("\n", max(start - 2000, 0), start)
    *before, own = _CELL_BREAK.split(text[line:start]) if line >= 0 else [""]
    if not before or own.strip(' "') or not _CELL_END.match(text, end):
        return ""
    header = ""
    for row in reversed(text[max(line - _LONGEST_TABLE, 0) : line].split("\n")):
        if text[line + len(before[0])] not in row:
            break
        header = row
    return "".join(_CELL_BREAK.split(header)[len(before) :][:1]).strip(' "')


def _family_of(field: str) -> Family:
    return next((family for family, row in _FAMILIES.items() if re.search(f"(?:{row[0]})s?$", field, re.I)), "other")


def _is_a_job(page: Page, start: int, end: int, index: Index) -> bool:
    text = page.text
    if _is_a_title(text, start, end, index):
        return True
    if not _ENDS_THERE.match(text, end):
        return bool(_SAYS_MORE_OF_A_JOB.match(text, end)) and describes_a_person(page, start, index)
    if is_a := page.before(_IS_A, start, 32):
        as_a_person = (
            is_a[0].startswith(("as", "being")) and _PERSON_NEXT.match(text, end) and text[is_a.start()].isupper()
        )
        if as_a_person or not text[start].islower() or _is_said_of_a_person(_SOMEBODY_IS_A, text, start, index):
            return True
    return describes_a_person(page, start, index)


def _is_a_title(text: str, start: int, end: int, index: Index) -> bool:
    """`the Danish author Ada Quill` and `her pilot mother`, but not `please copy Ada Quill`."""
    title = _TITLE_OF.match(text, end)
    if title is None or (title["word"] and not _begins_a_name(title["word"], index)):
        return False
    word = text[start:end].lower()
    return bool(
        _DOES_SOMETHING.search(word)
        or word in ("chef", "coach", "judge", "nurse", "pilot")
        or (word == text[start:end] and _BEFORE_TITLE.search(text, max(start - 40, 0), start))
    )


def _is_an_employer(page: Page, start: int, end: int, index: Index) -> bool:
    post = _ENDS_THERE.match(page.text, end) and page.before(_POST_AT, start, 64)
    return bool(post and _is_said_of_a_person(_SOMEBODY_IS_A, page.text, post.start(), index))


def _is_said_of_a_person(pattern: re.Pattern[str], text: str, start: int, index: Index) -> bool:
    """One word is a person only if a name can begin with it: `Ada is a copy`, and not `Attached is a copy`."""
    said = pattern.search(text, max(start - 160, 0), start)
    return said is not None and (not said["word"] or _begins_a_name(said["word"], index))


def _begins_a_name(word: str, index: Index) -> bool:
    return bool(index[f"given {word.lower()}"] or index[f"surname {word.lower()}"]) or is_given_name(word.lower())


def _is_in_row_of_a_name(text: str, start: int) -> bool:
    """`DO NOT DOWNLOAD, INSTALL, COPY, OR USE` is a shout, and no row."""
    row = _CELL_AFTER_NAME.search(text, max(start - 240, 0), start)
    return row is not None and not (row[0].isupper() and row[0].endswith(", ")) and not _OWN_KEY.search(row[0])
