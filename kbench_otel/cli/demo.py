"""`kbench-otel demo`: watch a small agent leak, once or for as long as the status page is served."""

import argparse
import os
import time

from kbench_otel.cli.options import add_settings, settings_from
from kbench_otel.demo.once import play, show
from kbench_otel.demo.scenes import start_monitor, traffic
from kbench_otel.errors import InputError
from kbench_otel.launcher.launch import page_url, with_port


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--serve", action="store_true", help="Keep traffic flowing, and serve the status page.")
    add_settings(parser, "metrics_port", "metrics_host")


def main(args: argparse.Namespace) -> int:
    if args.serve:
        return _serve(args)
    if args.metrics_port or args.metrics_host:
        raise InputError("--metrics-port and --metrics-host are for a demo that keeps running. Add --serve.")
    # The shell may be set up for a real agent: the demo must neither page its team nor be switched off with it.
    for name in [name for name in os.environ if name.startswith(("KBENCH_", "OTEL_"))]:
        del os.environ[name]
    show(play())
    return 0


def _serve(args: argparse.Namespace) -> int:
    settings = with_port(settings_from(args))
    monitor = start_monitor(settings)
    if not monitor.metrics_port:
        raise InputError(f"Port {settings.metrics_port} cannot be opened. Choose another with --metrics-port.")
    url = page_url(settings)
    print(f"Status page: {url}\nMetrics:     {url}metrics\nThe demo agents are at work. Ctrl-C stops them.", flush=True)
    try:
        for _ in traffic(monitor):
            time.sleep(1)
    finally:
        monitor.shutdown()
    return 0
