"""The OTLP receiver: HTTP with the health routes on aiohttp, and gRPC on grpcio, started and stopped together.

The two only carry requests to one `Intake`, and its answers back. Each keeps its connections within a share of the
process's limit of files, which leaves enough for the metrics port, the findings log and reloads.
"""

import asyncio
import json
import logging
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import grpc
from aiohttp import web
from aiohttp.http import HttpProcessingError
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from kbench_otel.connections import BACKLOG, Connections, share_of_files
from kbench_otel.errors import InputError
from kbench_otel.otlp.intake import (
    RETRY_AFTER,
    RETRY_INFO,
    SIGNALS,
    Accept,
    Intake,
    OnBusy,
    OnLoss,
    Refusal,
    RefusedError,
    Signal,
)

HTTP_PORT, GRPC_PORT = 4318, 4317
MAX_REQUEST_BYTES = 64 << 20
"""What the OTLP specification recommends."""
_GRACE = 3.0
"""Seconds that requests under way get to finish."""
BODY_TIMEOUT = 30.0
"""Seconds that a sender may take over one body, or one message."""

_HTTP_SHARE, _MOST_HTTP = 1 / 4, 1024
_HTTP_PATIENCE = BODY_TIMEOUT + 5
"""Seconds after which an idle connection is cut. A sender that stalls in a body is first told to try again."""
_PROGRESS = 1024
"""Bytes of a body that show, if they come at once, that its sender is not idle."""
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_PATHS = {signal.path: signal for signal in SIGNALS}
_COMPRESSED = {"": False, "identity": False, "none": False, "gzip": True, "deflate": True}
_HEADERS = {
    Refusal.TRY_LATER: {"Retry-After": str(RETRY_AFTER)},
    Refusal.UNAUTHENTICATED: {"WWW-Authenticate": "Bearer"},
    Refusal.NOT_POST: {"Allow": "POST"},
}

_GRPC_SHARE, _MOST_GRPC = 1 / 3, 16_384
_GRPC_PATIENCE_MS, _GRPC_OLDEST_MS, _GRPC_MS_PER_PLACE = 3000, 60_000, 40
"""A full grpcio refuses newcomers, who retry for ten seconds. So the fewer the places, the sooner each is freed."""
_METHODS = {f"/{signal.service}/Export": signal for signal in SIGNALS}
_READERS = 4
"""How many messages are read at once. The others stay with their senders, held back by flow control."""
_GRPC_OPTIONS = {
    "grpc.so_reuseport": 0,  # Or a second receiver on a taken port would get half of each trace, and say nothing.
    "grpc.per_message_decompression": 0,  # grpcio would inflate a message whole before it looks at the size.
    "grpc.http2.bdp_probe": 0,  # It would widen the window of the calls that wait, and so buffer their messages.
    "grpc.keepalive_time_ms": 30_000,  # A sender that vanishes in the middle of a message must not keep its reader.
    "grpc.server_handshake_timeout_ms": _GRPC_PATIENCE_MS,
    "grpc.http2.settings_timeout": _GRPC_PATIENCE_MS,
}
_COMPRESSED_STARTS = (b"\x1f\x8b", b"\x78")
"""Of gzip and deflate. No OTLP request starts so."""


