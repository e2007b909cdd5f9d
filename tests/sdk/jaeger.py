"""A real Jaeger behind an OTLP/HTTP port.

conda-forge's Jaeger is 1.31, which predates its OTLP receiver. So a relay stands where a Collector would, and passes
every part of each span on through Jaeger's Zipkin port. It also keeps all text that it was sent, logs included.
"""

import json
import subprocess
from collections.abc import MutableSequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from google.protobuf.message import Message
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kbench_otel.otlp import intake, walk
from tests.parts import eventually, free_port, program

_REQUESTS = {signal.path: signal.request for signal in intake.SIGNALS}
_UNUSED_PORTS = (
    *("admin.http", "collector.grpc-server", "collector.http-server", "http-server", "query.grpc-server"),
    *(f"processor.{name}.server-" for name in ("jaeger-binary", "jaeger-compact", "zipkin-compact")),
)


@dataclass
class Jaeger:
    query_port: int
    zipkin_port: int
    endpoint: str = ""
    texts: list = field(default_factory=list)
    spans: list = field(default_factory=list)

    def get(self, path, **query):
        with urlopen(f"http://127.0.0.1:{self.query_port}/api/{path}?{urlencode(query)}", timeout=30) as response:
            return json.load(response)["data"]

    def search(self, service, tags=None):
        return self.get("traces", service=service, tags=json.dumps(tags or {}))

    def relay(self, request):
        records = walk.Request(request).records(print)
        spans = json.dumps(list(map(_zipkin, records))).encode()
        url = f"http://127.0.0.1:{self.zipkin_port}/api/v2/spans"
        urlopen(Request(url, spans, {"Content-Type": "application/json"}), timeout=30).close()
        self.spans += records


def _texts(message):
    """Every string at any depth. Ids and times are left out, since their bytes can spell a short word by chance."""
    for descriptor, value in message.ListFields():
        for each in value if isinstance(value, MutableSequence) else [value]:
            if isinstance(each, Message):
                yield from _texts(each)
            elif isinstance(each, str):
                yield each
            elif descriptor.name == "bytes_value":
                yield each.decode(errors="ignore")


def _zipkin(record):
    tags = {**record.resource, **record.attributes, "status": record.status, "links": record.links}
    return {
        "traceId": record.trace_id,
        "id": record.span_id,
        **({"parentId": record.parent_id} if record.parent_id else {}),
        "name": record.name,
        "timestamp": record.start // 1000,
        "duration": max(1, (record.end - record.start) // 1000),
        "localEndpoint": {"serviceName": record.service_name},
        "tags": {key: value if isinstance(value, str) else json.dumps(value) for key, value in tags.items()},
        "annotations": [{"timestamp": record.end // 1000, "value": json.dumps(event)} for event in record.events],
    }


@contextmanager
def running_jaeger(folder):
    jaeger = Jaeger(free_port(), free_port())
    ports = {name: free_port() for name in _UNUSED_PORTS}
    ports |= {"query.http-server": jaeger.query_port, "collector.zipkin": jaeger.zipkin_port}
    flags = [f"--{name}{'' if name[-1] == '-' else '.'}host-port=127.0.0.1:{port}" for name, port in ports.items()]

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            request = _REQUESTS[self.path].FromString(self.rfile.read(int(self.headers["Content-Length"])))
            jaeger.texts += _texts(request)
            if self.path == "/v1/traces":
                jaeger.relay(request)
            self.send_response(200)
            self.end_headers()

    with (
        (folder / "jaeger.log").open("w") as log,
        # Without the variable Jaeger traces itself, to an agent on the standard port.
        subprocess.Popen(
            [program("jaeger-all-in-one"), *flags], stderr=log, env={"JAEGER_DISABLED": "true"}
        ) as process,
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay,
    ):
        Thread(target=relay.serve_forever, daemon=True).start()
        try:
            jaeger.endpoint = f"http://127.0.0.1:{relay.server_port}"
            eventually(lambda: [jaeger.get("services"), jaeger.relay(ExportTraceServiceRequest())])
            yield jaeger
        finally:
            relay.shutdown()
            process.kill()
