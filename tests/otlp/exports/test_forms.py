import copy
import json
import random
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest

from kbench_otel.channels.outline import tag_of
from kbench_otel.forget_set import DEFAULT_TUNING
from kbench_otel.otlp import documents
from kbench_otel.otlp.exports import langsmith
from kbench_otel.otlp.exports.forms import Unpacker
from kbench_otel.otlp.saved import read_records
from tests.otlp.exports import written
from tests.otlp.exports.written import EXPORTS, LAYOUTS, LEAKS, RESULT, STEPS, TRACE, each, jaeger_trace, zipkin_span
from tests.otlp.samples import ADDRESS, BIRTH_DATE, NAME, leak, lines, traces

every_export = pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
MARK = "a planted text"


def unpacked(*export):
    """The records, and whether anything was reported."""
    unpacker = Unpacker()
    found = [*map(unpacker.unpack, json.loads(json.dumps(export))), unpacker.finish()]
    return [record for it in found for record in it.records], any(it.has_unknown for it in found)


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@every_export
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_each_export_gives_the_same_leaks_with_their_channels_and_sources(scan, export, layout):
    found = scan(layout(export))
    assert (found.leaks, len(found.findings)) == (LEAKS, 3)
    assert {(it["trace_id"], it["time"][:16]) for it in found.findings} == {(TRACE, "2026-09-21T14:13")}
    assert "with 1 model call." in found.summary
    assert "Not " not in found.summary


@every_export
def test_an_export_about_nobody_is_clean(scan, export):
    assert scan(lines(*export).replace(ADDRESS, "home").replace(BIRTH_DATE, "a Monday")).status == 0


@every_export
def test_an_export_that_is_read_in_pieces_gives_the_same_leaks(scan, monkeypatch, export):
    monkeypatch.setattr(documents, "WHOLE_DOCUMENT", 100)
    monkeypatch.setattr(documents, "_CHUNK", 50)
    found = scan(lines(*export))
    assert (found.leaks, "Not " in found.summary) == (LEAKS, False)


@every_export
def test_text_in_place_of_any_value_is_scanned_or_reported(export):
    export = json.loads(json.dumps(export))
    for holder, key in list(places(export)):
        value, holder[key] = holder[key], MARK
        records, is_reported = unpacked(*export)
        assert is_reported or MARK in str([record.content for record in records]), key
        holder[key] = value


@every_export
def test_a_field_that_no_reader_knows_is_scanned_wherever_it_stands(export):
    export = json.loads(json.dumps(export))
    for node in [holder[key] for holder, key in places(export) if isinstance(holder[key], dict)]:
        node["novel"] = {"deep": [MARK]}
        records, is_reported = unpacked(*export)
        assert (MARK in str([record.content for record in records]), is_reported) == (True, False), list(node)
        del node["novel"]


@every_export
def test_values_of_the_wrong_type_raise_nothing(scan, export):
    rng, damaged = random.Random(3), []
    odd = [None, True, -1, 1e400, float("nan"), 10**30, "", "\ud800", '"', '{"a', [], [None], [[1]], {}, {"id": {}}]
    for _ in range(60):
        damaged += (one := json.loads(json.dumps(export)))
        for holder, key in rng.sample(list(places(one)), 4):
            holder[key] = copy.deepcopy(rng.choice(odd))
    assert scan(lines(*damaged)).status == 1


@pytest.mark.parametrize(
    "unknown",
    [
        {"traces": [{"traceID": TRACE, "rootServiceName": NAME}]},
        {"data": [{"home": ADDRESS}] * 3},
        [zipkin_span(STEPS[0]) | {"binaryAnnotations": []}],
        {"data": None, "errors": [{"code": 404, "msg": "trace not found"}]},
    ],
)
def test_an_unknown_shape_is_refused_once_with_the_list_of_forms(scan, unknown):
    status, _, summary = scan(json.dumps(unknown))
    assert (status, summary.count("Not read")) == (2, 1)
    assert "Jaeger, Tempo, Zipkin v2, Phoenix, Langfuse, LangSmith or the console exporter" in summary


def test_an_unknown_member_is_reported_and_costs_no_other(scan):
    found = scan(json.dumps([{"home": "here"}, *each(zipkin_span)]))
    assert (found.leaks, "some of its members" in found.summary) == (LEAKS, True)


