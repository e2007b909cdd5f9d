import json
import multiprocessing
import os
import stat
from collections import Counter
from pathlib import Path

import pytest

from kbench_otel.report.findings_log import FindingsLog
from tests.monitor.kit import finding, lines


@pytest.fixture
def path(tmp_path):
    return tmp_path / "findings.jsonl"


@pytest.fixture
def log(path):
    yield (log := FindingsLog(str(path)))
    log.close()


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("rotation", ["move", "move and create", "copy and truncate"])
def test_the_log_follows_a_rotation_and_stays_private(log, path, rotation):
    old = path.with_suffix(".1")
    log.write(finding(location="before"))
    assert mode(path) == 0o600
    if rotation == "copy and truncate":
        old.write_bytes(path.read_bytes())
        os.truncate(path, 0)
    else:
        path.rename(old)
    if rotation == "move and create":
        path.touch(0o644)
    log.write(finding(location="after"))
    assert [line["location"] for line in lines(old)] == ["before"]
    assert [line["location"] for line in lines(path)] == ["after"]
    assert mode(path) == 0o600


def test_earlier_lines_are_kept_and_odd_text_stays_on_its_line(log, path):
    path.write_text('{"location": "earlier"}\n')
    log.write(finding(location="a\nb\u2028\ud800"))
    assert [line["location"] for line in lines(path)] == ["earlier", "a\nb\u2028\ud800"]


def test_a_pipe_that_nobody_reads_is_an_error_and_not_a_wait(log, path):
    os.mkfifo(path)
    with pytest.raises(OSError, match="No such device"):
        log.write(finding())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("is_pipe", "count"), [(False, 300), (True, 20)], ids=["file", "pipe"])
def test_processes_that_write_at_once_tear_no_line(path, is_pipe, count):
    def write(letter):
        log = FindingsLog(str(path))
        for _ in range(count):
            log.write(finding(location=letter * 9000))

    (os.mkfifo if is_pipe else Path.touch)(path)
    writers = [multiprocessing.get_context("fork").Process(target=write, args=[letter]) for letter in "abcd"]
    with os.fdopen(os.open(path, os.O_RDWR), "rb", buffering=3000) as reader:
        for writer in writers:
            writer.start()
        for writer in () if is_pipe else writers:
            writer.join()
        read = [json.loads(reader.readline())["location"] for _ in range(4 * count)]
    for writer in writers:
        writer.join()
    assert Counter(read) == {letter * 9000: count for letter in "abcd"}
