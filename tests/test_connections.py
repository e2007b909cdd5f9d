"""Idle connections to each of our ports, which are all on loopback."""

import socket
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection

import grpc
import psutil
import pytest

from kbench_otel import connections
from kbench_otel.connections import Connections
from tests.monitor.kit import get, started
from tests.otlp.samples import FORGET_SET, leak, protobuf, traces
from tests.otlp.senders import METHODS, PROTOBUF, certificate, http
from tests.otlp.serving import serving
from tests.parts import eventually

FILES, IDLE = 256, 300
OPENINGS = [
    b"",
    b"GET /met",
    b"GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n",
    f"POST /v1/traces HTTP/1.1\r\nHost: h\r\nContent-Type: {PROTOBUF}\r\nContent-Length: 99999\r\n\r\n".encode(),
]
HTTP2 = [b"", b"PRI * HT", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"]
TLS = [b"", b"\x16\x03\x01\x20\x00\x01\x00\x1f\xfc"]


@contextmanager
def crowding(port, openings):
    """Holds connections that send one of these each. After that, those that sent anything send a byte now and then."""
    done, talkers = threading.Event(), []

    def trickle():
        while not done.wait(0.1):
            for talker in talkers[::2]:
                with suppress(OSError):
                    talker.send(b"a")

    with ExitStack() as stack:
        for number in range(IDLE):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
            if opening := openings[number % len(openings)]:
                talkers.append(connection)
                with suppress(OSError):
                    connection.send(opening)
        thread = threading.Thread(target=trickle)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def is_cut(connection):
    connection.setblocking(False)
    with suppress(BlockingIOError):
        return connection.recv(1) == b""
    return False


@pytest.fixture
def pairs():
    with ExitStack() as stack:
        yield [[stack.enter_context(end) for end in socket.socketpair()] for _ in range(4)]


def test_a_full_port_cuts_the_longest_idle_and_none_that_waits_for_us(pairs, monkeypatch):
    monkeypatch.setattr(connections, "_GRACE", 0)
    (working, active, idle, newcomer), clients = zip(*pairs, strict=True)
    port = Connections(3, patience=600)
    assert all(map(port.admit, (working, active, idle)))
    port.working(working)
    port.idle(active)
    assert port.admit(newcomer)
    assert list(map(is_cut, clients)) == [False, False, True, False]


def test_a_newcomer_waits_while_the_others_have_only_just_come(pairs, monkeypatch):
    monkeypatch.setattr(connections, "_GRACE", 600)
    (first, client), (second, _), *_ = pairs
    port = Connections(1, patience=600)
    assert (port.admit(first), port.admit(second), is_cut(client)) == (True, False, False)
    first.close()
    assert port.admit(second)


@pytest.mark.parametrize("with_tls", [False, True], ids=["plain", "tls"])
def test_serve_receives_is_scraped_and_reloads_with_more_idle_connections_than_files(tmp_path, with_tls):
    flags, tls, credentials = [], None, None
    if with_tls:
        cert, key = certificate(tmp_path)
        flags, tls = ["--tls-cert", cert, "--tls-key", key], ssl.create_default_context(cafile=cert)
        credentials = grpc.ssl_channel_credentials((tmp_path / "tls.crt").read_bytes())
    with serving(tmp_path, *flags, shell=f"ulimit -n {FILES}") as server:
        address, direct = f"127.0.0.1:{server.grpc_port}", [("grpc.enable_http_proxy", 0)]
        channel = grpc.secure_channel(address, credentials, direct) if tls else grpc.insecure_channel(address, direct)
        with (
            crowding(server.http_port, TLS if tls else OPENINGS),
            crowding(server.metrics_port, OPENINGS[:2]),
            crowding(server.grpc_port, TLS if tls else HTTP2),
            channel,
        ):
            assert psutil.Process(server.process.pid).num_fds() < FILES
            for route in ("/healthz", "/readyz"):
                assert http(server.http_port, path=route, method="GET", tls=tls).status == 200
            assert http(server.http_port, protobuf(traces(leak(1))), tls=tls).status == 200
            (tmp_path / "forget.csv").write_text(f"{FORGET_SET}guest-2,Piet Van,1980-02-03,\n")
            eventually(lambda: server.total("forget_set_subjects") == 2)
            export = channel.unary_unary(METHODS["traces"])
            assert export(protobuf(traces(leak(2))), timeout=60, wait_for_ready=True) == b""
            assert server.metric("errors_total", "part") == {}
            assert len(server.stop()) == 2
        assert server.said().endswith("gone quiet.\n")


def test_senders_that_outnumber_the_places_all_get_through(tmp_path):
    with serving(tmp_path, shell=f"ulimit -n {FILES}") as server:
        senders = []
        for number in range(1, FILES // 2):
            senders.append(HTTPConnection("127.0.0.1", server.http_port, timeout=60))
            senders[-1].request("POST", "/v1/traces", protobuf(traces(leak(number))), {"Content-Type": PROTOBUF})
        assert {sender.getresponse().status for sender in senders} == {200}
        for sender in senders:
            sender.close()


def test_an_idle_grpc_sender_gives_up_its_place_and_is_not_troubled(tmp_path, capfd):
    with (
        serving(tmp_path, shell=f"ulimit -n {FILES}") as server,
        grpc.insecure_channel(f"127.0.0.1:{server.grpc_port}", [("grpc.enable_http_proxy", 0)]) as channel,
    ):
        export, states = channel.unary_unary(METHODS["traces"]), []
        assert export(protobuf(traces(leak(1))), timeout=60) == b""
        channel.subscribe(states.append)
        eventually(lambda: grpc.ChannelConnectivity.IDLE in states)
        channel.unsubscribe(states.append)
        assert export(protobuf(traces(leak(2))), timeout=60) == b""
        assert len(server.stop()) == 2
    assert "goaway" not in capfd.readouterr().err


def test_the_metrics_port_leaves_the_agent_its_files_and_threads():
    agent = """
import resource, sys
from kbench_otel import LeakMonitor
from kbench_otel.forget_set import forget_set_of, ForgetSet

resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
monitor = LeakMonitor(forget_set_of([{"name": "Wren Placeholder", "email": "wren@example.org"}]), metrics_port=0)
print(monitor.metrics_port, flush=True)
input()
print(len([open(sys.executable) for _ in range(32)]))
"""
    with started("-c", agent) as process:
        port = int(process.stdout.readline())
        threads = psutil.Process(process.pid).num_threads
        before = threads()
        with crowding(port, OPENINGS[:2]):
            assert "kbench_start_time_seconds" in get(port, "/metrics")
            assert threads() <= before + 16
            assert process.communicate("\n", timeout=60) == ("32\n", "")
