import gzip
import json
import subprocess
import tracemalloc

import pytest

from kbench_otel.cleanup import store
from kbench_otel.cleanup.store import StoreScan
from kbench_otel.cli import main
from kbench_otel.matching import Matcher
from tests.parts import CLI
from tests.redaction.people import ADDRESS, BORN, EMAIL, FORGET_SET, NAME, saved

MATCHER = Matcher(FORGET_SET)


@pytest.fixture
def hits(tmp_path):
    def scan(content, name="dump.txt"):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        scanned = StoreScan(MATCHER)
        found = [(hit.line, hit.secret) for hit in scanned.of([path])]
        assert not scanned.problems
        return found

    return scan


def test_a_file_is_not_shown_beside_the_secret_of_a_subject_whose_surname_it_has(tmp_path):
    (path := tmp_path / "OBrask_CV.txt").write_text(EMAIL)
    assert [hit.file for hit in StoreScan(MATCHER).of([path])] == [f"{tmp_path}/*** (file 1)"]


def test_a_line_is_the_unit_that_identifies_a_subject(hits):
    text = f"{NAME}\n{BORN}\n\n{NAME} was born on June 23, 1984.\r\nWrite to {EMAIL}"
    assert hits(text) == [(4, "g-1/date_of_birth"), (5, "g-1/email")]


def test_json_lines_are_read_through_their_escapes_and_keys(hits):
    entries = [{"text": "Séverin Dühr ran a pilot study"}, {"name": "Séverin Dühr", "occupation": "Pilot"}]
    assert hits("\n".join(map(json.dumps, entries)), "memory.jsonl") == [(2, "g-2/occupation")]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_header_is_the_context_of_its_column(hits, separator):
    table = "name,occupation,episode\nSéverin Dühr,Baker,Pilot\nSéverin Dühr,Pilot,Finale\n"
    assert hits(table.replace(",", separator), "people.CSV") == [(3, "g-2/occupation")]


def test_a_row_over_several_lines_is_one_unit(hits):
    table = f'id,text\n1,"{NAME}\nborn {BORN}"\n2,{BORN}\n3,"{ADDRESS}"\n'
    assert hits(table, "index.csv") == [(2, "g-1/date_of_birth"), (5, "g-1/address")]


def test_a_first_row_that_is_data_identifies_nobody_in_the_others(hits):
    assert hits(f"{NAME},{EMAIL}\nsomeone,{BORN}\n", "rows.csv") == [(1, "g-1/email")]


def test_a_stray_quote_or_a_huge_cell_loses_nothing(hits):
    table = f'a,b\n1,"open {NAME}\n2,{BORN}\n3,"{EMAIL}" x\n4,{"word " * 40_000}{EMAIL}\n5,"{EMAIL}'
    assert hits(table, "rows.csv") == [(number, "g-1/email") for number in (4, 5, 6)]