class Receiver:
    """A context manager that serves OTLP from threads of its own.

    A port of `None` is not opened. For 0 a free one is picked, and found in `http_port` or `grpc_port`.
    A request is acknowledged only once `accept` has taken it, and `accept` is never called after the exit.
    """

    def __init__(
        self,
        accept: Accept,
        *,
        host: str = "127.0.0.1",
        http_port: int | None = None,
        grpc_port: int | None = None,
        token: str | None = None,
        tls_cert: str | None = None,
        tls_key: str | None = None,
        max_request_bytes: int = MAX_REQUEST_BYTES,
        on_loss: OnLoss = lambda reason: None,
        on_busy: OnBusy = lambda: None,
    ) -> None:
        self.host, self.http_port, self.grpc_port = host, http_port, grpc_port
        self._intake = Intake(accept, on_loss, on_busy, token, max_request_bytes)
        self._context, self._credentials = _read_tls(tls_cert, tls_key)

    def __enter__(self) -> "Receiver":
        with ExitStack() as servers:
            if self.http_port is not None:
                http = _serve_http(self._intake, self.host, self.http_port, self._context)
                self.http_port = self._start(servers, http, "HTTP", self.http_port)
            if self.grpc_port is not None:
                grpc = _serve_grpc(self._intake, self.host, self.grpc_port, self._credentials)
                self.grpc_port = self._start(servers, grpc, "gRPC", self.grpc_port)
            self._servers = servers.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._intake.open = False
        self._servers.close()

    def _start(self, servers: ExitStack, server: AbstractContextManager[int], transport: str, port: int) -> int:
        try:
            return servers.enter_context(server)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise InputError(
                f"Cannot listen for {transport} on {self.host}, port {port}: {cause}."
                f" Choose another with --{transport.lower()}-port or --receiver-host."
            ) from None


def _read_tls(cert: str | None, key: str | None) -> tuple[ssl.SSLContext | None, grpc.ServerCredentials | None]:
    """One certificate and its key, in the form that each server wants."""
    if not cert and not key:
        return None, None
    if not cert or not key:
        raise InputError("TLS needs both --tls-cert and --tls-key.")
    try:
        pair = Path(key).read_bytes(), Path(cert).read_bytes()
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(cert, key, password="")  # With no password at all, OpenSSL would ask the terminal.
    except ssl.SSLError:
        raise InputError(f"{cert}, {key}: must be a PEM certificate and its own key, with no password.") from None
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from None
    return context, grpc.ssl_server_credentials([pair])


# OTLP/HTTP


