import re
import socket
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import CollectorRegistry, push_to_gateway

from kbench_otel.report import Snapshot
from kbench_otel.report.prometheus import KEPT_SECONDS, Pushgateway
from tests.deploy.stack import prometheus, pushgateway
from tests.monitor.kit import get, run, scraped, send, span
from tests.parts import eventually, free_port


@pytest.fixture
def gateway(tmp_path, monkeypatch):
    with pushgateway(tmp_path) as port:
        monkeypatch.setenv("KBENCH_PUSHGATEWAY", f"http://127.0.0.1:{port}")
        yield port


def groups(port):
    return re.findall(r'^push_time_seconds\{instance="(.*)",job="(.*)"\}', get(port, "/metrics"), re.MULTILINE)


@pytest.mark.system
def test_a_leak_in_a_batch_job_s_last_span_fires_the_alert_though_a_clean_run_follows(gateway, tmp_path):
    assert run("queued_leak()") == run("answer('All is well.')") == (0, "", "")
    with prometheus(tmp_path, pushgateways=[gateway]) as server:
        [alert] = eventually(lambda: server.firing("KBenchSecretExposed"))
    assert alert["service_name"] == "shop"


@pytest.mark.system
def test_the_workers_of_a_job_push_one_total_also_on_sigterm(gateway):
    run("""
import os, signal
children = [os.fork(), os.fork()]
queued_leak()
for child in children if all(children) else filter(None, children[1:]):
    os.waitpid(child, 0)
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(600)
""")
    assert (scraped(gateway), len(groups(gateway))) == (4, 1)


@pytest.mark.system
def test_a_long_job_pushes_a_leak_before_it_ends(gateway, start):
    send(start(), span())
    eventually(lambda: scraped(gateway) == 1)


@pytest.mark.system
def test_only_our_own_old_groups_are_swept(gateway):
    client = Pushgateway(f"http://127.0.0.1:{gateway}")
    client.push("run-1", Snapshot())
    push_to_gateway(f"127.0.0.1:{gateway}", "backup", CollectorRegistry(), {"instance": "run-1"})
    eventually(lambda: len(groups(gateway)) == 2)
    client.sweep(time.time())
    assert len(groups(gateway)) == 2
    client.sweep(time.time() + KEPT_SECONDS + 1)
    eventually(lambda: groups(gateway) == [("run-1", "backup")])


def test_a_password_in_the_url_is_sent_as_basic_authentication():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        client = Pushgateway(f"http://user:p%40ss@127.0.0.1:{listener.getsockname()[1]}/prefix")
        pushed = thread.submit(client.push, "run-1", Snapshot())
        with listener.accept()[0] as connection:
            request = connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        pushed.result()
    assert request.startswith(b"PUT /prefix/metrics/job/kbench-otel/instance/run-1 ")
    assert b"Authorization: Basic " + b64encode(b"user:p@ss") in request


def test_a_gateway_that_is_down_is_logged_without_its_password():
    status, _, errors = run("answer()", KBENCH_PUSHGATEWAY=f"http://user:hunter2@127.0.0.1:{free_port()}")
    assert (status, errors.count("\n")) == (0, 1)
    assert "Pushgateway (Connection refused)" in errors
    assert "hunter2" not in errors
