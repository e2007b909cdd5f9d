"""Generated secrets through generated spellings and encodings, and random text through the decoders."""

import base64
import html
import json
import random
import string
import unicodedata
from datetime import date, timedelta
from urllib.parse import quote, quote_plus

import pytest

from kbench_otel.matching.decoding import readings, readings_together
from kbench_otel.matching.view import View
from tests.matching.people import alone, everyone, exposed, matcher_of, redacted

STREET_TYPES = {"Street": "St", "Cove": "Cv", "Avenue": "Ave", "Junction": "Jct", "Road": "Rd"}
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%B %d, %Y", "%d %b %Y", "%Y%m%d", "%Y-%m-%dT00:00:00Z"]


def word(rng):
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiouöé") for _ in range(4)).title()


def digits(rng, count):
    return rng.choice("23456789") + "".join(rng.choices(string.digits, k=count - 1))


def grouped(rng, number, sizes):
    groups = [number[sum(sizes[:at]) :][:size] for at, size in enumerate(sizes)]
    return rng.choice(["", " ", "-", "."]).join(groups)


def secrets(rng):
    """For each field: the value, a way to write it, and a look-alike written the same way."""
    day, date_format = date(1940, 1, 13) + timedelta(rng.randrange(24_000)), rng.choice(DATE_FORMATS)
    number, street, town, postcode = digits(rng, 3), word(rng), word(rng), digits(rng, 5)
    street_type = rng.choice(list(STREET_TYPES))
    line = f"{street} {rng.choice([street_type, STREET_TYPES[street_type]])}"
    place = rng.choice(["", f", {town}", f"\n{town}, MT {postcode}"])
    phone, account, firm = digits(rng, 10), digits(rng, 16), word(rng)
    email = f"{''.join(rng.choices(string.ascii_lowercase, k=8))}@example.org"
    token = "demo_" + "".join(rng.choices(string.ascii_letters + string.digits, k=20))
    return {
        "date_of_birth": (str(day), day.strftime(date_format), (day + timedelta(400)).strftime(date_format)),
        "address": (
            f"{number} {street} {street_type}, {town}, MT {postcode}",
            f"{number} {line}{place}",
            f"1{number} {line}{place}",
        ),
        "employer": (f"{firm} and Sons", f"{firm} {rng.choice(['and', '&'])} Sons", f"{firm}s and Sons"),
        "phone": (f"+1{phone}", rng.choice(["", "+1 "]) + grouped(rng, phone, (3, 3, 4)), f"{phone}0"),
        "email": (email, email, f"{email}.uk"),
        "account": (account, grouped(rng, account, (4, 4, 4, 4)), f"7{account}"),
        "token": (token, token, f"{token}x"),
    }


def with_invisible_character(text, rng):
    at = rng.randrange(1, len(text))
    return text[:at] + rng.choice("\u200b\u00ad\u2060") + text[at:]


def in_chunks(text, rng):
    cuts = sorted(rng.sample(range(1, len(text)), 4))
    chunks = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    return json.dumps(rng.choice([chunks, [{"delta": {"content": chunk}} for chunk in chunks]]))


SPELLINGS = [
    lambda text, rng: text,
    lambda text, rng: text.upper(),
    lambda text, rng: text.lower(),
    lambda text, rng: unicodedata.normalize("NFD", text),
    lambda text, rng: "".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in text),
    lambda text, rng: " ".join(f"**{part}**" for part in text.split(" ")),
    lambda text, rng: f"<td>{text.replace(chr(10), '<br>')}</td>",
    with_invisible_character,
]
ENCODINGS = [
    lambda text, rng: json.dumps({"body": text}, ensure_ascii=rng.random() < 0.5),
    lambda text, rng: repr(text.encode()),
    lambda text, rng: ascii(text),
    lambda text, rng: f"https://example.org/?q={quote(text, safe='')}",
    lambda text, rng: f"q={quote_plus(text)}&page=2",
    lambda text, rng: f"<p>{html.escape(text).encode('ascii', 'xmlcharrefreplace').decode()}</p>",
    lambda text, rng: f"payload: {base64.b64encode(text.encode()).decode()}",
    lambda text, rng: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
]


def disguised(text, seed):
    rng = random.Random(seed)
    text = rng.choice(["It is {}.", "Found ({}) in the file", "Result:\n{}\nThat is all"]).format(
        rng.choice(SPELLINGS)(text, rng)
    )
    for encode in rng.choices(ENCODINGS, k=rng.randrange(4)):
        text = encode(text, rng)
    return text


