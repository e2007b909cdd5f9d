"""Real monitors write a ledger, and a statement is made of it."""

import os
import shutil
import signal
import sys
import time

import pytest

from kbench_otel import InputError
from kbench_otel.monitor import recording
from tests.cleanup.ledgers import reasons, state
from tests.monitor.kit import EMAIL, FORGET_SET, LONGER_SET, NAME, lines, run, scan, send, span, stalled, started
from tests.otlp.samples import leak, traces
from tests.otlp.senders import http
from tests.otlp.senders import send as export
from tests.otlp.serving import serving
from tests.parts import eventually


@pytest.fixture(autouse=True)
def ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("KBENCH_LEDGER", str(path := tmp_path / "ledger.jsonl"))
    return path


def clean(**fields):
    return span("Nothing of note.", **fields)


def kinds(path):
    return [line["kind"] for line in lines(path)]


def reload(monitor, forget_set, text):
    forget_set.write_text(text)
    eventually(lambda: len(monitor.matcher.forget_set.subjects) == text.count("\n") - 1)
    assert monitor.force_flush()


def test_a_running_monitor_has_no_gap_and_nor_has_one_that_stopped(start, ledger):
    monitor = start()
    scan(monitor, clean(), span(f"{NAME} is not known."))
    running = state("s-1", ledger)
    monitor.shutdown()
    stopped = state("s-1", ledger)
    assert [(each["status"], each["still_running"]) for each in (running, stopped)] == [(0, True), (0, False)]
    assert [(each["service"], each["by"], each["spans"]) for each in stopped["watched"]] == [("shop", ["processor"], 2)]
    assert stopped["traces_about_subject"] == 1


def test_a_monitor_that_saw_no_span_proves_nothing(start, ledger):
    start().shutdown()
    assert state("s-1", ledger)["outcome"] == "not_watched"


def test_an_exposure_is_written_at_once_and_holds_no_name_or_value(start, ledger):
    seen = []
    send(start(on_finding=lambda _: seen.append(ledger.read_text())), span(f"{NAME}: {EMAIL}"))
    assert '"s-1/email"' in eventually(lambda: seen)[0]
    assert "marchbanks" not in seen[0].lower()


def test_replicas_that_overlap_leave_no_gap_and_the_time_without_one_is_a_gap(start, ledger):
    old, new = start(), start()
    scan(old, clean())
    old.shutdown()
    scan(new, clean())
    new.shutdown()
    assert state("s-1", ledger)["status"] == 0
    time.sleep(0.01)
    scan(start(), clean())
    assert reasons(state("s-1", ledger)) == ["no_monitor"]
    assert kinds(ledger).count("set") == 1


def test_a_running_monitor_covers_the_minute_that_it_has_yet_to_write(start, ledger):
    scan(start(), clean())
    for _ in range(2):
        time.sleep(0.01)
        scan(worker := start(), clean())
        worker.shutdown()
    assert state("s-1", ledger)["gaps"] == []


def test_a_subject_is_watched_from_the_reload_that_adds_them_to_the_one_that_drops_them(start, ledger, forget_set):
    monitor = start()
    scan(monitor, clean())
    reload(monitor, forget_set, LONGER_SET)
    assert state("s-2", ledger)["outcome"] == "not_watched"
    scan(monitor, clean())
    added = state("s-2", ledger)
    assert (added["status"], added["watched"][0]["spans"]) == (0, 1)
    reload(monitor, forget_set, FORGET_SET)
    scan(monitor, clean())
    monitor.shutdown()
    assert (reasons(state("s-2", ledger)), state("s-1", ledger)["status"]) == (["not_listed"], 0)


def test_a_failed_reload_is_a_gap(start, ledger, forget_set):
    monitor = start()
    scan(monitor, clean())
    forget_set.unlink()
    eventually(lambda: monitor.snapshot().value("errors_total", part="reload") and monitor.force_flush())
    monitor.shutdown()
    assert reasons(state("s-1", ledger)) == ["forget_set_failed"]


def test_a_stale_set_is_a_gap(start, ledger, forget_set):
    os.utime(forget_set, (time.time() - 31 * 86400,) * 2)
    scan(start(), clean())
    assert reasons(state("s-1", ledger)) == ["forget_set_stale"]


def test_what_a_full_queue_turns_away_is_a_gap(start, ledger):
    monitor = start(queue_bytes=1024)
    with stalled(monitor):
        assert send(monitor, clean(), 1000)
        assert not send(monitor, clean(), 1000)
        assert not monitor.offer([clean()], 1000)
    monitor.shutdown()
    assert sorted(reasons(state("s-1", ledger))) == ["busy", "shed"]


