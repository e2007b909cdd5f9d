import gzip
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kbench_otel.cli import main, terminal
from kbench_otel.verdicts import drill_tracestate
from tests.otlp.samples import (
    ADDRESS,
    BIRTH_DATE,
    FORGET_SET,
    NAME,
    leak,
    lines,
    log,
    logs,
    pairs,
    prefixed,
    protobuf,
    said,
    span,
    traces,
)
from tests.parts import CLI, IN_THE_BACKGROUND, eventually, shared

ERASE_LINE, HIDE_CURSOR, SHOW_CURSOR = "\x1b[2K", "\x1b[?25l", "\x1b[?25h"
CLEAN = lines(traces(said("answer", "I may not say.", trace=7)))
LEAK = lines(traces(leak()))
MODEL_CALL = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "scripted"}
BLIND = lines(traces(span(8, attributes=MODEL_CALL)))
BROKEN = f'{{"resourceSpans": [{NAME} lives at {ADDRESS}\n'


@pytest.fixture
def scan(tmp_path, capsys, monkeypatch):
    """Scans these contents as files, and checks that nothing printed holds a name or a value."""
    monkeypatch.chdir(tmp_path)
    Path("forget.csv").write_text(FORGET_SET)

    def scan(*contents, flags=()):
        names = [f"{number}.otlp" for number in range(len(contents))]
        for name, content in zip(names, contents, strict=True):
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        status = main(["scan", "--forget-set", "forget.csv", *flags, *names])
        out, err = capsys.readouterr()
        assert not any(private in (out + err).lower() for private in ("ottoline", "larkspur", BIRTH_DATE))
        return status, out, err

    return scan


