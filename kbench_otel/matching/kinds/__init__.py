"""The kinds of value, and what each has to provide."""

from typing import Generic, TypeVar

from kbench_otel.forget_set import ForgetSet
from kbench_otel.matching.keys import Keys
from kbench_otel.matching.screen import Screen

_Parsed = TypeVar("_Parsed")


class Kind(Generic[_Parsed]):
    """It holds no values. It turns one into keys, and its readers turn text into keys of the same form."""

    can_count_alone = False
    shareable = False

    def __init__(self, forget_set: ForgetSet) -> None:
        self.forget_set = forget_set

    def parse(self, field: str, value: str) -> _Parsed | None:
        """None if the value is not of this kind. Equal for two ways to write one value."""
        raise NotImplementedError

    def keys(self, field: str, value: str, parsed: _Parsed) -> Keys:
        raise NotImplementedError

    def leave_clues(self, screen: Screen, subject: str, value: str, parsed: _Parsed) -> None:
        """For a kind that can count alone: have the screen pass each page on which this value could."""
