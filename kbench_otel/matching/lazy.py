"""What is worked out on first use: patterns that an import should not wait for, and properties."""

import re
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

_T = TypeVar("_T")


class _Uncompiled:
    def __init__(self, source: str, flags: int) -> None:
        self._terms = source, flags

    def __getattr__(self, name: str) -> Any:
        """Each method is kept as an attribute, so only its first use comes here."""
        setattr(self, name, found := getattr(re.compile(*self._terms), name))
        return found


def on_first_use(source: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, which takes up to some milliseconds that an import should not wait for."""
    return cast("re.Pattern[str]", _Uncompiled(source, flags))


class cached_property(Generic[_T]):  # noqa: N801
    """Before Python 3.12 the standard one holds a lock for its whole class, which a fork can leave held for ever."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> _T:
        if instance is None:
            return cast("_T", self)
        vars(instance)[self._compute.__name__] = value = self._compute(instance)
        return value
