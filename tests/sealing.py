"""Sealed sets for tests."""

import io
import os
from unittest.mock import patch

from kbench_otel.forget_set import DEFAULT_TUNING, parse_forget_set
from kbench_otel.matching.sealing import seal

KEY = "a made-up key, for tests alone"


def sealed_bytes(forget_set, key=KEY):
    seal(forget_set, key.encode(), file := io.BytesIO())
    return file.getvalue()


def opened(data, tuning=DEFAULT_TUNING, key=KEY):
    with patch.dict(os.environ, KBENCH_SEAL_KEY=key):
        return parse_forget_set(data, "forget.sealed", tuning, modified=0)


def sealed(forget_set, tuning=DEFAULT_TUNING):
    return opened(sealed_bytes(forget_set), tuning)
