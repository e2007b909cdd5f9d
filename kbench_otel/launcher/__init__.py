"""`kbench-otel run`: the monitor attached to a program that knows nothing of it.

The launcher's process runs `launch` and `child`. The program's processes reach `hook` at start-up, through
`kbench_otel.pth` or `boot/sitecustomize.py`, and `inside` when they make a provider. Like `hook`, this module has to
load on Python 3.8.
"""

from __future__ import annotations

import os
from contextlib import suppress

from kbench_otel.wording import plain


def say(message: str, patience: float | None = 15) -> None:
    """In one write, so that lines from several processes do not mix, and past a `sys.stderr` that was replaced.

    A full pipe is given `patience` seconds, so that a reader that never reads cannot keep the run from ending.
    """
    from select import select  # Not at start-up, which comes before gevent's patches.

    with suppress(OSError):
        if select([], [2], [], patience)[1]:
            os.write(2, f"kbench-otel: {plain(message)}\n".encode())