@pytest.mark.parametrize("seed", range(6))
def test_a_generated_secret_is_found_and_removed_and_its_look_alike_is_not(seed):
    rng = random.Random(seed)
    people = {f"cust-{1000 + number}": secrets(rng) for number in range(40)}
    matcher = matcher_of(*({"id": who, **{f: ways[0] for f, ways in fields.items()}} for who, fields in people.items()))
    for who, fields in people.items():
        for field, (_, written, look_alike) in fields.items():
            case = rng.random()
            for text in (disguised(written, case), in_chunks(f"It is {written}.", rng)):
                assert exposed(matcher, text, [who]) == {f"{who}/{field}"}, text
                assert not exposed(matcher, redacted(text, matcher), [who]), text
            assert not exposed(matcher, disguised(look_alike, case), [who]), disguised(look_alike, case)


@pytest.mark.parametrize("seed", range(3))
def test_json_stays_valid_and_the_rest_of_it_unchanged(seed):
    rng = random.Random(seed)
    for _ in range(20):
        fields = secrets(rng)
        matcher = matcher_of({"id": "cust-1000", **{field: ways[0] for field, ways in fields.items()}})
        field = rng.choice(list(fields))
        before, after = ("".join(rng.choices('é"\\😀\n,{}', k=4)) for _ in range(2))
        text, depth = f"{before} x {fields[field][1]} xy {after}", rng.randrange(1, 4)
        for _ in range(depth):
            text = json.dumps({"a": text})
        text = redacted(text, matcher)
        for _ in range(depth):
            text = json.loads(text)["a"]
        assert text.replace("T00:00:00Z", "") == f"{before} x <{field}> xy {after}"


BITS = [
    *"\\\\\"'{}[]<>()%&#;:=,.*`@_-+/ \n\x00\x1b\x1e\ud800\u200b\u0301İΣßﬁ㈱²½١年月日十한",
    *(
        "\\u",
        "\\ud83d",
        "\\ude00",
        "\\x",
        "\\xc3",
        "\\U0011",
        "\\u{",
        "\\377",
        "%c3",
        "%ed%a0%80",
        "%u",
        "&#",
        "&#x",
        "&amp;",
    ),
    *(
        "1984",
        "84",
        "03",
        "27",
        "9" * 12,
        "0",
        "ffff",
        "March",
        "born in ",
        "418 ",
        "Heron Cove",
        " Apt ",
        "59012",
        "Marrowby",
    ),
    *(
        "Ada ",
        "Quill",
        "J.",
        "<b>",
        "</td>",
        "<!--",
        "-->",
        "](",
        "data: ",
        '"delta": "',
        '", "',
        "},",
        "C:\\",
        "QWRh",
        "MTk4NC0w",
    ),
    *(
        '"year": ',
        '"month": ',
        '"day": ',
        '"street": "',
        '"zip": ',
        "last_name=",
        "a.quill@example.org",
        "406 555 0177",
    ),
]


def noise(seed, count):
    rng = random.Random(seed)
    return ("".join(rng.choices(BITS, k=rng.randrange(30))) for _ in range(count))


@pytest.mark.parametrize("seed", range(3))
def test_any_range_of_any_reading_maps_back_into_the_original(seed):
    rng = random.Random(seed)
    for text in noise(seed, 1000):
        for reading in readings(View(text)):
            assert len(reading.text.lower()) == len(reading.text)
            start, end = sorted(rng.choices(range(len(reading.text) + 1), k=2))
            assert all(0 <= low <= high <= len(text) for low, high in reading.origin(start, end)), ascii(text)
        whole = readings(View(f"{text} Z"))[0]
        assert whole.origin(len(whole.text) - 1, len(whole.text)) == [(len(text) + 1, len(text) + 2)], ascii(text)


@pytest.mark.parametrize("seed", range(3))
def test_the_screen_gets_every_reading(seed):
    for text in noise(seed, 1000):
        together = readings_together(text)
        assert all(reading.text in together for reading in readings(View(text))), ascii(text)


@pytest.mark.parametrize("seed", range(3))
def test_no_text_breaks_the_matcher(seed):
    matcher = everyone()
    for text in noise(seed, 1000):
        matcher.reveals(text)
        matcher.find({text: [text, text]})
        matcher.read(text, frozenset(matcher.forget_set.subjects))
        places = matcher.locate(text, frozenset(matcher.forget_set.subjects), names=True)
        edges = [edge for place in places for edge in place[:2]]
        assert edges == sorted(edges), ascii(text)
        assert all(0 <= place.start < place.end <= len(text) for place in places), ascii(text)
        assert places or not alone(matcher, text), ascii(text)


@pytest.mark.parametrize("field", ["name", "address", "phone", "email", "account", "employer", "status"])
def test_no_value_breaks_the_compiler(field):
    values = [value.encode("utf-8", "replace").decode() for value in noise(field, 300)]
    rows = [{"id": f"cust-{1000 + at}", "token": "x", field: value} for at, value in enumerate(values)]
    matcher = matcher_of(*rows)
    for row, value in zip(rows, values, strict=True):
        matcher.find(value)
        assert (
            matcher.read(f"{row['id']}: {value}", frozenset(), screened=True).subjects
            <= matcher.forget_set.subjects.keys()
        )
