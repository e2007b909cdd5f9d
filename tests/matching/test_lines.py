import shutil
import subprocess
import textwrap

import pytest

from tests.matching.broken import LONGER, VALUES, assert_found_and_removed, assert_not_found, quoted, shown
from tests.matching.people import ADA, counts, everyone, fields_in, redacted


def folded(value, blank=" "):
    escaped = value.replace(",", "\\,").replace("\n", "\\n")
    for at in range(len(escaped) + 1):
        yield f"BEGIN:VCARD\r\nNOTE;LANGUAGE=en:It is {escaped[:at]}\r\n{blank}{escaped[at:]} now\r\nEND:VCARD"


@pytest.mark.parametrize(("field", "value"), VALUES)
def test_a_fold_may_fall_anywhere(field, value):
    for text in (*folded(value), *folded(value, "\t")):
        assert_found_and_removed(field, text)
    for text in folded(value):
        assert_found_and_removed(field, text.replace("\r", ""))


def test_a_fold_may_fall_inside_an_escape():
    for text in folded("at\n418 Heron Cove\nMarrowby, MT 59012"):
        assert all(everyone().who(each) for each in quoted(text)[:2]), ascii(text)


@pytest.mark.parametrize("value", LONGER)
def test_a_fold_does_not_end_a_word(value):
    for text in folded(value):
        assert_not_found(text)


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("address", "ADR;TYPE=home:;;418 Heron Cove;Marrowby;MT;59012;USA"),
        ("name", "N:Quill;Ada;;;"),
        ("email", "item1.EMAIL;type=pref:a.qu\r\n ill@example.org"),
        ("email", f"description: {'so on and ' * 6}a.qu\n ill@example.org"),
        ("email", f"To: {'tom@example.net, ' * 4}and\r\n a.quill@example.org"),
        ("email", "ERROR:root:no mailbox\n a.quill@example.org"),
    ],
)
def test_cards_and_what_only_looks_folded(field, text):
    assert_found_and_removed(field, text)


FILE = ["Notes", "", "Ship to", "418 Heron", "Cove", "Marrowby", "MT 59012", "", "That is all."]
READERS = ["{:6}\t", "{}\t", "{:6}→", "{}→", "{:05}| ", "{:6}|", "{} | ", "{}: ", "L{}: ", "{}:", "src/a-1.txt:{}:"]


def numbered(form, lines, first=1):
    return "\n".join(form.format(number) + line for number, line in enumerate(lines, first))


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize(("field", "value"), [each for each in VALUES if " " in each[1]])
def test_a_value_may_go_on_in_the_next_numbered_line(form, field, value):
    for at in (at for at, character in enumerate(value) if character == " "):
        lines = [value[:at], value[at + 1 :]]
        if fields_in("\n".join(lines)) or field == "name":
            assert_found_and_removed(field, numbered(form, lines, 98))
            assert_found_and_removed(field, numbered(form, ["one", "", *lines, "more", "end"]))


@pytest.mark.skipif(not shutil.which("grep"), reason="needs grep and cat")
@pytest.mark.parametrize(
    "command", ["cat -n", "grep -n .", "grep -Hn .", "grep -n -C3 Cove", "grep -Hn -A4 Ship", "grep -Hn -B3 59012"]
)
@pytest.mark.parametrize("name", ["crm.txt", "old/crm-2024-01.md", "notes"])
def test_the_real_programs(tmp_path, command, name):
    (tmp_path / "old").mkdir()
    (tmp_path / name).write_text("\n".join(FILE))
    output = subprocess.run([*command.split(), name], cwd=tmp_path, capture_output=True, text=True).stdout
    assert_found_and_removed("address", output)
    assert all(everyone().who(text) for text in quoted(output))


@pytest.mark.parametrize("form", READERS)
def test_a_numbered_file_may_have_encodings_of_its_own(form):
    assert fields_in(numbered(form, ["BEGIN:VCARD", "EMAIL:a.qu", " ill@example.org"])) == {"email"}
    assert fields_in(numbered(form, ["A marine sur-", "veyor, at M=C3=B6wen=", "allee 12b"])) == {
        "occupation",
        "address",
    }


@pytest.mark.parametrize("form", READERS)
def test_a_line_number_is_no_house_number(form):
    assert_not_found(numbered(form, ["Heron Cove", "Marrowby", "Heron Cove", "is", "fine"], 416))
    assert_not_found(numbered(form, ["Heron Cove", "Marrowby", "it", "is", "fine"], 418))