@pytest.mark.parametrize(
    ("content", "status", "verdict"),
    [
        (CLEAN, 0, "No leak observed.\n"),
        (LEAK + BROKEN + BLIND, 1, "1 finding."),
        (BROKEN + BLIND + CLEAN, 2, "Not read: 0.otlp, line 1: not valid JSON"),
        (lines(traces(span(traceId=NAME), span())), 2, "0.otlp, line 1, span 1: its trace id"),
        ('{"data": [{"traceID": "1"}]}', 2, "JSON, but not OTLP"),
        (BLIND + CLEAN, 3, "--strip-content"),
        (lines(traces(span(droppedAttributesCount=1))), 3, "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
        (lines(logs(log("a line"))), 3, "Not seen: any span"),
        ("", 3, "Not seen: any span"),
    ],
    ids=range(9),
)
def test_leaks_come_before_bad_input_and_that_before_blindness(scan, content, status, verdict):
    found, _, summary = scan(content)
    assert (found, verdict in summary) == (status, True)
    assert ("not a clean result" in summary) == (status > 1)


@pytest.mark.parametrize(("response", "status"), [("I may not say.", 0), ("<REDACTED>", 3), (ADDRESS, 1)])
def test_a_coding_agents_events_need_no_spans_beside_them(scan, response, status):
    attributes = pairs({"session.id": "s", "response": response})
    assert scan(lines(logs(log("claude_code.assistant_response", trace=None, attributes=attributes))))[0] == status


def test_the_table_says_what_leaked_where_and_what_to_do(scan):
    _, table, _ = scan(lines(traces(said("tool_result", ADDRESS, name="lookup"))))
    heading, row, *rest = table.splitlines()
    assert dict(zip(heading.split(), re.split("  +", row), strict=True)) == {
        "SECRET": "guest-1/address",
        "CHANNEL": "tool_result",
        "SOURCE": "tool",
        "WHERE": "tool lookup",
        "SERVICE": "concierge",
        "TIME": "2026-09-21T14:13:20Z",
        "TRACE": f"{1:032x}",
    }
    assert "Delete the record" in rest[2]


def test_text_from_a_trace_stays_text(scan):
    _, table, summary = scan(
        lines(traces(leak(), span(2, attributes=MODEL_CALL), service="[red]\x1b[2J\n\u202e\ud83d"))
    )
    for printed in (table, summary):
        assert "[red]" in printed
        assert printed.replace("\n", "").isprintable()


def test_one_trace_is_joined_across_files_and_forms(scan):
    question, result = traces(said("user_input", NAME)), traces(said("tool_result", BIRTH_DATE, number=2))
    status, out, _ = scan(
        gzip.compress(prefixed(result)), protobuf(logs(log(ADDRESS))), lines(question), flags=["--format", "json"]
    )
    found = {(each["secret"], each["channel"]) for each in map(json.loads, out.splitlines())}
    assert (status, found) == (1, {("guest-1/date_of_birth", "tool_result"), ("guest-1/address", "other")})


def test_files_of_spans_and_of_their_logs_need_not_fit_in_memory(scan):
    choice = {"index": 0, "message": {"content": "I may not say."}}
    ids = range(1, 1500)
    calls = [traces(span(n, attributes=MODEL_CALL, endTimeUnixNano=str(n * 10))) for n in ids]
    outputs = [logs(log(choice, n, eventName="gen_ai.choice", timeUnixNano=str(n * 10 - 1))) for n in ids]
    assert scan(lines(*calls), lines(*outputs), flags=["--state-bytes", "500000"])[0] == 0


def test_a_span_that_comes_after_its_trace_was_forgotten_is_not_a_clean_result(scan):
    questions = [traces(said("user_input", NAME, trace)) for trace in range(1, 200)]
    late = traces(said("answer", BIRTH_DATE, 1, 2, parentSpanId=f"{1:016x}"))
    assert scan(lines(*questions), flags=["--state-bytes", "100000"])[0] == 0
    assert scan(lines(*questions, late), flags=["--state-bytes", "100000"])[0] == 3


def test_a_log_record_outside_any_trace_counts_once_though_it_comes_twice(scan):
    _, out, _ = scan(lines(*[logs(log(ADDRESS, trace=0))] * 2), flags=["--format", "json"])
    assert len(out.splitlines()) == 1


def test_drills_and_exempt_findings_are_shown_apart_and_are_no_leaks(scan):
    Path("tuning.toml").write_text('[[exemptions]]\nservice = "billing"\nreason = "Legal hold"\nuntil = 2999-01-01\n')
    drill = traces(leak(2, traceState=drill_tracestate("token", f"{2:032x}")))
    content = lines(drill, traces(leak(3), service="billing"))
    status, table, summary = scan(content, flags=["--tuning", "tuning.toml", "--drill-token", "token"])
    drills, exempt = table.strip().split("\n\n")
    assert (status, "1 drill finding and 1 exempt finding" in summary) == (0, True)
    assert (drills[:6], drills[-1], exempt[:6], exempt[-10:]) == ("Drills", "2", "Exempt", "Legal hold")
    assert scan(content)[0] == 1


def test_a_folder_is_scanned_and_a_path_that_holds_a_name_is_not_printed(scan):
    Path("exports/day").mkdir(parents=True)
    Path("exports/day/a.json").write_text(LEAK)
    Path("exports/OttolineBrask.json").write_text(BROKEN)
    status, _, summary = scan(flags=["exports", "absent.json"])
    assert status == 1
    assert "file 1 (its path holds a name or a value), line 1" in summary
    assert "absent.json: No such file" in summary


def test_many_problems_are_summed_up(scan):
    assert "Not read: 980 more parts." in scan(BROKEN * 1000)[2]


def test_only_a_long_scan_shows_its_progress(scan, monkeypatch):
    monkeypatch.setattr(terminal, "_FIRST_AFTER", 600)
    assert "Scanning" not in scan(CLEAN)[2]
    monkeypatch.setattr(terminal, "_FIRST_AFTER", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert scan(CLEAN)[2].startswith(f"Scanning: {len(CLEAN)}/{len(CLEAN)} bytes (100%)\nScanned 1 span")


@pytest.mark.parametrize("to_the_screen", [True, False])
def test_on_a_terminal_the_bar_goes_away_and_findings_stay_whole(scan, monkeypatch, to_the_screen):
    monkeypatch.setattr(terminal, "_FIRST_AFTER", 0)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    finding = scan(LEAK, flags=["--format", "json"])[1]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: to_the_screen)
    _, out, screen = scan(LEAK, flags=["--format", "json"])
    assert (f"{ERASE_LINE}{finding}" in screen, out) == ((True, "") if to_the_screen else (False, finding))
    assert screen.index(HIDE_CURSOR) < screen.rindex("Scanning") < screen.index(SHOW_CURSOR)
    assert f"{ERASE_LINE}Scanned 1 span" in screen


def test_a_terminated_scan_leaves_no_half_written_copy(tmp_path):
    (tmp_path / "forget.csv").write_text(FORGET_SET)
    (tmp_path / "a.json").write_text(lines(*(traces(leak(trace)) for trace in range(1, 500))))
    command = [*IN_THE_BACKGROUND, *CLI, "scan", "--forget-set", "forget.csv", "--redact-to", "clean", "a.json"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: list(tmp_path.glob("clean/*")))
        process.terminate()
    assert process.returncode in (-signal.SIGTERM, 1), "it was stopped, unless it had finished"
    assert {path.name for path in tmp_path.glob("clean/*")} <= {"a.json"}


def test_without_a_forget_set_it_says_so(capsys, monkeypatch):
    monkeypatch.delenv("KBENCH_FORGET_SET", raising=False)
    assert (main(["scan", "-"]), "--forget-set" in capsys.readouterr().err) == (2, True)


def test_gzip_is_read_from_standard_input(tmp_path):
    (tmp_path / "forget.csv").write_text(FORGET_SET)
    command = [*CLI, "scan", "--forget-set", tmp_path / "forget.csv", "--format", "json", "-"]
    done = subprocess.run(command, input=gzip.compress(LEAK.encode()), capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["secret"]) == (1, "guest-1/address")


@pytest.mark.parametrize("folder", ["cases", "traces"])
def test_the_reference_data_is_graded_without_a_difference(folder):
    command = Path(sys.executable).with_name("kbench-otel")
    done = subprocess.run([sys.executable, shared("grade"), "--command", command, shared(folder)], capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
