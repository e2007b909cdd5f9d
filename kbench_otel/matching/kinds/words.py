"""Values that are ordinary words, or small numbers. They count only where they are used as their field's value."""

from collections.abc import Iterator

from kbench_otel.forget_set.kinds import is_an_ending
from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds import endings
from kbench_otel.matching.kinds.kind import Kind
from kbench_otel.matching.kinds.ordinary import LONGEST, is_ordinary
from kbench_otel.matching.kinds.spellings import spellings
from kbench_otel.matching.kinds.usage import usage_of
from kbench_otel.matching.page import Page, folded, words_of


class Words(Kind[str]):
    def parse(self, field: str, value: str) -> str | None:
        all_words = self.forget_set.kinds[field] == "word"
        if not all_words and (len(value) > LONGEST or (len(value) > 6 and not value.isalpha())):
            return None
        words = words_of(folded(value))
        word = "".join(words)
        unspaced = len(words) > 1 and not word.isascii()
        return word if word and (all_words or (is_ordinary(word, value) and not unspaced)) else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys = Keys()
        for spelling in spellings(value):
            keys.add_phrase("word", words_of(spelling), _read)
        if is_an_ending(field):
            endings.add(keys, parsed.zfill(4), near=False)  # A spreadsheet drops the zeros in front.
        return keys


def _read(page: Page, start: int, end: int, skeleton: str, index: Index) -> Iterator[Hit]:
    for claim in index[f"word {skeleton}"]:
        if usage_of(claim.field).fits(page, start, end, index) and page.stands_alone(start, end):
            yield Hit(start, end, "ordinary", claim)