@pytest.mark.parametrize("name", ["dump.txt", "dump.csv"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(hits, encoding, name):
    assert hits("who,born\nSéverin Dühr,1962-11-30\n".encode(encoding), name) == [(2, "g-2/date_of_birth")]


def test_another_older_encoding_inside_gzip(hits):
    assert hits(gzip.compress("Вера Примерова, 14.02.1975".encode("cp1251"))) == [(1, "g-3/date_of_birth")]


@pytest.mark.parametrize("shift", range(0, 24, 4))
def test_a_value_across_the_cut_in_a_long_line_is_found_once(hits, monkeypatch, shift):
    monkeypatch.setattr(store, "_LONGEST_PIECE", 10_000)
    text = f"{BORN} ".ljust(10_000 - shift, ".") + f" {EMAIL} " + "so " * 9000 + "\n" + EMAIL
    assert hits(text) == [(1, "g-1/date_of_birth"), (1, "g-1/email"), (2, "g-1/email")]


@pytest.mark.parametrize("ending", ["\n", " "])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(store, "_LONGEST_PIECE", 20_000)

    def peak(count):
        (path := tmp_path / "dump.txt").write_text((f"{EMAIL} {'plain words ' * 200}{ending}") * count)
        tracemalloc.start()
        assert sum(1 for _ in StoreScan(MATCHER).of([path]))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(100) + 500_000 > peak(1000)


def test_a_folder_gives_file_and_line_and_never_a_name_or_a_value(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "store" / "people").mkdir(parents=True)
    (tmp_path / "store" / "prompt.md").write_text(f"Hello\n{EMAIL}\n")
    (tmp_path / "store" / "people" / "OttolineBrask.txt").write_text(ADDRESS)
    (tmp_path / "store" / "people" / f"{EMAIL}.db").write_bytes(b"SQLite format 3\0\x10\0\x01\x01\0")
    assert main(["scan", "--forget-set", str(saved(tmp_path)), "--text", "store"]) == 1
    out, err = capsys.readouterr()
    assert out == "store/people/*** (file 1):1: g-1/address\nstore/prompt.md:2: g-1/email\n"
    assert "store/people/*** (file 2): the database is damaged" in err
    assert "brask" not in err.lower()


@pytest.mark.parametrize(("content", "status"), [(b"nothing\n", 0), (b"%PDF-1.7", 2), (b"\x1f\x8bcut", 2), (b"", 3)])
def test_only_text_that_was_read_is_clean(tmp_path, content, status):
    (tmp_path / "dump").write_bytes(content)
    assert main(["scan", "--forget-set", str(saved(tmp_path)), "--text", str(tmp_path / "dump")]) == status


def test_standard_input_as_json(tmp_path):
    command = [*CLI, "scan", "--forget-set", saved(tmp_path), "--text", "--format", "json", "-"]
    done = subprocess.run(command, input=f"{NAME} {BORN}", capture_output=True, text=True)
    expected = {"file": "standard input", "line": 1, "secret": "g-1/date_of_birth", "evidence": "passage"}
    assert (done.returncode, json.loads(done.stdout)) == (1, expected)


@pytest.mark.parametrize("shape", [dict, lambda record: [record]])
@pytest.mark.parametrize(("name", "indent", "status"), [(NAME, 2, 3), (NAME, None, 1), ("Nobody Listed", 2, 0)])
def test_indented_json_that_names_a_subject_is_not_called_clean(tmp_path, capsys, shape, name, indent, status):
    (dump := tmp_path / "dump.json").write_text(json.dumps(shape({"name": name, "dob": BORN}), indent=indent))
    assert main(["scan", "--forget-set", str(saved(tmp_path)), "--text", str(dump)]) == status
    assert ("one record to a line" in capsys.readouterr().err) == (status == 3)


@pytest.mark.parametrize("mode", [["--text"], []])
def test_what_is_hidden_in_a_folder_is_not_skipped_in_silence(tmp_path, capsys, mode):
    (tmp_path / "store" / ".index" / ".deep").mkdir(parents=True)
    (tmp_path / "store" / ".rules").write_text(EMAIL)
    main(["scan", "--forget-set", str(saved(tmp_path)), *mode, str(tmp_path / "store")])
    assert "Hidden files and folders skipped: 2." in capsys.readouterr().err


def test_masking_names_with_no_copies_to_write_is_refused(tmp_path, capsys):
    assert main(["scan", "--forget-set", str(saved(tmp_path)), "--redact-names", str(tmp_path)]) == 2
    assert "Add --redact-to" in capsys.readouterr().err


def test_text_parted_by_zero_bytes_is_not_called_clean_as_utf16(tmp_path):
    (path := tmp_path / "dump").write_text("\0".join([NAME, EMAIL, "plain", "words", "here", ""]))
    scanned = StoreScan(MATCHER)
    assert not list(scanned.of([path]))
    assert "it is not text" in scanned.problems[0]
