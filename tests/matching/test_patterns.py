import re

import pytest

from kbench_otel.matching.lazy import on_first_use


def test_a_pattern_works_as_a_compiled_one_does():
    pattern = on_first_use("a+", re.IGNORECASE)
    assert (pattern.findall("bAa a"), pattern.findall("b"), pattern.sub("-", "bAa")) == (["Aa", "a"], [], "b-")


def test_it_is_not_compiled_before_it_is_used():
    pattern = on_first_use("(")
    with pytest.raises(re.error):
        pattern.search("")
