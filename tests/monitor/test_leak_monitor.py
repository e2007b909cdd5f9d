import asyncio
import gc
import re
import threading
import weakref

import pytest
from prometheus_client import REGISTRY, CollectorRegistry, generate_latest

from kbench_otel import InputError, LeakMonitor
from kbench_otel.forget_set import forget_set_of
from kbench_otel.verdicts import Count
from tests.monitor.kit import EMAIL, NAME, lines, run, scan, send, span, stalled, total
from tests.parts import eventually

OPEN_TRACE = {"local_root": False, "parent_id": "ee" * 8}


def test_a_leak_reaches_the_registry_the_log_and_the_callback(start, findings):
    registry, called = CollectorRegistry(), []
    scan(start(registry=registry, on_finding=called.append), leak := span(), span("All is well."))

    text = generate_latest(registry).decode()
    assert total(text, "leaks_total", service_name="shop", channel="tool_result", field="email", source="tool") == 1
    assert total(text, "records_total", signal="span") == 2
    assert total(text, "subject_traces_total") == total(text, "leaking_traces_total") == 1
    assert total(text, "forget_set_secrets") == 1
    assert [(line["trace_id"], line["secret"]) for line in lines(findings)] == [(leak.trace_id, "s-1/email")]
    assert [each.trace_id for each in called] == [leak.trace_id]
    assert not re.search("odile|marchbanks", text + findings.read_text(), re.IGNORECASE)
    assert "s-1" not in text


def test_a_finding_needs_no_flush_and_no_end_of_the_trace(start):
    monitor = start()
    send(monitor, span(**OPEN_TRACE))
    eventually(lambda: monitor.snapshot().value("leaks_total") == 1)
    assert monitor.snapshot().value("leaking_traces_total") == 0


def test_a_flush_leaves_an_open_trace_open_and_a_shutdown_settles_it(start):
    monitor = start()
    assert scan(monitor, span(attributes={"note": EMAIL}, **OPEN_TRACE)).value("leaks_total") == 0
    monitor.shutdown()
    assert monitor.snapshot().by("leaks_total", "channel") == {"other": 1}
    assert monitor.snapshot().value("leaking_traces_total") == 1


def test_a_quiet_trace_settles_by_itself(start):
    monitor = start(settle_after=0.1)
    send(monitor, span(**OPEN_TRACE))
    eventually(lambda: monitor.snapshot().value("leaking_traces_total") == 1)


def test_a_flush_that_runs_out_of_time_says_so(start):
    monitor = start()
    with stalled(monitor):
        assert monitor.force_flush(10) is False
    assert monitor.force_flush(float("inf")) is monitor.force_flush(None) is True


def test_what_comes_after_the_shutdown_is_counted_as_shed(start):
    monitor = start()
    monitor.shutdown()
    assert not send(monitor, span())
    assert not monitor.offer([span()], 1 << 27)
    assert monitor.snapshot().value("gaps_total", reason="shed") == 1


def test_a_shutdown_frees_its_threads_and_the_forget_set_and_leaves_the_counts():
    before, registry = set(threading.enumerate()), CollectorRegistry()
    monitor = LeakMonitor(registry=registry, metrics_port=0, on_finding=id)
    scan(monitor, span())
    monitor.shutdown()
    eventually(lambda: set(threading.enumerate()) <= before)
    gone, monitor = weakref.ref(monitor), None
    gc.collect()
    assert gone() is None
    assert total(generate_latest(registry).decode(), "leaks_total") == 1


def test_the_first_of_two_users_to_shut_down_does_not_cut_off_the_other(start):
    monitor, last_words = LeakMonitor.shared(start().matcher.forget_set, registry=CollectorRegistry()), []
    monitor.on_shutdown(lambda: last_words.append(monitor.snapshot().value("leaks_total")))
    first, second = monitor.hold(), monitor.hold()
    first()
    first()
    assert send(monitor, span())
    second()
    second()
    assert last_words == [1]
    assert not send(monitor, span())


