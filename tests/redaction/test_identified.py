import tracemalloc
from concurrent.futures import ThreadPoolExecutor

from kbench_otel.forget_set import DEFAULT_TUNING
from kbench_otel.matching import Matcher, Matches
from kbench_otel.record import Record
from kbench_otel.redaction.removal import identified
from kbench_otel.verdicts.memory import Memory
from tests.redaction.people import FORGET_SET

MATCHER = Matcher(FORGET_SET)


def span(trace, conversation=None):
    return Record(trace_id=f"{trace:032x}", attributes={"session.id": conversation} if conversation else {})


def asker(memory):
    return lambda record, *named: identified(record, Matches(frozenset(named)), MATCHER, DEFAULT_TUNING, memory)


def test_a_subject_is_known_in_its_trace_and_conversation_whichever_span_gives_which():
    subjects = asker(Memory(1 << 20))
    subjects(span(1), "g-1")
    subjects(span(1, "talk"))
    subjects(span(2, "talk"))
    assert subjects(span(1)) == subjects(span(2)) == subjects(span(3, "talk")) == {"g-1"}
    assert subjects(span(4)) == subjects(span(5, "other")) == set()


def test_log_records_outside_any_trace_share_nothing():
    subjects = asker(Memory(1 << 20))
    assert subjects(Record(signal="log"), "g-1") == {"g-1"}
    assert subjects(Record(signal="log")) == set()


def test_memory_is_bounded_and_what_is_in_use_is_kept():
    subjects = asker(Memory(200_000))
    subjects(span(1), "g-1")
    tracemalloc.start()
    for number in range(2, 3000):
        subjects(span(number, "x" * 1000 + str(number)), "g-2")
        assert subjects(span(1)) == {"g-1"}
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size < 200_000
    assert subjects(span(2)) == set()


def test_threads_that_fill_one_memory_each_find_their_own_subject():
    subjects = asker(memory := Memory(200_000))
    with ThreadPoolExecutor(8) as pool:
        found = [*pool.map(lambda number: subjects(span(number, f"c{number}"), f"g-{number}"), range(3000))]
    assert found == [{f"g-{number}"} for number in range(3000)]
    assert memory.size <= 200_000
