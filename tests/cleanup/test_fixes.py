"""`logs/version-1.jsonl` stands for the logs that users have stored. It must open for ever, so never edit it."""

import csv
import gzip
import io
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from kbench_otel.cleanup.fixes import read_findings
from kbench_otel.cli import main
from kbench_otel.finding import REMEDIES
from kbench_otel.forget_set.subjects import pseudonym
from tests.parts import CLI

LOG = Path(__file__).parent / "logs" / "version-1.jsonl"
LINES = LOG.read_text().splitlines()


def trace(number):
    return f"{number:032x}"


@pytest.fixture
def findings(capsys):
    def run(*arguments, status=0):
        assert main(["findings", *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


def summary(output):
    return [(fix["standing"], fix["thing"], fix["name"], fix["findings"]) for fix in json.loads(output.out)["fixes"]]


def log_of(folder, **changes):
    (path := folder / "findings.jsonl").write_text(json.dumps(json.loads(LINES[1]) | changes))
    return path


def test_findings_are_grouped_by_the_thing_to_fix_with_drills_and_exemptions_apart(findings):
    assert summary(findings(LOG, "--format", "json")) == [
        ("leak", "tool", "lookup", 4),
        ("leak", "document", "doc-7", 2),
        ("leak", "prompt", "", 1),
        ("leak", "model", "m-1", 1),
        ("leak", "user input", "", 1),
        ("exempt", "tool", "lookup", 1),
        ("drill", "tool", "lookup", 1),
    ]


def test_a_fix_takes_in_what_followed_from_its_origin(findings):
    report = json.loads(findings(LOG, "--format", "json").out)
    assert report["period"] == {"first": "2026-11-01T09:00:00Z", "last": "2026-11-08T08:00:00Z"}
    assert report["fixes"][0] == {
        "standing": "leak",
        "source": "tool",
        "thing": "tool",
        "name": "lookup",
        "services": ["support"],
        "channels": ["answer", "tool_args", "tool_result"],
        "fields": ["address", "date_of_birth"],
        "findings": 4,
        "traces": 2,
        "subjects": 2,
        "first_seen": "2026-11-01T09:00:00Z",
        "last_seen": "2026-11-02T10:00:00Z",
        "trace_ids": [trace(2), trace(1)],
        "remedy": REMEDIES["tool"],
        "subject_ids": ["g-1", "g-2"],
        "conversation_ids": ["c-1"],
    }


def test_every_format_lists_every_subject_and_conversation_of_a_fix(findings, tmp_path):
    chats = [f"chat {number:02}" for number in range(30)]
    changes = [{"trace_id": trace(n), "conversation_id": chat} for n, chat in enumerate(chats)]
    changes += [{"trace_id": trace(0), "channel": "summary"}, {"trace_id": trace(99), "secret": "g-2/address"}]
    sound = json.loads(LINES[1]) | {"conversation_id": None, "secret": "g-1/address"}
    (log := tmp_path / "log").write_text("\n".join(json.dumps(sound | each) for each in changes))

    (fix,) = json.loads(findings(log, "--format", "json").out)["fixes"]
    (row,) = csv.DictReader(io.StringIO(findings(log, "--format", "csv").out))
    assert (fix["subject_ids"], fix["conversation_ids"]) == (["g-1", "g-2"], chats)
    assert (row["subject_ids"], shlex.split(row["conversation_ids"])) == ("g-1 g-2", chats)
    table = findings(log).out.partition("CONVERSATION\n")[2].partition("\n\n")[0]
    assert [re.split(" {2,}", line)[1:] for line in table.splitlines()] == [
        *(["g-1", "support", chat] for chat in chats),
        ["g-2", "support", "(not recorded)"],
    ]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--channel", "answer"], [("leak", "tool", "lookup", 1), ("leak", "model", "m-1", 1)]),
        (["--service", "billing"], [("leak", "prompt", "", 1), ("leak", "document", "doc-7", 1)]),
        (["--subject", "eu/g-3"], [("leak", "document", "doc-7", 1)]),
        (["--since", "2026-11-03", "--until", "2026-11-03"], [("leak", "document", "doc-7", 2)]),
        (["--until", "2026-11-01T11:00:00.5+02:00"], [("leak", "tool", "lookup", 1)]),
        (["--subject", "g"], []),
    ],
)
def test_filters(findings, flags, expected):
    assert summary(findings(LOG, "--format", "json", *flags)) == expected


@pytest.mark.parametrize("flags", [["--since", "yesterday"], ["--since", "2026-11-03", "--until", "2026-11-02"]])
def test_a_bad_time_names_its_flag(findings, flags):
    assert "--since" in findings(LOG, *flags, status=2).err


