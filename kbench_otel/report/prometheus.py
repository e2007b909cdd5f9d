"""Metrics for a job that ends before Prometheus can scrape it."""

import hmac
import ipaddress
import json
import socket
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, cast
from urllib.parse import parse_qs, quote, unquote, urlsplit
from urllib.request import Request, urlopen
from weakref import WeakKeyDictionary

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.exposition import choose_encoder
from prometheus_client.samples import Exemplar

from kbench_otel.report.snapshot import FAMILIES, PREFIX, Snapshot

# --- Snapshots as Prometheus metrics.


class Collector:
    """Shows the sum of its sources, so that any number of monitors can share a registry."""

    def __init__(self) -> None:
        self.sources: dict[Hashable, Callable[[], Snapshot]] = {}

    def describe(self) -> Iterator[Metric]:
        return (_metric(name, Snapshot()) for name in FAMILIES)

    def collect(self) -> Iterator[Metric]:
        total = sum((source() for source in list(self.sources.values())), Snapshot())
        return (_metric(name, total) for name in FAMILIES if total.series.get(name))


_collectors: WeakKeyDictionary[CollectorRegistry, Collector] = WeakKeyDictionary()


def show_in(registry: CollectorRegistry, key: Hashable, source: Callable[[], Snapshot]) -> None:
    """Add a source to a registry, for good: its counts outlive the monitor. Sources with one key count once."""
    if registry not in _collectors:
        _collectors[registry] = Collector()
        registry.register(_collectors[registry])
    _collectors[registry].sources[key] = source


def encode(snapshot: Snapshot, encoder: Callable[[CollectorRegistry], bytes]) -> bytes:
    collector = Collector()
    collector.sources[None] = lambda: snapshot
    return encoder(cast(CollectorRegistry, collector))  # An encoder only calls `collect`.


def _metric(name: str, snapshot: Snapshot) -> Metric:
    family = FAMILIES[name]
    kind = "counter" if name.endswith("_total") else "gauge"
    metric = Metric(PREFIX + name.removesuffix("_total"), family.meaning, kind)
    exemplars = snapshot.exemplars if name == "leaks_total" else {}
    for labels, value in sorted(snapshot.series.get(name, {}).items()):
        latest = exemplars.get(labels)
        exemplar = Exemplar({"trace_id": latest.trace_id}, 1, latest.time) if latest else None
        metric.add_sample(PREFIX + name, dict(zip(family.labels, labels, strict=True)), value, exemplar=exemplar)
    return metric


# --- The metrics port: the metrics at `/metrics`, and the status page at `/`.


MOST_CONNECTIONS = 64

