"""Regular expressions for the modules that load with the processors, before there is any forget set."""

import re
from typing import Any, cast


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
