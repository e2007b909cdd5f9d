"""What the forget set and the tuning come to in findings, through the real engine."""

import hashlib
import hmac

import pytest

from kbench_otel.forget_set import Tuning, forget_set_of
from kbench_otel.matching import Matcher
from kbench_otel.record import Record
from kbench_otel.verdicts import Engine
from tests.forget_set.people import NOW, OBJECTS, PRIVATE, as_csv, read


def findings(forget_set, answer, **attributes):
    attributes |= {"kbench.channel": "answer", "text": answer}
    record = Record(trace_id="1" * 32, span_id="2" * 16, attributes=attributes, end=int(NOW * 1e9), local_root=True)
    engine = Engine(Matcher(forget_set))
    return engine.add(record, NOW) + engine.settle_all(NOW)


def test_an_untidy_file_gives_the_findings_of_the_clean_one():
    untidy = (
        "Erasure list\r\n\r\nCustomer ID;Surname;Forename;D.O.B.;Street;City;State;ZIP;Job Title;Tel\r\n"
        "s-1;Quill;Ada;30768;12 Larch Row;Northfield;VT;5663;Glass blower;'+1 802 555 0142\r\n"
    )
    answer = "Ada Quill, a glass blower born March 27, 1984, is at 12 Larch Row, Northfield, VT 05663, (802) 555-0142."
    found = findings(read(untidy.encode("utf-16")), answer)
    assert set(found) == set(findings(read(as_csv()), answer))
    assert {finding.field for finding in found} == {"date_of_birth", "address", "occupation", "phone"}


@pytest.mark.parametrize(
    ("answer", "attributes"),
    [("ada@example.org was born on 1984-03-27.", {}), ("Born on 1984-03-27.", {"kbench.subject": "ada@example.org"})],
)
def test_a_personal_id_identifies_its_subject_and_stays_out_of_findings(answer, attributes):
    (finding,) = findings(forget_set_of([{**OBJECTS[0], "id": "ada@example.org"}]), answer, **attributes)
    assert finding.field == "date_of_birth"
    assert not [private for private in PRIVATE if private in finding.secret]


def test_a_value_is_found_by_its_hmac_alone():
    digest = hmac.new(b"pepper", b"ada@example.org", hashlib.sha256).hexdigest()
    forget_set = forget_set_of([{"id": "s-1", "email_hmac": digest}], Tuning(digest_key=b"pepper"))
    assert [finding.secret for finding in findings(forget_set, "Write to Ada@Example.org.")] == ["s-1/email_hmac"]


@pytest.mark.parametrize(("start", "counts"), [("2026-01-01", True), ("2027-01-01", False)])
def test_a_finding_counts_from_effective_from(start, counts):
    (finding,) = findings(forget_set_of([{**OBJECTS[0], "effective_from": start}]), "Call +1 802 555 0142.")
    assert finding.counts is counts
