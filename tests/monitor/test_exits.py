import signal
import socket
import threading

import pytest

from kbench_otel.monitor import jobs
from tests.monitor.kit import PROGRAMS, lines, run, scan, span, started
from tests.parts import eventually

TERMINATE = "os.kill(os.getpid(), signal.SIGTERM); time.sleep(600)"
RAISE_AGAIN = "signal.signal(signal.SIGTERM, signal.SIG_DFL); signal.raise_signal(signal.SIGTERM)"


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("pass", 0),
        ("sys.exit(7)", 7),
        ("1 / 0", 1),
        ("os._exit(9)", 9),
        (TERMINATE, -signal.SIGTERM),
        (RAISE_AGAIN, -signal.SIGTERM),
    ],
    ids=["return", "sys.exit", "exception", "os._exit", "SIGTERM", "as uvicorn does"],
)
def test_each_ending_scans_what_is_queued_and_keeps_its_status(findings, ending, status):
    result = run(f"""
import os, signal, sys
monitor.on_shutdown(lambda: print("last words", flush=True))
with tracer.start_as_current_span("request", end_on_exit=False):
    queued_leak()
    tracer.start_span("http", attributes={{"url.full": "https://example.org/?to=" + EMAIL}}).end()
with tracer.start_as_current_span("request", end_on_exit=False):
    tracer.start_span("http", attributes={{"url.full": "https://example.org/?to=" + EMAIL}}).end()
{ending}
""")
    assert result[:2] == (status, "last words\n")
    assert [line["channel"] for line in lines(findings)] == ["answer", "other"]


@pytest.mark.parametrize("order", ["{handle}; {watch}", "{watch}; {handle}"], ids=["handler first", "monitor first"])
@pytest.mark.parametrize("leave", ["sys.exit", "os._exit"])
def test_the_application_s_handler_runs_and_its_last_spans_are_scanned(findings, order, leave):
    setup = order.format(handle="previous = signal.signal(signal.SIGTERM, handler)", watch="import agent")
    program = f"""
import os, signal, sys, time
def handler(*arguments):
    if callable(previous):
        previous(*arguments)
    agent.queued_leak()
    {leave}(42)
{setup}
agent.queued_leak()
{TERMINATE}
"""
    with started("-c", program) as process:
        assert (process.wait(120), process.stderr.read()) == (42, "")
    assert len(lines(findings)) == 2


def test_a_handler_that_ends_by_the_signal_itself_loses_nothing(findings):
    program = f"""
import os, signal, time
def handler(number, _):
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
signal.signal(signal.SIGTERM, handler)
import agent
agent.queued_leak()
{TERMINATE}
"""
    with started("-c", program) as process:
        assert process.wait(120) == -signal.SIGTERM
    assert len(lines(findings)) == 1


@pytest.mark.parametrize("handler", ["signal.SIG_IGN", "lambda *_: None"])
def test_an_application_that_outlives_sigterm_is_still_watched(handler):
    program = f"""
import signal
signal.signal(signal.SIGTERM, {handler})
import agent
signal.raise_signal(signal.SIGTERM)
agent.answer()
agent.show("leaks_total")
"""
    with started("-c", program) as process:
        assert process.communicate(timeout=120) == ("1\n", "")


def test_sigterm_during_the_last_scan_lets_it_finish(findings):
    status, _, errors = run("""
import os, signal
monitor.submit(0.3, time.sleep, 0)
monitor.submit(None, lambda _: os.kill(os.getpid(), signal.SIGTERM), 0)
queued_leak()
monitor.shutdown()
time.sleep(600)
""")
    assert (status, errors, len(lines(findings))) == (-signal.SIGTERM, "", 1)


def test_the_last_scan_has_a_time_limit_and_what_it_leaves_is_counted():
    program = """
monitor.on_shutdown(lambda: show("gaps_total", service_name="shop", reason="shed"))
queued_leak(behind=600)
"""
    status, output, errors = run(program, KBENCH_EXIT_TIMEOUT=0.5)
    assert (status, output, errors.count("--exit-timeout")) == (0, "1\n", 1)


