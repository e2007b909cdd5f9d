"""Text for people to read. The launcher's hook imports this, so it has to load on Python 3.8."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence


def some(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def few(items: Iterable[str], most: int = 5, shown: Callable[[str], str] = str) -> str:
    distinct = sorted(set(items))
    return ", ".join(map(shown, distinct[:most])) + (f" and {len(distinct) - most:,} more" if distinct[most:] else "")


def plain(text: str) -> str:
    """Control characters and the like as escapes, so that text from a trace cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
