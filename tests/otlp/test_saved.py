import gzip
import json
import random
import tracemalloc

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from kbench_otel.otlp import archive, documents
from kbench_otel.otlp.saved import files_in, read_parts, read_records
from tests.otlp.samples import ADDRESS, leak, lines, log, logs, prefixed, protobuf, span, traces

REQUESTS = [traces(span(1), span(2)), logs(log("text", trace=3), log({"a": 1}, trace=4)), traces(span(5))]
FORMS = {
    "one to a line": lambda requests: lines(*requests).encode(),
    "Windows lines": lambda requests: lines(*requests).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "UTF-16": lambda requests: lines(*requests).encode("utf-16"),
    "run together": lambda requests: "".join(map(json.dumps, requests)).encode(),
    "pretty": lambda requests: "".join("\n" + json.dumps(each, indent=2) for each in requests).encode(),
    "sorted keys": lambda requests: "".join(json.dumps(each, sort_keys=True) for each in requests).encode(),
    "files joined": lambda requests: b"".join(json.dumps(each).encode("utf-8-sig") for each in requests),
    "an array": lambda requests: json.dumps(requests, indent=1).encode(),
    "bare protobuf": lambda requests: b"".join(map(protobuf, requests)),
    "length-prefixed": lambda requests: prefixed(*requests),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        path, problems = tmp_path / "input", []
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [int(record.trace_id, 16) for record in read_records(path, problems.append)], problems

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_of_file_gives_the_same_records(read, form, pack):
    assert read(pack(form(REQUESTS))) == ([1, 2, 3, 4, 5], [])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_documents_that_are_too_long_to_hold_give_the_same_records(tmp_path, monkeypatch, form):
    monkeypatch.setattr(documents, "WHOLE_DOCUMENT", 1000)
    rng = random.Random(1)
    spans = [span(n, attributes={"text": 'é"\\' * rng.randrange(400), "real": 1.25}) for n in range(1, 300)]
    requests = [traces(*spans, service="a"), logs(*[log("x" * 900, n) for n in range(300, 500)], service="b")]
    (tmp_path / "long").write_bytes(form(requests))
    found = [(int(r.trace_id, 16), r.service_name) for r in read_records(tmp_path / "long", pytest.fail)]
    assert found == [(n, "a" if n < 300 else "b") for n in range(1, 500)]


@pytest.mark.parametrize("form", ["one to a line", "length-prefixed", "one document"])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, form):
    monkeypatch.setattr(documents, "WHOLE_DOCUMENT", 50_000)
    one = span(attributes={"text": "x" * 10_000})

    def peak(count):
        whole = form == "one document"
        content = lines(traces(*[one] * count)).encode() if whole else FORMS[form]([traces(one)]) * count
        (tmp_path / "input").write_bytes(content)
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_records(tmp_path / "input", pytest.fail)) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1000) < 1.5 * peak(100)


def test_a_line_cut_at_any_point_is_reported_by_its_number_and_costs_no_other(read):
    line = json.dumps(traces(leak(2)))
    for end in range(1, len(line)):
        found, problems = read(f"{lines(traces(span(1)))}{line[:end]}\n{lines(traces(span(3)), traces(span(4)))}")
        assert [trace for trace in found if trace != 2] == [1, 3, 4], end
        assert [problem.place for problem in problems] == ["line 2"], end


def test_the_whole_spans_of_a_line_that_was_cut_are_still_read(read):
    cut = json.dumps(traces(span(1), span(2), span(3)))[:-30]
    found, (problem,) = read(cut + lines(traces(span(4))))
    assert (found, problem.place) == ([1, 2, 4], "line 1")


def test_a_fault_in_a_pretty_document_is_reported_once_at_its_own_line(read):
    text = json.dumps(traces(span(1), span(2, name="FAULT")), indent=2).replace('"FAULT"', "FAULT")
    found, (problem,) = read(text + "\n" + json.dumps(traces(span(3)), indent=2))
    assert (found, problem.place) == ([1, 3], f"line {text[: text.index('FAULT')].count(chr(10)) + 1}")


