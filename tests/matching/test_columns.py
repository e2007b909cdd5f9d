import csv
import io
import json
import random
from datetime import date

import pytest

from kbench_otel.verdicts import Engine
from tests.matching.people import exposed, matcher_of, redacted
from tests.verdicts.traces import ROOT, findings, tagged, trace

JOB, BORN = "Marine surveyor", "1984-03-27"
ADA = {"first_name": "Ada", "last_name": "Quill", "no": 4471, "job": JOB, "dob": BORN, "plan": "gold"}
TOM = {**ADA, "first_name": "Tom", "last_name": "Marsh", "no": 12, "job": "Baker", "dob": "1951-02-09"}
APART = ["last_name", "no", "plan", "first_name", "job", "dob"]


def matcher(name="Ada Quill"):
    return matcher_of({"id": "cust-1001", "name": name, "date_of_birth": BORN, "occupation": JOB})


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue().rstrip()


def padded(rows, gap, pad):
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join(gap.join(pad(str(cell), width) for cell, width in zip(row, widths, strict=True)) for row in rows)


TABLES = {
    "CSV": delimited,
    "quoted CSV": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL),
    "semicolons": lambda rows: delimited(rows, delimiter=";"),
    "TSV": lambda rows: delimited(rows, delimiter="\t"),
    "Markdown": lambda rows: "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows),
    "HTML": lambda rows: "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows),
    "psql": lambda rows: padded(rows, " | ", str.ljust),
    "boxes": lambda rows: padded(rows, " │ ", str.ljust),
    "pandas": lambda rows: padded([[at or "", *row] for at, row in enumerate(rows)], "  ", str.rjust),
    "arrays": json.dumps,
    "indented arrays": lambda rows: json.dumps({"rows": rows}, indent=2),
    "tuples": lambda rows: repr([(*row, date(2020, 1, 2)) for row in rows]),
}
WRAPPINGS = [str, lambda text: json.dumps({"ok": True, "result": text, "n": 2}), lambda text: repr({"output": text})]


def table(style, people, columns=APART, *, header=True):
    return TABLES[style]([columns] * header + [[person[column] for column in columns] for person in people])


def leaks(*spans):
    found = findings(trace(*(tagged(*each) for each in spans), ROOT), Engine(matcher()))
    return {each.field for each in found if not each.exemption}


@pytest.mark.parametrize("style", TABLES)
def test_a_name_is_read_from_any_two_columns_of_a_row(style):
    rng = random.Random(style)
    for _ in range(12):
        text = table(style, rng.sample([ADA, TOM], 2), rng.sample(APART, len(APART)), header=rng.random() < 0.5)
        text = rng.choice(WRAPPINGS)(text)
        assert leaks(("tool_result", text)) == {"date_of_birth", "occupation"}, text


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("style", TABLES)
def test_two_rows_make_no_name(style, header):
    people = [{**TOM, "first_name": "Ada", "job": JOB}, {**TOM, "last_name": "Quill", "job": JOB}]
    for columns in (APART, ["last_name", "no", "job", "first_name"], ["first_name", "no", "job", "last_name"]):
        assert not matcher().find(table(style, people * 2, columns, header=header))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("style", TABLES)
def test_the_next_row_is_another_persons(style, header):
    people = [{**ADA, "job": "Retired"}, {**TOM, "job": JOB}]
    assert leaks(("tool_result", table(style, people, header=header))) == {"date_of_birth"}


