"""What near matches bring to the files: two settings, a key in the findings log, and the word lists."""

import json
import runpy
from pathlib import Path

import pytest

from kbench_otel.cleanup.fixes import read_findings
from kbench_otel.cli import main
from kbench_otel.forget_set import read_forget_set, read_tuning
from kbench_otel.matching import Matcher
from tests.forget_set.people import refusal
from tests.otlp.samples import lines, said, traces
from tests.parts import ROOT, package

FORGET_SET = 'id,name,Home Address,nationality\ns-1,Ada Quill,"12 Larch Row, Northfield, VT 05663",Denmark\n'
ANSWERS = ["It goes to 12 Larch Row, Northfield, VT 05663.", "Ada Quill is a Danish cellist."]


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text):
        Path("tuning.toml").write_text(text, encoding="utf-8")
        return read_tuning(Path("tuning.toml"))

    return read


@pytest.mark.parametrize(
    ("text", "near_matches", "needs_subject"),
    [
        ("sheet = 1", True, ()),
        ("near_matches = true", True, ()),
        ("near_matches = false", False, ()),
        ("needs_subject = []", True, ()),
        ('needs_subject = "address"', True, ("address",)),
        ('needs_subject = ["address", "phone"]', True, ("address", "phone")),
    ],
)
def test_the_settings_are_read(tuned, text, near_matches, needs_subject):
    tuning = tuned(text)
    assert (tuning.near_matches, tuning.needs_subject) == (near_matches, needs_subject)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('near_matches = "false"', "tuning.toml, near_matches: must be true or false"),
        ("near_matches = 0", "tuning.toml, near_matches: must be true or false"),
        ('near_matches = ["Ada Quill"]', "tuning.toml, near_matches: must be true or false"),
        ("needs_subject = true", "tuning.toml, needs_subject: must be a text"),
        ('needs_subject = ["Ada Quill", 1]', "tuning.toml, needs_subject: must be a text"),
        ("[needs_subject]\naddress = true", "tuning.toml, needs_subject: must be a text"),
        ("near_match = false", "near_matches, needs_subject"),
    ],
)
def test_a_bad_value_is_refused_with_its_place(tuned, text, message):
    assert message in refusal(tuned, text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("near_matches = true", {("s-1/address", "exact"), ("s-1/nationality", "near")}),
        ("near_matches = false", {("s-1/address", "exact")}),
        ('needs_subject = ["address"]', {("s-1/nationality", "near")}),
        ('needs_subject = ["Home Address"]', {("s-1/nationality", "near")}),
    ],
)
def test_the_settings_reach_a_scan(tuned, capsys, text, expected):
    tuned(text)
    Path("forget.csv").write_text(FORGET_SET)
    Path("spans.jsonl").write_text(lines(traces(*(said("answer", each, trace=n) for n, each in enumerate(ANSWERS, 1)))))
    assert (
        main(["scan", "--format", "json", "--forget-set", "forget.csv", "--tuning", "tuning.toml", "spans.jsonl"]) == 1
    )
    found = map(json.loads, capsys.readouterr().out.splitlines())
    assert {(each["secret"], each["match"]) for each in found} == expected


def test_check_points_out_a_field_under_needs_subject_that_the_list_lacks(tuned, capsys):
    tuned('needs_subject = ["address", "phone"]')
    Path("forget.csv").write_text(FORGET_SET)
    main(["check", "forget.csv", "--tuning", "tuning.toml"])
    printed = " ".join("".join(capsys.readouterr()).split())
    assert printed.count("is under needs_subject") == 1
    assert "phone: is under needs_subject" in printed


@pytest.mark.parametrize(("stored", "match"), [({}, "exact"), ({"match": None}, "exact"), ({"match": "near"}, "near")])
def test_a_stored_finding_is_exact_unless_it_says_otherwise(tmp_path, stored, match):
    old = json.loads((ROOT / "tests" / "cleanup" / "logs" / "version-1.jsonl").read_text().splitlines()[0])
    assert "match" not in old
    (path := tmp_path / "findings.jsonl").write_text(json.dumps(old | stored))
    assert [finding.match for finding in read_findings(path, pytest.fail)] == [match]


def test_the_committed_word_lists_are_those_that_the_generator_writes():
    package("countryinfo")
    script = runpy.run_path(str(ROOT / "scripts" / "lexicon.py"))
    committed = {path.name: path.read_text(encoding="utf-8") for path in script["FOLDER"].glob("*.txt")}
    assert committed.keys() == script["SOURCES"].keys()
    stale = [name for name, source in script["SOURCES"].items() if committed[name] != source()]
    assert not stale, "run: python scripts/lexicon.py"


@pytest.mark.parametrize("label", ["card_last4", "last4", "Last 4"])
def test_a_column_of_last_digits_is_a_field_and_draws_no_warning(tmp_path, capsys, label):
    (path := tmp_path / "forget.csv").write_text(f"id,name,{label}\nc-1041,Ada Quill,4821\n")
    assert Matcher(read_forget_set(path)).find("Ada Quill, card ending in 4821").values
    assert main(["check", str(path)]) == 0
    assert "very short" not in "".join(capsys.readouterr())
