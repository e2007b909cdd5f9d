import pytest
from prometheus_client import CollectorRegistry

from kbench_otel import LeakMonitor
from tests.redaction.people import FORGET_SET


@pytest.fixture
def start():
    """Starts monitors, each with a list `found` of its findings."""
    monitors = []

    def start(**settings):
        found = []
        monitor = LeakMonitor(
            FORGET_SET, registry=CollectorRegistry(), on_finding=found.append, self_test_interval=0, **settings
        )
        monitor.found = found
        monitors.append(monitor)
        return monitor

    yield start
    for monitor in monitors:
        monitor.shutdown()
