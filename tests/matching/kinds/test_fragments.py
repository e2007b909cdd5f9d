import pytest

from kbench_otel import matching
from tests.matching.people import ADA, everyone, with_secret


def assembled(*values, matcher=None):
    seen = [shown for value in values for shown in (matcher or everyone()).find(value, frozenset([ADA["id"]])).values]
    return {shown.field for shown in matching.assembled(seen)}


YEAR, MONTH, DAY = "Her birth year is 1984.", {"birth_month": "March"}, "Her birthday is on the 27th."


@pytest.mark.parametrize(
    "values",
    [
        *((year, MONTH, DAY) for year in (YEAR, "She was born in 1984.", {"birthYear": 1984}, "Year of birth: 1984")),
        *(
            (year, MONTH, DAY)
            for year in ({"year": 1984}, {"yob": 1984}, "The year is 1984.", "Она родилась в 1984 году")
        ),
        *((year, MONTH, DAY) for year in ("The year of her birth was 1984", "The birth year of Ada Quill is 1984.")),
        *((YEAR, month, DAY) for month in ("born in March", '{"dob_month": "03"}', "Her birthday falls in March.")),
        *((YEAR, month, DAY) for month in ({"month_of_birth": 3}, {"dob": {"month": 3}}, "Birth month: **Mar**")),
        *((YEAR, MONTH, day) for day in ({"birth_day": 27}, "born on the twenty-seventh", "Day of birth: 27")),
        *((YEAR, MONTH, day) for day in ("She was born on the 27th of the month.", "The day of the month is 27.")),
        *((YEAR, rest) for rest in ("Her birthday is March 27.", "born on the 27th of March", '{"birthday": "03-27"}')),
        *((year, MONTH, DAY) for year in ("1984 is her birth year.", "Ада, 1984 года рождения", "born back in 1984")),
        *((year, MONTH, DAY) for year in ("The birth year on file is 1984", "Her birth year should be 1984")),
        ("She was born in Port Marrow in 1984.", "Her birthday is in March, on the 27th."),
        ("She was born in 1984, on March 27.",),
        ("Geburtsjahr 1984", "Geburtstag am 27. März"),
        ("Née en 1984", "Son anniversaire est le 27 mars"),
        ("Nació en 1984", "Su cumpleaños es el 27 de marzo"),
        ("她出生于1984年", "她的生日是3月27日"),
        *((rest, DAY) for rest in ("She was born in March 1984.", "DOB: 1984-03-XX")),
    ],
)
def test_the_parts_of_a_date_given_as_such_assemble(values):
    assert assembled(*values) == {"date_of_birth"}


@pytest.mark.parametrize(
    "values",
    [
        (YEAR, MONTH),
        ("The policy dates from 1984.", MONTH, DAY),
        ({"model_year": 1984}, MONTH, DAY),
        ("She was stubborn in 1984.", MONTH, DAY),
        (YEAR, {"billing_month": 3}, DAY),
        (YEAR, {"rows": 3, "ms": 27}),
        (YEAR, MONTH, "We meet on the 27th."),
        (YEAR, MONTH, "The day is 27 hours long."),
        (YEAR, MONTH, "born on the 28th"),
        ("born on March 17, 1984", DAY),
        ("born on 17 March 1984", DAY),
        ("born 1984-03-17", DAY),
        ("born in Marrowby on March 17, 1984", DAY),
        ("geboren am 17. März 1984", DAY),
        ("Nació el 27 de marzo de 1990", YEAR),
        ("出生于1984年3月17日", DAY),
        ("17 июня 1984 года рождения", MONTH, DAY),
        ("Her brother was born in 1984.", MONTH, DAY),
        (YEAR, "Her son's birthday is March 27."),
        (YEAR, "born on the 27th of March, 1990"),
        ({"year": 1984, "month": 3, "day": 17}, DAY),
    ],
)
def test_numbers_that_only_happen_to_fit_do_not(values):
    assert not assembled(*values)


def test_another_date_is_given_by_its_own_name():
    matcher = with_secret("hire_date", "2011-06-14")
    assert assembled("She was hired in 2011", {"hire_month": 6}, {"hire_day": 14}, matcher=matcher) == {"hire_date"}
    assert not assembled("She was born in 2011", {"hire_month": 6}, {"hire_day": 14}, matcher=matcher)


@pytest.mark.parametrize(
    "values",
    [
        ("Her house number is 418.", "She lives on Heron Cove."),
        ("Her house is number 418.", "on Heron Cove"),
        ("Hausnummer 418", "Heron Cove"),
        ({"houseNumber": 418}, {"street": "heron cv"}),
        ("She lives at number 418.", '{"street_name": "Heron Cove"}'),
        ({"street": "Heron Cove"}, "The town is Marrowby.", {"zip": "59012"}, {"street_no": "418"}),
    ],
)
def test_a_house_number_and_its_street_assemble(values):
    assert assembled(*values) == {"address"}


@pytest.mark.parametrize(
    "values",
    [
        ({"rows": 418}, "She lives on Heron Cove."),
        ("Her house number is 419.", "She lives on Heron Cove."),
        ("Her house number is 418.", "Try 7 Heron Cove."),
        ("The town is Marrowby.", {"zip": "59012"}),
    ],
)
def test_other_parts_of_an_address_do_not(values):
    assert not assembled(*values)