def test_a_monitor_can_be_made_off_the_main_thread(findings):
    program = """
import threading
thread = threading.Thread(target=lambda: __import__("agent").queued_leak())
thread.start()
thread.join()
"""
    with started("-c", program) as process:
        assert process.communicate(timeout=120) == ("", "")
    assert len(lines(findings)) == 1


def test_a_child_that_is_terminated_as_soon_as_it_is_forked_still_ends():
    status, output, _ = run("""
import multiprocessing, os, pickle
for _ in range(20):
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[600])
    child.start()
    child.terminate()
    child.join()
    assert child.exitcode == -15
print(pickle.loads(pickle.dumps(os._exit)) is os._exit)
""")
    assert (status, output) == (0, "True\n")


def test_a_child_restarts_though_another_thread_held_a_lock_at_the_fork():
    code = """
import os, signal, threading
from kbench_otel.matching.scene import Scene
from kbench_otel.monitor.workers import _shared_files
[file] = _shared_files.values()
locks = [file._guard, *(each.lock for each in vars(Scene).values() if hasattr(each, "lock"))]
held = threading.Event()
def hold():
    [lock.acquire() for lock in locks], held.set(), time.sleep(100)
threading.Thread(target=hold, daemon=True).start()
held.wait()
if not (child := os.fork()):
    answer()
    show("leaks_total")
    os.kill(os.getpid(), signal.SIGKILL)
os.waitpid(child, 0)
os.kill(os.getpid(), signal.SIGKILL)
"""
    assert run(code)[1] == "1\n"


def test_forks_in_the_midst_of_scanning_neither_hang_nor_count_a_leak_twice(findings):
    status, output, errors = run(
        """
import os
for _ in range(15):
    for _ in range(30):
        answer()
    time.sleep(0.02)
    if not os.fork():
        answer()
        os._exit(0)
assert all(os.wait()[1] == 0 for _ in range(15))
show("leaks_total")
""",
        PYTHONWARNINGS="ignore::DeprecationWarning",
    )
    assert (status, output, errors) == (0, "465\n", "")
    assert len({line["trace_id"] for line in lines(findings)}) == len(lines(findings)) == 465


def test_sigterm_at_any_moment_of_a_child_s_start_or_end_does_not_stall_it():
    status, _, errors = run("""
import os, random, signal, time, warnings
warnings.simplefilter("ignore")
pauses = random.Random(1)
for _ in range(60):
    if not (child := os.fork()):
        answer()
        os._exit(0)
    time.sleep(pauses.random() * 0.03)
    os.kill(child, signal.SIGTERM)
    os.waitpid(child, 0)
""")
    assert (status, errors) == (0, "")


HOOKS = """
import os, signal, threading, time
from kbench_otel import LeakMonitor
def hooks():
    return os._exit, signal.raise_signal, signal.getsignal(signal.SIGTERM)
"""


def outcome(program, **variables):
    with started("-c", HOOKS + program, **variables) as process:
        return (*process.communicate(timeout=120), process.returncode)


@pytest.mark.parametrize("handler", ["signal.SIG_DFL", "print"])
def test_the_last_monitor_to_stop_takes_every_hook_out_and_a_new_one_puts_them_back(findings, handler):
    assert outcome(
        f"""
signal.signal(signal.SIGTERM, {handler})
before = hooks()
first, second = LeakMonitor(), LeakMonitor()
first.shutdown()
assert not set(hooks()) & set(before)
if not os.fork():
    second.shutdown()
    os._exit(hooks() != before)
assert os.wait()[1] == 0 and not set(hooks()) & set(before)
second.shutdown()
assert hooks() == before
import agent
agent.queued_leak()
os._exit(3)
""",
        PYTHONWARNINGS="ignore::DeprecationWarning",
    ) == ("", "", 3)
    assert len(lines(findings)) == 1


