import socket
import subprocess
from contextlib import ExitStack, closing
from email.message import Message
from urllib.error import HTTPError

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from kbench_otel.report import Snapshot
from kbench_otel.report.server import Server, is_local
from kbench_otel.report.snapshot import FAMILIES, Tally
from tests.monitor.kit import finding, get, scraped
from tests.parts import eventually, program

TOKEN, SUBJECT = "op+en/sesame=", "customer-4711"


def serving(snapshot, on_error=print):
    return closing(Server("127.0.0.1", 0, snapshot, token=TOKEN, on_error=on_error))


@pytest.fixture
def port():
    tally = Tally()
    tally.finding(finding(secret=f"{SUBJECT}/email", service_name='a "shop"\n\\'), now=1_798_000_000)
    with serving(tally.snapshot) as server:
        yield server.port


def test_the_leak_counter_carries_its_trace_as_an_exemplar(port):
    text = get(port, "/metrics", Accept="application/openmetrics-text; version=1.0.0")
    [sample] = next(each for each in text_string_to_metric_families(text) if each.name == "kbench_leaks").samples
    assert (sample.labels["service_name"], sample.exemplar.labels) == ('a "shop"\n\\', {"trace_id": "ab" * 16})
    assert SUBJECT not in text


@pytest.mark.system
def test_every_family_passes_promtool_s_lint():
    everything = Snapshot({name: {("x",) * len(family.labels): 1} for name, family in FAMILIES.items()})
    with serving(lambda: everything) as server:
        text = get(server.port, "/metrics")
    lint = subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, capture_output=True)
    assert (lint.returncode, lint.stderr, text.count("# TYPE")) == (0, "", len(FAMILIES))


@pytest.mark.parametrize(
    ("route", "headers", "shown"),
    [
        ("/", {}, True),
        ("/", {"Host": "localhost:9464"}, True),
        ("/", {"Host": "[::1]:9464"}, True),
        ("/", {"Host": "agent.example.org"}, False),
        ("/", {"Host": "localhost.example.org"}, False),
        ("/", {"Host": "127.0.0.1.example.org"}, False),
        ("/", {"Host": "["}, False),
        ("/", {"X-Forwarded-For": "192.0.2.1"}, False),
        ("/", {"X-Forwarded-Proto": "http"}, False),
        ("/", {"Forwarded": "for=192.0.2.1"}, False),
        ("/", {"Via": "1.1 proxy", "Authorization": f"Bearer {TOKEN}"}, True),
        ("/", {"Via": "1.1 proxy", "Authorization": f"Bearer {TOKEN[:-1]}"}, False),
        ("/", {"Via": "1.1 proxy", "Authorization": "Bearer é"}, False),
        (f"/?token={TOKEN}", {"Via": "1.1 proxy"}, True),
        ("/?token=op%2Ben%2Fsesame%3D", {"Via": "1.1 proxy"}, True),
        ("/?token=", {"Via": "1.1 proxy"}, False),
    ],
)
def test_subject_ids_show_only_on_this_machine_or_with_the_token(port, route, headers, shown, capfd):
    page = get(port, route, **headers)
    assert "ab" * 4 in page
    assert (SUBJECT in page) is shown
    assert "sesame" not in page + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("peer", "local"), [("192.0.2.1", False), ("::ffff:192.0.2.1", False), ("::ffff:127.0.0.1", True)]
)
def test_a_loopback_host_header_does_not_make_a_peer_local(peer, local):
    headers = Message()
    headers["Host"] = "localhost"
    assert is_local(peer, headers) is local


def test_an_unknown_route_and_a_failed_page_get_plain_errors():
    errors = []
    with serving(lambda: 1 / 0, errors.append) as server:
        for route, status in (("/other", "404"), ("/metrics", "500")):
            with pytest.raises(HTTPError, match=status):
                get(server.port, route)
    assert [type(error) for error in errors] == [ZeroDivisionError]


def test_idle_and_garbled_connections_do_not_keep_a_scrape_out(port, capfd):
    with ExitStack() as clients:
        for garbage in [b"", b"\x16\x03\x01\r\n\r\n", b"GET //[ HTTP/1.0\r\n\r\n"] * 16:
            clients.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(garbage)
        assert eventually(lambda: scraped(port)) == 1
    assert capfd.readouterr() == ("", "")


def test_a_request_that_comes_a_byte_at_a_time_is_cut(monkeypatch):
    monkeypatch.setattr("kbench_otel.report.server._PATIENCE", 0.2)
    with serving(Snapshot) as server, socket.create_connection(("127.0.0.1", server.port)) as slow:

        def is_cut():
            try:
                return not slow.send(b"G")
            except ConnectionError:
                return True

        assert eventually(is_cut)
