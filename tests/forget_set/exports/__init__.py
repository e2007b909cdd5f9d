"""The exports of `columns.txt`, and what a reader makes of their ids and fields.

`released.json` has that for the first release. To write it again, run this from outside both checkouts:

    PYTHONPATH=RELEASE python CHECKOUT/tests/forget_set/exports/__init__.py
"""

import csv
import io
import json
from pathlib import Path

from kbench_otel.errors import InputError
from kbench_otel.forget_set import Tuning, parse_forget_set

RELEASED = Path(__file__).with_name("released.json")


def exports(path=Path(__file__).with_name("columns.txt")):  # noqa: B008
    sections = (section.strip().splitlines() for section in path.read_text(encoding="utf-8").split("\n# ")[1:])
    return {name: [line.split(" | ") for line in lines] for name, *lines in sections}


def saved(columns):
    text = io.StringIO()
    csv.writer(text).writerows(zip(*(column[:3] for column in columns), strict=True))
    return text.getvalue().encode()


def files():
    """Each export as it is, and without its id column."""
    for name, columns in exports().items():
        yield name, saved(columns)
        if len(rest := [column for column in columns if column[3] != "id"]) < len(columns):
            yield f"{name} without ids", saved(rest)


def ids_and_fields(data):
    """None if the file is refused, even with a date order."""
    for order in (None, "dmy"):
        try:
            forget_set = parse_forget_set(data, "export", Tuning(date_order=order), modified=1_798_000_000)
        except InputError:
            continue
        return {"date_order": order, "ids": sorted(forget_set.subjects), "fields": " ".join(forget_set.kinds)}
    return None


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(ids_and_fields(data), ensure_ascii=False)}" for name, data in files())
    RELEASED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
