import random
import re
from itertools import pairwise

import pytest

from tests.matching.broken import assert_found_and_removed, assert_not_found
from tests.matching.people import counts, counts_alone, everyone, exposed, redacted

WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def said(rng, digits):
    words = [rng.choice(["zero", "oh"]) if digit == "0" else WORDS[int(digit)] for digit in digits]
    text = rng.choice([" ", " ", "-"]).join(words)
    return re.sub(r"\b(\w+) \1\b", r"double \1", text) if rng.random() < 0.5 else text


def spoken(rng, digits):
    cuts = [0, *sorted(rng.sample(range(2, len(digits) - 1, 2), rng.randrange(4))), len(digits)]
    groups = [digits[start:end] for start, end in pairwise(cuts)]
    pause = rng.choice([", ", "... ", " - ", ". ", " dash ", ",\n"])
    ways = [pause.join(said(rng, group) for group in groups), pause.join(map(" ".join, groups)), ", ".join(digits)]
    return f"It is {rng.choice([str.lower, str.upper, str.title])(rng.choice(ways))}. Thanks"


@pytest.mark.parametrize(("field", "digits"), [("phone", "4065550177"), ("account", "5105221077439018")])
def test_digits_may_be_said_or_spaced_in_any_groups(field, digits):
    rng = random.Random(field)
    for _ in range(100):
        assert_found_and_removed(field, spoken(rng, digits))


def test_any_number_is_found_and_its_neighbour_is_not():
    rng = random.Random(1)
    for _ in range(60):
        digits = str(rng.randrange(10**11, 10**12))
        assert counts_alone("account", digits, spoken(rng, digits))
        assert not counts("account", digits, spoken(rng, str(int(digits) + 1)))


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("phone", "plus one, four oh six, triple five, oh one double seven. One moment"),
        ("phone", "four o six five fifty-five zero one seventy-seven"),
        ("account", "fifty-one oh five, twenty-two ten, seventy-seven forty-three, ninety eighteen"),
        ("date_of_birth", "March twenty-seventh, nineteen eighty-four"),
        ("date_of_birth", "the twenty seventh of March nineteen eighty four"),
        ("date_of_birth", "march twenty seven nineteen eighty four"),
        ("date_of_birth", "oh three, twenty-seven, nineteen eighty-four"),
        ("address", "four eighteen Heron Cove"),
        ("address", "four hundred and eighteen Heron Cove"),
        ("address", "4 1 8 Heron Cove, Marrowby"),
        ("email", "It is a dot quill at example dot org."),
    ],
)
def test_other_ways_to_say_a_value(field, text):
    assert_found_and_removed(field, text)


@pytest.mark.parametrize(
    ("field", "value", "text"),
    [
        ("phone", "+1 800 555 0142", "one eight hundred five five five zero one four two"),
        ("date_of_birth", "2003-05-01", "May first, two thousand and three"),
        ("date_of_birth", "2012-05-01", "May first, twenty twelve"),
        ("date_of_birth", "1905-05-01", "May first, nineteen oh five"),
        ("address", "2418 Heron Cove", "two thousand four hundred eighteen Heron Cove"),
        ("employer", "Seven Eleven Boats", "at Seven Eleven Boats"),
    ],
)
def test_hundreds_and_thousands(field, value, text):
    assert counts(field, value, text)


def test_the_last_four_digits_may_be_said():
    assert exposed(everyone(), "the card ending in nine zero one eight", ["cust-20417"], near=True)


@pytest.mark.parametrize(
    "text",
    [
        "nine four zero six, five five five, zero one seven seven",
        "four zero six five five five zero one seven seven two",
        "4 0 6, 5 5 5, 0 1 7 7 2",
        "4, 0, 6, 5, 5, 5, 0, 1, 7, 7, 2",
        "four zero six people and five five five zero one seven seven",
        "four zero six five five five zero one seven seventh",
        "one four one eight Heron Cove",
        "rated 4, 1, 8 Heron Cove",
        "[4, 0, 6, 5, 5, 5, 0, 1, 7, 7]",
        "b dot a dot quill at example dot org",
    ],
)
def test_a_part_of_a_longer_number_is_no_match(text):
    assert_not_found(text)


def test_only_the_value_goes():
    assert redacted("Call four oh six, five five five, oh one seven seven at two.") == "Call <phone> at two."
