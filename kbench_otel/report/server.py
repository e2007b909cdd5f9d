"""The metrics port: the metrics at `/metrics`, and the status page at `/`.

It also runs inside the agent's process, so it takes few of its files and threads, and writes nothing to its output.
"""

import hmac
import ipaddress
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from kbench_otel.connections import BACKLOG, Connections, share_of_files
from kbench_otel.errors import InputError
from kbench_otel.report.prometheus import exposition
from kbench_otel.report.snapshot import Snapshot

_SHARE_OF_FILES, _MOST_CONNECTIONS = 1 / 8, 32
"""Each connection also takes a thread."""
_PATIENCE = 10
"""Seconds that a client gets to send its request, and again to take the answer."""

_NO_JINJA = "The status page needs Jinja2, which this Python cannot import. Install jinja2 3.1 or later there."
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "x-envoy-", "l5d-", "cf-connecting-ip")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingHTTPServer):
    """Binds when it is made, or raises `OSError`, and serves in threads of its own."""

    timeout = 1  # Not every system wakes a waiting thread when the socket is closed.

    def __init__(
        self,
        host: str,
        port: int,
        snapshot: Callable[[], Snapshot],
        *,
        token: str | None,
        trace_url: str | None = None,
        on_error: Callable[[BaseException], None],
    ) -> None:
        super().__init__((host, port), _Request, bind_and_activate=False)
        self.socket.close()  # Its own knows no IPv6, and would wait for DNS to name the host.
        self.socket = _listen(host.strip("[]"), port)
        self.socket.settimeout(self.timeout)
        self.port: int = self.socket.getsockname()[1]
        self.snapshot, self.token, self.trace_url, self.on_error = snapshot, token, trace_url, on_error
        self.connections = Connections(share_of_files(_SHARE_OF_FILES, _MOST_CONNECTIONS), _PATIENCE)
        threading.Thread(target=self._serve, name="kbench-server", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # Frees the port now, though a thread is waiting on it.
        self.socket.close()

    def disown(self) -> None:
        """In a forked child: let go of the port, and leave the parent serving it."""
        self.socket.close()

    def get_request(self) -> tuple[socket.socket, Any]:
        try:
            connection, peer = self.socket.accept()
        except OSError:
            time.sleep(0.1)  # The agent has no file to spare, and to try again at once would spin.
            raise
        while not self.connections.admit(connection):
            time.sleep(0.02)
        return connection, peer

    def shutdown_request(self, request: Any) -> None:
        self.connections.forget(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing: the client left or sent no URL, or there was no thread to be had."""

    def _serve(self) -> None:
        """`serve_forever` can only be stopped by waiting for it, which neither an exit nor a forked child can do."""
        while self.socket.fileno() >= 0:
            self.connections.tend()
            with suppress(OSError, ValueError):  # Closed meanwhile.
                self.handle_request()


class _Request(BaseHTTPRequestHandler):
    server: Server
    timeout = _PATIENCE  # For those that outlast the server.

    def do_GET(self) -> None:
        self.server.connections.working(self.connection)
        status, content_type, body = self._answer()
        self.server.connections.idle(self.connection)
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": str(len(body)), **_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing, since a URL may hold the token."""

    def version_string(self) -> str:
        return "kbench-otel"

    def _answer(self) -> tuple[HTTPStatus, str, bytes]:
        route = {"": self._status_page, "/metrics": self._metrics}.get(urlsplit(self.path).path.rstrip("/"))
        if route is None:
            return HTTPStatus.NOT_FOUND, "text/plain", b"The status page is at /, the metrics at /metrics.\n"
        try:
            return HTTPStatus.OK, *route()
        except Exception as error:
            self.server.on_error(error)
            said = error if isinstance(error, InputError) else "The monitor's log tells more."
            return HTTPStatus.INTERNAL_SERVER_ERROR, "text/plain", f"{said}\n".encode()

    def _metrics(self) -> tuple[str, bytes]:
        return exposition(self.server.snapshot(), self.headers.get("Accept", ""))

    def _status_page(self) -> tuple[str, bytes]:
        try:
            from kbench_otel.report.status_page import render  # Jinja2 is slow to import, and few agents need it.
        except ImportError:
            raise InputError(_NO_JINJA) from None
        peer, token = self.client_address[0], self.server.token
        trusted = is_local(peer, self.headers) or _has_token(token, self.path, self.headers)
        page = render(self.server.snapshot(), show_subjects=trusted, now=time.time(), trace_url=self.server.trace_url)
        return "text/html; charset=utf-8", page.encode(errors="replace")


def is_local(peer: str, headers: Message) -> bool:
    """Whether someone on this machine asks. A sidecar, or a web page that rebinds its name, is on loopback too."""
    proxied = any(name.lower().startswith(_PROXY_HEADERS) for name in headers)
    try:
        host = urlsplit(f"//{headers.get('Host', '')}").hostname or ""
        return not proxied and _is_loopback(peer) and (host == "localhost" or _is_loopback(host))
    except ValueError:
        return False


def _has_token(token: str | None, path: str, headers: Message) -> bool:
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
    return socket.create_server((host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::")
