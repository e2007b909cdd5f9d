"""The running engine: settings, queue, worker, reload, and the life of the process around them.

A record comes in at `leak_monitor`, and `scanner` takes it to the engine. `runtime` starts and stops the threads.
"""

from kbench_otel.monitor.settings import Settings

__all__ = ["Settings"]
