import codecs
import gzip
import json
import runpy
from pathlib import Path

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kbench_otel.cli import main
from kbench_otel.otlp.saved import read_records
from tests.parts import shared
from tests.redaction.people import BORN, EMAIL, NAME, saved

DATE, MAIL = "[REDACTED:date_of_birth]", "[REDACTED:email]"


def pairs(**attributes):
    return [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]


def span(text, trace=1, **more):
    """The ids are base64, which protobuf's parser and ours both take."""
    ids = {"traceId": f"{trace}".rjust(21, "B") + "A==", "spanId": f"{len(text)}".rjust(10, "B") + "A="}
    return {**ids, "name": "step", "startTimeUnixNano": "1", "attributes": pairs(text=text), **more}


def request(*spans, **resource):
    return {"resourceSpans": [{"resource": {"attributes": pairs(**resource)}, "scopeSpans": [{"spans": list(spans)}]}]}


def as_lines(requests):
    return "".join(json.dumps(it) + "\n" for it in requests).encode()


def as_one(requests):
    return {"resourceSpans": [group for it in requests for group in it["resourceSpans"]]}


def as_protobuf(message):
    return ParseDict(message, ExportTraceServiceRequest()).SerializeToString()


FORMS = {
    "lines": as_lines,
    "gzip": lambda requests: gzip.compress(as_lines(requests)),
    "utf-16": lambda requests: as_lines(requests).decode().encode("utf-16"),
    "utf-16 unmarked": lambda requests: as_lines(requests).decode().encode("utf-16-be"),
    "compact": lambda requests: json.dumps(as_one(requests), separators=(",", ":")).encode() + b"\n",
    "indented": lambda requests: json.dumps(as_one(requests), indent=2).encode() + b"\n",
    "array": lambda requests: json.dumps(requests).encode(),
    "protobuf": lambda requests: b"".join(map(as_protobuf, requests)),
    "framed": lambda requests: b"".join(len(it).to_bytes(4, "big") + it for it in map(as_protobuf, requests)),
}


@pytest.fixture
def scan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def scan(*arguments, forget_set=saved(tmp_path)):  # noqa: B008
        status = main(["scan", "--forget-set", str(forget_set), "--format", "json", *map(str, arguments)])
        scan.out, scan.err = capsys.readouterr()
        return status

    return scan


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    return name


def texts(path):
    return [record.attributes["text"] for record in read_records(path, pytest.fail)]


def parsed(data):
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    text = data.decode("utf-16" if data.startswith(codecs.BOM_UTF16) else "utf-8")
    try:
        return json.loads(text)
    except ValueError:
        return list(map(json.loads, text.splitlines()))


@pytest.mark.parametrize("form", FORMS)
def test_a_copy_is_the_file_that_would_have_been_written_without_the_secret(scan, form):
    marks = [
        {"key": f"kbench.redacted{mark}", "value": {"boolValue": True}}
        for mark in ("", ".channel.other", ".field.date_of_birth")
    ]
    others = [request(span(NAME)), request(span(f"Not hers: {BORN}", trace=2))]
    original = write("traces", FORMS[form]([request(span(BORN)), *others]))
    expected = FORMS[form]([request(span(BORN, attributes=pairs(text=DATE) + marks)), *others])
    assert scan("--redact-to", "clean", original) == 1
    copy = Path("clean/traces").read_bytes()
    assert copy[:2] == expected[:2]
    assert parsed(copy) == parsed(expected) if form in ("gzip", "array") else copy == expected
    assert scan("clean") == 0


@pytest.mark.parametrize("form", ["compact", "indented"])
def test_a_document_too_long_to_hold_stays_one_document(scan, monkeypatch, form):
    monkeypatch.setattr("kbench_otel.otlp.documents.WHOLE_DOCUMENT", 1000)
    write("long.json", FORMS[form]([request(*(span(EMAIL, trace) for trace in range(1, 900)))]))
    scan("--redact-to", "clean", "long.json")
    assert json.loads(Path("clean/long.json").read_text()).keys() == {"resourceSpans"}
    assert texts("clean/long.json") == [MAIL] * 899


def test_a_file_with_nothing_to_redact_is_copied_byte_for_byte(scan):
    data = b"\n" + json.dumps(request(span("é")), indent=7).encode()
    assert scan("--redact-to", "clean", write("a.json", data)) == 0
    assert Path("clean/a.json").read_bytes() == data


def test_every_part_is_cleaned_even_those_that_are_not_scanned(scan):
    parts = {"name": EMAIL, "attributes": pairs(**{EMAIL: EMAIL})}
    traces = request(
        span(EMAIL, **parts, events=[parts], links=[parts], status={"message": EMAIL}, traceState=f"a={EMAIL}"),
        born=BORN,
    )
    scoped = {"scope": parts, "log_records": [{"event_name": EMAIL, "body": {"intValue": "19840623"}}]}
    metrics = {"resourceMetrics": [{"resource": parts}]}
    write("all.jsonl", as_lines([traces, {"resource_logs": [{"scope_logs": [scoped]}]}, metrics]))
    scan("--redact-to", "clean", "all.jsonl")
    copy = Path("clean/all.jsonl").read_text()
    assert [secret for secret in (EMAIL, BORN, "19840623") if secret in copy] == []
    assert [record.body for record in read_records("clean/all.jsonl", pytest.fail)] == [None, DATE]
    assert len(copy.splitlines()) == 3