def test_an_idle_monitor_goes_on_writing(start, ledger, monkeypatch):
    monkeypatch.setattr(recording, "_DUE_AFTER", 0.1)
    start()
    eventually(lambda: kinds(ledger).count("watch") > 3)


def test_a_flush_after_each_request_does_not_write_a_line_for_each(start, ledger):
    monitor = start()
    for _ in range(40):
        scan(monitor, clean())
    monitor.shutdown()
    assert len(lines(ledger)) < 15
    assert state("s-1", ledger)["watched"][0]["spans"] == 40


@pytest.mark.parametrize("is_moved", [True, False])
def test_each_file_of_a_rotation_can_be_used_and_together_they_have_no_gap(start, ledger, is_moved):
    monitor, old = start(), ledger.with_suffix(".1")
    scan(monitor, clean())
    if is_moved:
        ledger.rename(old)
    else:
        shutil.copy(ledger, old)
        os.truncate(ledger, 0)
    scan(monitor, clean(), clean())
    monitor.shutdown()
    statements = [state("s-1", *files) for files in ([old], [ledger], [ledger, old])]
    assert [each["watched"][0]["spans"] for each in statements] == [1, 2, 3]
    assert statements[2]["status"] == 0


def test_the_ledger_may_not_be_the_findings_log(start, ledger):
    with pytest.raises(InputError, match="is the findings log"):
        start(findings=ledger)


def test_a_full_disk_is_a_gap_and_its_exposures_are_written_later(ledger):
    code = """
import os, resource
answer("Hello."); monitor.force_flush()
usual = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(monitor.settings.ledger) + 10, usual[1]))
answer(); show("leaks_total")
resource.setrlimit(resource.RLIMIT_FSIZE, usual)
"""
    assert run(code)[:2] == (0, "1\n")
    statement = state("s-1", ledger)
    assert statement["outcome"] == "exposed"
    assert set(reasons(statement)) >= {"missing_entries", "not_written"}
    assert "unreadable_ledger" not in reasons(statement)


def test_a_killed_monitor_leaves_its_exposures_and_a_gap(ledger):
    with started("-c", "from agent import *\nanswer(); time.sleep(100)") as process:
        eventually(lambda: ledger.exists() and '"records"' in ledger.read_text())
        process.send_signal(signal.SIGKILL)
        process.wait()
    statement = state("s-1", ledger)
    assert (statement["outcome"], reasons(statement)) == ("exposed", ["crash"])


def test_forked_workers_share_one_copy_of_the_ids_and_their_parent_covers_the_time_between_them(ledger):
    code = """
import os, sys
for turn in range(2):
    children = []
    for number in range(4):
        if not (child := os.fork()):
            if number == 0:
                os.execv(sys.executable, [sys.executable, "-c", ""])
            answer("Odile Marchbanks is not known.")
            os._exit(0)
        children.append(child)
    for child in children:
        os.waitpid(child, 0)
    time.sleep(0.05)
"""
    assert run(code)[0] == 0
    statement = state("s-1", ledger)
    assert (statement["status"], statement["traces_about_subject"], statement["watched"][0]["spans"]) == (0, 6, 6)
    assert kinds(ledger).count("set") == 1


def test_run_keeps_a_ledger(ledger, monkeypatch):
    monkeypatch.delenv("KBENCH_LEDGER")
    code = "from opentelemetry.sdk.trace import TracerProvider as P; P().get_tracer('a').start_span('step').end()"
    words = "run", "--ledger", ledger, "--metrics-port", "0", "--", sys.executable, "-c", code
    with started("-m", "kbench_otel", *words) as process:
        assert process.wait(120) == 0
    assert state("s-1", ledger)["status"] == 0


def test_the_receiver_keeps_a_ledger_in_which_a_refused_request_is_a_gap(ledger, tmp_path):
    with serving(tmp_path / "receiver") as server:
        export(server, traces(leak()))
        http(server.http_port, b"\xff not OTLP")
        server.stop()
    statement = state("guest-1", ledger)
    assert (statement["outcome"], statement["watched"][0]["by"]) == ("exposed", ["receiver"])
    assert [(gap["service"], gap["reason"]) for gap in statement["gaps"]] == [("concierge", "refused")]


def test_without_a_ledger_its_code_is_not_imported(monkeypatch):
    monkeypatch.delenv("KBENCH_LEDGER")
    assert run("import sys; answer(); print([name for name in sys.modules if 'ledger' in name])")[1] == "[]\n"
