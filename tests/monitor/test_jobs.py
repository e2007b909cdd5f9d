import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kbench_otel.monitor.jobs import Job
from tests.monitor.kit import EMAIL, PROGRAMS, send, span, started
from tests.parts import eventually


def test_whoever_waits_for_a_round_is_let_go_when_the_job_stops():
    busy, free = threading.Event(), threading.Event()
    job = Job("test", lambda: (busy.set(), free.wait()), 0.01, print)
    job.start()
    assert busy.wait(60)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(job.complete, time.monotonic() + 30)
        eventually(lambda: not job._requests.empty())
        job.stop()
        free.set()
        assert waiting.result() is True


@pytest.mark.parametrize("part", ["callback", "findings_log", "otlp", "pushgateway"])
def test_an_output_that_hangs_is_counted_for_as_long_as_it_does(start, pipe, monkeypatch, caplog, part):
    monkeypatch.setattr("kbench_otel.monitor.jobs._HUNG_AFTER", 0.05)
    free = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        outputs = {
            "callback": {"on_finding": lambda _: free.wait()},
            "findings_log": {"findings": pipe.path},
            "otlp": {"otlp_endpoint": url},
            "pushgateway": {"pushgateway": url},
        }
        monitor = start(exit_timeout=0.05, **outputs[part])
        for _ in range(300):
            send(monitor, span())
        first = eventually(lambda: monitor.snapshot().value("last_error_timestamp_seconds", part=part))
        eventually(lambda: monitor.snapshot().value("last_error_timestamp_seconds", part=part) > first)
        monitor.shutdown()
    free.set()
    assert caplog.text.count("It has hung") == 1
    assert EMAIL not in caplog.text


def test_findings_that_a_hung_callback_never_got_are_counted_at_the_exit(start, caplog):
    free = threading.Event()
    monitor = start(on_finding=lambda _: free.wait(), exit_timeout=0.1)
    for _ in range(3):
        send(monitor, span())
    eventually(lambda: monitor.snapshot().value("leaks_total") == 3)
    monitor.shutdown()
    free.set()
    assert monitor.snapshot().value("errors_total", part="callback") >= 3
    assert "The exit left 3 findings behind." in caplog.text


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        os.set_blocking(reader.fileno(), True)
        reader.path = path
        yield reader


def test_the_scan_waits_for_a_reader_that_is_behind_so_that_memory_is_bounded_and_nothing_is_lost(
    start, pipe, monkeypatch
):
    monkeypatch.setattr("kbench_otel.monitor.jobs._MOST_WAITING", 5)
    monitor, spans = start(findings=pipe.path, exit_timeout=60), [span() for _ in range(400)]
    assert all(send(monitor, each) for each in spans)
    assert not monitor.force_flush(300)
    assert monitor.snapshot().value("leaks_total") < 400
    assert [json.loads(pipe.readline())["trace_id"] for _ in spans] == [each.trace_id for each in spans]


LEAKS = """
from agent import *
import signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
monitor.on_shutdown(lambda: print(int(monitor.snapshot().value("errors_total")), file=open("errors", "w")))
for _ in range(400):
    answer()
while monitor.snapshot().value("records_total") < 400:
    time.sleep(0.01)
"""


def test_the_exit_outlasts_its_time_limit_for_a_reader_that_still_reads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with started("-c", LEAKS, KBENCH_FINDINGS="/dev/stdout", KBENCH_EXIT_TIMEOUT=1) as process:
        read = [time.sleep(0.015) or json.loads(line) for line in process.stdout]
        assert (len(read), process.wait(120), process.stderr.read()) == (400, 0, "")


@pytest.mark.parametrize("reader", ["dead", "deaf", "deaf to errors too"])
def test_a_reader_that_takes_nothing_cannot_hold_the_exit_and_the_loss_is_counted(tmp_path, reader):
    variables = {"PYTHONPATH": str(PROGRAMS), "KBENCH_FINDINGS": "/dev/stdout", "KBENCH_EXIT_TIMEOUT": "0.2"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT if "errors" in reader else subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", LEAKS], env=os.environ | variables, cwd=tmp_path, **pipes) as process:
        if reader == "dead":
            process.stdout.peek()
            process.stdout.close()
        assert process.wait(120) == 0
        lost = int((tmp_path / "errors").read_text())
        assert lost > 0
        assert reader == "dead" or lost + process.stdout.read().count(b"}\n") >= 400
        assert not process.stderr or b"did not reach the findings log" in process.stderr.read()
