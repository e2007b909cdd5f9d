import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from benchmarks.speed.ledger import one_day
from kbench_otel.report import rosters
from kbench_otel.report.ledger import Watch
from tests.cleanup.ledgers import listing, state, watch
from tests.monitor.kit import lines

RANDOM = Random("ids")
IDS = [str(uuid.UUID(int=RANDOM.getrandbits(128), version=4)) for _ in range(5000)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.jsonl"


def sets(path):
    return [set(rosters.unpack(line["ids"])) for line in lines(path) if line["kind"] == "set"]


@pytest.mark.parametrize("seed", range(10))
def test_any_ids_are_unpacked_as_they_were_packed(seed):
    random = Random(seed)
    count = random.choice([0, 1, 50, 4097])
    ids = {"".join(random.choices('a7-/ "\\\néÿ林🙂\udc80', k=random.randint(1, 30))) for _ in range(count)}
    assert sorted(rosters.unpack(rosters.pack(ids))) == sorted(ids)


def test_a_uuid_takes_little_more_than_its_bits():
    assert len("".join(rosters.pack(IDS))) < 22 * len(IDS)


def test_monitors_that_start_together_write_the_ids_once(path):
    listing(*IDS)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: watch(path, 0, 2, *IDS), range(8)))
    assert sets(path) == [set(IDS)]


def test_a_new_process_writes_only_what_has_changed(path):
    versions = IDS[:100], IDS[:103], IDS[1:104], IDS[1:104][::-1], IDS[200:210], IDS[:100]
    for minute, ids in enumerate(versions):
        watch(path, minute, minute + 1, *ids)
    assert sets(path) == [set(IDS[:100]), set(IDS[100:103]), {IDS[0], IDS[103]}, set(), set(IDS[200:210])]
    assert [sum(each["spans"] for each in state(IDS[at], path)["watched"]) for at in (0, 1, 103)] == [15, 25, 10]


def test_a_file_that_was_emptied_and_has_grown_again_gets_the_set_again(path):
    ledger = watch(path, 0, 3)
    os.truncate(path, 0)
    watch(path, 0, 9, "s-2")
    ledger.write_watch(Watch(monitor="m", by="scan", start=1, end=2, records={"shop": 1}), listing("s-1"))
    assert state("s-1", path)["outcome"] == "not_observed"


def test_a_set_that_a_crash_tore_is_written_again(path):
    watch(path, 0, 1, *IDS)
    os.truncate(path, 50_000)
    watch(path, 1, 2, *IDS)
    assert state(IDS[0], path)["outcome"] == "not_observed"


def test_the_benchmark_lives_through_an_hour_without_a_gap():
    assert [row[3] for row in one_day(0.002)][:2] == ["met", ""]