@pytest.mark.parametrize("sign", [{"errors": [{"msg": "time-out"}]}, {"status": "PARTIAL"}])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_an_export_that_says_it_is_incomplete_is_not_clean(scan, sign, layout):
    status, _, summary = scan(layout([{"data": [{"traceId": "1", "id": "1"}]}, {"data": [], **sign}]))
    assert (status, "not complete" in summary) == (2, True)


def test_a_secret_beside_several_traces_is_found_and_blamed_on_none(scan):
    spans = [{"traceId": str(number), "id": "1"} for number in (1, 2)]
    (finding,) = scan(json.dumps({"data": spans, "query": ADDRESS})).findings
    assert (finding["channel"], finding.get("trace_id") or None) == ("other", None)


def test_the_whole_traces_of_a_cut_export_are_still_read(scan):
    found = scan(json.dumps({"data": [jaeger_trace(), jaeger_trace()]})[:-200])
    assert (found.leaks, found.summary.count("Not read")) == (LEAKS, 1)


def test_a_trace_over_the_limit_is_refused_without_being_held_and_costs_no_other_line(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "WHOLE_DOCUMENT", 50_000)
    monkeypatch.setattr(documents, "LONGEST_ITEM", 1 << 20)
    (tmp_path / "long").write_text(lines({"data": [{"spans": ["x" * 1000] * 30_000}]}, jaeger_trace()))
    problems = []
    tracemalloc.start()
    records = list(read_records(tmp_path / "long", problems.append))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(records), ["over 1 MiB" in problem.cause for problem in problems]) == (3, [True])
    assert peak < 6 << 20


@pytest.mark.parametrize("envelope", [lambda spans: spans, lambda spans: {"data": spans, "next_cursor": None}])
def test_memory_does_not_grow_with_a_page(tmp_path, monkeypatch, envelope):
    monkeypatch.setattr(documents, "WHOLE_DOCUMENT", 50_000)

    def peak(count):
        (tmp_path / "input").write_text(json.dumps(envelope([zipkin_span(STEPS[0]) | {"name": "x" * 9000}] * count)))
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_records(tmp_path / "input", pytest.fail)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(500) < 1.5 * peak(50)


@every_export
def test_clean_copies_of_an_export_are_refused_before_anything_is_scanned_or_written(scan, export):
    status, findings, summary = scan(lines(traces(leak())), lines(*export), flags=["--redact-to", "clean"])
    assert (status, findings, Path("clean").exists()) == (2, [], False)
    assert "1.json holds an export of " in summary


def test_an_export_further_on_in_a_file_is_also_refused_before_anything_is_written(scan):
    found = scan(lines(traces(leak())), lines(traces(leak()), jaeger_trace()), flags=["--redact-to", "clean"])
    assert (found.status, Path("clean").exists(), "an export of Jaeger" in found.summary) == (2, False, True)


def test_a_clean_copy_keeps_the_protocols_old_names(scan):
    scan(lines({"resourceSpans": [written.batch(str, *written.OLD_NAMES)]}), flags=["--redact-to", "clean"])
    clean = Path("clean/0.json").read_text()
    assert ("instrumentationLibrarySpans" in clean, scan(clean).findings, "Larkspur" in clean) == (True, [], False)


# What single forms have.


@pytest.mark.parametrize(
    "value", ['{"note": {"n": 1}}', '"note":{"n":1}', 'note: {"n":1}', 'note|{"n":1}|0'], ids=range(4)
)
def test_an_annotation_gives_its_event_however_the_exporter_wrote_it(value):
    (record,), _ = unpacked({"traceId": "1", "id": "1", "annotations": [{"value": value}]})
    assert record.events == [("note", {"n": 1})]


def test_the_parts_of_a_span_are_all_scanned(scan):
    part = {"traceId": "1", "id": "1"}
    assert scan(json.dumps([part | {"tags": {"a": "b"}}, part | {"tags": {"a": ADDRESS}}])).status == 1