@pytest.mark.parametrize("inner", ["os._exit", "original"], ids=["wrapped", "replaced"])
def test_hooks_that_were_put_over_ours_stay_and_a_new_monitor_is_still_heard(findings, inner):
    assert outcome(f"""
import functools
original, monitor = os._exit, LeakMonitor()
@functools.wraps({inner})
def theirs(status, inner={inner}):
    print("theirs", flush=True)
    inner(status)
os._exit = theirs
signal.signal(signal.SIGTERM, print)
monitor.shutdown()
assert os._exit is theirs and signal.getsignal(signal.SIGTERM) is print
import agent
agent.queued_leak()
os._exit(3)
""") == ("theirs\n", "", 3)
    assert len(lines(findings)) == 1


@pytest.mark.parametrize(
    ("handler", "expected"), [("signal.SIG_DFL", ("", "", -15)), ("lambda *_: print('got')", ("got\nTrue\n", "", 0))]
)
def test_after_a_shutdown_off_the_main_thread_sigterm_does_what_it_did_before(handler, expected):
    assert expected == outcome(f"""
signal.signal(signal.SIGTERM, {handler})
before = hooks()
(thread := threading.Thread(target=LeakMonitor().shutdown)).start()
thread.join()
assert hooks()[:2] == before[:2]
signal.raise_signal(signal.SIGTERM)
print(hooks() == before)
""")


def test_an_abrupt_exit_with_nothing_queued_waits_for_no_thread_and_no_gateway():
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        gateway = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        program = "import os; monitor._runtime.backlog.put_task(lambda: time.sleep(600)); os._exit(4)"
        assert run(program, KBENCH_PUSHGATEWAY=gateway, KBENCH_EXIT_TIMEOUT=600) == (4, "", "")


@pytest.mark.parametrize("is_open", [False, True])
def test_a_span_in_the_middle_of_its_scan_is_a_gap_and_so_is_a_trace_left_open(start, is_open):
    monitor, arrived, free = start(exit_timeout=0.1), threading.Event(), threading.Event()
    scan(monitor, span("All is well.", service="earlier", local_root=not is_open))
    monitor.submit(span(), lambda _: arrived.set() or (free.wait() and None), 100)
    assert arrived.wait(60)
    monitor.shutdown()
    free.set()
    assert monitor.snapshot().by("gaps_total", "service_name", reason="shed") == {"shop": 1} | (
        {"earlier": 1} if is_open else {}
    )


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_of_multiprocessing_ends_though_its_main_thread_missed_the_signal(tmp_path, findings, method):
    """A signal that another thread takes leaves the main thread waiting, like one that comes just before the wait."""
    (program := tmp_path / "missed.py").write_text(f"""
import multiprocessing, signal, threading, time
import agent
def work(lock):
    agent.queued_leak()
    threading.Timer(0.2, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
    lock.acquire()
if __name__ == "__main__":
    context = multiprocessing.get_context({method!r})
    worker = context.Process(target=work, args=[lock := context.Semaphore(0)])
    worker.start()
    worker.join(60)
    print(worker.exitcode)
    worker.kill()
""")
    with started(str(program), PYTHONPATH=PROGRAMS) as process:
        assert process.communicate(timeout=120)[0] == "-15\n"
    assert len(lines(findings)) == 1


def test_a_flush_does_not_wait_for_an_output_that_is_known_to_hang(start, monkeypatch):
    monkeypatch.setattr(jobs, "_HUNG_AFTER", 1)
    free = threading.Event()
    monitor = start(on_finding=lambda _: free.wait())
    monitor.submit(span(), lambda record: record, 100)
    eventually(lambda: monitor.snapshot().value("errors_total", part="callback"))
    assert not monitor.force_flush(10**9)
    free.set()
