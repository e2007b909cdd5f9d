"""Decoded text, ready to be searched, and the rules for where a whole value begins and ends."""

import re
from collections.abc import Iterator, Set
from itertools import accumulate, compress, count
from operator import add

from kbench_otel.matching.decoding import plain_reading
from kbench_otel.matching.view import BREAK, fold_text

LONGEST_PHRASE = 120
"""How far apart, in characters, the words of a name, an id or a key may stand."""

_PLAIN = bytes(c if c > 127 or chr(c).isalnum() else 32 for c in range(256))
_LONG, _MANY = 10, 24
_ENCODED = re.compile(r"[\\%<]|&\w*;")
_REST_OF_MAILBOX = re.compile(r"[\w.+-]{0,64}@(?!s\.whatsapp\.net\b|c\.us\b)[\w-]+\.\w")  # Those two are phones.
_DECIMALS = re.compile(r"\.(?!0{1,2}\b)\d")
_START_OF_URI = re.compile(r"(?:://(?:[^\s/:@]*:)?|\bsips?:\+?)\Z")  # https://user:password@host, sip:+1406…@host
_START_OF_DOMAIN = re.compile(r"\w@[\w.-]*\Z")
FILE_TYPE = re.compile(r"\.(?:csv|docx?|eml|html?|jpe?g|jsonl?|log|mp3|pdf|png|txt|vcf|wav|xlsx?|xml|ya?ml|zip)\b")
SEAM = re.compile(r"""\\{0,31}["']\s{0,80}[,:\]}][\s\[\]{},]{0,80}\\{0,31}["']""")
"""Where one quoted string ends and the next begins."""
PARAGRAPH_END = re.compile(rf"\n\s*\n|{BREAK}|\}}, ?\{{")


class Page:
    """Three spellings of one text, with the same offsets, and with spaces around so that every word has neighbours."""

    __slots__ = ("dates", "has_parts", "lenient", "lower", "plain", "streamed", "text")

    def __init__(self, folded: str, streamed: bool = False, lenient: bool = False) -> None:
        self.text = f" {folded}  "
        self.lower = self.text.lower()
        self.plain = self.lower.encode().translate(_PLAIN).decode()
        """In lower case, and with spaces for all punctuation."""
        self.streamed = streamed
        """Whether it was joined from chunks, so that two words may have run together by chance."""
        self.lenient = lenient
        """Whether a part of something longer counts too."""
        self.dates: dict[int, list[tuple[int, int, str]]] = {}
        """Those that have been read so far, by the offset of their year."""
        self.has_parts: bool | None = None
        """Whether it may hold a value in separate keys, once that has been asked."""

    def before(self, pattern: re.Pattern[str], start: int, reach: int = 48) -> re.Match[str] | None:
        r"""Match a pattern that ends in `\Z` against the lower-case text just before `start`."""
        return pattern.search(self.lower, max(start - reach, 0), start)

    def offsets(self, word: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        """Of each place where this word stands whole."""
        spaced = f" {word} "
        while start := self.plain.find(spaced, start, end) + 1:
            yield start

    def places(self, words: Set[str]) -> list[tuple[int, str]]:
        """The same for several words, each with its offset. For many, one pass is quicker than a search for each."""
        if len(words) < _MANY:
            return [(start, word) for word in words for start in self.offsets(word)]
        split = self.plain.split(" ")
        starts = map(add, accumulate(map(len, split), initial=0), count())
        return [*compress(zip(starts, split, strict=False), map(words.__contains__, split))]

    def paragraph(self, start: int, end: int, reach: int) -> tuple[int, int]:
        """The range of the paragraph, or of the object in a list, round this one. It goes no further than `reach`."""
        low, high = max(start - reach, 0), end + reach
        for earlier in PARAGRAPH_END.finditer(self.text, low, start):
            low = earlier.end() - 1
        following = PARAGRAPH_END.search(self.text, end, high)
        return low, following.end() if following else high

    def starts_word(self, start: int) -> bool:
        """True of `Birth` in `dateOfBirth`, and not of `born` in `stubborn`."""
        return self.plain[start - 1] == " " or self.text[start].isupper()

    def stands_alone(self, start: int, end: int) -> bool:
        """Whether these words belong together, and to no e-mail address or longer number."""
        if self.lenient:
            return True
        inside = self.text[start:end]
        if BREAK in inside or SEAM.search(inside):
            return False
        return not (self.in_email_address(start, end) or self.in_decimal(start, end))

    def in_email_address(self, start: int, end: int) -> bool:
        if self.text.find("@", max(start - 64, 0), end + 65) < 0 or " " in self.text[start:end]:
            return False
        if self.before(_START_OF_URI, start, 80):
            return False
        return bool(_REST_OF_MAILBOX.match(self.text, end) or self.before(_START_OF_DOMAIN, start))

    def in_decimal(self, start: int, end: int) -> bool:
        text = self.text
        has_decimals = text[end] == "." and text[end - 1].isdigit() and _DECIMALS.match(text, end)
        return bool(has_decimals) or (text[start - 1] == "." and text[start].isdigit() and text[start - 2].isdigit())

    def joined_to(self, start: int, end: int, joiners: str) -> str:
        """The letters or digits that one of these characters ties to either end."""
        text = self.text
        left = text[start - 2] if text[start - 1] in joiners else ""
        right = text[end + 1] if text[end] in joiners else ""
        return "".join(filter(str.isalnum, left + right))

    def in_longer_id(self, start: int, end: int) -> bool:
        """A long value that ends a file's name, as in `statement-….pdf`, is not."""
        if self.lenient or not (joined := self.joined_to(start, end, "-_")):
            return False
        return not (joined.isalpha() and end - start >= _LONG and FILE_TYPE.match(self.lower, end))

    def in_longer_name(self, start: int, end: int) -> bool:
        """`Ada Quill-Marsh` is not Ada Quill, but `Ada Quill-owned` and the slug `ada-quill-cv` are."""
        if self.lenient or not self.joined_to(start, end, "-").isalpha():
            return False
        text = self.text
        previous = text[self.plain.rfind(" ", 0, max(start - 1, 0)) + 1] if text[start - 1] == "-" else ""
        following = text[end + 1] if text[end] == "-" else ""
        return previous.isupper() or following.isupper()


def folded(value: str) -> str:
    return plain_reading(value) if _ENCODED.search(value) else fold_text(value)


def words_of(folded_text: str) -> list[str]:
    """The words that a page would have for this text."""
    return folded_text.lower().encode().translate(_PLAIN).decode().split()


def skeleton(value: str) -> str:
    """The letters and digits of a value: what is left when case, spacing and punctuation do not matter."""
    return "".join(words_of(folded(value)))
