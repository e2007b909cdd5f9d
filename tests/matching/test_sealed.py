"""What is particular to a sealed set. The other tests here ask it too, through `people.py`."""

import gc
import json
import re
import weakref
from array import array
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import pytest

from benchmarks.data import people
from benchmarks.data.spans import agent_traces, next_spans
from benchmarks.driving import judge
from kbench_otel import InputError
from kbench_otel.forget_set import Tuning, forget_set_of, read_forget_set
from kbench_otel.forget_set.union import union
from kbench_otel.matching import Matcher, sealing
from kbench_otel.matching.keys import NAMED
from kbench_otel.matching.page import folded, words_of
from kbench_otel.verdicts import Engine
from tests.matching.people import ADA, ZOE, everyone, exposed
from tests.monitor.kit import span
from tests.sealing import KEY, opened, sealed, sealed_bytes

VERSION_1 = Path(__file__).parent / "sealed-1"


def test_neither_the_file_nor_what_its_key_opens_holds_a_word_of_a_name_or_a_value():
    data = sealed_bytes(everyone().forget_set)
    (file,) = opened(data).sealed
    shown = f"{data.decode('latin-1')} {json.dumps(file.notes)}".lower()
    values = [value for row in (ADA, ZOE) for field, value in row.items() if field != "id"]
    words = {word for value in values for word in words_of(folded(value)) if len(word) > 4}
    assert len(words) > 12
    assert [word for word in words if word in shown] == []


def test_without_the_key_the_file_shows_no_id_and_no_field():
    data = sealed_bytes(everyone().forget_set)
    assert [word for word in (ADA["id"], "date_of_birth", "employer") if word.encode() in data] == []


def test_subjects_with_equal_values_have_no_entry_in_common_and_nor_have_two_sealings():
    twins = forget_set_of([{**ADA, "id": f"twin-{number}"} for number in range(5)])
    files = [sealed(twins).sealed[0] for _ in range(2)]
    fingerprints = [entry >> 24 for file in files for entry in file.entries]
    assert len(set(fingerprints)) == len(fingerprints) > 2000


def test_the_fingerprint_is_the_same_for_the_same_list_and_key_alone():
    plain = everyone().forget_set
    assert sealed(plain).fingerprint == sealed(plain).fingerprint != plain.fingerprint
    assert opened(sealed_bytes(plain, "other"), key="other").fingerprint != sealed(plain).fingerprint


def test_a_detail_with_a_bare_word_is_refused():
    @dataclass
    class Careless:
        surname: str

    with pytest.raises(TypeError):
        sealing._Details().shape("", Careless("quill"))


def test_an_entry_that_hides_another_does_not_lose_it():
    (file,) = sealed(everyone().forget_set).sealed
    entries = array("Q", file.seal.table().packed([("a", 5), ("a", 9), ("b", 1)]))
    table = file.seal.table(entries=entries)
    assert (sorted(table["a"]), table["b"], table["c"]) == ([5, 9], [1], [])


@pytest.mark.parametrize("seed", range(3))
def test_generated_traces_give_the_same_findings(seed):
    listed = people.subjects(60)
    plain, spans = people.forget_set(listed), next_spans(agent_traces(f"sealed {seed}", listed), 400)
    ours, theirs = (judge(Engine(Matcher(each)), spans) for each in (sealed(plain), plain))
    assert sorted(each.to_json() for each in ours) == sorted(each.to_json() for each in theirs) != []


def test_a_file_that_is_cut_or_changed_anywhere_is_refused_in_words():
    data, random = sealed_bytes(everyone().forget_set), Random(14)
    places = [*range(19, 140), *random.sample(range(140, len(data)), 100), len(data) - 1]
    for at in places:
        with pytest.raises(InputError, match=r"^forget.sealed: .*cut short"):
            opened(data[:at])
        with pytest.raises(InputError, match=r"^forget.sealed: "):
            opened(data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :])
    with pytest.raises(InputError, match="was changed"):
        opened(data + b"\n")


@pytest.mark.parametrize(("key", "cause"), [("another key", "sealed with another key"), (" ", "needs its key")])
def test_a_wrong_or_missing_key_is_named_as_the_cause(key, cause):
    with pytest.raises(InputError, match=cause) as caught:
        opened(sealed_bytes(everyone().forget_set), key=key)
    assert KEY not in str(caught.value)