_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "x-envoy-", "l5d-", "cf-connecting-ip")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """Binds when it is made, or raises `OSError`, and serves in threads of its own."""

    def __init__(
        self,
        host: str,
        port: int,
        snapshot: Callable[[], Snapshot],
        *,
        token: str | None,
        on_error: Callable[[BaseException], None],
    ) -> None:
        self.snapshot, self.token, self.on_error = snapshot, token, on_error
        self._socket = _listen(host, port)
        self.port: int = self._socket.getsockname()[1]
        self._room = threading.Semaphore(MOST_CONNECTIONS)
        threading.Thread(target=self._accept, name="kbench-server", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # Frees the port now, though a thread is waiting on it.
        self._socket.close()

    def disown(self) -> None:
        """In a forked child: let go of the port, and leave the parent serving it."""
        self._socket.close()

    def _accept(self) -> None:
        while self._socket.fileno() >= 0:
            try:
                connection, peer = self._socket.accept()
                self._start_answer(connection, peer)
            except TimeoutError:
                continue
            except (OSError, RuntimeError):  # Closed, or out of files or threads for the moment.
                time.sleep(0.1)

    def _start_answer(self, connection: socket.socket, peer: Any) -> None:
        if not self._room.acquire(blocking=False):
            connection.close()
            return
        try:
            threading.Thread(target=self._answer, args=(connection, peer), name="kbench-request", daemon=True).start()
        except RuntimeError:
            self._room.release()
            raise

    def _answer(self, connection: socket.socket, peer: Any) -> None:
        try:
            with connection, suppress(OSError, ValueError):  # The client left, or sent no URL.
                _Request(connection, peer, self)  # type: ignore[arg-type]
        finally:
            self._room.release()


class _Request(BaseHTTPRequestHandler):
    server: Server  # type: ignore[assignment]
    timeout = 10

    def do_GET(self) -> None:
        route = {"/": self._status_page, "/metrics": self._metrics}.get(urlsplit(self.path).path.rstrip("/") or "/")
        if route is None:
            return self._send(
                HTTPStatus.NOT_FOUND, "text/plain", b"The status page is at /, the metrics at /metrics.\n"
            )
        try:
            content_type, body = route()
        except Exception as error:
            self.server.on_error(error)
            return self._send(HTTPStatus.INTERNAL_SERVER_ERROR, "text/plain", b"The monitor's log tells more.\n")
        return self._send(HTTPStatus.OK, content_type, body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since a URL may hold the token."""

    def version_string(self) -> str:
        return "kbench-otel"

    def _metrics(self) -> tuple[str, bytes]:
        encoder, content_type = choose_encoder(self.headers.get("Accept", ""))
        return content_type, encode(self.server.snapshot(), encoder)

    def _status_page(self) -> tuple[str, bytes]:
        from kbench_otel.report.status_page import render

        trusted = is_local(self.client_address[0], self.headers) or has_token(
            self.server.token, self.path, self.headers
        )
        page = render(self.server.snapshot(), show_subjects=trusted, now=time.time())
        return "text/html; charset=utf-8", page.encode(errors="replace")

    def _send(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": str(len(body)), **_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


def is_local(peer: str, headers: Message) -> bool:
    """Whether someone on this machine asks. A sidecar, or a web page that rebinds its name, is on loopback too."""
    proxied = any(name.lower().startswith(_PROXY_HEADERS) for name in headers)
    try:
        host = urlsplit(f"//{headers.get('Host', '')}").hostname or ""
        return not proxied and _is_loopback(peer) and (host == "localhost" or _is_loopback(host))
    except ValueError:
        return False


def has_token(token: str | None, path: str, headers: Message) -> bool:
    if not token:
        return False
    scheme, _, bearer = str(headers.get("Authorization", "")).partition(" ")
    # A browser sends the plus sign of a base64 token as it is, and it does not mean a space.
    offered = parse_qs(urlsplit(path).query.replace("+", "%2B")).get("token", [])
    offered += [bearer.strip()] if scheme.lower() == "bearer" else []
    return any(hmac.compare_digest(each.encode(errors="replace"), token.encode(errors="replace")) for each in offered)


def _is_loopback(text: str) -> bool:
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host.strip("[]"), port), family=family, dualstack_ipv6=host.strip("[]") == "::")
    listener.settimeout(1)  # Not every system wakes `accept` when the socket is closed.
    return listener


# --- Metrics for a job that ends before Prometheus can scrape it.


JOB = "kbench-otel"
KEPT_SECONDS = 86400
_TIMEOUT = 5


class Pushgateway:
    """Each run has a group of its own, or a clean run could overwrite a leak before it has been scraped."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        if parts.username:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"

    def push(self, instance: str, snapshot: Snapshot) -> None:
        self._call("PUT", _group(instance), encode(snapshot, generate_latest))

    def sweep(self, now: float) -> None:
        """Delete the groups of our runs that ended long ago, since a Pushgateway keeps them for ever."""
        for group in json.loads(self._call("GET", "/api/v1/metrics"))["data"]:
            labels, pushed = group["labels"], float(group["push_time_seconds"]["metrics"][0]["value"])
            ours = labels.keys() == {"job", "instance"} and labels["job"] == JOB
            if ours and now - pushed > KEPT_SECONDS:
                self._call("DELETE", _group(labels["instance"]))

    def _call(self, method: str, route: str, body: bytes | None = None) -> bytes:
        with urlopen(Request(self._url + route, body, self._headers, method=method), timeout=_TIMEOUT) as response:
            return bytes(response.read())


def _group(instance: str) -> str:
    return f"/metrics/job/{JOB}/instance/{quote(instance, safe='')}"
