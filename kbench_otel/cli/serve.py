"""`kbench-otel serve`: a monitor behind the OTLP receiver, until SIGTERM or SIGINT."""

import argparse
import os
import signal
import sys
import time
from dataclasses import replace
from functools import partial

from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.finding import Finding
from kbench_otel.monitor.leak_monitor import LeakMonitor
from kbench_otel.monitor.runtime import Printer
from kbench_otel.monitor.settings import BYTES, FILE, FORMS, HOST, PORT, TOKEN, Form, flag, variable
from kbench_otel.otlp.receiver import GRPC_PORT, HTTP_PORT, MAX_REQUEST_BYTES, Receiver

_OPTIONS: dict[str, tuple[Form, str, object]] = {
    "http_port": (PORT, f"OTLP/HTTP and the health routes. {HTTP_PORT} if neither port is named.", None),
    "grpc_port": (PORT, f"OTLP/gRPC. {GRPC_PORT} if neither port is named.", None),
    "receiver_host": (HOST, "The address that those two ports listen on.", "127.0.0.1"),
    "receiver_token": (TOKEN, "Senders must give this as a bearer token.", None),
    "tls_cert": (FILE, "Serve both ports over TLS, with this PEM certificate chain.", None),
    "tls_key": (FILE, "The certificate's private key.", None),
    "max_request_bytes": (BYTES, "The largest request, before and after decompression.", MAX_REQUEST_BYTES),
}
_IN_PROCESS_ONLY = {"redact", "redact_names", "strip_content", "keep_attributes", "exit_timeout"}
_EXIT_TIMEOUT = 600.0
"""In effect none. What was acknowledged is ours to scan, however long that takes."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, (form, meaning, default) in _OPTIONS.items():
        parser.add_argument(
            flag(name),
            type=partial(_read, form),
            default=os.environ.get(variable(name)) or default,
            metavar=form.placeholder,
            help=f"{meaning} [{variable(name)}{f'; default {default}' if default else ''}]",
        )
    add_settings(parser, *(name for name in FORMS if name not in _IN_PROCESS_ONLY))


def main(args: argparse.Namespace) -> int:
    settings = replace(settings_from(args), exit_timeout=_EXIT_TIMEOUT)
    has_output = settings.metrics_port is not None or settings.findings or settings.otlp_endpoint
    monitor = LeakMonitor(**vars(settings), live=False, on_finding=None if has_output else Printer(_print))
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        with _receiver(args, monitor) as receiver:
            _announce(receiver, monitor, tls=bool(args.tls_cert))
            while not signals:
                time.sleep(0.1)
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C does not wait.
    finally:
        monitor.shutdown()
    return 0


def ports(args: argparse.Namespace) -> tuple[int | None, int | None]:
    """To name one port is to leave the other shut, as it is often taken by a Collector on the same machine."""
    named = args.http_port, args.grpc_port
    return (HTTP_PORT, GRPC_PORT) if named == (None, None) else named


def _receiver(args: argparse.Namespace, monitor: LeakMonitor) -> Receiver:
    http_port, grpc_port = ports(args)
    return Receiver(
        monitor.offer,
        host=args.receiver_host,
        http_port=http_port,
        grpc_port=grpc_port,
        token=args.receiver_token,
        tls_cert=args.tls_cert,
        tls_key=args.tls_key,
        max_request_bytes=args.max_request_bytes,
        on_loss=lambda reason: monitor.trouble(f"request_{reason}"),
        on_busy=monitor.note_refusal,
    )


def _announce(receiver: Receiver, monitor: LeakMonitor, *, tls: bool) -> None:
    scheme = "https" if tls else "http"
    addresses = {
        "OTLP/HTTP": (scheme, receiver.host, receiver.http_port),
        "OTLP/gRPC": (scheme, receiver.host, receiver.grpc_port),
        "Status page and /metrics": ("http", monitor.settings.metrics_host, monitor.metrics_port),
    }
    for name, (scheme, host, port) in addresses.items():
        if port is not None:
            print(f"{name}: {scheme}://{f'[{host}]' if ':' in host else host}:{port}", file=sys.stderr)
    print("Ready. Each trace is judged once it has gone quiet.", file=sys.stderr, flush=True)


def _print(finding: Finding) -> None:
    print(finding.to_json(), flush=True)


def _read(form: Form, text: str) -> object:
    try:
        return form.read(text)
    except ValueError:
        # argparse's own message would repeat the value, which may be the token.
        raise argparse.ArgumentTypeError(f"must be {form.expected}") from None
