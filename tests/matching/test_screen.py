"""The screen may pass too much, and never too little: whom careful reading finds, the screen has let through."""

import json
import random
from datetime import date, timedelta
from functools import cache

import pytest

from benchmarks.accuracy.spellings import CLAIMED
from benchmarks.accuracy.subjects import forget_set, subjects
from kbench_otel.matching import Matcher, screen
from tests.matching.people import matcher_of
from tests.matching.test_properties import ENCODINGS, SPELLINGS

PER_GROUP = 4
COMMON = ("date_of_birth", "employer", "occupation")
NO_HINTED_DATE = ("two-digit", "Unix time", "Date: separate keys", "Fragments")
FILLER = ["Your order has shipped.", "Is there anything else?", "The parcel weighs 2 kg.", "Grüße aus dem Lager 😀"]
NAMES = [
    "Ada Quill",
    "Zoë Brück",
    "Ivo O'Marsh",
    "Mary-Ann Testwood-Sample",
    "Jan van der Proef",
    "Ana Ejemplo Muestra",
    "Fiona McSample",
    "Robert Q. Exampleton Jr.",
    "Nguyễn Văn Mẫu",
    "Вера Петровна Примерова",
    "Νίκος Δειγματάς",
    "سمير نموذجي",
    "דנה דוגמאי",
    "अनिता नमूना",
    "김예시",
    "見本 花子",
    "Samplina",
]
NAMINGS = [
    "{name}",
    "Dr. {name}'s file",
    "{last}, {first}",
    "{last} {first}",
    "{first} {last}",
    "{first} J. {last}",
    "{first} Marie {last}",
    "{first}{last}",
    "{first}_{last}.pdf",
    "/people/{first}-{last}",
    "{first}\n{last}",
    '{{"first_name": "{first}", "plan": "gold", "since": "May", "last_name": "{last}"}}',
    '["{last}", "{first}"]',
    "{last},4471,gold,{first}",
    "| {first} | 4471 | {last} |",
    "[(17, '{last}', None, '{first}', 2.5)]",
    "last_name  no  first_name\n{last}  17  {first}",
    "first_name | {first}\nno | 17\nlast_name | {last}",
    "{last} Jr., {first}",
    "{last}, Jr., {first}",
    "{first} da {last}",
    "Surname: {last}\nForename: {first}",
    "customer {id}",
    "/customers/{id}/orders",
]
HINTS = [
    "Ms {last} was born on {born:%B %d, %Y}.",
    "{last}'s date of birth is {born:%d.%m.%Y}",
    "Born on {born:%d %b %Y}, {last} grew up by the sea.",
    "{first[0]}. {last} | {born}",
    "{first} {last}-Fenwicke was born on {born}.",
    "{first} {last}e was born on {born}.",
    "{first}e {last} was born on {born:%m/%d/%Y}.",
    "{first} {last} Fenwicke (born {born:%d %B %Y})",
    "They say {last} {first} was born on {born:%Y%m%d}.",
    '{{"surname": "{last}", "dob": "{born}"}}',
]


@cache
def listed():
    groups = {}
    for subject in subjects():
        groups.setdefault(subject.group, []).append(subject)
    return {group: random.Random(group).sample(members, PER_GROUP) for group, members in groups.items()}


@pytest.fixture(params=["automaton", "set"])
def lookup(request, monkeypatch):
    if request.param == "set":
        monkeypatch.setattr(screen, "MOST_IN_AUTOMATON", 0)


def listed_matcher():
    return Matcher(forget_set([subject for members in listed().values() for subject in members]))


def found_by_reading(matcher, value):
    matches = matcher.read(value, frozenset(matcher.forget_set.subjects))
    return matches.subjects | {shown.subject for shown in matches.values if shown.whose == "hinted"}


def assert_passed(matcher, values, *, share):
    """At least this share of the values must show someone, or the comparison would be an empty one."""
    showed = []
    for value in values:
        passed = matcher.who(value)
        found = found_by_reading(matcher, value)
        assert found <= passed, ascii(value)
        showed.append(bool(found))
    assert sum(showed) >= share * len(showed) > 0


def spelt(rng, kind):
    """One spelling. A common value shows nobody, so it gets the surname as a hint."""
    subject = rng.choice(listed()[kind.group])
    case = rng.choice(list(kind.spell(subject)))
    if not isinstance(case, str):
        return list(case.chunks) or case.result
    return f"{subject.person.last} was born on {case}" if kind.named and kind.column == "date_of_birth" else case


def any_spelling(rng):
    while not isinstance(text := spelt(rng, rng.choice([k for k in CLAIMED if k.column not in COMMON[1:]])), str):
        pass
    return text


def disguised(rng, text):
    text = rng.choice(SPELLINGS)(text, rng)
    for encode in rng.choices(ENCODINGS, k=rng.randrange(3)):
        text = encode(text, rng)
    return text


def nested(rng, value):
    for _ in range(rng.randrange(1, 4)):
        other = rng.choice(FILLER)
        value = rng.choice([{"note": other, "data": value}, [other, value], ({"n": 1}, {"text": value}), [value]])
    return rng.choice([value, json.dumps(value), repr(value), json.dumps(value, ensure_ascii=False).encode()])