def test_a_later_version_asks_for_an_upgrade():
    with pytest.raises(InputError, match=r"version 2\. Upgrade"):
        opened(sealed_bytes(everyone().forget_set).replace(b"sealed 1", b"sealed 2", 1))


def test_digests_need_the_key_that_they_were_made_with():
    keyed = Tuning(digest_key=b"made-up")
    data = sealed_bytes(forget_set_of([{"id": "d-1", "email_hmac": "ab" * 32}], keyed))
    assert opened(data, keyed).secret_count == 1
    with pytest.raises(InputError, match="digest key"):
        opened(data)


def test_the_tuning_where_it_is_used_decides_on_near_matches_and_on_what_counts_alone():
    forget_set, text = sealed(everyone().forget_set), "At 418 Heron Cove, Marrowby, the card ending in 9018."
    assert exposed(Matcher(forget_set), text, near=True) == {"cust-20417/address", "cust-20417/account"}
    assert exposed(Matcher(forget_set, Tuning(near_matches=False)), text, near=True) == {"cust-20417/address"}
    assert exposed(Matcher(forget_set, Tuning(needs_subject=("address",))), text) == set()


def test_one_subject_can_be_in_two_sealed_files_and_a_plain_one():
    parts = [
        forget_set_of([{key: ADA[key] for key in ("id", *keys)}])
        for keys in (("name", "email"), ("occupation",), ("employer",))
    ]
    whole = union([sealed(parts[0]), sealed(parts[1]), parts[2]], pytest.fail)
    assert (len(whole.subjects), whole.secret_count) == (1, 3)
    found = exposed(Matcher(whole), "Ada Quill is a marine surveyor at Tarn and Daughters: a.quill@example.org")
    assert found == {f"cust-20417/{field}" for field in ("email", "occupation", "employer")}


def test_a_label_is_withheld_for_a_part_of_a_sealed_name():
    engine = Engine(Matcher(sealed(everyone().forget_set)))
    tools = ("getQuillFile", "mail_418heroncove", "look_up")
    records = (span(attributes={**span(ADA["email"]).attributes, "gen_ai.tool.name": tool}) for tool in tools)
    shown = [finding.tool for record in records for finding in engine.add(record, 0)]
    assert [re.sub(":.*", "", each) for each in shown] == ["[withheld", "[withheld", "look_up"]
    assert [engine.matcher.reveals(each) for each in ("adaquill-bot", "zoe_brueck", "shop")] == [True, True, False]


def test_a_set_that_was_replaced_is_freed_without_the_collector():
    class Entries(list):
        """Can be referred to weakly."""

    forget_set = sealed(everyone().forget_set)
    file = replace(forget_set.sealed[0], entries=Entries(forget_set.sealed[0].entries))
    engine, entries = Engine(Matcher(replace(forget_set, sealed=(file,)))), weakref.ref(file.entries)
    gc.disable()
    try:
        assert engine.add(span(json.dumps(ADA)), 0)
        engine.matcher = Matcher(sealed(everyone().forget_set), earlier=engine.matcher)
        del file
        assert entries() is None
    finally:
        gc.enable()


# A file of version 1 has to keep working. It was made with `kbench-otel seal forget.jsonl` in its folder, and stays.


@pytest.fixture(scope="module")
def version_1():
    return Matcher(opened((VERSION_1 / "forget.sealed").read_bytes()))


@pytest.mark.parametrize("line", (VERSION_1 / "texts.tsv").read_text(encoding="utf-8").splitlines())
def test_a_file_of_version_1_still_finds(version_1, line):
    secret, text = line.split("\t")
    for matcher in (version_1, Matcher(read_forget_set(VERSION_1 / "forget.jsonl"))):
        matches = matcher.find(text)
        assert secret in {each.secret for each in matches.exposed(matches.subjects)}


def test_all_that_a_file_of_version_1_names_is_still_there(version_1):
    names = {*re.findall(r"\b(?:_\w+|beside|tails_on|Name|Day)\b", json.dumps(version_1.forget_set.sealed[0].notes))}
    assert len(names) > 35
    assert names <= NAMED.keys()
