"""The tables of a sealed set, and their keys.

An entry is the keyed BLAKE2s digest of a text, with a small number XORed into its last bits. So a table can answer for
a text that it is asked about, and tells nothing else. Each table has a key of its own, made from the seal's key, the
salt and the subject's id: a value that two subjects share, or two files, gives unrelated entries.
"""

import hmac
import sys
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from hashlib import blake2s, shake_256
from typing import Any

LARGEST_NUMBER = (1 << 24) - 1
"""The other 40 bits tell one text from another."""
_BLOCK = 1 << 16

Entries = Iterable[tuple[str, int]]
"""Texts, each with its number."""


class DigestTable:
    def __init__(self, key: bytes, entries: Sequence[int] = ()) -> None:
        self._keyed, self._entries = blake2s(key=key, digest_size=8), entries

    def packed(self, entries: Entries) -> bytes:
        """Sorted, so that their order says nothing and they can be searched as they lie."""
        return array("Q", sorted(self._digest(text) ^ number for text, number in entries)).tobytes()

    def __getitem__(self, text: str) -> list[int]:
        """Mostly one number or none. Once in very many times it is a stray one, from another text's entry."""
        digest, entries, numbers = self._digest(text), self._entries, []
        at = bisect_left(entries, digest & ~LARGEST_NUMBER)
        while at < len(entries) and (number := entries[at] ^ digest) <= LARGEST_NUMBER:
            numbers.append(number)
            at += 1
        return numbers

    def _digest(self, text: str) -> int:
        keyed = self._keyed.copy()
        keyed.update(text.encode("utf-8", "surrogatepass"))
        return int.from_bytes(keyed.digest(), "little")


@dataclass(frozen=True, slots=True, repr=False)
class Seal:
    """All the keys of one file."""

    key: bytes
    salt: str

    def derived(self, *purpose: str) -> bytes:
        return hmac.digest(self.key, "\n".join(("kbench-otel", *purpose)).encode(), "sha256")

    def table(self, subject_id: str = "", entries: Sequence[int] = ()) -> DigestTable:
        """Everyone's, if no subject is named."""
        return DigestTable(self.derived("table", self.salt, subject_id), entries)

    def mark(self, *secret: str) -> str:
        """To tell whether something is the same as it was at sealing. Entries are in the machine's byte order."""
        return self.derived("mark", self.salt, sys.byteorder, *secret)[:8].hex()

    def masked(self, data: bytes) -> bytes:
        """XORed with SHAKE-256 of a key, so this also unmasks. By the block, or other threads would wait."""
        blocks = []
        for at in range(0, len(data), _BLOCK):
            size = len(block := data[at : at + _BLOCK])
            mask = shake_256(self.derived("index", self.salt, str(at))).digest(size)
            blocks.append((int.from_bytes(block, "big") ^ int.from_bytes(mask, "big")).to_bytes(size, "big"))
        return b"".join(blocks)

    def mac(self) -> hmac.HMAC:
        return hmac.new(self.derived("file", self.salt), digestmod="sha256")


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class SealedFile:
    seal: Seal
    kinds: Mapping[str, str]
    notes: Mapping[str, Any]
    """What matching wrote beside the tables. It holds no word of a name or a value."""
    ids: Sequence[str]
    places: Mapping[str, int]
    """Of each id among them."""
    without_values: Set[str]
    starts: Sequence[int]
    entries: Sequence[int]

    def table(self, subject_id: str = "") -> DigestTable:
        at = self.places[subject_id] if subject_id else len(self.ids)
        return self.seal.table(subject_id, self.entries[self.starts[at] : self.starts[at + 1]])
