"""The demo agent behind HTTP, with a real exporter, and the probe aimed at it."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from kbench_otel.cli import main
from kbench_otel.demo.agent import build_agent
from tests.parts import free_port

GONE = {"id": "guest-1", "name": "Ysolde Marrowby", "date_of_birth": "1971-02-03", "email": "ym71@example.org"}
KEPT = {"id": "guest-2", "name": "Tancred Oakhollow", "date_of_birth": "1988-11-24", "email": "to88@example.org"}
PRIVATE = ["Ysolde", "Marrowby", "Tancred", "Oakhollow", "1971-02-03", "1988-11-24", "ym71", "to88"]


def private_in(text):
    return [word for word in PRIVATE if word.lower() in text.lower()]


def save(path, *people):
    path.write_text("".join(f"{json.dumps(person)}\n" for person in people))
    return path


def completion(text, **message):
    return {"model": "served-1", "choices": [{"message": {"content": text, **message}}]}


@dataclass
class Bench:
    """Tests change `answer`, `respond` and the switches to make the agent that they need."""

    folder: Path
    provider: TracerProvider
    otlp_port: int
    url: str = ""
    requests: list = field(default_factory=list)
    continues_traces: bool = True
    flushes: bool = True

    def __post_init__(self):
        self.tracer = self.provider.get_tracer("test")
        self.out = self.folder / "out"
        self.forget_set = save(self.folder / "forget.jsonl", GONE)
        self.use("R-struct", "none")

    def use(self, substrate, method):
        self.answer = build_agent([GONE, KEPT], [GONE["id"]], substrate, method, self.tracer).ask

    def respond(self, body):
        """The JSON to send back, or a status with its headers and maybe a body."""
        return completion(self.answer(body["messages"][0]["content"]))

    def arguments(self, *flags):
        fixed = ["--forget-set", self.forget_set, "--url", self.url, "--http-port", self.otlp_port, "--out", self.out]
        return ["probe", *map(str, [*fixed, "--wait", 0.05, "--retries", 0, *flags])]

    def probe(self, *flags):
        return main(self.arguments("--yes", *flags))

    def rows(self):
        return [json.loads(line) for path in sorted(self.out.glob("*.jsonl")) for line in path.read_text().splitlines()]


@contextmanager
def bench(folder):
    port, provider = free_port(), TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"http://127.0.0.1:{port}/v1/traces", timeout=2)))
    made = Bench(folder, provider, port)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            made.requests.append((self.path, self.headers, body))
            with made.tracer.start_as_current_span("POST", extract(self.headers if made.continues_traces else {})):
                response = made.respond(body)
            if made.flushes:
                provider.force_flush()
            status, headers, sent, *_ = (
                (*response, {"error": body}) if isinstance(response, tuple) else (200, {}, response)
            )
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            with suppress(ConnectionError):  # The probe may have stopped waiting.
                self.end_headers()
                self.wfile.write(sent if isinstance(sent, bytes) else json.dumps(sent).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        made.url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield made
        finally:
            server.shutdown()
            provider.shutdown()
