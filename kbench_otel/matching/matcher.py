"""The interface of matching."""

from collections.abc import Callable, Set
from typing import TYPE_CHECKING

from kbench_otel.forget_set import DEFAULT_TUNING, ForgetSet, Tuning
from kbench_otel.matching.matches import NOBODY, Matches, Place
from kbench_otel.record import Value

if TYPE_CHECKING:
    from kbench_otel.matching.labels import Slugs


class Matcher:
    """A compiled forget set. It keeps no text that it has read, and is safe from any thread."""

    def __init__(
        self, forget_set: ForgetSet, tuning: Tuning = DEFAULT_TUNING, earlier: "Matcher | None" = None
    ) -> None:
        # It has word lists and over 100 regular expressions, which only a program that loads a set should wait for.
        from kbench_otel.matching.reader import Reader

        self.forget_set = forget_set
        self._reader: Reader = Reader(forget_set, tuning, earlier._reader if earlier else None)

    def who(self, value: Value, known: frozenset[str] = NOBODY) -> frozenset[str]:
        """The other subjects whom a value of any shape identifies or hints at. Mostly it costs only the screen."""
        return self._reader.who(value, known)

    def find(self, value: Value, subjects: frozenset[str] = NOBODY, *, skip: Set[str] = NOBODY) -> Matches:
        """Whom a value identifies, and what it shows of them and of these subjects, whoever's entry that stands in.

        `skip` has the secrets, and the subjects' ids for their names, that the caller has no need to hear of again.
        """
        return self._reader.find(value, subjects, skip)

    def read(
        self, value: Value, subjects: frozenset[str], certain: frozenset[str] = NOBODY, *, screened: bool = False
    ) -> Matches:
        """What one passage shows of these subjects, with whose entry each value stands in and how each is named.

        Those who are `certain` are the topic already, and known by more than a name, so their namings are left out.
        With `screened` it is also read for whoever it names itself, who may be too many to look for everywhere.
        """
        return self._reader.read(value, subjects, certain, screened=screened)

    def locate(
        self, text: str, subjects: frozenset[str], *, names: bool = False, check: Callable[[], None] = lambda: None
    ) -> list[Place]:
        """Where the text holds a secret that counts alone or with one of these subjects or, if asked, a name.

        Fragments are given only if the text holds all of them. The ranges are sorted and disjoint, and cut no escape
        in two. `check` is called between the pieces of the text, and can raise to give up.
        """
        return self._reader.locate(text, subjects, names=names, check=check)

    def reveals(self, text: str, subjects: Set[str] = NOBODY) -> bool:
        """Whether a text that we are about to put out holds any name or value, even as a part of something longer.

        Of these subjects, any telling part is enough.
        """
        return self._reader.reveals(text, subjects)

    def slugs_of(self, subject_id: str) -> "list[Slugs]":
        """Those telling parts, for a caller who asks about one subject again and again."""
        return self._reader.slugs_of(subject_id)
