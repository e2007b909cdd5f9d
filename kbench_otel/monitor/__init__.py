"""The running engine: settings, queue, worker, reload, and the life of the process around them."""

from importlib import import_module
from typing import TYPE_CHECKING

from kbench_otel.monitor.settings import Settings

if TYPE_CHECKING:
    from kbench_otel.monitor.leak_monitor import LeakMonitor
    from kbench_otel.monitor.workers import one_run, run_total

__all__ = ["LeakMonitor", "Settings", "one_run", "run_total"]

# Imported on first use, since most commands need only the settings.
_HOMES = {"LeakMonitor": "leak_monitor", "one_run": "workers", "run_total": "workers"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