def test_for_one_subject_every_format_lists_every_trace_to_purge(findings):
    traces = [trace(number) for number in (1, 3, 7, 8)]
    listed = json.loads(findings(LOG, "--subject", "g-1", "--format", "json").out)["traces_to_purge"]
    assert [(it["trace_id"], it["sampled"]) for it in listed] == [(it, it != trace(3)) for it in traces]
    rows = csv.DictReader(io.StringIO(findings(LOG, "--subject", "g-1", "--format", "csv").out))
    assert sorted(row["trace_ids"] for row in rows) == traces
    table = findings(LOG, "--subject", "g-1").out.partition("4 traces to purge")[2]
    assert [it for it in traces if it in table] == traces


def test_a_subject_whose_id_is_personal_data_is_found_under_its_pseudonym(findings, tmp_path):
    log = log_of(tmp_path, secret=f"{pseudonym('o.brask@example.org')}/address")
    out = findings(log, "--subject", "o.brask@example.org").out
    assert "1 trace to purge" in out
    assert "brask" not in out


def test_the_table_gives_the_period_and_the_remedies(findings):
    out = findings(LOG).out
    assert "2026-11-01T09:00:00Z to 2026-11-08T08:00:00Z" in out
    assert out.index("document doc-7") < out.index("Exempt") < out.index("Drills") < out.index(REMEDIES["retrieval"])


def test_rotated_gzipped_and_piped_logs_add_up_and_count_a_repeat_once(findings, tmp_path):
    (tmp_path / "log.2").write_bytes(gzip.compress("\n".join(LINES[:5]).encode()))
    (tmp_path / "log.1").write_bytes(b"\0" * (3 << 20) + "\r\n".join(LINES[3:8]).encode())
    command = [*CLI, "findings", "--format", "json", "-", tmp_path / "log.1", tmp_path / "log.2"]
    done = subprocess.run(command, input=gzip.compress("\n".join(LINES[8:]).encode()), capture_output=True, check=True)
    assert done.stdout.decode() == findings(LOG, "--format", "json").out


def test_broken_lines_are_named_and_not_repeated_and_the_rest_is_read(findings, tmp_path):
    sound = json.loads(LINES[1])
    broken = ['{"private', '"private"', '{"private": 1}', "[" * 5000, "private" * 400_000, "\udcff private"]
    broken += [json.dumps(sound | change) for change in ({"time": "private"}, {"tool": ["private"]}, {"drill": "no"})]
    (path := tmp_path / "log").write_text("\n".join([*broken, LINES[1]]), errors="surrogateescape")
    (cut := tmp_path / "cut.gz").write_bytes(gzip.compress(LINES[1].encode() + b"\n")[:-6])
    output = findings(tmp_path / "absent", path, cut, "--format", "json", status=2)
    assert summary(output) == [("leak", "tool", "lookup", 1)]
    assert [f"log, line {number}:" in output.err for number in range(1, 11)] == [True] * 9 + [False]
    assert "absent: No such file" in output.err
    assert "cut.gz: the gzip data is damaged" in output.err
    assert "private" not in output.err


def test_a_later_version_with_new_keys_and_words_is_read(findings, tmp_path):
    path = log_of(tmp_path, version=2, region={"a": 1}, source="cache", channel="voice")
    assert summary(findings(path, "--format", "json")) == [("leak", "unknown source", "", 1)]


def test_what_is_written_today_is_read_back(tmp_path):
    old = list(read_findings(LOG, pytest.fail))
    (path := tmp_path / "log").write_text("\n".join(finding.to_json() for finding in old))
    assert list(read_findings(path, pytest.fail)) == old
    assert len(old) == len(LINES)


def test_an_empty_log_says_so(findings, tmp_path):
    (tmp_path / "log").touch()
    assert findings(tmp_path / "log").out.strip() == "The log holds no finding."


@pytest.mark.parametrize("tool", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", 'a",=1'])
def test_a_name_stays_text_in_a_spreadsheet(findings, tmp_path, tool):
    header, row = csv.reader(
        io.StringIO(findings(log_of(tmp_path, tool=tool, conversation_id=tool), "--format", "csv").out)
    )
    assert len(row) == len(header)
    assert not [cell for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_name_stays_text_in_a_terminal(findings, tmp_path):
    assert "tool \\x1b[2J\\ud800" in findings(log_of(tmp_path, tool="\x1b[2J\ud800")).out


def test_a_file_that_is_no_log_is_not_called_empty_and_does_not_flood_the_terminal(findings, tmp_path):
    (tmp_path / "traces").write_text("{}\n" * 1000)
    output = findings(tmp_path / "traces", status=2)
    assert not output.out
    assert output.err.splitlines()[20:] == ["Not read: and 980 more."]


def test_a_name_given_as_the_subject_is_explained_and_not_repeated(findings):
    output = findings(LOG, "--subject", "Ottoline Brask")
    assert "takes a subject's id" in output.out
    assert "Brask" not in output.out + output.err
