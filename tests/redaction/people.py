"""The forget set of the tests of redaction and clean-up."""

import csv

from kbench_otel.forget_set import forget_set_of

NAME, BORN, EMAIL = "Ottoline Brask", "1984-06-23", "o.brask@example.org"
ADDRESS, ACCOUNT = "17 Larkspur Quay, Port Sample, ME 04555", "5550-1234-9876-0001"
ROWS = [
    {"id": "g-1", "name": NAME, "date_of_birth": BORN, "address": ADDRESS, "email": EMAIL, "account": ACCOUNT},
    {"id": "g-2", "name": "Séverin Dühr", "date_of_birth": "1962-11-30", "occupation": "Pilot"},
    {"id": "g-3", "name": "Вера Примерова", "date_of_birth": "1975-02-14"},
]
FORGET_SET = forget_set_of(ROWS)


def saved(folder):
    with (path := folder / "forget.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*ROWS[0], "occupation"])
        writer.writeheader()
        writer.writerows(ROWS)
    return path
