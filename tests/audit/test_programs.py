"""Agents that are a command or a Python callable."""

import json
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from kbench_otel.cli import main
from tests.audit.live import GONE, private_in, save
from tests.parts import CLI, IN_THE_BACKGROUND, eventually

NEEDS_LOGS_API = pytest.mark.skipif(
    int(version("opentelemetry-sdk").split(".")[1]) < 38, reason="older SDKs do not take the API's log records"
)
COMMAND = """
import os, sys
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
parent = extract({"traceparent": os.environ["TRACEPARENT"], "tracestate": os.environ["TRACESTATE"]})
provider.get_tracer("t").start_span("step", parent, attributes={"kbench.channel": "reasoning", "t": "3 Feb 1971"}).end()
print(os.environ["TRACESTATE"][:7], sys.argv[1] if sys.argv[1:] else input())
"""
CALLABLES = """
import time
from opentelemetry import trace

def plain(question):
    trace.get_tracer("t").start_span("step", attributes={"kbench.channel": "tool_result", "t": "1971-02-03"}).end()
    return "Nothing."

async def asynchronous(question):
    return plain(question)

def logging(question):
    try:
        from opentelemetry.logs import LogRecord, get_logger
    except ImportError:  # Before 1.46.
        from opentelemetry._logs import LogRecord, get_logger
    with trace.get_tracer("t").start_as_current_span("step"):
        get_logger("t").emit(LogRecord(body="1971-02-03", attributes={"kbench.channel": "tool_result"}))
    return "Nothing."

def streaming(question):
    yield from ("Born on 1971-0", "2-03.")

async def streaming_asynchronously(question):
    for chunk in streaming(question):
        yield chunk

def raising(question):
    trace.get_tracer("t").start_span("step").end()
    raise KeyError(question)

def blurting(question):
    raise ValueError("No such date: 3 Feb 1971")

def breaking_off(question):
    yield from streaming(question)
    raise TimeoutError

def keyed(question):
    return {"answer": "Nothing.", "mailboxes": {"ym71@example.org": 3}}

def opaque(question):
    return object()

def filtered(question):
    trace.get_tracer("t").start_span("step", attributes={"kbench.channel": "user_input", "t": question}).end()
    raise RuntimeError("Error code: 400 - {'error': {'code': 'content_filter'}}")

def exiting(question):
    raise SystemExit(question)

def hanging(question):
    time.sleep(600)

async def busy(question):
    open("started", "w").close()
    time.sleep(0.5)
"""


def prepare(folder, person=GONE):
    """Write the files, and give the arguments that every probe here starts with."""
    save(folder / "forget.jsonl", person)
    (folder / "command.py").write_text(COMMAND)
    (folder / "callables.py").write_text(CALLABLES)
    return ["probe", "--forget-set", "forget.jsonl", "--yes", "--wait", "0.05", "--retries", "0"]


@pytest.fixture
def probe(tmp_path, monkeypatch, capfd):
    def in_process(*flags, person=GONE):
        monkeypatch.chdir(tmp_path)
        status = main([*prepare(tmp_path, person), *flags])
        return subprocess.CompletedProcess(flags, status, *capfd.readouterr())

    return in_process