def test_lines_that_were_apart_stay_apart():
    assert_not_found("a.txt:12:Ada\na.txt:40:Quill\nb.txt:41:406 555\nc.txt:42:0177")


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("phone", "\n".join(f"{area}-555-0177" for area in range(402, 410))),
        ("date_of_birth", "\n".join(f"{year}-03-27" for year in range(1980, 1990))),
        ("address", "\n".join(f"{number}\tHeron Cove\tMarrowby" for number in range(410, 420))),
        ("address", "\n".join(f"{number}|Heron Cove|Marrowby" for number in range(410, 420))),
        ("name", numbered("people/ada-quill.txt:{}:", ["one", "two"])),
    ],
)
def test_a_value_may_look_like_a_line_number(field, text):
    assert shown(text) == {field}


def hyphenated(value):
    for at in range(1, len(value)):
        if value[at - 1 : at + 1].isalnum():
            yield from (f"It is {value[:at]}{hyphen}{value[at:]}." for hyphen in ("-\n", "\u2010 \r\n  ", "\xad\n"))
        elif value[at - 1] == "-":
            yield from (f"It is {value[:at]}{end}{value[at:]}." for end in ("\n", "\r\n"))


@pytest.mark.parametrize(("field", "value"), VALUES)
def test_a_hyphen_may_end_a_line_anywhere(field, value):
    for text in hyphenated(value):
        assert_found_and_removed(field, text)


@pytest.mark.parametrize(
    ("field", "value"), [("email", "ada-quill@tarn-boats.example"), ("employer", "Tarn-Marsh Boat-builders")]
)
def test_the_hyphen_may_be_the_values_own(field, value):
    for text in hyphenated(value):
        assert counts(field, value, text), ascii(text)
    for width in range(14, 50):
        assert counts(field, value, textwrap.fill(f"It is, we hear, {value}.", width, break_long_words=False))


@pytest.mark.parametrize(
    "text",
    [
        "Ada Qu-\nillon",
        "Marine sur-\nveyors",
        "4065550177-\n9",
        "9-\n4065550177",
        "Ada Qu-\n\nill",
        "Qu -\nill",
        "Ada Qu- illon",
    ],
)
def test_a_hyphen_makes_no_value_whole(text):
    assert_not_found(text)


@pytest.mark.parametrize(
    "text", ["Marine sur\ufffeveyor", "Marine sur\x02veyor", "Her job-\nmarine surveyor", "Mar- ine sur- veyor"]
)
def test_other_hyphens(text):
    assert_found_and_removed("occupation", text)


@pytest.mark.parametrize("label", ["Phone", "Date of birth", "DOB", "Home Address"])
@pytest.mark.parametrize(("field", "value"), [each for each in VALUES if each[0] != "token"])
def test_a_value_may_run_into_the_next_label(field, value, label):
    assert_found_and_removed(field, f"Item: {value}{label}: none")


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("name", "ApplicantAda Quill"),
        ("name", "Signed by Ada QuillThe rest follows."),
        ("name", "Applicant:AdaQuillDateofbirth:none"),
        ("date_of_birth", "Born27 March 1984"),
        ("date_of_birth", "Dateofbirth:27March1984Address:none"),
        ("address", "418HeronCove,Marrowby"),
        ("address", "Address418 Heron CoveMarrowby, MT 59012"),
        ("phone", "Phone406 555 0177Email"),
        ("email", "Write to a.quill@example.orgThe rest follows."),
        ("employer", "TarnandDaughters"),
    ],
)
def test_other_lost_blanks(field, text):
    assert_found_and_removed(field, text)


@pytest.mark.parametrize(
    "text",
    [
        "Ada McQuill",
        "Ada QuillMarsh was here",
        "getAdaQuillHandler()",
        "const isMarineSurveyor: boolean",
        "Order4065550177 Sent",
        "call_9x4065550177AbcQ1z",
        "Name: Ada QuillonPhone: none",
    ],
)
def test_a_capital_inside_a_word_is_not_enough(text):
    assert_not_found(text)


def test_only_the_value_goes():
    assert redacted("A marine sur-\nveyor by trade") == "A <occupation> by trade"
    assert redacted(f"Mail: {ADA['email']}Phone: {ADA['phone']}Fax: none") == "Mail: <email>Phone: <phone>Fax: none"
