"""Small programs under `kbench-otel run`."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from textwrap import dedent

from tests.parts import CLI, free_port
from tests.sdk.emitting import EMAIL

PRELUDE = f"""
import os, sys
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

def leak(provider):
    attributes = {{"kbench.channel": "answer", "text": "Write to {EMAIL}."}}
    provider.get_tracer("app").start_span("reply", attributes=attributes).end()
"""
LEAK = "kbench-otel: LEAK c-1/email in answer"
ONE_LEAK = "kbench-otel: 1 leak in 1 span."
APP = (sys.executable, "app.py")


def prepare(folder, program="leak(TracerProvider())", *flags, cli=CLI):
    """Write app.py and a forget set, and give the launcher's command up to its `--`."""
    (folder / "app.py").write_text(PRELUDE + dedent(program))
    (folder / "forget.csv").write_text(f"id,name,email\nc-1,Wren Halloway,{EMAIL}\n")
    return [*cli, "run", "--forget-set", "forget.csv", "--metrics-port", str(free_port()), *flags, "--"]


def run(folder, *program_and_flags, command=APP, variables=None, cli=CLI, **options):
    launcher, environment = prepare(folder, *program_and_flags, cli=cli), {**os.environ, **(variables or {})}
    return subprocess.run(
        [*launcher, *command], cwd=folder, env=environment, capture_output=True, text=True, timeout=120, **options
    )


def other_environment(folder, *, without=()):
    """The Python of a new environment that has this one's packages, apart from ours and those named."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(word in package.name for word in ("kbench", ".pth", *without)):
            (packages / package.name).symlink_to(package)
    return str(folder / "bin" / "python")
