import os
import subprocess

from kbench_otel.cli import main
from kbench_otel.forget_set import read_forget_set
from tests.forget_set.people import PRIVATE, as_csv
from tests.parts import CLI

UNTIDY = """Erasure requests;;;;;
First Name;Last Name;DOB;E-mail;Country;Notes
Ada;Quill;27/03/1984;ada@example.org;Norway;Glass blower
Zoë;Brandt;05/11/1990;N/A;Norway;
"""


def check(tmp_path, capsys, text, *options):
    (tmp_path / "forget.csv").write_text(text, encoding="utf-8")
    status = main(["check", str(tmp_path / "forget.csv"), *options])
    printed = "".join(capsys.readouterr()).replace(str(tmp_path / "forget.csv"), "forget.csv")
    assert not [private for private in PRIVATE if private in printed]
    return status, [" ".join(line.split()) for line in printed.splitlines()]


def test_it_says_how_each_column_was_read_and_what_is_weak(tmp_path, capsys):
    (tmp_path / "tuning.toml").write_text('[columns]\nNotes = "ignore"')
    status, lines = check(tmp_path, capsys, UNTIDY, "--tuning", str(tmp_path / "tuning.toml"))
    assert status == 0
    assert lines[0] == "forget.csv: CSV, UTF-8, separated by ';', header in row 2"
    assert lines[1].startswith("2 subjects, 5 secrets, fingerprint ")
    assert {"DOB date_of_birth date 2 with its subject", "E-mail email email 1 alone", "Notes (ignore) 1"} < set(lines)
    assert 'warning: email, row 4: placeholder such as "N/A", which is never matched.' in lines


def test_it_leads_from_a_made_id_to_its_row(tmp_path, capsys):
    _, lines = check(tmp_path, capsys, UNTIDY, "--ids")
    ada, zoe = read_forget_set(tmp_path / "forget.csv").subjects
    assert lines == [f"{ada} row 3", f"{zoe} row 4"]


def test_it_never_prints_an_id_that_is_personal_data(tmp_path, capsys):
    text = as_csv().replace("s-1", "ada@example.org")
    assert any(line.startswith("warning: id, row 2: is itself personal") for line in check(tmp_path, capsys, text)[1])
    assert check(tmp_path, capsys, text, "--ids")[1][1:] == ["s-2 row 3", "s-3 row 4"]


def test_a_doubtful_date_ends_with_status_2_until_the_order_is_given(tmp_path, capsys):
    text = UNTIDY.replace("27/03", "07/03")
    message = "kbench-otel: forget.csv, row 3, DOB: could be day/month or month/day."
    assert check(tmp_path, capsys, text) == (2, [f"{message} Pass --date-order, or write YYYY-MM-DD."])
    assert check(tmp_path, capsys, text, "--date-order", "dmy")[0] == 0


def test_it_reads_a_pipe_and_prints_any_label_harmlessly_in_any_locale():
    text = "id,name,Größe\x1b]0;x\x07\ns-1,Ada Quill,N/A\ns-2,Ivo Marsh,tall\n"
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output([*CLI, "check", "-"], input=text.encode(), env=environment)
    assert b"warning: gr\\xf6\\xdfe" in printed
    assert b"\x1b" not in printed


def test_a_file_that_is_named_after_its_subject_is_not_named(tmp_path, capsys):
    (path := tmp_path / "erasure_ada-quill.csv").write_text(as_csv(), encoding="utf-8")
    assert main(["check", str(path)]) == 0
    assert "erasure_•••-•••.csv (" in capsys.readouterr().out.splitlines()[0]


def test_it_says_what_is_left_out_and_its_advice_brings_that_back(tmp_path, capsys):
    text = "id,name,DOB,Contact owner\ns-1,Ada Quill,1984-03-27,Zoë Brandt\n"
    _, lines = check(tmp_path, capsys, text)
    assert "Contact owner (left out) 1" in lines
    (advice,) = (line for line in lines if line.startswith("left out: Contact owner: who keeps the record."))
    (tmp_path / "tuning.toml").write_text("[columns]\n" + advice.partition(" put ")[2].partition(" under ")[0])
    _, lines = check(tmp_path, capsys, text, "--tuning", str(tmp_path / "tuning.toml"))
    assert "Contact owner contact_owner text 1 with its subject" in lines
