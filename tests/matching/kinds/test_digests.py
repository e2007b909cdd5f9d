import hashlib
import hmac

import pytest

from tests.matching.people import alone, counts, counts_alone, matcher_of, redacted, with_secret


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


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
