"""The interface of matching."""

from collections.abc import Callable

from kbench_otel.forget_set import DEFAULT_TUNING, ForgetSet, Tuning
from kbench_otel.matching.matches import NOBODY, Matches, Place
from kbench_otel.record import Value


class Matcher:
    """A compiled forget set. It keeps no text that it has read, and is safe from any thread."""

    def __init__(self, forget_set: ForgetSet, tuning: Tuning = DEFAULT_TUNING) -> None:
        # It has word lists and over 100 regular expressions, which only a program that loads a set should wait for.
        from kbench_otel.matching.reader import Reader

        self.forget_set = forget_set
        self._reader = Reader(forget_set, tuning)

    def find(self, value: Value, subjects: frozenset[str] = NOBODY) -> Matches:
        """Whom a value of any shape identifies, and what it shows of them and of these subjects.

        Entries are not told apart, so this may be more than counts. For most values it costs only the screen.
        """
        return self._reader.find(value, subjects)

    def read(self, value: Value, subjects: frozenset[str] = NOBODY) -> Matches:
        """The same for one passage, with whose entry each value stands in, and how each subject is named."""
        return self._reader.read(value, subjects)

    def locate(
        self, text: str, subjects: frozenset[str], *, names: bool = False, check: Callable[[], None] = lambda: None
    ) -> list[Place]:
        """Where the text holds a secret that counts alone or with one of these subjects or, if asked, a name.

        Fragments are given only if the text holds all of them. The ranges are sorted and disjoint, and cut no escape
        in two. `check` is called between the pieces of the text, and can raise to give up.
        """
        return self._reader.locate(text, subjects, names=names, check=check)

    def reveals(self, text: str) -> bool:
        """Whether a text that we are about to put out holds any name or value, even as a part of something longer."""
        return self._reader.reveals(text)
