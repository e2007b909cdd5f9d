"""The last four digits of a card, an account or a phone number. They count only where they are given as such."""

import re

from kbench_otel.forget_set.kinds import LAST_FOUR, is_an_ending
from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds.usage import heading_over
from kbench_otel.matching.page import Page

_GIVEN = re.compile(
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
_GIVEN_AFTER = re.compile(rf" (?:card\b|visa\b|(?:is|are) the {LAST_FOUR})")
_OF_SOMETHING_ELSE = re.compile(r"\b(order|phone|reference|tracking)(?: number| id)? (?:that )?end\w* (?:in|with) \Z")
_GOES_ON = re.compile(r"[ -]\d{4}\b|[/.:-]\d")
_LOOKS_LIKE_A_YEAR = re.compile(r"(?:19|20)\d\d")
_OF_A_NUMBER = re.compile(r"card|visa|amex|account|number|phone|digits|last|ssn|[x*~#]{2}")


def add(keys: Keys, number: str, *, near: bool = True) -> None:
    if (digits := number[-4:]).isdigit():
        keys.anchors.append((digits, _read))
        keys.add(f"ending {digits}", near)


def _read(page: Page, start: int, end: int, digits: str, index: Index) -> list[Hit]:
    claims = index[f"ending {digits}"]
    if not claims or page.plain[start - 1].isdigit() or page.plain[end] != " " or _GOES_ON.match(page.text, end):
        return []
    is_given = page.before(_GIVEN, start, 90) or _GIVEN_AFTER.match(page.lower, end)
    if not (is_given or is_an_ending(heading_over(page, start, end))):
        return []
    if other := page.before(_OF_SOMETHING_ELSE, start, 40):
        claims = [claim for claim in claims if other[1] in claim.field or (other[1] == "phone" and claim.shareable)]
    if (
        is_given and _LOOKS_LIKE_A_YEAR.fullmatch(digits) and not page.before(_OF_A_NUMBER, start, 48)
    ):  # "a lease ending in 2019"
        return []
    return [Hit(start, end, "ordinary", claim, near=claim.detail) for claim in claims]
