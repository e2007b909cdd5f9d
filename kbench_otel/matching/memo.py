"""Results remembered by the hash of what they came from, so that no text is kept."""

from typing import TypeVar

R = TypeVar("R")

_ENTRIES = 20_000


class Memo(dict[int, R]):
    """Each step is one operation on a dict, so threads can share it. At worst two of them do the same work."""

    def keep(self, name: int, result: R) -> R:
        self.make_room()
        self[name] = result
        return result

    def make_room(self) -> None:
        # Starting afresh costs one more reading of the boilerplate, where ageing would cost something on each use.
        if len(self) >= _ENTRIES:
            self.clear()
