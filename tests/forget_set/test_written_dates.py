from datetime import date, datetime, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.forget_set.people import column, read, refusal


@pytest.mark.parametrize(
    "written",
    [
        *["1984-03-27", "1984/3/27", "1984.03.27", "19840327", "27031984", "27/03/1984", "3/27/1984", "27.03.1984"],
        *["27-03-84", "3/27/84", "27 Mar 1984", "27-Mar-84", "March 27th, 1984", "Tuesday, 27 March 1984", "27MAR1984"],
        *["27. März 1984", "27 Marz 1984", "27 de marzo de 1984", "27 марта 1984 г.", "1984年3月27日", "1984 Mar 27"],
        *["30768", "30768.0", "1984-03-27 00:00:00", "1984-03-27T23:30:00-05:00", "3/27/1984 12:00:00 AM"],
        *["１９８４－０３－２７", "Tue Mar 27 00:00:00 UTC 1984"],
    ],
)
def test_a_date_is_read_as_people_and_spreadsheets_write_it(written):
    assert column("DOB", written) == ["1984-03-27"]


def test_a_day_stored_as_local_midnight_is_watched():
    assert column("DOB", "1984-03-26T23:00:00.000Z") == ["1984-03-26", "1984-03-27"]
    assert column("DOB", "1984-03-27T05:00:00Z", "449190000000", "449211600000") == ["1984-03-27"] * 3
    assert column("DOB", "1984-03-26T23:10:00Z", "1984-03-26T23:00:00+01:00") == ["1984-03-26"] * 2


def test_one_plain_date_settles_the_order_of_its_whole_column():
    assert column("DOB", "05/11/1990", "1975-01-02", "27/03/1984") == ["1990-11-05", "1975-01-02", "1984-03-27"]
    assert column("DOB", "05/11/1990", "03/27/1984") == ["1990-05-11", "1984-03-27"]
    assert column("DOB", "05/05/1990") == ["1990-05-05"]


@pytest.mark.parametrize(
    "cells", [["05/11/1990"], ["05.11.1990", "1984-03-27", "27 Mar 1984"], ["05/11/1990", "27/03/1984", "03/27/1984"]]
)
def test_day_and_month_are_never_guessed(cells):
    message = "forget, row 2, DOB: could be day/month or month/day. Pass --date-order, or write YYYY-MM-DD."
    assert refusal(column, "DOB", *cells) == message


def test_the_order_can_be_stated_and_is_then_held_to():
    assert column("DOB", "05/11/1990", "1984/03/27", date_order="mdy") == ["1990-05-11", "1984-03-27"]
    assert column("DOB (DD/MM/YYYY)", "05/11/1990") == ["1990-11-05"]
    assert "row 2, DOB: is not in the stated date order" in refusal(column, "DOB", "27/03/1984", date_order="mdy")


def test_a_short_year_is_not_guessed_to_come_last():
    assert "could be year first or last" in refusal(column, "DOB", "17/03/05")
    assert column("DOB", "17/03/05", "84/03/27") == ["2017-03-05", "1984-03-27"]


def test_nobody_is_born_in_the_future_but_a_card_may_expire_there():
    assert column("DOB", "27-Mar-29") == ["1929-03-27"]
    assert column("Expiry date", "27-Mar-29") == ["2029-03-27"]


@pytest.mark.parametrize("written", ["1984-02-30", "31/31/1984", "last spring", "1984-0", "840327"])
def test_what_is_no_date_is_refused(written):
    assert "row 3, DOB: is not a date" in refusal(column, "DOB", "1984-03-27", written)


def test_a_last_date_that_lost_a_digit_is_not_read_as_another_day():
    assert "row 3, DOB: looks cut short" in refusal(column, "DOB", "1990-11-05", "1984-03-2")
    assert column("DOB", "1990-11-5", "1984-10-2") == ["1990-11-05", "1984-10-02"]


def test_a_year_or_month_alone_is_kept_and_a_stand_in_date_is_not():
    assert column("DOB", "1984", "1984-03", "0000-00-00", "1900-01-01 00:00:00") == ["1984", "1984-03"]


@pytest.mark.parametrize(
    ("written", "hour"),
    [
        ("2026-01-15", 0),
        ("15 Jan 2026", 0),
        ("46037.5", 12),
        ("2026-01-15T10:00:00Z", 10),
        ("2026-01-15 12:00:00.000+02", 10),
        ("2026-01-15T04:30:00-05:30", 10),
        ("1/15/2026 3:00 PM", 15),
        ("1768471200", 10),
    ],
)
def test_effective_from_is_a_moment_in_utc(written, hour):
    subject = read(f"id,email,Effective From\ns-1,ada@example.org,{written}\n").subjects["s-1"]
    assert subject.effective_from == datetime(2026, 1, 15, hour, tzinfo=timezone.utc).timestamp()


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.dates(date(1930, 1, 1), date(2025, 12, 31)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%y/%m/%d", "%Y%m%d", "%d%m%Y", "%d %b %y"]),
)
def test_a_column_of_dates_is_read_rightly_or_asked_about(days, form):
    try:
        assert column("DOB", *(day.strftime(form) for day in days)) == [day.isoformat() for day in days]
    except ValueError as error:
        assert "could be" in str(error)  # noqa: PT017
