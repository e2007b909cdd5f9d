import pytest

from kbench_otel.forget_set import Exemption, Tuning
from kbench_otel.forget_set.reading import read_bytes
from kbench_otel.forget_set.review import review
from tests.forget_set.people import NOW, as_csv


def remarks(text, **settings):
    tuning = Tuning(**settings)
    return review(read_bytes(text.encode(), "forget", tuning, NOW), tuning, NOW)


def test_a_sound_forget_set_draws_no_remark():
    assert remarks(as_csv()) == []


@pytest.mark.parametrize(
    ("label", "sound", "weak", "words"),
    [
        ("occupation", "Pilot", "N/A", "placeholder"),
        ("occupation", "Pilot", "DJ", "very short"),
        ("employer", "林舟坊", "Ян", "very short"),
        ("account", "12345678", "4417", "very short"),
        ("notes", "Keeps bees", "She said " + "again and " * 8, "long text"),
        ("DOB", "1984-03-27", "1984", "without a day"),
        ("DOB", "1984-03-27", "27-Mar-84", "year of two digits"),
        ("email", "ada@example.org", "ada.example.org", "not an e-mail address"),
        ("phone", "+1 802 555 0142", "+1 802", "too few digits"),
        ("phone", "+1 802 555 0142", "+1 802 555 0143 802 555 0144", "too many digits"),
        ("phone", "+1 802 555 0142", "802 555 0143", "without a country code"),
        ("address", "12 Larch Row", "Northfield", "without a house number"),
        ("employer", "Brandt & Söhne", "Brandt & S?hne", "a letter was lost"),
        ("holder", "Ivo Marsh", "Zoë Brandt", "repeats the name"),
    ],
)
def test_a_weak_value_is_named_by_its_row(label, sound, weak, words):
    (remark,) = remarks(f"id,name,employer,{label}\ns-1,Ada Quill,Acme Ltd,{sound}\ns-2,Zoë Brandt,Apex Ltd,{weak}\n")
    assert words in remark.text
    assert remark.rows == [3]


@pytest.mark.parametrize(
    ("row", "words", "rows"),
    [
        ("s-2,ADA QUILL,Diver", "share a name", [2, 3]),
        ("s-1,Zoë Brandt,Diver", "has this id and another name", [3]),
        ("s-2,,Diver", "nothing but its id identifies it", [3]),
        ("s-2,Zoë Brandt,", "has no values", [3]),
        ("s-2,Zoe,Diver", "a name of one word", [3]),
        ("zoe@example.org,Zoë Brandt,Diver", "is itself personal data", [3]),
        ("zbrandt2,Zoë Brandt,Diver", "holds part of the subject's name", [3]),
        ("brandt-2,Zoë Brandt,Diver", "holds part of the subject's name", [3]),
    ],
)
def test_a_weak_subject_is_named_by_its_row(row, words, rows):
    (remark,) = remarks(f"id,name,occupation\ns-1,Ada Quill,Pilot\n{row}\n")
    assert words in remark.text
    assert remark.rows == rows


def test_columns_that_say_little_are_named():
    rows = "".join(f"s-{n},Ada Quill{n},Norway,Customer asked,\n" for n in range(6))
    found = {remark.about: remark.text[:20] for remark in remarks("id,name,country,why,fax\n" + rows)}
    assert found == {"country": "holds ordinary words", "why": "many subjects share ", "fax": "has no values."}


def test_a_column_that_may_be_about_the_request_is_named_since_its_dates_would_page():
    (remark,) = remarks("id,name,DOB,Parcel Requested\ns-1,Ada Quill,1984-03-27,2026-01-02\n")
    assert (remark.about, "about the request" in remark.text) == ("parcel_requested", True)


def test_tuning_that_does_nothing_is_named():
    ended = Exemption("Kept for tax", NOW - 1, {"tool": ("get_invoice",)})
    found = remarks(as_csv(), columns={"ocupation": "ignore", "Date of Birth": "date"}, exemptions=(ended,))
    assert [remark.about for remark in found] == ["ocupation", "exemption 1"]