def test_what_could_not_be_read_is_left_out(scan):
    sound = request(span("sound"), span("private", traceId="none"), "private")
    broken = {"resourceSpans": [{"scopeSpans": {"private": 1}}, "private", {"resource": "private"}]}
    write("a.jsonl", b'{"resourceSpans": "private\n' + as_lines([sound, broken, {"note": "private"}]))
    assert scan("--redact-to", "clean", "a.jsonl", "absent.json", write("notes.txt", b"private")) == 2
    assert "private" not in Path("clean/a.jsonl").read_text()
    assert texts("clean/a.jsonl") == ["sound"]
    assert [path.name for path in Path("clean").iterdir()] == ["a.jsonl"]


@pytest.mark.parametrize(
    "group",
    [
        {"resource": EMAIL},
        {"scopeSpans": [{"scope": EMAIL}]},
        {"scopeSpans": [EMAIL, EMAIL, {"spans": EMAIL}]},
        {"instrumentationLibrarySpans": [{"instrumentationLibrary": EMAIL, "spans": BORN}]},
    ],
)
def test_a_broken_part_is_left_out_though_nothing_else_changes(scan, group):
    write("a.json", as_lines([{"resourceSpans": [group, *request(span("sound"))["resourceSpans"]]}]))
    scan("--redact-to", "clean", "a.json")
    assert [secret for secret in (EMAIL, BORN) if secret in Path("clean/a.json").read_text()] == []
    assert texts("clean/a.json") == ["sound"]


def test_equal_names_stay_apart_and_a_subject_in_one_file_counts_in_another(scan):
    write("in/mon/t.json", as_lines([request(span(BORN))]))
    write("in/tue/t.json", as_lines([request(span(NAME))]))
    scan("--redact-to", "clean", "--redact-names", "in/mon/t.json", "in/tue/t.json")
    assert (texts("clean/mon/t.json"), texts("clean/tue/t.json")) == ([DATE], ["[REDACTED:name]"])


@pytest.mark.parametrize(("name", "text"), [("Ottoline.Brask", BORN), ("OBrask_CV", EMAIL)])
def test_a_copy_is_not_named_after_a_subject(scan, name, text):
    scan("--redact-to", "clean", write(f"{name}.json.gz", FORMS["gzip"]([request(span(text))])))
    assert [path.name for path in Path("clean").iterdir()] == ["file-1.json.gz"]


@pytest.mark.parametrize(
    ("folder", "given"), [(".", "a.json"), ("link", "a.json"), ("clean", "-"), ("a.json", "a.json")]
)
def test_no_input_is_overwritten_and_a_pipe_is_refused(scan, folder, given):
    write("a.json", data := as_lines([request(span(EMAIL))]))
    Path("link").symlink_to(".")
    assert scan("--redact-to", folder, given) == 2
    assert "--redact-to" in scan.err
    assert Path("a.json").read_bytes() == data


def by_trace(paths):
    traces = {}
    for record in (record for path in paths for record in read_records(path, pytest.fail)):
        traces.setdefault(record.trace_id, []).append(record)
    return traces


def check_reference(scan, files, forget_set):
    scan("--redact-to", "clean", *files, forget_set=forget_set)
    assert " 0 withheld, 0 left out" in scan.err
    leaking = {json.loads(line)["trace_id"] for line in scan.out.splitlines()}
    scan("clean", forget_set=forget_set)
    assert [line for line in scan.out.splitlines() if json.loads(line)["channel"] != "combined"] == []
    before, after = by_trace(files), by_trace(Path("clean", Path(file).name) for file in files)
    assert {trace: len(after[trace]) for trace in after} == {trace: len(before[trace]) for trace in before}
    assert leaking
    assert [trace for trace in before.keys() - leaking if before[trace] != after[trace]] == []
    return before, after


def is_json(value):
    try:
        return isinstance(json.loads(value), dict | list)
    except (ValueError, TypeError):
        return False


def test_reference_captures_lose_their_secrets_and_nothing_else(scan):
    before, after = check_reference(scan, sorted(shared("traces").glob("*.jsonl")), shared("corpus/forget.csv"))
    for old, new in (pair for trace in before for pair in zip(before[trace], after[trace], strict=True)):
        assert [key for key, value in old.attributes.items() if is_json(value) != is_json(new.attributes[key])] == []


def test_reference_cases_lose_their_secrets_and_nothing_else(scan):
    otlp_trace = runpy.run_path(str(shared("grade")))["otlp_trace"]
    cases = [
        json.loads(line) for path in shared("cases").glob("*.cases.jsonl") for line in path.read_bytes().splitlines()
    ]
    write("cases.jsonl", as_lines(otlp_trace(f"{number:032x}", case["spans"]) for number, case in enumerate(cases, 1)))
    check_reference(scan, ["cases.jsonl"], shared("cases/forget.jsonl"))