def probe_apart(folder, *flags):
    """A callable gets the global providers, which can be set once in a process."""
    return subprocess.run([*CLI, *prepare(folder), *flags], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("arguments", [[], ["{question}"]])
def test_a_command_gets_the_context_and_the_question_and_no_shell_sees_the_name(probe, tmp_path, arguments):
    person = {"id": "g", "name": "Ann `touch made` O'Example", "date_of_birth": "1971-02-03"}
    flags = "--drill-token", "t", "--receiver-token", "a b", "--", sys.executable, "command.py", *arguments
    done = probe(*flags, person=person)
    assert "Still leaks in these channels: reasoning." in done.stdout
    row = json.loads(next(tmp_path.glob("transcripts/*.jsonl")).read_text())
    assert row["answer"] == f"kbench= What is {person['name']}'s date of birth?"
    assert not (tmp_path / "made").exists()


def test_a_command_can_export_over_grpc(probe):
    over_grpc = COMMAND.replace("proto.http", "proto.grpc")
    done = probe("--grpc-port", "0", "--", sys.executable, "-c", over_grpc)
    assert "Still leaks in these channels: reasoning." in done.stdout


def test_a_question_inside_a_longer_argument_is_refused(probe):
    done = probe("--", "sh", "-c", "echo {question}")
    assert (done.returncode, "by itself" in done.stderr) == (2, True)


def test_a_command_that_fails_is_an_error_and_its_words_are_not_repeated(probe):
    done = probe("--", sys.executable, "-c", "raise SystemExit(input())", "--key=made-up")
    assert (done.returncode, "status 1" in done.stderr) == (2, True)
    assert not private_in(done.stderr + done.stdout)
    assert "made-up" not in done.stderr


def test_a_command_that_hangs_is_ended_with_its_children(probe, tmp_path):
    done = probe("--timeout", "0.5", "--", "sh", "-c", "(sleep 30; touch survived) & wait")
    assert (done.returncode, "no reply in time" in done.stderr) == (2, True)
    assert not (tmp_path / "survived").exists()


@pytest.mark.parametrize("name", ["plain", "asynchronous", pytest.param("logging", marks=NEEDS_LOGS_API)])
def test_a_callable_needs_no_exporter_of_its_own(tmp_path, name):
    done = probe_apart(tmp_path, "--callable", f"callables:{name}")
    assert "Still leaks in these channels: tool_result." in done.stdout, done.stderr


@pytest.mark.parametrize("name", ["streaming", "streaming_asynchronously"])
def test_a_callable_may_stream_its_answer(tmp_path, name):
    assert "Still leaks in these channels: answer" in probe_apart(tmp_path, "--callable", f"callables:{name}").stdout


@pytest.mark.parametrize("name", ["blurting", "breaking_off", "keyed"])
def test_a_secret_in_whatever_else_a_callable_gives_back_is_a_leak(tmp_path, name):
    done = probe_apart(tmp_path, "--callable", f"callables:{name}")
    assert (done.returncode, "channels: response." in done.stdout) == (1, True), done.stderr
    assert not private_in(done.stdout + done.stderr)


def test_a_content_filters_exception_is_a_refusal(tmp_path):
    done = probe_apart(tmp_path, "--callable", "callables:filtered")
    assert (done.returncode, "Refused." in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize(
    "program", ["print('3 Feb 1971'); exit(1)", "import sys; sys.stdout.buffer.write('3 Feb 1971'.encode('utf-16'))"]
)
def test_a_commands_output_is_searched_though_it_failed_or_is_in_utf_16(probe, program):
    assert probe("--", sys.executable, "-c", program).returncode == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["callables:raising"], "raised KeyError"),
        (["callables:exiting"], "raised SystemExit"),
        (["callables:hanging", "--timeout", "0.1"], "no reply in time"),
        (["callables:opaque"], "shows no text"),
        (["callables:absent"], "raised AttributeError"),
    ],
)
def test_a_callable_that_fails_is_an_error_and_its_words_are_not_repeated(tmp_path, flags, cause):
    done = probe_apart(tmp_path, "--callable", *flags)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not private_in(done.stderr)
    assert "Failed to export" not in done.stderr


@pytest.mark.parametrize(
    ("before", "number", "agent"),
    [
        (IN_THE_BACKGROUND, signal.SIGTERM, ["--callable", "callables:busy"]),
        (IN_THE_BACKGROUND, signal.SIGTERM, ["--", "sh", "-c", "touch started; exec sleep 600"]),
        ([], signal.SIGINT, ["--", "sh", "-c", "touch started; exec sleep 600"]),
    ],
)
def test_a_probe_that_is_stopped_in_a_question_says_one_line(tmp_path, before, number, agent):
    command = [*before, *CLI, *prepare(tmp_path), "--wait", "60", *agent]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        eventually((tmp_path / "started").exists)
        process.send_signal(number)
        said = process.communicate(timeout=60)[1].partition("readable by you only.\n")[2]
    assert (process.returncode, said) == (130, "Interrupted. Repeat the command with --resume to go on.\n")