def test_a_user_s_shutdown_settles_every_trace_though_another_user_remains(start):
    monitor = start()
    first, _ = monitor.hold(), monitor.hold()
    send(monitor, opening := span(attributes={"note": EMAIL}, **OPEN_TRACE))
    first()
    assert monitor.snapshot().by("leaks_total", "channel") == {"other": 1}
    assert scan(monitor, span("All is well.", trace_id=opening.trace_id)).value("leaking_traces_total") == 1


def test_monitors_with_neither_port_nor_registry_add_up_in_the_default_registry(start):
    def leaks():
        return total(generate_latest(REGISTRY).decode(), "leaks_total", service_name="default-registry")

    for count in (1, 2):
        scan(start(registry=None), span(service="default-registry"))
        assert leaks() == count
    scan(start(registry=None, metrics_port=0), span(service="default-registry"))
    assert leaks() == 2


def test_a_forget_set_can_be_given_in_memory(start):
    monitor = start(forget_set_of([{"id": "m-1", "name": "Ines Calloway", "email": "ines@example.org"}]))
    assert [each.secret for each in scan(monitor, span(), span("ines@example.org")).recent] == ["m-1/email"]


def test_start_up_stops_without_a_forget_set_or_a_writable_log(start, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"absent\.csv"):
        start(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="--findings"):
        start(findings=tmp_path / "absent" / "findings.jsonl")
    monkeypatch.delenv("KBENCH_FORGET_SET")
    with pytest.raises(InputError, match="KBENCH_FORGET_SET"):
        start()


def test_a_record_that_cannot_be_scanned_is_counted_and_its_error_is_not_quoted(start, caplog):
    def fail(_):
        raise SystemExit(f"{NAME} {EMAIL}")

    monitor = start()
    for _ in range(3):
        monitor.submit(span(), fail, 100)
    snapshot = scan(monitor, span())
    assert snapshot.value("errors_total", part="scan") == snapshot.value("gaps_total", reason="shed") == 3
    assert snapshot.value("leaks_total") == 1
    assert len(caplog.records) == 1
    assert "SystemExit" in caplog.text
    assert "marchbanks" not in caplog.text.lower()


def test_a_callback_that_hangs_holds_up_nothing_else(start, findings, monkeypatch):
    monkeypatch.setattr("kbench_otel.monitor.jobs._MOST_WAITING", 5)
    free = threading.Event()
    monitor = start(on_finding=lambda _: free.wait())
    for _ in range(20):
        send(monitor, span())
    eventually(lambda: len(lines(findings)) == 20)
    assert monitor.snapshot().value("errors_total", part="callback") >= 13
    assert not monitor.force_flush(10)
    free.set()


def test_a_callback_may_be_a_coroutine(start):
    called = []

    async def on_finding(finding):
        await asyncio.sleep(0)
        called.append(finding.secret)

    scan(start(on_finding=on_finding), span())
    assert called == ["s-1/email"]


def test_a_callback_may_flush_and_shut_down(start):
    results = []
    monitor = start(on_finding=lambda _: results.extend([monitor.force_flush(), monitor.shutdown()]))
    send(monitor, span())
    assert eventually(lambda: results) == [True, None]
    assert monitor.snapshot().value("errors_total") == 0


def test_a_name_in_a_service_name_is_withheld_from_every_count(start):
    monitor = start(queue_bytes=1024)
    monitor.count(Count("gaps", f"agent of {NAME}", "unsampled"), 2)
    send(monitor, span(service=EMAIL), size=1 << 30)
    assert monitor.snapshot().by("gaps_total", "service_name") == {"[withheld]": 3}


def test_the_exporter_and_the_command_line_s_libraries_are_not_imported():
    heavy = ("grpc", "google.protobuf", "aiohttp", "jinja2", "rich", "openpyxl", "opentelemetry.exporter")
    status, output, errors = run(f"import sys; print([name for name in {heavy} if name in sys.modules])")
    assert (status, output, errors) == (0, "[]\n", "")
