"""The running engine: settings, queue, worker, reload, and the life of the process around them.

A record comes in at `leak_monitor`, and `scanner` takes it to the engine. `runtime` starts and stops the threads.
"""

from typing import TYPE_CHECKING

from kbench_otel.monitor.settings import Settings

if TYPE_CHECKING:
    from kbench_otel.monitor.leak_monitor import LeakMonitor

__all__ = ["LeakMonitor", "Settings"]


def __getattr__(name: str) -> object:
    """Most commands need only the settings, so the monitor is imported on first use."""
    if name != "LeakMonitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from kbench_otel.monitor.leak_monitor import LeakMonitor

    return LeakMonitor
