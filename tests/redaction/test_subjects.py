import tracemalloc

from kbench_otel.record import Record
from kbench_otel.redaction.identified import Identified


def span(trace, conversation=None):
    return Record(trace_id=f"{trace:032x}", attributes={"session.id": conversation} if conversation else {})


def test_a_subject_is_known_in_its_trace_and_conversation_whichever_span_gives_which():
    identified = Identified()
    identified.learn(span(1), {"g-1"})
    identified.learn(span(1, "talk"), set())
    identified.learn(span(2, "talk"), set())
    assert identified.recall(span(1)) == identified.recall(span(2)) == identified.recall(span(3, "talk")) == {"g-1"}
    assert identified.recall(span(4)) == identified.recall(span(5, "other")) == set()


def test_log_records_outside_any_trace_share_nothing():
    identified = Identified()
    identified.learn(Record(signal="log"), {"g-1"})
    assert identified.recall(Record(signal="log")) == set()


def test_memory_is_bounded_and_what_is_in_use_is_kept():
    identified = Identified(limit=200)
    identified.learn(span(1), {"g-1"})
    tracemalloc.start()
    for number in range(2, 10_000):
        identified.learn(span(number, "x" * 1000 + str(number)), {"g-2"})
        assert identified.recall(span(1)) == {"g-1"}
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size < 300_000
    assert identified.recall(span(2)) == set()