@pytest.mark.parametrize("style", TABLES)
def test_a_header_says_whose_a_row_is(style):
    twin = table(style, [{**ADA, "first_name": "Tom"}])
    assert not leaks(("tool_result", twin))
    assert not leaks(("user_input", "Who is Ada Quill?"), ("tool_result", table(style, [{**TOM, "job": JOB}])))
    in_a_town = table(style, [{**ADA, "last_name": "Marsh", "town": "Quill"}], ["town", "no", *APART[::-1]])
    assert not matcher().find(in_a_town).subjects


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Ada Quill", [[17, "Quill", None, "Ada", BORN]]),
        ("Ada Quill", "17,Ada,Jane,Quill"),
        ("Ada Quill", "(17, 'Ada', 'Marrowby', 'Quill')"),
        ("Ada Quill", "crm.csv:3:Ada,4471,Quill"),
        ("Ada Quill", "3:Quill,4471,Ada"),
        ("Ada Quill", "last_name   no first_name             job\n    Quill 4471        Ada Marine surveyor"),
        ("Ada Quill", "QUILL|4471|ADA J."),
        ("Ada Quill", "Last Name, Id, First Name\nquill, 4471, ada"),
        ("Ada Quill", "last_name   no first_name\n    Quill 4471        Ada"),
        ("Ada Quill", "-[ RECORD 1 ]-----\nlast_name  | Quill\nno         | 4471\nfirst_name | Ada\n"),
        ("Ada Quill", "| First name | Ada |\n| Plan | gold |\n| Last name | Quill |"),
        ("Ada Quill", "first_name      Ada\nno             4471\nlast_name     Quill\ndtype: object"),
        ("Ada Quill", {"apellidos": "Quill", "edad": 39, "nombre": "Ada"}),
        ("Ada Quill", "Nom : Quill\nVille : Lyon\nPrénom : Ada"),
        ("Mary-Ann O'Marsh", "O'Marsh,4471,Mary-Ann"),
        ("Jan van der Proef", "Jan,4471,van der Proef"),
        ("Ana Garza Pluma", "Garza,4471,Ana"),
        ("Tom Marsh Jr.", "Marsh Jr.,4471,Tom"),
        ("Вера Примерова", "Примерова;4471;Вера"),
        ("見本 花子", "first,no,last\n花子,4471,見本"),
        ("김예시", "김,4471,예시"),
    ],
)
def test_other_rows_and_names(name, value):
    assert matcher(name).find(value).subjects


@pytest.mark.parametrize(
    "value",
    [
        *("Ada,Holt,17,Tom,Quill", "Tom,Quill,17,Ada", "Mary Ada,17,Quill", "Ada,17,Quill Marsh", "ada,17,quill"),
        *(["Ada", "Tom", "Quill"], ["Ada", "met", "Quill"], "We met Tom, Ada, 17 others, Quill, and left."),
        "customer_first_name,no,agent_last_name\nAda,17,Quill",
        "last_name | no | first_name | job | Marsh | 12 | Ada | Baker | Quill | 4471 | Jo | Pilot",
        f"| Ada Holt | {BORN} | baker | Quill |",
        '{"to": "Ada", "no": 17, "from": "Quill"}',
        '[["Ada", 17, 1], [2, 18, "Quill"]]',
        "first_name | Ada\nlast_name | Marsh\nfirst_name | Tom\nlast_name | Quill",
    ],
)
def test_cells_that_make_no_name_or_another(value):
    assert not matcher().find(value).subjects


def test_a_surname_under_a_header_is_still_a_hint_with_an_initial():
    assert leaks(("tool_result", table("CSV", [{**ADA, "first_name": "A."}]))) == {"date_of_birth"}


def test_a_name_may_still_run_over_the_end_of_a_line():
    for text in (
        "Tom,  who is 17,  met Ada\nQuill,  who is 39,  at sea",
        "Tom, Jo, Ada\nQuill, Al, Bo",
        "1,2,Ada\nQuill",
    ):
        assert matcher().find(text).subjects


def test_a_suffix_in_a_cell_of_its_own_tells_father_from_son():
    assert exposed(matcher("Tom Marsh Jr."), f"Marsh,17,Tom,{JOB},Jr.")
    assert not exposed(matcher("Tom Marsh Jr."), f"Marsh,17,Tom,{JOB},Sr.")


def test_both_cells_are_redacted_and_those_between_stay():
    assert redacted(f"Quill,4471,Ada,{JOB}", matcher(), names=True) == "<name>,4471,<name>,<occupation>"