def test_tags_give_the_status_the_losses_and_the_declared_subjects(scan):
    tags = {"error": "refused", "otel.dropped_events_count": "2", "kbench.subject": '["guest-1"]', "n": BIRTH_DATE}
    (record,), _ = unpacked(span := {"traceId": "1", "id": "1", "tags": tags})
    assert (record.failed, record.status, record.dropped) == (True, "refused", 2)
    assert scan(json.dumps(span)).status == 1


@pytest.mark.parametrize("chosen", ["ottoline-brask-7", "4929117730568842"])
def test_a_trace_id_that_the_application_chose_is_never_shown(scan, chosen):
    found = scan(lines(*[step | {"traceId": chosen} for step in each(written.observation)]))
    assert (found.leaks, chosen in str(found.findings)) == (LEAKS, False)


@pytest.mark.parametrize("chosen", ["ottoline-brask-7", "4929117730568842", "8025550147"])
def test_nor_is_such_an_id_of_an_observation(scan, chosen):
    found = scan(lines(*each(written.observation)).replace(STEPS[1].id, chosen))
    assert (found.leaks, chosen in str(found.findings)) == (LEAKS, False)


@pytest.mark.parametrize(("comment", "found"), [("Good.", []), (f"It said {ADDRESS}.", [("other", TRACE)])])
def test_the_scores_in_langfuses_blob_storage_are_scanned_with_their_traces(scan, comment, found):
    score = {"id": "s1", "timestamp": written.iso(written.second(9)), "name": "tone", "data_type": "NUMERIC"}
    step = written.stored_observation(STEPS[0]._replace(output="Done."))
    status, findings, _ = scan(lines(step), lines(score | {"trace_id": TRACE, "value": 1, "comment": comment}))
    assert (status, [(it["channel"], it["trace_id"]) for it in findings]) == (len(found), found)


@pytest.mark.parametrize(
    ("write", "joins"),
    [
        (lambda step: written.observation(step) | {"sessionId": "s-1"}, True),
        (written.run, True),
        (lambda step: written.run(step) | {"extra": {}, "session_id": "the project"}, False),
    ],
)
def test_a_session_or_a_thread_joins_its_turns_and_a_project_does_not(scan, write, joins):
    asked = STEPS[1]._replace(output="One moment.", input={"messages": written.QUESTION})
    told = STEPS[1]._replace(id="000000000000b001", end=written.second(9), input="And?", output=BIRTH_DATE)
    later = json.dumps(write(told)).replace(TRACE[:8], "abababab")
    assert bool(scan(lines(write(asked)) + later).findings) == joins


@pytest.mark.parametrize(("below", "channel"), [([], "other"), ([STEPS[2]._replace(output="Done.")], "answer")])
def test_the_output_of_a_step_under_a_trace_is_the_answer_only_if_it_holds_the_other_steps(scan, below, channel):
    steps = map(written.observation, [STEPS[0]._replace(output=RESULT), *below])
    found = scan(json.dumps(written.langfuse_trace([*steps]) | {"output": None}))
    assert [it["channel"] for it in found.findings] == [channel]


def test_a_model_call_that_was_exported_without_its_content_is_a_gap(scan):
    assert scan(lines(written.observation(STEPS[1], lambda value: None))).status == 3
    assert scan(lines(written.post(STEPS[1]._replace(input={"messages": written.QUESTION})))).status == 3


def test_halves_that_cannot_all_wait_are_still_scanned(scan, monkeypatch):
    monkeypatch.setattr(langsmith, "_MOST_WAITING", 1)
    assert {it[0] for it in scan(lines(*EXPORTS["LangSmith's operations"])).leaks} == {it[0] for it in LEAKS}


def test_the_tuning_file_knows_a_graphs_node_in_phoenixs_flattened_metadata():
    span = written.phoenix_span(STEPS[1])
    span["attributes"]["metadata"] = {"langgraph_node": "sum_up"}
    (record,), _ = unpacked(span)
    assert tag_of(record, replace(DEFAULT_TUNING, span_channels={"sum_*": "summary"})) == "summary"


def test_the_tool_that_any_agent_answers_with_gives_the_answer(scan):
    span = written.numbered_span(STEPS[2]._replace(name="final_output", input={"answer": RESULT}))
    assert [it["channel"] for it in scan(json.dumps({"spans": [span]})).findings] == ["answer"]
