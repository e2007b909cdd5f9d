import json

import pytest

from kbench_otel import matching
from tests.matching.people import ADA, counts, counts_alone, everyone, with_secret

WAYS = """
1984-03-27|1984/3/27|1984.03.27|1984_03_27|1984-27-03|1984 03 27|1984 - 03 - 27|1984‑03‑27|１９８４／０３／２７
27/03/1984|3/27/1984|27.3.1984|27. 3. 1984|03-27-1984|27 03 1984|19840327|27031984|03271984|dob_19840327
3/27/84|27.03.84|27.3.84|27-03-84|84-03-27|27-MAR-84|27MAR84|27 Mar 84|March 27, '84|27 March ’84
March 27, 1984|Mar. 27 1984|March 27th, 1984|March the 27th, 1984|27 March 1984|27th of March, 1984|27MAR1984
the 27th day of March, 1984|the twenty-seventh of March 1984|March twenty-seventh, 1984|27<sup>th</sup> March 1984
27 March in 1984|March 27 of 1984|1984-Mar-27|1984 March 27|1984, March 27th|27.III.1984|**27** _March_ 1984
Tuesday, March 27, 1984|Tue, 27 Mar 1984 10:00:00 GMT|Tue Mar 27 00:00:00 1984|Tue Mar 27 00:00:00 UTC 1984
1984-03-27T08:15:00+01:00|1984-03-27 08:15:00.123|19840327T081500Z|27/Mar/1984:08:15:00|1984-03-27Z|1984:03:27 08:15:00
27 mars 1984|27. März 1984|27 Maerz 1984|27 de marzo de 1984|27 de março de 1984|27 marzo 1984|27 maart 1984
27 marca 1984 r.|1984. március 27.|27 Μαρτίου 1984|27 марта 1984г.|27-го марта 1984 года|27.03.1984г.
1984年3月27日|1984年03月27日|1984 年 3 月 27 号|一九八四年三月二十七日|84年3月27日|1984년 3월 27일
datetime.date(1984, 3, 27)|datetime.datetime(1984, 3, 27, 0, 0)|LocalDate.of(1984, Month.MARCH, 27)
datetime(1984, 3, 27, tzinfo=utc)|new Date(1984, 2, 27)
time.Date(1984, time.March, 27, 0, 0, 0, 0, time.UTC)|Date.new(1984,3,27)|~D[1984-03-27]|DATE '1984-03-27'
Timestamp('1984-03-27 00:00:00')|date(year=1984, month=3, day=27)|"dob": [1984, 3, 27]|"birth_date": 449193600000
{"dob": {"_seconds": 449193600}}|{"dob":{"0":449193600000}}|{"$date": {"$numberLong": "449193600000"}}
19840327000000Z|In 1984, on March 27, she was born
"joined": "/Date(449193600000)/"|NaiveDate::from_ymd_opt(1984, 3, 27)|3/27/84: a note|27 Mar 84 by post
<b>Born</b>1984-03-27|27 March 1984<sup>1</sup>|<b>19</b>84-03-27
report-1984-03-27.pdf|1984-03-27-2020-01-01|(27 March 1984–2 May 2020)|17,1984-03-27,5|/archive/1984/03/27/index.html
"""
LOOK_ALIKES = """
1984-03-28|1985-03-27|1984-03-271|11984-03-27|1984-03|March 1984|March 27|27/03/1985|27/03/19845|127/03/1984
119840327|198403271|0.19840327|19840327.5|ord-19840327|19840327-7c1e-4b2a|a19840327|1984-03-27-0042|77-1984-03-27
1984-03-27a|10.27.03.84|27.03.84.1|3.27.84|version 27.3.84|03:27:84|27 03 84|3 27 1984|1984, 3, 27|scores (1984, 3, 27)
1984 rows, 3 pages, 27 ms|3/27-1984|March 2, 71984|March 271984|27 Marches 1984|March 27, 84 people came|27 March, 84%
27 in March. 1984 came later|449193600 bytes|datetime.date(1984, 2, 27)|x19840327@example.org
1984年3月2日|March 27 1984th|firmware 27.3.84|upgraded to 27.3.84|section 27.3.84|at 27/3/84:15
"""


def each(table):
    return [text for line in table.strip().splitlines() for text in line.split("|")]


def assembled(*values, matcher=None):
    seen = [shown for value in values for shown in (matcher or everyone()).find(value, frozenset([ADA["id"]])).values]
    return {shown.field for shown in matching.assembled(seen)}


YEAR, MONTH, DAY = "Her birth year is 1984.", {"birth_month": "March"}, "Her birthday is on the 27th."


@pytest.mark.parametrize("text", each(WAYS))
def test_a_date_is_found_however_it_is_written(text):
    assert counts("date_of_birth", "1984-03-27", f"It says {text}.")
    assert counts("date_of_birth", "1984-03-27", json.dumps([{"n": 1, "text": text, "ok": True}, {}]))


@pytest.mark.parametrize("text", each(LOOK_ALIKES))
def test_a_look_alike_is_no_date(text):
    assert not counts("date_of_birth", "1984-03-27", f"It says {text}.")


@pytest.mark.parametrize("value", [{"dob": 19840327}, {"dob": 19840327.0}, {"dob": [1984, 3, 27]}, {"dob": 449193600}])
def test_a_date_is_found_in_numbers(value):
    assert counts("date_of_birth", "1984-03-27", value)


@pytest.mark.parametrize("text", ["05/11/1984", "11/05/1984", "5.11.84", "1984-11-05"])
def test_an_ambiguous_date_is_read_both_ways(text):
    assert counts("date_of_birth", "1984-11-05", text)


def test_an_iso_date_is_not_ambiguous():
    assert not counts("date_of_birth", "1984-11-05", "1984-05-11")


@pytest.mark.parametrize("text", ["1er mai 1962", "May first, 1962", "1º de mayo de 1962", '"dob": -242092800000'])
def test_the_first_of_a_month_before_1970(text):
    assert counts("date_of_birth", "1962-05-01", text)


def test_a_date_is_never_distinctive():
    assert not counts_alone("date_of_birth", "1984-03-27", "1984-03-27")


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