def chunks_of(rng, text):
    cuts = sorted(rng.sample(range(1, len(text)), min(rng.randrange(2, 12), len(text) - 1)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def streamed(rng, text):
    chunks = chunks_of(rng, text)
    deltas = [{"choices": [{"delta": {"content": chunk}}]} for chunk in chunks]
    events = "".join(f"data: {json.dumps(delta)}\n\n" for delta in deltas)
    return rng.choice([chunks, deltas, json.dumps(chunks), json.dumps(deltas), events])


def named_people():
    """A new matcher each time, so that its memory is empty and it has the lookup of the test."""
    people = []
    for number, name in enumerate(NAMES):
        first, *_, last = name.removesuffix(" Jr.").split() if " " in name else (name[1:], name[0])
        born = date(1950, 1, 14) + timedelta(1111 * number)
        people.append({"id": f"cust-{7100 + number}", "name": name, "first": first, "last": last, "born": born})
    rows = ({"id": each["id"], "name": each["name"], "date_of_birth": str(each["born"])} for each in people)
    return matcher_of(*rows), people


def any_naming(rng, people):
    return rng.choice(NAMINGS + HINTS).format(**rng.choice(people))


def test_every_kind_of_spelling_passes(lookup):
    rng, matcher = random.Random(0), listed_matcher()
    for kind in CLAIMED:
        if kind.column not in COMMON[1:] and not any(title in kind.title for title in NO_HINTED_DATE):
            assert_passed(matcher, [spelt(rng, kind) for _ in range(15)], share=0.4)


@pytest.mark.parametrize("wordings", [NAMINGS, HINTS], ids=["names and ids", "hinted dates"])
def test_a_naming_passes_in_every_script(lookup, wordings):
    matcher, people = named_people()
    assert_passed(matcher, [wording.format(**person) for wording in wordings for person in people], share=0.7)


@pytest.mark.parametrize("change", [disguised, nested, streamed])
def test_a_secret_passes_however_it_is_wrapped(lookup, change):
    rng = random.Random(change.__name__)
    assert_passed(listed_matcher(), [change(rng, any_spelling(rng)) for _ in range(200)], share=0.65)


@pytest.mark.parametrize("change", [disguised, nested, streamed])
def test_a_name_or_a_hint_passes_however_it_is_wrapped(lookup, change):
    rng, (matcher, people) = random.Random(change.__name__), named_people()
    assert_passed(matcher, [change(rng, any_naming(rng, people)) for _ in range(200)], share=0.6)


def test_a_name_passes_in_chunks_under_numbered_keys(lookup):
    rng, (matcher, people) = random.Random(4), named_people()
    streams = [chunks_of(rng, f"It is {person['name']}, I think.") for person in people * 5]
    values = [{f"chunks.{number}.text": chunk for number, chunk in enumerate(chunks)} for chunks in streams]
    assert_passed(matcher, values, share=0.8)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_history_passes_on_every_turn_though_most_of_it_is_remembered(lookup, as_text):
    rng, matcher, histories = random.Random(1), listed_matcher(), []
    for _ in range(8):
        history = []
        for _ in range(12):
            said = any_spelling(rng) if rng.random() < 0.4 else rng.choice(FILLER) * rng.randrange(1, 9)
            history = [*history[-8:], {"role": rng.choice(["user", "assistant", "tool"]), "content": said}]
            histories.append(json.dumps(history) if as_text else history)
    assert_passed(matcher, histories + histories[::-1], share=0.6)


def test_what_one_trace_already_knew_does_not_hide_a_subject_from_the_next(lookup):
    rng, (matcher, people) = random.Random(2), named_people()
    messages = [{"role": "user", "content": f"Ask {person['name']} about it."} for person in people]
    for _ in range(100):
        text = json.dumps(rng.sample(messages, rng.randrange(1, 4)))
        found = found_by_reading(matcher, text)
        assert found
        for known in (found, frozenset(sorted(found)[1:]), frozenset()):
            assert found - known <= matcher.who(text, frozenset(known)), text


def test_halves_that_were_each_seen_to_be_clean_pass_when_they_come_together(lookup):
    matcher, _ = named_people()
    first, second = ({"delta": {"content": chunk}} for chunk in ("It is Ada Qu", "ill, I think."))
    for half in (first, second):
        assert not matcher.who(json.dumps([half, {"delta": {"content": " and so on"}}, half]))
    assert_passed(matcher, [json.dumps([first, second]), [first, second]], share=1)


def test_a_name_passes_wherever_it_stands_in_a_long_text(lookup):
    matcher, _ = named_people()
    padding = "The parcel left the depot on time. " * 2000
    edges = [power + step for power in (1 << 13, 1 << 14, 1 << 15, 1 << 16) for step in (-9, -5, -2, 0)]
    assert_passed(matcher, [f"{padding[:edge]} Ada Quill. {padding[:9000]}" for edge in edges], share=1)


def test_text_about_nobody_passes_nobody(lookup):
    rng, matcher = random.Random(3), listed_matcher()
    assert not any(matcher.who(nested(rng, disguised(rng, text))) for text in FILLER * 10)
