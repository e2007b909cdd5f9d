"""E-mail addresses and phone numbers of which the forget set has only a SHA-256 or HMAC digest."""

import hashlib
import hmac
import re
from collections.abc import Iterator
from functools import cached_property

from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds import digit_runs
from kbench_otel.matching.kinds.emails import addresses_on
from kbench_otel.matching.kinds.kind import Kind
from kbench_otel.matching.kinds.phones import COUNTRY_BEFORE, Dialling, dialling_of, opening
from kbench_otel.matching.page import Page
from kbench_otel.matching.screen import Screen

_DIGEST = re.compile("[0-9a-f]{64}")
_E164_DIGITS = 15


class Digests(Kind[str]):
    can_count_alone = True

    def parse(self, field: str, value: str) -> str | None:
        return value if _DIGEST.fullmatch(value) else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        keys = Keys(sweeps=[self._sweep])
        keys.add_phrase("digest", [parsed], _read_digest)
        return keys

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        screen.add_word(parsed, subject)
        screen.add_token(parsed, subject, self._tokens)

    @cached_property
    def _dialling(self) -> Dialling:
        """Ten digits with no country are most often North American, and a wrong guess matches nothing."""
        return dialling_of(region) if (region := self.forget_set.phone_region) else Dialling("1", "1")

    def _tokens(self, page: Page) -> Iterator[str]:
        yield from (self._digest(address) for _, _, address in addresses_on(page))
        for number in digit_runs.numbers_on(page):
            yield from map(self._digest, self._forms(page, *number))

    def _sweep(self, page: Page, index: Index) -> Iterator[Hit]:
        for start, end, address in addresses_on(page):
            yield from _read_digest(page, start, end, self._digest(address), index)
        for start, end, digits in digit_runs.numbers_on(page):
            for digest in map(self._digest, self._forms(page, start, end, digits)):
                if index[f"digest {digest}"] and digit_runs.is_whole_number(page, start, end):
                    yield from _read_digest(page, opening(page, start, end), end, digest, index)

    def _forms(self, page: Page, start: int, end: int, digits: str) -> list[str]:
        if len(digits) > _E164_DIGITS + 2:
            return []
        country, trunk = self._dialling
        international = {
            digits.removeprefix("00"),
            "".join(filter(str.isdigit, page.text[start:end].replace("(0)", ""))),
        }
        if not page.before(COUNTRY_BEFORE, start, 8):
            international.add(country + digits.removeprefix(trunk))
        return [*international, *(f"+{form}" for form in international)]

    def _digest(self, text: str) -> str:
        key, data = self.forget_set.digest_key, text.encode()
        return (hmac.digest(key, data, "sha256") if key else hashlib.sha256(data).digest()).hex()


def _read_digest(page: Page, start: int, end: int, digest: str, index: Index) -> list[Hit]:
    """The digest stands for the person just as the value does."""
    return [Hit(start, end, "distinctive", claim) for claim in index[f"digest {digest}"]]
