"""Catch an agent exposing what it was meant to forget, from the OpenTelemetry data that it already emits."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kbench_otel.errors import InputError
    from kbench_otel.finding import Finding
    from kbench_otel.monitor.leak_monitor import LeakMonitor
    from kbench_otel.sdk.processors import LeakLogProcessor, LeakSpanProcessor
    from kbench_otel.sdk.sampling import record_all

__all__ = ["Finding", "InputError", "LeakLogProcessor", "LeakMonitor", "LeakSpanProcessor", "record_all"]

# Imported on first use: the command line and the launcher's hook need neither the SDK nor Prometheus.
_HOMES = {
    "Finding": "finding",
    "InputError": "errors",
    "LeakLogProcessor": "sdk.processors",
    "LeakMonitor": "monitor.leak_monitor",
    "LeakSpanProcessor": "sdk.processors",
    "record_all": "sdk.sampling",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> "list[str]":  # Quoted for Python 3.8, where the launcher has to say that it cannot attach.
    return __all__
