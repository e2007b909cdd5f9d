import pytest

from tests.forget_set.people import contents, read, refusal

APPLE = """BEGIN:VCARD
VERSION:3.0
PRODID:-//Example//Contacts//EN
N:Quill;Ada;May;Dr.;
FN:Ada Quill
NICKNAME:Addy Quill,Glassy Ada
ORG:Tarn Boats\\, Ltd;Hulls
TITLE:Glass blower
item1.EMAIL;type=INTERNET;type=pref:ada@exam
 ple.org
item1.X-ABLabel:_$!<Other>!$_
EMAIL;TYPE=WORK:aq@example.net
TEL;type=CELL;type=VOICE:+1 802 555 0142
item2.ADR;type=HOME:;;12 Larch Row;Northfield;VT;05663;United States
BDAY;X-APPLE-OMIT-YEAR=1604:1604-03-27
PHOTO;ENCODING=b;TYPE=JPEG:/9j/4AAQSkZJRgABAQ
 AAAQABAAD/2wB!damaged
CATEGORIES:Suppliers
REV:2026-02-11T09:14:07Z
UID:s-1
END:VCARD
"""
OLD_PHONE = """BEGIN:VCARD
VERSION:2.1
N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Brandt;Zo=C3=AB;;;
ADR;HOME;CHARSET=ISO-8859-1;QUOTED-PRINTABLE:;;M=FChlenweg 7b;D=FCssel=
dorf;;40212;
TEL;CELL:+49 211 555 0123
PHOTO;ENCODING=BASE64;JPEG:/9j/4AAQSkZJRgABAQ
AAAQABAAD/2wB=

AGENT:
BEGIN:VCARD
FN:Sam Tiller
TEL:+49 211 555 0177
END:VCARD
BDAY:19901105
UID:s-2
END:VCARD
"""
NEWEST = """begin:vcard
version:4.0
uid:urn:uuid:1f6e2b7a-3c41-4d8e-9a55-0b7c6d2e8f10
fn:Ivo Marsh
tel;value=uri;type="voice,home":tel:+1-207-555-0199;ext=12
bday:19750102T231000Z
end:vcard
"""
EXPECTED = {
    "s-1": (
        ("Ada Quill", "Ada May Quill", "Addy Quill", "Glassy Ada"),
        [
            ("address", "12 Larch Row, Northfield, VT 05663"),
            ("email", "ada@example.org"),
            ("email", "aq@example.net"),
            ("employer", "Tarn Boats, Ltd"),
            ("occupation", "Glass blower"),
            ("phone", "+1 802 555 0142"),
        ],
    ),
    "s-2": (
        ("Zoë Brandt",),
        [("address", "Mühlenweg 7b, 40212 Düsseldorf"), ("date_of_birth", "1990-11-05"), ("phone", "+49 211 555 0123")],
    ),
    "1f6e2b7a-3c41-4d8e-9a55-0b7c6d2e8f10": (
        ("Ivo Marsh",),
        [("date_of_birth", "1975-01-02"), ("phone", "+1-207-555-0199")],
    ),
}


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_cards_of_each_version_are_read(line_end, encoding):
    text = f"{APPLE}\n{OLD_PHONE}{NEWEST}".replace("\n", line_end)
    assert contents(read(text.encode(encoding))) == EXPECTED


def test_a_card_without_a_uid_has_an_id_that_other_cards_do_not_change():
    bare = APPLE.replace("UID:s-1\n", "")
    (alone,) = read(bare).subjects
    assert alone.startswith("s-")
    assert alone in read(NEWEST + bare + OLD_PHONE).subjects


def test_a_file_that_is_cut_anywhere_in_a_card_is_refused():
    for end in range(1, len(APPLE) - 1):
        assert "still being written" in refusal(read, NEWEST + APPLE[:end])


def test_a_card_that_runs_into_the_next_is_refused():
    assert "this card has no END:VCARD" in refusal(read, APPLE.replace("END:VCARD\n", "") + NEWEST)


@pytest.mark.parametrize("line", ["FN;CHARSET=none;QUOTED-PRINTABLE:Ada Quill", "FN;QUOTED-PRINTABLE:Ada Quill=FF"])
def test_a_line_that_cannot_be_decoded_is_refused_and_not_quoted(line):
    assert "line 5: cannot be decoded" in refusal(read, APPLE.replace("FN:Ada Quill", line))


def test_a_companys_name_is_not_its_own_secret():
    card = "BEGIN:VCARD\nVERSION:3.0\nUID:s-1\nFN:Tarn Boats\nORG:Tarn Boats;\nEMAIL:tb@example.org\nEND:VCARD"
    assert contents(read(card)) == {"s-1": (("Tarn Boats",), [("email", "tb@example.org")])}