@contextmanager
def _serve_http(intake: Intake, host: str, port: int, tls: ssl.SSLContext | None) -> Iterator[int]:
    """Serve from a thread of its own, and give the port."""
    family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
    with socket.create_server((host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::") as listener:
        listener.setblocking(False)
        stop = threading.Event()
        thread = threading.Thread(
            target=lambda: asyncio.run(_run_http(intake, listener, tls, stop)), name="kbench-http", daemon=True
        )
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            stop.set()
            thread.join()


async def _run_http(intake: Intake, listener: socket.socket, tls: ssl.SSLContext | None, stop: threading.Event) -> None:
    connections = Connections(share_of_files(_HTTP_SHARE, _MOST_HTTP), _HTTP_PATIENCE)
    with ThreadPoolExecutor(1, "kbench-decode") as decoder:
        server = web.Server(_Routes(intake, decoder, connections).answer)
        accepting = asyncio.create_task(_accept(listener, connections, server, tls))
        while not stop.is_set():
            connections.tend()
            await asyncio.sleep(0.1)
        accepting.cancel()
        await asyncio.wait([accepting])
        listener.close()
        server.pre_shutdown()
        await server.shutdown(_GRACE)


async def _accept(
    listener: socket.socket, connections: Connections, server: web.Server, tls: ssl.SSLContext | None
) -> None:
    """asyncio's own server takes all that wait at once, and shows none of them before its TLS handshake is over."""
    loop = asyncio.get_running_loop()
    starting: set[asyncio.Task[None]] = set()  # The loop holds its tasks only weakly.

    async def start(connection: socket.socket) -> None:
        with suppress(OSError):  # The handshake failed, or was cut.
            await loop.connect_accepted_socket(partial(_Protocol, server, connection), connection, ssl=tls)

    while True:
        try:
            connection, _ = await loop.sock_accept(listener)
        except OSError:  # Out of files for the moment.
            await asyncio.sleep(0.1)
            continue
        while not connections.admit(connection):
            await asyncio.sleep(0.02)
        starting.add(task := asyncio.create_task(start(connection)))
        task.add_done_callback(starting.discard)
        await asyncio.sleep(0)  # So that the one that was cut gets closed.


class _Protocol(web.RequestHandler):
    """aiohttp quotes a request that is not valid HTTP, both in its answer and in its log. This does neither."""

    def __init__(self, server: web.Server, connection: socket.socket) -> None:
        super().__init__(server, loop=asyncio.get_running_loop(), auto_decompress=False, read_bufsize=1 << 16)
        self.connection = connection

    def handle_error(self, request: web.BaseRequest, status: int = 500, *_: Any, **__: Any) -> web.StreamResponse:
        response = _refuse(request, Refusal.MALFORMED if status < 500 else Refusal.TRY_LATER)
        response.force_close()
        return response

    def log_exception(self, *_: Any, **__: Any) -> None:
        logging.getLogger(__name__).debug("A connection failed.")

    log_debug = log_exception


class _Routes:
    def __init__(self, intake: Intake, decoder: ThreadPoolExecutor, connections: Connections) -> None:
        self._intake, self._decoder, self._connections = intake, decoder, connections
        self._held = 0
        """Bytes of the bodies that are arriving, or waiting to be decoded."""

    async def answer(self, request: web.BaseRequest) -> web.Response:
        connection = cast(_Protocol, request.protocol).connection
        self._connections.idle(connection)
        if request.path == "/healthz" or (request.path == "/readyz" and self._intake.open):
            return web.Response(text="ok\n")
        try:
            return _reply(request, await self._export(request, connection))
        except Exception as error:
            return _refuse(request, self._intake.refusal_for(error))
        finally:
            self._connections.idle(connection)

    async def _export(self, request: web.BaseRequest, connection: socket.socket) -> Message:
        if request.path not in _PATHS:
            raise RefusedError(Refusal.TRY_LATER if request.path == "/readyz" else Refusal.NOT_FOUND)
        if request.method != "POST":
            raise RefusedError(Refusal.NOT_POST)
        self._intake.admit(request.headers.get("Authorization", ""))
        compressed = _COMPRESSED.get(request.headers.get("Content-Encoding", "").lower())
        if compressed is None or request.content_type not in (_PROTOBUF, _JSON):
            raise RefusedError(Refusal.UNSUPPORTED)
        if (request.content_length or 0) > self._intake.limit:
            raise RefusedError(Refusal.TOO_LARGE)
        chunks: list[bytes] = []
        try:
            await asyncio.wait_for(self._read(request, connection, chunks), BODY_TIMEOUT)
            self._connections.working(connection)
            chunks[:] = [b"".join(chunks)]
            signal, is_json = _PATHS[request.path], request.content_type == _JSON
            take = partial(self._intake.take, signal, chunks[0], compressed=compressed, is_json=is_json)
            return await asyncio.get_running_loop().run_in_executor(self._decoder, take)
        except asyncio.TimeoutError:
            raise self._intake.busy() from None
        except ConnectionError:
            raise RefusedError(Refusal.TRY_LATER) from None
        except (HttpProcessingError, web.RequestPayloadError):
            raise RefusedError(Refusal.MALFORMED) from None
        finally:
            self._held -= sum(map(len, chunks))
            chunks.clear()

    async def _read(self, request: web.BaseRequest, connection: socket.socket, chunks: list[bytes]) -> None:
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        size = 0
        while chunk := await request.content.readany():
            if (size := size + len(chunk)) > self._intake.limit:
                raise RefusedError(Refusal.TOO_LARGE)
            if self._held + len(chunk) > self._intake.limit:
                raise self._intake.busy()
            self._held += len(chunk)
            chunks.append(chunk)
            if len(chunk) >= _PROGRESS:
                self._connections.idle(connection)


def _refuse(request: web.BaseRequest, refusal: Refusal) -> web.Response:
    return _reply(request, refusal.status(), refusal.http, _HEADERS.get(refusal))


def _reply(
    request: web.BaseRequest, message: Message, status: int = 200, headers: dict[str, str] | None = None
) -> web.Response:
    """In the request's own type. A browser or `curl` states none, and gets JSON."""
    if request.content_type == _PROTOBUF:
        return web.Response(body=message.SerializeToString(), content_type=_PROTOBUF, status=status, headers=headers)
    body = json.dumps(MessageToDict(message)).encode()
    return web.Response(body=body, content_type=_JSON, status=status, headers=headers)


# OTLP/gRPC


@contextmanager
def _serve_grpc(intake: Intake, host: str, port: int, credentials: grpc.ServerCredentials | None) -> Iterator[int]:
    """Serve from threads of its own, and give the port."""
    places = share_of_files(_GRPC_SHARE, _MOST_GRPC)
    options = _GRPC_OPTIONS | {
        "grpc.max_receive_message_length": min(intake.limit, 2**31 - 1),
        "grpc.max_allowed_incoming_connections": places,
        # By age, which lets calls finish. To close for idleness would print a line in each Python sender's output.
        "grpc.max_connection_age_ms": min(max(places * _GRPC_MS_PER_PLACE, _GRPC_PATIENCE_MS), _GRPC_OLDEST_MS),
    }
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    exports, stop = _Exports(intake), threading.Event()
    with ThreadPoolExecutor(_READERS, "kbench-grpc") as readers:
        server = grpc.server(readers, [exports], options=list(options.items()))
        try:
            bound = server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
        except RuntimeError:
            raise OSError(None, "it is taken, or not an address of this machine") from None
        server.start()
        threading.Thread(target=exports.cancel_stalled, args=(stop,), name="kbench-grpc-stalls", daemon=True).start()
        try:
            yield bound
        finally:
            stop.set()
            server.stop(_GRACE).wait()


class _Exports(grpc.GenericRpcHandler):
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._reading: dict[grpc.ServicerContext, float] = {}
        """The calls that hold a reader, and by when their messages must have come."""

    def service(self, call: Any) -> "grpc.RpcMethodHandler[Any, Any] | None":
        """Asked as a call arrives. Its time runs from now, or each stalled call in turn would hold a reader as long."""
        if call.method not in _METHODS:
            return None
        export = partial(self._export, _METHODS[call.method], time.monotonic() + BODY_TIMEOUT)
        # It is declared as a stream, which is the same on the wire, so that it can be refused before it is read.
        return grpc.stream_unary_rpc_method_handler(export)

    def cancel_stalled(self, stop: threading.Event) -> None:
        while not stop.wait(0.1):
            for context, deadline in self._reading.copy().items():
                if deadline < time.monotonic():
                    context.cancel()  # Senders retry a cancelled call.

    def _export(self, signal: Signal, deadline: float, messages: Iterator[bytes], context: grpc.ServicerContext) -> Any:
        try:
            self._intake.admit(str(dict(context.invocation_metadata()).get("authorization", "")))
            body = self._read(messages, context, deadline)
            return self._intake.take(signal, body, compressed=body.startswith(_COMPRESSED_STARTS)).SerializeToString()
        except Exception as error:
            refusal = self._intake.refusal_for(error)
        trailers = [("grpc-status-details-bin", refusal.status().SerializeToString())]
        if refusal is Refusal.TRY_LATER:  # Where Python's exporter looks.
            trailers.append(("google.rpc.retryinfo-bin", RETRY_INFO.SerializeToString()))
        context.set_trailing_metadata(tuple(trailers))
        return context.abort(refusal.grpc, refusal.message)

    def _read(self, messages: Iterator[bytes], context: grpc.ServicerContext, deadline: float) -> bytes:
        self._reading[context] = deadline
        try:
            return next(messages)
        except (grpc.RpcError, StopIteration):
            # grpcio has itself answered a call for its size or compression, or the sender has gone. It hides which.
            if self._intake.open and context.time_remaining():
                self._intake.on_loss("unread")
            raise RefusedError(Refusal.TRY_LATER) from None
        finally:
            del self._reading[context]
