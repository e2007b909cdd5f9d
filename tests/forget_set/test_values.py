import base64
import hashlib

import pytest

from tests.forget_set.people import as_csv, column, read, refusal

MAILS = ["ada@example.org", "aq@example.net"]
PHONES = ["+1 802 555 0142", "802 555 0143"]
HOMES = ["12 Larch Row, Northfield, VT 05663", "9 Pier Lane, Eastport, ME 04631"]


@pytest.mark.parametrize(
    ("label", "cell", "values"),
    [
        *[("email", separator.join(MAILS), MAILS) for separator in (";", ", ", " | ", "\n", " ", " / ")],
        ("email", str(MAILS), MAILS),
        ("email", '["ada@example.org", "aq@example.net"]', MAILS),
        ("email", "{ada@example.org,aq@example.net}", MAILS),
        ("email", "Ada Quill <ada@example.org>; mailto:aq@example.net; n/a", MAILS),
        *[
            ("phone", separator.join(PHONES), PHONES)
            for separator in ("; ", ",", " / ", "\n", " or ", " ::: ", " Cell: ")
        ],
        ("phone", "+49 211 5550123 +1 802 555 0142", ["+49 211 5550123", "+1 802 555 0142"]),
        ("phone", "802-555-0142 (802) 555-0199", ["802-555-0142", "(802) 555-0199"]),
        ("address", f"Home: {HOMES[0]}; Work address: {HOMES[1]}", HOMES),
        *[("address", separator.join(HOMES), HOMES) for separator in ("; ", "|", "\n")],
        ("account", "12345678, 87654321", ["12345678", "87654321"]),
        ("occupation", "Glass blower; Pilot", ["Glass blower", "Pilot"]),
        ("occupation", "Glass blower\nPilot", ["Glass blower", "Pilot"]),
    ],
)
def test_a_cell_can_hold_several_values(label, cell, values):
    assert column(label, cell) == values


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("occupation", "Engineer, materials"),
        ("occupation", "Product/process scientist"),
        ("phone", "0211/5550123"),
        ("address", "Flat 2; 12 Larch Row, Northfield"),
        ("token", "auth0|5f7c8ec7c33c6c00"),
        ("password", "blue;heron|77"),
        ("employer", "AT&T"),
    ],
)
def test_one_value_is_not_cut_at_its_own_punctuation(label, cell):
    assert column(label, cell) == [cell]


@pytest.mark.parametrize(
    ("label", "cell", "value"),
    [
        ("address", "12 Larch Row\r\nNorthfield\r\nVT 05663", HOMES[0]),
        ("address", "12345 Larch Row\nVT 05663", "12345 Larch Row, VT 05663"),
        ("employer", " Brandt\u00a0and\nDaughters\u200b ", "Brandt and Daughters"),
        ("employer", "<b>Brandt &amp; So\u0308hne</b>", "Brandt & Söhne"),
        ("employer", "\x1b[31mBrandt\x1b[0m\x1fLtd", "Brandt Ltd"),
        ("account", '="0012345678"', "0012345678"),
        ("phone", "'+1 802 555 0142", "+1 802 555 0142"),
        ("phone", "Home: +1 (802) 555 0142 (evenings)", "+1 (802) 555 0142"),
        ("phone", "18025550142.0", "18025550142"),
        ("account", "1.2345678E+07", "12345678"),
    ],
)
def test_what_saving_added_to_a_value_is_taken_off(label, cell, value):
    assert column(label, cell) == [value]


@pytest.mark.parametrize("label", ["occupation", "phone", "DOB", "account"])
@pytest.mark.parametrize("cell", ["N/A", "n/a", "#N/A", "NULL", "(none)", "-", "???", "XXX", "000-000-0000", "[]"])
def test_a_placeholder_is_no_value(label, cell):
    assert column(label, "1984-03-27", cell) == ["1984-03-27"]


@pytest.mark.parametrize("label", ["id", "phone", "account", "ref"])
@pytest.mark.parametrize("cell", ["4.41E+15", "1,80256E+10"])
def test_a_number_that_a_spreadsheet_rounded_is_refused(label, cell):
    message = refusal(read, f"email;{label}\nada@example.org;{cell}\n")
    assert f"row 2, {label}: a spreadsheet has rounded this long number" in message


def test_digests_become_lower_case_hex():
    digest = hashlib.sha256(b"ada@example.org")
    forms = [digest.hexdigest().upper(), "\\x" + digest.hexdigest(), base64.b64encode(digest.digest()).decode()]
    assert column("email_sha256", *forms) == [digest.hexdigest()] * 3


DIGEST = hashlib.sha256(b"ada@example.org").hexdigest()


def kind(label, *cells, **tuning):
    rows = [["id", label], *([f"s-{number}", cell] for number, cell in enumerate(cells))]
    (found,) = read(as_csv(rows), **tuning).kinds.values()
    return found


@pytest.mark.parametrize(
    ("label", "cell", "expected"),
    [
        ("Hired on", "30768", "date"),
        ("wedding", "27 March 1984", "date"),
        ("Billing address", "12 Larch Row", "address"),
        ("where", "12 Larch Row, Northfield, VT 05663", "address"),
        ("wo", "Mühlenweg 7b, 40212 Düsseldorf", "address"),
        ("Mobile", "07700 900123", "phone"),
        ("contact", "+44 7700 900123", "phone"),
        ("Work email address", "ada@example.org", "email"),
        ("login", "ada@example.org", "email"),
        ("Account no.", "12345678", "identifier"),
        ("ref", "GB29 NWBK 6016 1331 9268 19", "identifier"),
        ("tax", "078-05-1120", "identifier"),
        ("IP address", "203.0.113.77", "identifier"),
        ("api_key", DIGEST, "identifier"),
        ("passphrase", "correct horse battery staple", "identifier"),
        ("email_sha256", DIGEST, "digest"),
        ("email", DIGEST.upper(), "digest"),
        ("Country", "Norway", "word"),
        ("Account status", "closed", "word"),
        ("email_opt_in", "yes", "word"),
        ("Account manager", "Ivo Marsh", "text"),
        ("Birth place", "Northfield", "text"),
        ("Key skills", "Glass blowing", "text"),
        ("Phone model", "Pixel 9", "text"),
        ("salary", "52000", "text"),
        ("net worth", "1250000.50", "text"),
        ("salary_at_hire", "52000", "text"),
        ("version", "1.2.10", "text"),
        ("diagnosis", "Asthma", "text"),
    ],
)
def test_a_kind_comes_from_the_name_where_the_contents_bear_it_out_or_from_the_contents(label, cell, expected):
    assert kind(label, cell) == expected


@pytest.mark.parametrize("label", ["batch", "Batch number"])
def test_a_code_that_everyone_shares_does_not_count_alone(label):
    assert kind(label, *["2026000417993"] * 8) == "text"


def test_the_user_has_the_last_word():
    assert kind("Case Ref", "Blue Heron", columns={"case_ref": "identifier"}) == "identifier"
    assert kind("DOB", "last spring", columns={"date_of_birth": "text"}) == "text"


def test_digests_that_could_never_match_are_refused():
    assert "HMAC digests need their key" in refusal(kind, "email_hmac", DIGEST)
    assert kind("email_hmac", DIGEST, digest_key=b"key") == "digest"
    assert "not SHA-256" in refusal(kind, "email_hash", DIGEST[:32])
    assert "row 4, email_sha256: is not a SHA-256" in refusal(kind, "email_sha256", DIGEST, DIGEST, DIGEST[:50])
