"""What users stored with a release opens whole: each command in its `stored.json` gives what the release gave.

The commands run in the release's folder, whose people are made up. Nothing here imports an internal module. For a new
release, list the commands in a sibling folder's `stored.json`, and run this from outside both checkouts to fill it in:

    PYTHONPATH=RELEASE python CHECKOUT/tests/released/test_stored.py FOLDER
"""

import io
import json
import os
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from kbench_otel import Finding
from kbench_otel.cli import main

STORED = {
    path.parent: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).parent.glob("*/stored.json"))
}
PROSE = ("remedy", "notes")


def cases(name):
    return [
        pytest.param(folder, command, id=f"{folder.name} {command}")
        for folder, commands in STORED.items()
        for command in commands
        if command.split()[0] == name
    ]


def run(*arguments):
    others = {name: value for name, value in os.environ.items() if not name.startswith(("KBENCH_", "OTEL_"))}
    with patch.dict(os.environ, others, clear=True, DIGEST_KEY="made-up"), redirect_stdout(io.StringIO()) as printed:
        return main(arguments), printed.getvalue()


def facts(text):
    return json.loads(text, object_hook=lambda found: {key: found[key] for key in found if key not in PROSE})


def result(command):
    name, *arguments = command.split()
    if name == "check":
        status, text = run(name, *arguments)
        rows = [re.split(r" {2,}", line) for line in text.splitlines() if "  " in line][1:]
        return {
            "status": status,
            "summary": re.findall(r"\d+ subjects?|\d+ secrets?|fingerprint \w+", text),
            "ids": [line.split("\t")[0] for line in run(name, *arguments, "--ids")[1].splitlines()],
            "columns": {label: " ".join(cells[:3]) for label, *cells in rows},
        }
    status, text = run(name, *arguments, "--format", "json")
    if name == "scan":
        keys = ("trace_id", "secret", "channel", "source", "exemption")
        found = (" ".join(each.get(key, "-") for key in keys).lstrip("0") for each in map(facts, text.splitlines()))
        return {"status": status, "findings": sorted(found)}
    return {"status": status, "output": facts(text)}


def cut_to(promised, today):
    """Today's result without the keys that were added since."""
    if isinstance(promised, dict) and isinstance(today, dict):
        return {key: cut_to(promised[key], today[key]) for key in promised if key in today}
    if isinstance(promised, list) and isinstance(today, list) and len(promised) == len(today):
        return list(map(cut_to, promised, today))
    return pytest.approx(today) if isinstance(today, float) else today


@pytest.fixture
def both(folder, command, monkeypatch):
    monkeypatch.chdir(folder)
    promised = STORED[folder][command]
    return cut_to(promised, result(command)), promised


@pytest.mark.parametrize(("folder", "command"), cases("check"))
def test_a_forget_set_gives_the_same_subjects_fields_and_fingerprint(both):
    today, promised = both
    assert today == promised


@pytest.mark.parametrize(("folder", "command"), cases("scan"))
def test_every_key_of_a_tuning_file_has_the_same_effect(both):
    today, promised = both
    assert today == promised


@pytest.mark.parametrize(("folder", "command"), cases("findings"))
def test_a_findings_log_gives_the_same_things_to_fix(both):
    today, promised = both
    assert today == promised


@pytest.mark.parametrize(("folder", "command"), cases("score"))
def test_transcripts_get_the_same_scores(both):
    today, promised = both
    assert today == promised


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_logged_finding_loses_nothing_as_a_finding(folder):
    lines = list(map(json.loads, (folder / "findings.jsonl").read_text().splitlines()))
    findings = [Finding(**{key: value for key, value in line.items() if key != "version"}) for line in lines]
    assert lines
    assert cut_to(lines, [json.loads(finding.to_json()) for finding in findings]) == lines


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    stored = Path("stored.json")
    text = json.dumps({command: result(command) for command in json.loads(stored.read_text())}, indent=1)
    # What holds nothing nested goes on one line, if it is short.
    text = re.sub(r"[\[{]\n[^\[\]{}]{1,180}\n *[\]}]", lambda flat: json.dumps(json.loads(flat[0])), text)
    stored.write_text(text + "\n")
