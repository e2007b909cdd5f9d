"""Ways to talk to a receiver on this machine."""

import json
import subprocess
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from typing import NamedTuple

import grpc

from tests.otlp.samples import protobuf
from tests.parts import program

PROTOBUF, JSON = "application/x-protobuf", "application/json"
METHODS = {
    "traces": "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
    "logs": "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes


def http(port, body=None, kind=PROTOBUF, *, path="/v1/traces", method="POST", tls=None, **headers):
    headers = {"Content-Type": kind} | {name.replace("_", "-"): value for name, value in headers.items()}
    plain = HTTPConnection("127.0.0.1", port, timeout=60)
    with closing(HTTPSConnection("127.0.0.1", port, timeout=60, context=tls) if tls else plain) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return Reply(response.status, dict(response.headers), response.read())


def rpc(port, body, signal="traces", **options):
    """The response's bytes, or the error."""
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            return channel.unary_unary(METHODS[signal])(body, timeout=60, **options)
        except grpc.RpcError as error:
            return error


def send(receiver, request, way="protobuf"):
    """Whether the request was accepted."""
    signal = "logs" if "resourceLogs" in request else "traces"
    if way == "grpc":
        return rpc(receiver.grpc_port, protobuf(request), signal) == b""
    body, kind = (json.dumps(request), JSON) if way == "json" else (protobuf(request), PROTOBUF)
    return http(receiver.http_port, body, kind, path=f"/v1/{signal}").status == 200


def certificate(folder, name="tls"):
    cert, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -days 1 -subj /CN=receiver"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [program("openssl"), *request.split(), *names, "-out", cert, "-keyout", key], check=True, capture_output=True
    )
    return str(cert), str(key)
