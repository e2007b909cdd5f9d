"""`deploy/collector/probe.yml` on a real Collector, between a busy agent and its back end."""

import os
import socket
import threading
from contextlib import contextmanager

import pytest
import yaml
from opentelemetry.context import Context

from kbench_otel.cli import main
from kbench_otel.otlp.receiver import Receiver
from tests.audit.live import GONE, bench, save
from tests.parts import eventually, free_port
from tests.stack.fleet import OTELCOL, SHIPPED, running

OTHER = {"id": "guest-3", "name": "Perrin Voskuijl", "email": "pv55@example.org"}


@contextmanager
def collector(folder, port, back_end, probe):
    theirs = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": f"127.0.0.1:{port}"}}}},
        "exporters": {"otlp_http": {"endpoint": f"http://127.0.0.1:{back_end}"}},
        "service": {
            "pipelines": {"traces": {"receivers": ["otlp"], "exporters": ["otlp_http"]}},
            "telemetry": {"metrics": {"level": "none"}},
        },
    }
    (folder / "yours.yml").write_text(yaml.safe_dump(theirs))
    command = [OTELCOL, "--config", folder / "yours.yml", "--config", SHIPPED / "probe.yml"]
    variables = {**os.environ, "KBENCH_PROBE_ENDPOINT": f"http://127.0.0.1:{probe}"}

    def listens():
        assert process.poll() is None, (folder / "output.txt").read_text()
        with socket.create_connection(("127.0.0.1", port)):
            return True

    with running(folder, command, variables) as process:
        eventually(listens)
        yield


@contextmanager
def other_traffic(agent, said):
    """Gives the ids of its spans. Each is a trace that says whatever `said` holds just then."""
    sent, stop = [], threading.Event()

    def send():
        while not stop.wait(0.02):
            with agent.tracer.start_span("visitor", Context(), attributes={"output.value": said[-1]}) as span:
                sent.append(f"{span.get_span_context().span_id:016x}")
            agent.provider.force_flush()

    (thread := threading.Thread(target=send)).start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def test_the_probe_is_a_second_destination_and_the_back_end_misses_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KBENCH_RECEIVER_TOKEN", "made-up")
    stored, said, port = [], [f"A visitor's kettle is on its way. Theirs: {OTHER['email']}"], free_port()

    def store(records, size):
        stored.extend(records)
        return True

    def probe(method):
        agent.use("R-struct", method)
        flags = ["--subject", GONE["id"], "--http-port", port, "--wait", 3, "--out", tmp_path / f"{method}-{len(said)}"]
        return main(agent.arguments("--yes", *flags)), capsys.readouterr().out

    with (
        Receiver(store, on_loss=pytest.fail, host="127.0.0.1", http_port=0, grpc_port=None) as back_end,
        bench(tmp_path) as agent,
        collector(tmp_path, agent.otlp_port, back_end.http_port, port),
    ):
        save(agent.forget_set, GONE, OTHER)
        with other_traffic(agent, said) as sent:
            eventually(lambda: len(stored) > 20)  # While no probe listens.
            filtered, deleted = probe("filter"), probe("delete")
            said.append(GONE["email"])
            elsewhere = probe("delete")
        eventually(lambda: {*sent} <= {record.span_id for record in stored})

    # The filter cleans the replies, so only the spans can have shown this.
    assert (filtered[0], "tool_result" in filtered[1], "answer" in filtered[1].splitlines()[0]) == (1, True, False)
    assert deleted[0] == 0, deleted[1]
    assert (elsewhere[0], "a trace that the probe did not start" in elsewhere[1]) == (3, True)
    assert len({record.span_id for record in stored}) == len(stored)
    transcripts = "".join(path.read_text() for path in tmp_path.glob("*/probe_*.jsonl"))
    assert "kettle" not in transcripts
    assert any(record.trace_id in transcripts for record in stored)
