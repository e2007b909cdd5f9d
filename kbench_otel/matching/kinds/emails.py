"""E-mail addresses. Their punctuation matters: `a.b@example.org` and `ab@example.org` are two people."""

import re
from collections.abc import Iterator

from kbench_otel.matching.keys import Hit, Index, Keys
from kbench_otel.matching.kinds.kind import Kind
from kbench_otel.matching.page import FILE_TYPE, Page, folded
from kbench_otel.matching.screen import Screen

_MAILBOX = r"[\w.+'%-]{1,64}"
_DOMAIN = r"[^\W_](?:[^\W_]|-){0,62}(?:\.[^\W_](?:[^\W_]|-(?!-)){0,62}){1,8}"
_ADDRESS = re.compile(f"{_MAILBOX}@{_DOMAIN}")
_AT_DOMAIN = re.compile(f"@ ?{_DOMAIN}")
_MAILBOX_BEFORE = re.compile(rf"(?<![\w.+'%-]){_MAILBOX} ?\Z")
# Where an address can begin inside what looks like one: after a quote, emphasis, SQL's `%` or an ellipsis.
_OPENING = re.compile(r"\A[_.+'%-]+|\A[bfru]'|'%|\.\.+|--+")


def addresses_on(page: Page) -> Iterator[tuple[int, int, str]]:
    """The range and the text of each e-mail address."""
    text = page.lower
    for domain in _AT_DOMAIN.finditer(text) if "@" in text else ():
        if mailbox := page.before(_MAILBOX_BEFORE, domain.start(), 66):
            first = mailbox.start()
            dots = (at for at in range(*domain.span()) if text[at] in ".-")
            ends = [domain.end(), *(at for at in dots if page.lenient or FILE_TYPE.fullmatch(text, at, domain.end()))]
            starts = {0, *(opening.end() for opening in _OPENING.finditer(mailbox[0]))}
            for start in range(first, domain.start()) if page.lenient else (first + at for at in starts):
                yield from ((start, end, text[start:end].replace(" ", "")) for end in ends)


class Emails(Kind[str]):
    can_count_alone = True

    def parse(self, field: str, value: str) -> str | None:
        if "@" not in value:
            return None
        address = folded(value).lower().removeprefix("mailto:").rpartition("<")[2].strip("> ")
        return address if _ADDRESS.fullmatch(address) else None

    def keys(self, field: str, value: str, parsed: str) -> Keys:
        return Keys([(f"email {parsed}", None)], sweeps=[_sweep])

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: str) -> None:
        screen.add_token(parsed, subject, _tokens)


def _tokens(page: Page) -> list[str]:
    return [address for _, _, address in addresses_on(page)]


def _sweep(page: Page, index: Index) -> Iterator[Hit]:
    for start, end, address in addresses_on(page):
        for claim in index[f"email {address}"]:
            yield Hit(start, end, "distinctive", claim)
