import os
import zlib

from kbench_otel.monitor.publishing import Slot
from kbench_otel.monitor.scanner import Counters
from kbench_otel.monitor.workers import SharedFile
from tests.monitor.kit import scan, span


def slot_with(file, scan_seconds):
    counters = Counters(lambda _: False)
    counters.tally.add("scan_seconds_total", scan_seconds)
    counters.tally.set("queue_bytes", 100)
    slot = Slot(file, counters)
    slot.publish()
    return slot


def figures(slot):
    return [slot.total().value(name) for name in ("scan_seconds_total", "queue_bytes")]


def test_a_worker_that_has_left_keeps_its_counts_but_not_its_gauges_and_its_slot_is_used_again(tmp_path):
    file = SharedFile(tmp_path / "run")
    first, second = slot_with(file, 1), slot_with(file, 2)
    assert figures(first) == figures(second) == [3, 200]
    second.leave()
    assert figures(first) == [3, 100]
    slot_with(file, 4)
    assert figures(first) == [7, 200]
    assert len(file.slots()) == 2


def test_a_slot_that_is_half_written_reads_as_it_last_did(tmp_path):
    file = SharedFile(tmp_path / "run")
    _, reader = slot_with(file, 1), slot_with(file, 2)
    assert figures(reader) == [3, 200]
    with file.path.open("r+b") as raw:
        os.pwrite(raw.fileno(), b"torn", 20)
    assert file.read(0) is None
    assert figures(reader) == [3, 200]


def test_what_lies_on_disk_holds_no_value_and_no_name(start, tmp_path):
    scan(start(), span(service="Odile Marchbanks"))
    [path] = tmp_path.glob("kbench-otel-*/*")
    text = zlib.decompress(path.read_bytes()[4:]).decode().lower()
    assert "s-1/email" in text
    assert "marchbanks" not in text
