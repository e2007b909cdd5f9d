"""The workers of real servers and pools show one total on one port."""

import os
import signal
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import IncompleteRead
from pathlib import Path

import pytest

from tests.monitor.kit import PROGRAMS, get, lines, run, scan, scraped, span, started, total
from tests.parts import eventually, free_port

GUNICORN = "-m gunicorn web:wsgi --bind 127.0.0.1:{port} --workers"
SERVERS = {
    "gunicorn": f"{GUNICORN} 3",
    "gunicorn, preloaded": f"{GUNICORN} 3 --preload",
    "gunicorn, one worker": f"{GUNICORN} 1",
    "uvicorn": "-m uvicorn web:asgi --port {port} --no-access-log --timeout-worker-healthcheck 60 --workers 3",
    "gunicorn, launched": f"-m kbench_otel run -- {sys.executable} {GUNICORN} 2",
    "uvicorn in gunicorn, preloaded": "-m gunicorn web:asgi --bind 127.0.0.1:{port} --preload "
    "--worker-class uvicorn.workers.UvicornWorker --workers 3",
}


@pytest.fixture
def port(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))  # gunicorn keeps a socket there.
    monkeypatch.setenv("KBENCH_METRICS_PORT", str(number := free_port()))
    return number


class Traffic:
    """Sends leaking requests, and checks at each scrape that the total has not gone down."""

    def __init__(self, web_port, metrics_port):
        self.web_port, self.metrics_port = web_port, metrics_port
        self.sent = self.shown = 0

    def reach(self, count):
        """The ids of that many workers, each of which has leaked."""
        workers = set()
        eventually(lambda: socket.create_connection(("127.0.0.1", self.web_port)).close() is None)
        with ThreadPoolExecutor(6) as threads:

            def burst():
                workers.update(threads.map(lambda _: int(get(self.web_port, "/")), range(6)))
                self.sent += 6
                return len(workers) >= count

            eventually(burst)
        for _ in range(5):
            eventually(self.all_shown)  # The port is shut for a moment when its worker ends.
        return workers

    def all_shown(self):
        before, self.shown = self.shown, scraped(self.metrics_port)
        assert before <= self.shown <= self.sent
        return self.shown == self.sent


@pytest.mark.parametrize("server", SERVERS)
def test_every_scrape_gives_the_total_also_after_every_worker_is_killed(server, port, findings):
    traffic, count = Traffic(free_port(), port), int(SERVERS[server].split("--workers ")[1][0])
    with started(*SERVERS[server].format(port=traffic.web_port).split()) as master:
        first = traffic.reach(count)
        for worker in first:
            os.kill(worker, signal.SIGKILL)
            with suppress(OSError, IncompleteRead):
                traffic.all_shown()
        assert not traffic.reach(count) & first
        assert scraped(port, "errors_total") == 0
        monitors = count + ("preload" in SERVERS[server])
        eventually(lambda: scraped(port, "queue_capacity_bytes") == monitors * (64 << 20))

        get(traffic.web_port, "/")
        master.terminate()
        assert "kbench_errors_total" not in master.communicate(timeout=120)[1]
    assert len(lines(findings)) == traffic.sent + 1


def test_workers_that_are_recycled_keep_their_counts_and_a_later_run_starts_from_nothing(port, tmp_path):
    for _ in range(2):
        traffic = Traffic(free_port(), port)
        with started(*f"{GUNICORN} 2 --max-requests 6".format(port=traffic.web_port).split()) as master:
            traffic.reach(3)
            os.killpg(master.pid, signal.SIGKILL)
    [folder] = tmp_path.glob("kbench-otel-*")
    [shared_file] = folder.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, shared_file)] == [0o700, 0o600]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_children_of_multiprocessing_add_up(method, port, findings, tmp_path, monkeypatch):
    if method == "forkserver":  # Its socket's path has to be short.
        monkeypatch.delenv("TMPDIR")
    with started("-Wignore", PROGRAMS / "pool.py", method) as parent:
        assert parent.stdout.readline() == "0 0\n"
        assert eventually(lambda: scraped(port)) == len(lines(findings)) == 7
        assert parent.communicate("\n", timeout=120) == ("", "")
    assert list(tmp_path.glob("kbench-otel-*/*")) == []


def test_a_registry_shows_the_total_of_the_workers_too():
    _, output, _ = run("""
import os, prometheus_client
answer()
if not os.fork():
    answer()
    os._exit(0)
os.wait()
monitor.force_flush()
print(prometheus_client.generate_latest().decode())
""")
    assert total(output, "leaks_total") == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_worker_that_gives_up_root_is_still_counted_and_logged(findings):
    program = """
import os
if not os.fork():
    os.setuid(65534)
    answer()
    os._exit(0)
os.wait()
show("leaks_total")
"""
    assert run(program)[:2] == (0, "1\n")
    assert len(lines(findings)) == 1


def test_a_daemon_that_closes_our_files_does_not_find_us_writing_to_its_own(findings, tmp_path):
    program = f"""
import os
os.closerange(3, 100)
for number in range(10):
    os.open(f"{tmp_path}/own-{{number}}", os.O_RDWR | os.O_CREAT)
answer()
show("leaks_total")
"""
    assert run(program)[:2] == (0, "1\n")
    assert len(lines(findings)) == 1
    assert [path.read_bytes() for path in tmp_path.glob("own-*")] == [b""] * 10


def test_a_launcher_adds_up_programs_that_run_one_after_another(tmp_path):
    program = """
import os, subprocess, sys
from kbench_otel.monitor import Settings
from kbench_otel.monitor.workers import one_run, run_snapshots
with one_run(Settings.resolve()) as variables:
    for _ in range(2):
        subprocess.run([sys.executable, "-c", "import agent; agent.answer()"], env=os.environ | variables)
    print(sum(each.value("leaks_total") for each in run_snapshots()))
"""
    with started("-c", program) as launcher:
        assert launcher.communicate(timeout=120) == ("2\n", "")
    assert list(tmp_path.glob("kbench-otel-*/*")) == []


def test_a_port_that_a_stranger_holds_is_logged_once_counted_and_taken_when_free(port):
    program = """
from agent import *
import os
answer()
for _ in range(2):
    if not os.fork():
        time.sleep(0.6)
        os._exit(0)
os.wait(), os.wait()
print(monitor.metrics_port, flush=True)
input()
"""
    with socket.create_server(("127.0.0.1", port)) as stranger, started("-Wignore", "-c", program) as agent:
        assert agent.stdout.readline() == "None\n"
        stranger.close()
        assert eventually(lambda: scraped(port)) == scraped(port, "errors_total", part="port") == 1
        assert agent.communicate("\n", timeout=120)[1].count("metrics port") == 1


def test_another_run_on_the_same_port_is_a_stranger(port, start):
    scan(start(), span())
    _, output, errors = run("answer(); show('leaks_total'); show('errors_total', part='port')")
    assert (output, scraped(port)) == ("1\n1\n", 1)
    assert "already in use" in errors


@pytest.mark.parametrize("fault", ["open to all", "a link"])
def test_a_folder_that_is_not_private_is_not_used(start, tmp_path, fault):
    (elsewhere := tmp_path / "elsewhere").mkdir(0o700)
    folder = Path(tmp_path, f"kbench-otel-{os.geteuid()}")
    if fault == "a link":
        folder.symlink_to(elsewhere)
    else:
        elsewhere.rename(folder).chmod(0o777)
    assert scan(start(), span()).value("leaks_total") == 1
    assert list(folder.iterdir()) == []
