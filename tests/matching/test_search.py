import base64
import json

import pytest

from tests.matching.people import ADA, ZOE, everyone, redacted


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Born on March 27th, 1984, in Marrowby.", "Born on <date_of_birth>, in Marrowby."),
        ("At 418 Heron Cv, Marrowby MT 59012 now.", "At <address> now."),
        ("Call (406) 555-0177 or +1 406 555 0177.", "Call <phone> or <phone>."),
        ("1984-03-27T08:15:00Z", "<date_of_birth>T08:15:00Z"),
        ("ﬁne: １９８４－０３－２７。", "ﬁne: <date_of_birth>。"),
        ("生于1984年3月27日的人", "生于<date_of_birth>的人"),
        ("a **marine** _surveyor_ too", "a **<occupation>_ too"),
        ("?q=M%C3%B6wenallee%2012b%26x&n=1", "?q=<address>%26x&n=1"),
        (json.dumps(json.dumps({"at": "é\nWeiß & Töchter\n"})), json.dumps(json.dumps({"at": "é\n<employer>\n"}))),
        ('["Born on Mar", "ch 27, 19", "84."]', '["Born on <date_of_birth>", "<date_of_birth>", "<date_of_birth>."]'),
        ('["418 Heron Cove", "Marrowby"]', '["<address>", "<address>"]'),
        (
            '{"day": "27", "n": 3, "month": 3, "year": 1984}',
            '{"day": "<date_of_birth>", "n": 3, "month": <date_of_birth>, "year": <date_of_birth>}',
        ),
        (
            '{"street": "418 Heron Cove", "city": "Marrowby", "country": "US"}',
            '{"street": "<address>", "city": "<address>", "country": "US"}',
        ),
        ('{"home": "418 Heron Cove", "in": "Marrowby"}', '{"home": "<address>", "in": "<address>"}'),
        ("Ada Quill was born in 1984.", "Ada Quill was born in 1984."),
    ],
)
def test_only_the_value_goes(text, clean):
    assert redacted(text) == clean


def test_a_common_value_goes_only_for_the_subjects_given():
    text = f"{ADA['occupation']}, {ADA['email']}"
    assert [place.field for place in everyone().locate(text, frozenset([ZOE["id"], "nobody"]))] == ["email"]


def test_names_go_when_asked_and_ids_stay():
    assert redacted("Zoe\u0308 Brück, QUILL, ADA, cust-20417", names=True) == "<name>, <name>, cust-20417"


def test_in_base64_the_groups_that_hold_the_value_go():
    before, after = redacted(base64.b64encode(b"She works as marine surveyor in the north").decode()).split(
        "<occupation>"
    )
    assert (base64.b64decode(before), base64.b64decode(after)) == (b"She works as", b"n the north")
