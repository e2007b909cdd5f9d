import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbench_otel.channels.messages import unprinted

TEXTS = st.text("ab'\"\\\n\té\x07<>(){}[]:,= ", max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8
)
QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@QUICK
@given(VALUES, st.sampled_from([repr, json.dumps]))
def test_a_printed_value_is_read_back(value, show):
    assert unprinted(show({"key": value})) == {"key": value}


@QUICK
@given(VALUES, st.sampled_from([repr, json.dumps]))
def test_what_comes_before_a_cut_is_kept(value, show):
    text = show({"first": "kept", "then": value})
    for length in range(len('{"first": "kept'), len(text)):
        assert unprinted(text[:length])["first"] == "kept"


def test_an_object_is_a_mapping_with_its_class():
    text = "Turn(role=<Role.USER: 'user'>, day=datetime.date(2020, 1, 2), client=<Client object at 0x1>)"
    expected = {"role": "user", "day": "datetime.date(2020, 1, 2)", "client": "<Client object at 0x1>"}
    assert unprinted(text) == {"__class__": "Turn", **expected}


@pytest.mark.parametrize("text", ["", "Hello (again)", "{'a': 1} is it", "{'a': two words}", "{'a': 1}]", "{'a': ?}"])
def test_prose_is_no_structure(text):
    assert unprinted(text) is None


def test_nesting_beyond_reason_raises_nothing():
    assert unprinted("{'a': 'kept', " + "[" * 20_000 + "]" * 20_000 + ": 1}")["a"] == "kept"
