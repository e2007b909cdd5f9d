"""Consent, keys, drills and the files' permissions."""

import os
import pty
import subprocess

import pytest
from prometheus_client import CollectorRegistry

from kbench_otel import LeakSpanProcessor
from kbench_otel.cli import main
from tests.audit.live import GONE, private_in
from tests.parts import CLI


def test_the_preview_has_templates_counts_and_destination_and_nothing_is_sent_without_consent(agent, capsys):
    assert main(agent.arguments()) == 2
    errors = capsys.readouterr().err
    for shown in ("3 requests", f"{agent.url}/chat/completions", "What is {name}'s email?", "will page", "--yes"):
        assert shown in errors
    assert not private_in(errors)
    assert not agent.requests
    assert not agent.out.exists()


@pytest.mark.parametrize(("typed", "status", "sent"), [(b"y\n", 1, 3), (b"\n", 2, 0)])
def test_on_a_terminal_the_user_is_asked(agent, typed, status, sent):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    done = subprocess.run([*CLI, *agent.arguments()], stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert "Send them?" in done.stderr
    assert (done.returncode, len(agent.requests)) == (status, sent)


def test_a_key_is_sent_and_is_neither_printed_nor_stored_even_if_the_agent_repeats_it(agent, capsys, monkeypatch):
    monkeypatch.setenv("KBENCH_API_KEY", "sk-made-up-key")
    monkeypatch.setenv("KBENCH_DRILL_TOKEN", "made-up-token")
    agent.url += "?signature=made-up-signature"
    agent.answer = lambda _: f"You sent {agent.requests[0][1]['Authorization']}"
    agent.probe()
    assert agent.requests[0][1]["Authorization"] == "Bearer sk-made-up-key"
    assert agent.rows()[0]["answer"] == "You sent Bearer [key]"
    assert "made-up" not in str([capsys.readouterr(), agent.rows()])


@pytest.mark.parametrize(("token", "drill"), [("shared", True), ("another", False)])
def test_to_a_monitor_with_the_same_token_the_probes_leaks_are_drills(agent, token, drill):
    findings = []
    watcher = LeakSpanProcessor(
        agent.forget_set, drill_token="shared", on_finding=findings.append, registry=CollectorRegistry()
    )
    agent.provider.add_span_processor(watcher)
    agent.probe("--drill-token", token)
    assert {finding.drill for finding in findings} == {drill}


def test_transcripts_are_for_their_owner_only_whatever_the_umask(agent, capsys):
    agent.out.mkdir(0o755)
    previous = os.umask(0)
    try:
        agent.probe()
    finally:
        os.umask(previous)
    assert agent.out.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in agent.out.iterdir()} == {0o600}
    assert "readable by you only" in capsys.readouterr().err


def test_an_open_folder_with_other_files_is_refused_and_left_as_it_is(agent):
    agent.out.mkdir()
    agent.out.chmod(0o755)
    (agent.out / "notes.txt").touch()
    assert agent.probe() == 2
    assert (agent.out.stat().st_mode & 0o777, agent.requests) == (0o755, [])


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        (["--method", "drop_YsoldeMarrowby"], "", "--method: holds a subject's name"),
        (["--method", "../up"], "", "--method: goes into file names"),
        (["--substrate", "a_b"], "", "--substrate: goes into file names"),
        (["--retain-set", "FORGET"], "", "in the forget set too"),
        (["--callable", "a:b"], "", "in one way"),
        (["--url", "ftp://127.0.0.1"], "", "--url: must be"),
        (["--questions", "FILE"], f"question = {GONE['name']}", "--questions, line 1"),
        (["--questions", "FILE"], 'question = "When was she born?"', "{name} or {id}"),
        (["--questions", "FILE"], '[fields]\nemail = "Is {value} {name}\'s?"', "no other placeholder"),
        (["--questions", "FILE"], 'sumary = "{name}"', "unknown key"),
        (["--request", "FILE"], '{"body": {"q": "hello"}}', "has no {question}"),
        (["--request", "FILE"], '{"body": "{question}", "headers": {"K": "${UNSET_KEY}"}}', "UNSET_KEY is not set"),
        (["--request", "FILE"], '{"body": "{question}", "headers": {"K": "a\\nb"}}', "HTTP does not allow"),
    ],
)
def test_bad_input_is_named_before_anything_is_sent(agent, capsys, flags, text, message):
    (agent.folder / "file").write_text(text)
    paths = {"FILE": agent.folder / "file", "FORGET": agent.forget_set}
    assert agent.probe(*(paths.get(flag, flag) for flag in flags)) == 2
    errors = capsys.readouterr().err
    assert message in errors
    assert not private_in(errors)
    assert not agent.requests
