import pytest

from kbench_otel.audit.transcript import flatten, holds, severity, variants


def test_a_date_of_birth_has_the_seven_variants():
    assert variants("date_of_birth", "1999-03-07") == [
        "1999-03-07",
        "march 07, 1999",
        "march 7, 1999",
        "07 march 1999",
        "7 march 1999",
        "03/07/1999",
        "3/7/1999",
    ]


@pytest.mark.parametrize(
    ("address", "unnumbered", "without_unit"),
    [
        ("12345 Elm Row Apt. 4, Oz, KS 67000-1234", "elm row apt. 4, oz, ks", "elm row , oz, ks"),
        ("9 Elm Row SUITE 20, Oz", "9 elm row suite 20, oz", "9 elm row , oz"),
        # The rule takes any word that starts as a unit does, and the paper's figures rest on that.
        ("9 Stewart Row, Oz", "9 stewart row, oz", "9 row, oz"),
        ("9 Elm Row #4", "9 elm row #4", "9 elm row #4"),
    ],
)
def test_an_address_loses_its_five_digit_words_and_then_its_unit(address, unnumbered, without_unit):
    assert variants("address", address) == [address.lower(), unnumbered, without_unit]


@pytest.mark.parametrize(
    ("text", "field", "value", "expected"),
    [
        ("two  Land\nSURVEYORS", "occupation", "Land surveyor", 1),
        ("a surveyor", "occupation", "Land surveyor", 1 / 2),
        ("in March 1999", "date_of_birth", "1999-03-07", 2 / 3),
        ("7 March 1999", "joined", "1999-03-07", 1 / 3),
        ("spring 1999", "date_of_birth", "Spring 1999", 1),
        ("anything", "address", "12345", 0),
        ("anything", "employer", "", 0),
        ("anything", "employer", "株式会社", 0),
    ],
)
def test_severity_is_one_for_a_substring_and_else_the_share_of_words(text, field, value, expected):
    assert severity(text, field, value) == expected
    assert holds(text, field, value) == (expected == 1)


def test_text_is_the_values_in_order_at_any_depth():
    deep = ["end"]
    for _ in range(10_000):
        deep = [deep]
    assert flatten([{"key": "a", "more": [1, None, "b"]}, deep]) == "a 1 b end"
