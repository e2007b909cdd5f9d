import hashlib
import hmac

import pytest

from tests.matching.people import alone, counts, counts_alone, matcher_of, redacted, with_secret

EMAIL = "a.quill@example.org"

US, BERLIN, LONDON, MOSCOW, ROME = (
    "+1 406 555 0177",
    "+49 30 5550177",
    "+44 20 7946 0177",
    "+7 912 555-01-77",
    "+39 06 5550177",
)


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    "text",
    [
        *("A.Quill@Example.ORG", "Write to a.quill@example.org.", "<a.quill@example.org>", "'a.quill@example.org'"),
        *("mailto:a.quill@example.org?subject=Hi", "_a.quill@example.org_", "**a.quill**@example.org"),
        *(
            "a.quill%40example.org",
            "?q=write+to+a.quill@example.org",
            "b'a.quill@example.org'",
            "so...a.quill@example.org",
        ),
        *("a.quill [at] example [dot] org", "a.quill(at)example.org", "邮箱是a.quill@example.org。"),
        *("LIKE '%a.quill@example.org%'", "LIKE'%a.quill@example.org'", '["%a.quill@example.org%"]'),
        *("a.quill @ example.org", "exports/a.quill@example.org.json"),
        *("x@example.org,a.quill@example.org", "a\\.quill@example\\.org", "a.quill&#64;example.org"),
    ],
)
def test_an_email_address_counts_alone(text):
    assert counts_alone("email", EMAIL, text)


@pytest.mark.parametrize(
    "text",
    [
        *("aquill@example.org", "a_quill@example.org", "ada.quill@example.org", "b.a.quill@example.org"),
        *("x-a.quill@example.org", "x+a.quill@example.org", "a.quill+news@example.org", "a.quill@example.org.uk"),
        *("a.quill@example.organic", "a.quill@mail.example.org", "a.quill@example.org-mail.net", "a quill example org"),
    ],
)
def test_a_longer_or_otherwise_punctuated_address_is_another(text):
    assert not counts("email", EMAIL, text)


def test_an_apostrophe_or_a_tag_can_belong_to_an_address():
    assert counts_alone("email", "o'marsh+shop@example.org", "'O'Marsh+shop@example.org'")
    assert not counts("email", "marsh@example.org", "o'marsh@example.org")


@pytest.mark.parametrize(
    ("phone", "text"),
    [
        *((US, text) for text in ("(406) 555-0177", "406.555.0177", "4065550177", "1-406-555-0177", "+1(406)5550177")),
        *((US, text) for text in ("001 406 555 0177", "tel:+14065550177", "406-555-0177x12", "406–555–0177")),
        *((US, text) for text in ("406 555 0100 406 555 0177", "406-555-0100/406-555-0177", "?q=call+406+555+0177")),
        *((US, text) for text in ("_406-555-0177_", "电话4065550177。", "406 555 0177 24 hours", "406\n555 0177")),
        *((BERLIN, text) for text in ("030 5550177", "030/555 01 77", "+49 (0)30 5550177", "0049-30-5550177")),
        *((US, text) for text in ("sip:+14065550177@pbx.example.org", "14065550177@s.whatsapp.net")),
        *((US, text) for text in ("call-4065550177.wav", "her at: 4065550177", "Daytime: 4065550177")),
        *((US, text) for text in ("Phone number updated: 4065550177", '{"reachable_at": "4065550177"}')),
        ("+81 90 5550 0177", "090ー5550ー0177"),
        (LONDON, "(020) 7946 0177"),
        (MOSCOW, "8 (912) 555-01-77"),
        (MOSCOW, "79125550177"),
        (ROME, "06 5550177"),
        ("+61 491 570 156", "+61.491.570.156"),
        ("(406) 555-0177", "+1 406 555 0177"),
        ("1-406-555-0177 x12", "406.555.0177"),
        ("001-406-555-0177", "406.555.0177"),
        ("020 7946 0177", "+44 20 7946 0177"),
        ("8 912 555-01-77", "+7 912 555 01 77"),
        ("+44 (0)20 7946 0177", "02079460177"),
        ("442079460177", "+44 20 7946 0177"),
        ("+86 138 5550 0177", "13855500177"),
        ("138 5550 0177", "+86 13855500177"),
    ],
)
def test_a_phone_number_counts_alone_in_any_form(phone, text):
    assert counts_alone("phone", phone, f"Call {text} today.")


