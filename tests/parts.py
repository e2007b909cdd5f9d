"""The real parts that tests run against, and how to wait for them."""

import os
import shutil
import socket
import sys
import time
from contextlib import ExitStack, suppress
from http.client import IncompleteRead
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CLI = [sys.executable, "-m", "kbench_otel"]
IN_THE_BACKGROUND = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
"""Before a command, to start it with SIGINT ignored."""

_PORTS = range(20_000, 32_766, 2)
_claims = ExitStack()


def program(*names):
    """The path of the first of these programs that is installed. Without one: a skip, or in CI a failure."""
    for name in names:
        if path := shutil.which(name) or shutil.which(name, path=ROOT / ".tools" / "bin"):
            return path
    return _missing(f"{names[0]} is not installed; .ci/install shows where it comes from")


def package(name):
    """Some that the tests use need Python 3.11, and the benchmarks' rivals come with their own extra."""
    if not find_spec(name):
        _missing(f"{name} is not installed; pyproject.toml shows which Python or extra has it")


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(name):
    """A file of the reference data that may lie beside the checkout. Without it: a skip, or in CI a failure."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        _missing(f"no reference data beside the checkout: shared/{name} is missing")
    return path


def free_port():
    """A port that stays free until the test binds it.

    One that the system chose would not: it can go to the next server on port 0, or to any outgoing connection. So this
    one is below the system's range, and is claimed against other test processes by holding the port next to it.
    """
    for port in _PORTS:
        with suppress(OSError):
            _claims.enter_context(socket.create_server(("127.0.0.1", port + 1)))
            socket.create_server(("127.0.0.1", port)).close()
            return port
    pytest.fail("no free port")


def eventually(check, timeout=60):
    """Wait until `check()` gives something true, and return that. A refused or cut connection means not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := check():
                return result
        except (OSError, IncompleteRead) as error:
            result = error
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(0.05)
