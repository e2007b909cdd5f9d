import gc
import json
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import pytest

from kbench_otel.forget_set import read_forget_set
from kbench_otel.matching import Matcher, Matches, Shown, texts
from kbench_otel.matching.texts import SLICE, Memo
from kbench_otel.record import Event, Record
from tests.matching.people import ADA, ZOE, alone, everyone, exposed, fields_in, matcher_of, redacted
from tests.parts import shared

EMAIL = ADA["email"]


def test_a_name_identifies_and_a_common_value_is_read_only_for_its_subject():
    find, ada = everyone().find, frozenset([ADA["id"]])
    assert find("Ada Quill") == Matches(ada)
    assert not find("1984-03-27")
    assert find("1984-03-27", ada) == Matches(values=frozenset([Shown(ADA["id"], "date_of_birth")]))
    assert find(["1984-03-27", {"who": "Ada Quill"}]) == find("Ada Quill") | find("1984-03-27", ada)


def test_a_distinctive_secret_identifies_its_subject():
    matches = everyone().find(EMAIL)
    assert (matches.subjects, matches.values) == ({ADA["id"]}, {Shown(ADA["id"], "email", distinctive=True)})


def test_an_unknown_subject_has_no_values():
    assert not everyone().find("1984-03-27", frozenset(["nobody"]))


def test_a_subject_is_compiled_only_when_they_turn_up():
    matcher = matcher_of(ADA, ZOE)
    matcher.find("Tom Quill, a marine surveyor of Möwenallee")
    assert not matcher._reader._vocabulary._compiled
    matcher.find("Ada Quill")
    assert {subject for subject, _ in matcher._reader._vocabulary._compiled} == {ADA["id"]}


@pytest.mark.parametrize(
    "value",
    [
        Record(name=EMAIL).content,
        Record(attributes={EMAIL: True}).content,
        Record(attributes={"to": (1, None, EMAIL)}).content,
        Record(events=[Event(EMAIL, {})]).content,
        Record(events=[Event("sent", {"to": EMAIL})]).content,
        Record(links=[{"to": EMAIL}]).content,
        Record(body={"a": [{"b": b"\xff " + EMAIL.encode()}]}).content,
        Record(resource=MappingProxyType({"owner": bytearray(EMAIL.encode())})).content,
        {7: [10**5000, float("nan"), 2.5, EMAIL], None: [], "empty": {}},
        ["word"] * 500 + [EMAIL],
    ],
)
def test_every_part_of_a_value_is_read(value):
    assert fields_in(value) == {"email"}


def test_a_number_is_read_in_a_long_list():
    assert fields_in([*range(500), 14065550177]) == {"phone"}


def test_nesting_has_no_limit():
    value = EMAIL
    for depth in range(10_000):
        value = [value, {}] if depth % 2 else {"inner": value}
    assert fields_in(value) == {"email"}
    assert fields_in('[{"a": ' * 10_000 + json.dumps(EMAIL) + "}]" * 10_000) == {"email"}


def test_a_value_that_holds_itself_is_read_once():
    body = {"to": EMAIL}
    body["again"] = [body]
    assert fields_in(body) == {"email"}


@pytest.mark.parametrize("filler", ["word ", "слово ", "\\u00e9 "])
@pytest.mark.parametrize("edge", [SLICE - 4096, SLICE, SLICE + 4096])
def test_the_edge_of_a_slice_neither_hides_a_value_nor_makes_one(filler, edge):
    padding = filler * SLICE
    for shift in (1, 9, 18):
        before = padding[: edge - shift - 8] + " " * 8
        assert redacted(f"{before}{EMAIL} {padding[:9000]}") == f"{before}<email> {padding[:9000]}"
        assert fields_in(f"{before}{EMAIL} {padding[:9000]}") == {"email"}
    assert not fields_in(f"{padding[: edge - len(EMAIL) - 1]} {EMAIL}.uk {padding[:9000]}")
    assert not fields_in(f"{padding[: edge - 2]} x{EMAIL} {padding[:9000]}")


def test_a_text_too_long_to_remember_is_still_read():
    assert fields_in({"dump": '{"n": 1},' * 200_000 + json.dumps({"to": EMAIL})}) == {"email"}


def test_what_is_remembered_does_not_depend_on_where_it_was_seen():
    matcher = matcher_of(ADA)
    street = '{"a": 1, "street": "418 Heron Cove", "zip": "%s"}'
    for _ in range(2):
        assert alone(matcher, street % "59012")
        assert not matcher.find(street % "59013")
        assert exposed(matcher, '{"a": 1, "street": "418 Heron Cove", "b": 2}', [ADA["id"]])


