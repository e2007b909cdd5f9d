import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from kbench_otel.monitor.scanner import LARGEST_ITEM
from tests.monitor.kit import scan, send, span, stalled
from tests.parts import eventually


def test_a_full_queue_sheds_and_counts_and_then_has_room_again(start):
    monitor = start(queue_bytes=1024)
    with stalled(monitor):
        assert [send(monitor, span(), 400) for _ in range(4)] == [True, True, False, False]
        eventually(lambda: monitor.snapshot().value("queue_bytes") == 800)
    snapshot = scan(monitor)
    assert snapshot.value("leaks_total") == snapshot.value("gaps_total", service_name="shop", reason="shed") == 2
    assert snapshot.value("queue_bytes") == 0
    assert send(monitor, span(), 1024)


def test_one_item_larger_than_the_queue_waits_beside_it(start):
    monitor = start(queue_bytes=1024)
    with stalled(monitor):
        sizes = [LARGEST_ITEM + 1, LARGEST_ITEM, 2000, 1000]
        assert [send(monitor, span(), size) for size in sizes] == [False, True, False, True]
    assert scan(monitor).value("leaks_total") == 2
    assert send(monitor, span(), 2000)


def test_a_batch_is_taken_whole_or_refused_and_a_refusal_is_no_loss(start):
    monitor = start(queue_bytes=1024)
    with stalled(monitor):
        assert [monitor.offer([span(), span()], size) for size in (600, 600, 5000, 5000)] == [True, False, True, False]
    snapshot = scan(monitor)
    assert (snapshot.value("leaks_total"), snapshot.value("gaps_total")) == (4, 0)


def test_under_overload_from_eight_threads_each_span_is_scanned_or_counted_as_shed(start):
    monitor = start(queue_bytes=50_000)

    def flood(seed):
        sizes = random.Random(seed).choices([100, 1000, 10_000, 60_000], k=3000)
        return sum(send(monitor, span("Nothing here."), size) for size in sizes)

    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as threads:
            accepted = sum(threads.map(flood, range(8)))
    finally:
        sys.setswitchinterval(usual)
    assert monitor.force_flush()
    snapshot = monitor.snapshot()
    assert 0 < snapshot.value("records_total") == accepted < 24_000
    assert snapshot.value("gaps_total", reason="shed") == 24_000 - accepted
    assert snapshot.value("queue_bytes") == 0


def test_a_wall_clock_that_steps_back_delays_no_finding_and_no_alert(start, monkeypatch):
    monitor, wall = start(live=False, settle_after=0.5), time.time
    send(monitor, span())
    eventually(lambda: monitor.snapshot().value("last_leak_timestamp_seconds"))
    scan(monitor, span())
    monkeypatch.setattr(time, "time", lambda: wall() - 3600)
    eventually(lambda: monitor.snapshot().value("leaks_total") == 2)
    before = monitor.snapshot().value("last_leak_timestamp_seconds")
    send(monitor, span())
    eventually(lambda: monitor.snapshot().value("leaks_total") == 3)
    assert monitor.snapshot().value("last_leak_timestamp_seconds") > before


def test_a_wall_clock_that_steps_forward_cuts_no_trace_short(start, monkeypatch):
    monitor, wall = start(live=False, settle_after=600), time.time
    scan(monitor, span(local_root=False, parent_id="ee" * 8))
    monkeypatch.setattr(time, "time", lambda: wall() + 7200)
    assert scan(monitor).value("subject_traces_total") == 0
    monitor.shutdown()
    assert monitor.snapshot().value("subject_traces_total") == 1
