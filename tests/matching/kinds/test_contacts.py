import hashlib
import hmac
from urllib.parse import quote

import pytest

from tests.matching.people import alone, counts, counts_alone, exposed, matcher_of, redacted, with_secret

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


GMAIL = [
    *("ada.quill.zz@gmail.com", "adaquillzz@gmail.com", "A.da.QuillZZ@googlemail.com"),
    *("ada.quill.zz+shop@gmail.com", "adaquillzz+a.b+c@GMail.com"),
]


@pytest.mark.parametrize("listed", GMAIL)
@pytest.mark.parametrize("written", GMAIL)
def test_gmail_ignores_dots_and_tags_on_either_side(listed, written):
    assert counts_alone("email", listed, f"Write to {written}.")
    assert counts_alone("email", listed, f"/send?to={quote(written)}")
    assert redacted(f"Write to {written}.", with_secret("email", listed)) == "Write to <email>."


@pytest.mark.parametrize("domain", ["outlook.com", "hotmail.co.uk", "icloud.com", "fastmail.fm", "proton.me"])
def test_other_providers_ignore_tags_but_not_dots(domain):
    assert counts_alone("email", f"a.quill.zz@{domain}", f"a.quill.zz+shop@{domain}")
    assert counts_alone("email", f"a.quill.zz+shop@{domain}", f"a.quill.zz@{domain}")
    assert not counts("email", f"a.quill.zz@{domain}", f"aquillzz@{domain}")


@pytest.mark.parametrize(
    "text",
    [
        *("ada_quill_zz@gmail.com", "tom+adaquillzz@gmail.com", "b.adaquillzz@gmail.com", "adaquillzz-shop@gmail.com"),
        *("adaquillzz@gmail.com.example", "adaquillzz@notgmail.com", "adaquillzz@outlook.com", "+shop@gmail.com"),
    ],
)
def test_any_other_change_to_a_gmail_address_makes_another(text):
    assert not counts("email", GMAIL[0], text)


def test_a_tag_at_an_unknown_provider_is_a_near_match_beside_the_subject():
    matcher, tagged = with_secret("email", EMAIL), "a.quill+news@example.org"
    assert exposed(matcher, f"Ada Quill reads {tagged}", near=True) == {"cust-20417/email"}
    assert not exposed(matcher, tagged, ["cust-20417"], near=True)
    assert not exposed(with_secret("email", "team+ada@example.org"), "Ada Quill: team@example.org", near=True)


@pytest.mark.parametrize("count", [2, 60])
def test_subjects_who_share_a_mailbox_are_told_apart_by_their_tags(count):
    matcher = matcher_of(*({"id": f"cust-{1000 + n}", "email": f"quills.zz+{n}@gmail.com"} for n in range(count)))
    assert alone(matcher, f"quillszz+{count - 1}@gmail.com") == {f"cust-{999 + count}/email"}
    assert len(alone(matcher, "quills.zz@gmail.com")) == (2 if count == 2 else 0)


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
        ("adaquillzz@gmail.com", "ada.quill.zz+shop@googlemail.com"),
        ("ada.quill.zz@gmail.com", "ada.quill.zz+shop@gmail.com"),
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