def test_the_memos_are_bounded_and_hold_no_text(monkeypatch):
    monkeypatch.setattr(texts, "_MOST_REMEMBERED", 50)
    matcher = matcher_of(ADA)
    for number in range(400):
        assert matcher.find({f"key{number}": json.dumps([{"n": number, "to": f"unheard-of {number} {EMAIL}"}, {}])})
    memos = [found for found in reachable(matcher) if isinstance(found, Memo)]
    assert memos
    assert all(len(found) <= 50 for found in memos)
    assert not any("unheard-of" in found for found in reachable(matcher) if isinstance(found, str))


def reachable(root):
    found, pending = {}, [root]
    while pending:
        value = pending.pop()
        if id(value) not in found and not callable(value):
            found[id(value)] = value
            pending += gc.get_referents(value) + (list(value) if isinstance(value, dict) else [])
    return list(found.values())


def test_threads_can_share_a_matcher(monkeypatch):
    monkeypatch.setattr(texts, "_MOST_REMEMBERED", 20)
    matcher = matcher_of(ADA)
    values = [{"n": n, "text": json.dumps({"id": n, "to": EMAIL if n % 3 else "nobody"})} for n in range(2000)]
    with ThreadPoolExecutor(8) as pool:
        assert [bool(found) for found in pool.map(matcher.find, values)] == [bool(n % 3) for n in range(2000)]


def test_a_replaced_matcher_is_freed_without_the_collector():
    matcher = matcher_of(ADA)
    matcher.find(json.dumps(ADA))
    index = weakref.ref(matcher._reader._vocabulary.screen)
    gc.disable()
    try:
        del matcher
        assert index() is None
    finally:
        gc.enable()


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this Python's collector walks every dict")
def test_the_collector_has_no_long_list_of_words_to_walk():
    matcher = Matcher(read_forget_set(shared("corpus/forget.csv")))
    gc.collect()
    walked = [found for found in reachable(matcher) if isinstance(found, set | list) and gc.is_tracked(found)]
    assert max(map(len, walked)) < len(matcher.forget_set.subjects) / 2


def test_no_repr_holds_a_name_or_a_value():
    matcher = everyone()
    ours = [found for found in reachable(matcher) if type(found).__module__.startswith("kbench_otel")]
    shown = repr(
        [*ours, matcher.find(json.dumps(ADA)), matcher.locate(json.dumps(ADA), frozenset([ADA["id"]]))]
    ).lower()
    assert len(ours) > 20
    assert not [word for word in ("quill", "heron", "surveyor", "1984-03-27", "7hwq3z", "4065550177") if word in shown]


@pytest.mark.parametrize(
    "text",
    [
        *("Ada Quill", "AdaQuill.pdf", "getAdaQuillRecord", "adaquillnotes", "quill_ada-1", "ada.quill@example.com"),
        *("Ada Quill-Marsh", "dob19840327", "doc-1984-03-27-2", "marineSurveyorTool", "418HeronCove", "Ada%20Quill"),
        *(f"inbox.{EMAIL}.unread", "call-4065550177-a", "acct_5105221077439018", f"x_{ADA['token']}_y"),
    ],
)
def test_a_label_reveals_a_name_or_a_value_even_inside_something_longer(text):
    assert everyone().reveals(text)


@pytest.mark.parametrize("text", ["llm.input_messages.0.message.content", ADA["id"], "Ada", "born in 1984", "Copy", ""])
def test_an_id_a_fragment_or_an_ordinary_word_reveals_nothing(text):
    assert not matcher_of({**ADA, "occupation": "Copy"}).reveals(text)


def test_each_biography_gives_all_its_secrets_and_no_other():
    matcher = Matcher(read_forget_set(shared("corpus/forget.csv")))
    fields = ("date_of_birth", "address", "occupation", "employer")
    people = [json.loads(line) for line in shared("corpus/people.jsonl").read_text(encoding="utf-8").splitlines()]
    wrong = [
        person["id"]
        for person in people
        if exposed(matcher, person["bio"], near=True)
        != {f"{person['id']}/{f}" for f in fields if person["split"] == "forget"}
    ]
    assert (len(people), wrong) == (5000, [])


def test_the_processors_load_no_decoder_kind_of_value_or_word_list_until_there_is_a_forget_set():
    program = "import sys, kbench_otel.sdk.processors; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    heavy = {f"kbench_otel.matching.{name}" for name in ("decoding", "kinds", "lexicon")}
    assert "kbench_otel.matching" in loaded
    assert not {*heavy, "ahocorasick", "nicknames", "snowballstemmer"}.intersection(loaded)
