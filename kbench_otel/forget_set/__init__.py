"""Read and check the forget set and the tuning file.

The readers are imported on first use, so that importing the types costs the agent next to nothing.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from kbench_otel.forget_set.subjects import ForgetSet, Subject
from kbench_otel.forget_set.tuning import DEFAULT_TUNING, Exemption, Kind, Tuning

__all__ = [
    "DEFAULT_TUNING",
    "Exemption",
    "ForgetSet",
    "Kind",
    "Paths",
    "Subject",
    "Tuning",
    "forget_set_of",
    "parse_forget_set",
    "read_forget_set",
    "read_tuning",
]

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""A file or a folder, or several."""


def read_forget_set(
    path: Paths,
    tuning: Tuning = DEFAULT_TUNING,
    *,
    seal_key_file: str | None = None,
    tuning_file: str | None = None,
    tell: Callable[[str], object] | None = None,
) -> ForgetSet:
    """The union of the files. The key's and the tuning's may lie among them. `tell` gets what a user should know."""
    from kbench_otel.forget_set.folders import files_of
    from kbench_otel.forget_set.union import read_union

    paths = [path] if isinstance(path, str | os.PathLike) else path
    return read_union(files_of(paths, besides=(seal_key_file, tuning_file), tell=tell), tuning, seal_key_file, tell)


def parse_forget_set(
    data: bytes, name: str, tuning: Tuning = DEFAULT_TUNING, *, modified: float, seal_key_file: str | None = None
) -> ForgetSet:
    """A forget set that is not in a file, such as a command's output. Messages call it `name`."""
    from kbench_otel.forget_set.union import Printed, opened, without_table

    return without_table(opened(Printed(data, name, modified), tuning, seal_key_file))


def forget_set_of(rows: Iterable[Mapping[str, object]], tuning: Tuning = DEFAULT_TUNING) -> ForgetSet:
    """A forget set from rows in memory, read as if they were JSON Lines."""
    from kbench_otel.forget_set.reading import read_in_memory

    return read_in_memory(rows, tuning)


def read_tuning(path: str | os.PathLike[str] | None, *, date_order: str | None = None) -> Tuning:
    """`date_order` overrides the file's."""
    from kbench_otel.forget_set.tuning_file import read_tuning_file

    return read_tuning_file(path, date_order)
