"""Through the processor and `scan --redact-to`: nothing is left from which a value can be read back."""

import json
import quopri
import random
import re

import pytest
from prometheus_client import CollectorRegistry

from kbench_otel import LeakMonitor, LeakSpanProcessor
from kbench_otel.cli import main
from kbench_otel.otlp.saved import read_records
from kbench_otel.record import Event, Record
from tests.matching.spellers import TOKENS, WORDS, forms, tokens_of
from tests.otlp.test_copies import as_lines, request, span
from tests.redaction.people import ADDRESS, EMAIL, FORGET_SET, saved
from tests.redaction.test_removal import body, clean
from tests.sdk.test_cleaning import Traced

BEFORE, AFTER = "Try ", " then."


def spelt(value):
    """Each shape with this value between two harmless words, and with other letters and digits in its place."""
    other = value.translate(
        str.maketrans("abcdefghijklmnopqrstuvwxyz0123456789", "bcdefghijklmnopqrstuvwxyza1234567890")
    )
    for name, shape in TOKENS.items():
        yield [shape([b"Try ", *tokens_of(random.Random(name), each), b" then", b"."]) for each in (value, other)]
    for shape in WORDS.values():
        yield [shape(f"{BEFORE}{each}{AFTER}".split()) for each in (value, other)]


def pieces(text):
    return re.findall(r"[^\W_]+", text)


def assert_nothing_is_left(result, text, other):
    """What tells the two texts apart is the value, in whatever form. So all that is left must be in both."""
    assert "[REDACTED:" in result
    assert "WITHHELD" not in result
    left = pieces(re.sub(r"\[REDACTED:\w+\](#\d+)?", " ", result))
    remaining = iter(pieces(other))
    assert all(piece in remaining for piece in left), result
    assert {"Try", "then"} <= set(left)
    if text.startswith(("{", '[{"')):
        json.loads(result)


def through_the_processor(texts, folder):
    monitor = LeakMonitor(FORGET_SET, redact=True, registry=CollectorRegistry(), self_test_interval=0)
    traced = Traced(LeakSpanProcessor(monitor))
    cleaned = [traced.one(text=text).attributes["text"] for text in texts]
    traced.provider.shutdown()
    monitor.shutdown()
    return cleaned


def through_scan(texts, folder):
    scan(texts, folder, "--redact-to", str(folder / "clean"))
    return [record.attributes["text"] for record in read_records(folder / "clean/traces.jsonl", pytest.fail)]


def scan(texts, folder, *arguments):
    path = folder / "traces.jsonl"
    path.write_bytes(as_lines(request(span(text, trace)) for trace, text in enumerate(texts, 1)))
    return main(["scan", "--forget-set", str(saved(folder)), *arguments, str(path)])


@pytest.mark.parametrize("through", [through_the_processor, through_scan])
@pytest.mark.parametrize("value", [EMAIL, ADDRESS])
def test_tokens_go_with_their_bytes_ids_and_alternatives(through, value, tmp_path):
    pairs = [pair for shapes in spelt(value) for pair in [*zip(*map(forms, shapes), strict=True)][1:]]
    cleaned = through([text for text, _ in pairs], tmp_path)
    for each, pair in zip(cleaned, pairs, strict=True):
        assert_nothing_is_left(each, *pair)
    assert scan(cleaned, tmp_path) == 0


def test_they_go_from_a_parsed_body_too():
    for value, other in spelt(EMAIL):
        assert_nothing_is_left(*(json.dumps(each) for each in (body(value), value, other)))


def test_they_go_from_each_event_of_a_stream():
    def events(value):
        chunks = (TOKENS["chat"]([token]) for token in [b"Try ", *tokens_of(random.Random(0), value), b" then"])
        return [Event("chunk", {"data": json.dumps(chunk)}) for chunk in chunks]

    cleaned = clean(Record(events=events(EMAIL))).record.events
    assert_nothing_is_left(*map(json.dumps, (cleaned, events(EMAIL), events("p.csbtl@fybnqmf.psh"))))


@pytest.mark.parametrize("through", [through_the_processor, through_scan])
def test_a_value_goes_from_text_as_tools_return_it(through, tmp_path):
    written = {
        quopri.encodestring(f"{'so ' * 23}{EMAIL} then".encode()).decode(): f"{'so ' * 23}[REDACTED:email] then",
        "To: =?utf-8?Q?o.br?=\r\n =?utf-8?B?YXNrQGV4YW1wbGUub3Jn?=\r\n": "To: [REDACTED:email]\r\n",
        "EMAIL:o.br\r\n ask@example.org\r\nEND:VCARD": "EMAIL:[REDACTED:email]\r\nEND:VCARD",
        "At 17 Lark-\nspur Quay, Port SamplePhone: none": "At [REDACTED:address]Phone: none",
        "a.txt:8:17 Larkspur Quay\na.txt:9:Port Sample\n": "a.txt:8:[REDACTED:address]\n",
        "It is triple five oh, one two three four, nine eight seven six, 0 0 0 1.": "It is [REDACTED:account].",
    }
    texts = [*written, *(json.dumps({"body": text}) for text in written)]
    cleaned = through(texts, tmp_path)
    assert cleaned == [*written.values(), *(json.dumps({"body": text}) for text in written.values())]
    assert scan(cleaned, tmp_path) == 0