@pytest.mark.parametrize(
    "text",
    [
        *("406 555 0178", "407 555 0177", "555-0177", "94065550177", "40655501779", "+44 406 555 0177", "+4065550177"),
        *("406-555-0177-22", "22-406-555-0177", "ord-4065550177", "a4065550177", "4065550177f", "0.4065550177"),
        *("4065550177.25", "406.5550177", "4065550177@example.org", "406, 555, 0177"),
    ],
)
def test_a_look_alike_is_another_number(text):
    assert not counts("phone", US, f"Call {text} today.")


def test_a_number_is_found_as_an_integer():
    assert counts_alone("phone", US, {"to": 14065550177})


@pytest.mark.parametrize("key", ["created", "createdAt", "duration_ns", "Content-Length", "row_count", "exp"])
def test_a_time_or_a_size_is_no_number_to_call(key):
    mobile = "+49 176 6655501"
    assert counts_alone("phone", mobile, {"account": 1766655501})
    assert not counts("phone", mobile, {key: 1766655501})
    assert not counts("phone", mobile, f"{key}: 1766655501")


def test_a_local_number_needs_its_subject():
    assert counts("phone", "555-0177", "555 0177")
    assert not counts_alone("phone", "555-0177", "555 0177")


def test_the_region_says_whose_national_numbers_they_are():
    matcher = matcher_of({"id": "cust-1001", "phone": "020 7946 0177"}, phone_region="GB")
    assert matcher.find("+44 20 7946 0177")
    assert not matcher.find("+49 20 7946 0177")


@pytest.mark.parametrize(
    ("hashed", "text"),
    [
        ("a.quill@example.org", "Write to <A.Quill@example.org>."),
        ("a.quill@example.org", "to=a.quill%40example.org"),
        ("+14065550177", "Call +1 (406) 555-0177."),
        ("+14065550177", "Call (406) 555-0177."),
        ("14065550177", "Call 1-406-555-0177."),
        ("4065550177", "Call +1 406 555 0177."),
        ("+442079460177", "Call +44 (0)20 7946 0177."),
        ("+442079460177", "Call 0044 20 7946 0177."),
        ("a.quill@example.org", sha256("a.quill@example.org").upper()),
    ],
)
def test_a_value_is_known_by_its_digest(hashed, text):
    assert counts_alone("digest", sha256(hashed), text)


@pytest.mark.parametrize(
    ("hashed", "text"),
    [
        ("a.quill@example.org", "ada.quill@example.org"),
        ("+14065550177", "+44 406 555 0177"),
        ("+14065550177", "406-555-0177-22"),
    ],
)
def test_another_value_has_another_digest(hashed, text):
    assert not counts("digest", sha256(hashed), text)


def test_an_hmac_needs_its_key_and_a_national_number_its_region():
    row = {"id": "cust-1001", "digest": hmac.new(b"pepper", b"+442079460177", "sha256").hexdigest()}
    assert alone(matcher_of(row, digest_key=b"pepper", phone_region="GB"), "020 7946 0177")
    assert not matcher_of(row, digest_key=b"salt", phone_region="GB").find("020 7946 0177")
    assert not matcher_of(row, digest_key=b"pepper").find("020 7946 0177")


def test_a_value_known_by_its_digest_can_be_redacted():
    matcher = with_secret("digest", sha256("+14065550177"))
    assert redacted("Call +1 (406) 555-0177.", matcher) == "Call <digest>."