@pytest.mark.parametrize(
    "line", [ADDRESS, json.dumps({"home": ADDRESS}), json.dumps(ADDRESS), "[]", "null", "[" * 100_000, "\0" * 9]
)
def test_each_line_that_is_not_otlp_is_reported_once_without_its_text(read, line):
    found, problems = read(f"{line}\n{lines(traces(span(1)))}{line}\n{line}\n{lines(traces(span(2)))}")
    assert (found, [problem.place for problem in problems]) == ([1, 2], ["line 1", "line 3", "line 4"])
    assert "Larkspur" not in str(problems)


def test_text_that_is_not_utf8_is_still_read_and_is_reported(read):
    text = json.dumps(traces(span(2, attributes={"name": "José"})), ensure_ascii=False)
    found, (problem,) = read(lines(traces(span(1))).encode() + text.encode("latin-1"))
    assert (found, "UTF-8" in problem.cause) == ([1, 2], True)


def test_empty_requests_and_metrics_are_passed_over(read):
    assert read(lines({}, {"resourceSpans": []}, {"resourceMetrics": [{}]}, traces(span(1)))) == ([1], [])


@pytest.mark.parametrize("form", ["bare protobuf", "length-prefixed"])
def test_a_binary_file_that_is_cut_gives_what_came_before(read, form):
    found, (problem,) = read(FORMS[form](REQUESTS)[:-3])
    assert (found, problem.place) == ([1, 2, 3, 4], "message 3")


def test_a_message_that_is_not_traces_or_logs_costs_no_other(read):
    metric = {"name": "sixteen.letters.", "sum": {"data_points": [{"as_int": 1}]}}
    data = ExportMetricsServiceRequest(
        resource_metrics=[{"scope_metrics": [{"metrics": [metric]}]}]
    ).SerializeToString()
    found, problems = read(prefixed(REQUESTS[0]) + len(data).to_bytes(4, "big") + data + prefixed(REQUESTS[2]))
    assert (found, [problem.place for problem in problems]) == ([1, 2, 5], ["message 2"])


def test_gzip_that_is_cut_gives_what_came_before(read):
    found, problems = read(gzip.compress(lines(*[traces(span(n)) for n in range(1, 2000)]).encode())[:-200])
    assert found[:1500] == list(range(1, 1501))
    assert "gzip" in problems[0].cause


def test_a_database_is_named_with_the_flag_that_reads_it(read):
    (problem,) = read(b"SQLite format 3\0\x10\x00\xff")[1]
    assert "SQLite" in problem.cause
    assert "--text" in problem.cause


def test_zstd_is_named(read):
    assert "zstd" in read(b"\x00\x00\x00\x09\x28\xb5\x2f\xfd.....")[1][0].cause


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_damage_anywhere_raises_nothing_and_repeats_nothing(tmp_path, form):
    rng, sound = random.Random(7), form([traces(leak(1)), logs(log(ADDRESS))])
    reported = []
    for _ in range(150):
        data = bytearray(gzip.compress(sound) if rng.random() < 0.2 else sound)
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(4)] = rng.randbytes(rng.randrange(4))
        (tmp_path / "input").write_bytes(data)
        list(read_records(tmp_path / "input", reported.append))
    assert reported
    assert "Larkspur" not in str(reported)


def test_a_missing_file_is_a_problem(tmp_path):
    problems = []
    assert list(read_parts(tmp_path / "absent", problems.append)) == []
    assert [problem.cause for problem in problems] == ["No such file or directory"]


def test_a_folder_gives_its_files_at_any_depth_once_without_hidden_ones(tmp_path):
    for name in ("b.json", "day/a.pb", ".hidden", ".git/config"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "day" / "loop").symlink_to(tmp_path)
    assert files_in(tmp_path) == [tmp_path / "b.json", tmp_path / "day" / "a.pb"]


def test_files_are_read_side_by_side_in_order_of_time_however_many(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_OPEN_AT_ONCE", 2)
    for hour in range(5):
        for name, first in (("a", 1), ("b", 2)):
            spans = [span(number=100 * hour + number) for number in range(first, 20, 2)]
            (tmp_path / f"{name}{hour}").write_text(lines(*map(traces, spans)))
    records = archive._interleaved(files_in(tmp_path), lambda path: read_records(path, pytest.fail))
    assert [int(r.span_id, 16) for r in records] == [100 * hour + n for hour in range(5) for n in range(1, 20)]
