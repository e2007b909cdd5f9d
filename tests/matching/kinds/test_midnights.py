import json
import random
from datetime import date, datetime, time, timedelta, timezone
from email.utils import format_datetime

import pytest

from tests.matching.people import counts, exposed, redacted, with_secret

BORN = "1984-03-07"
HOURS = [-11, -8, -3.5, 0, 1, 2, 3.5, 5.5, 5.75, 8, 9.5, 12.75, 13, 14]
STORES = {
    "JavaScript": lambda at: json.dumps({"dob": f"{at:%Y-%m-%dT%H:%M:%S}.000Z"}),
    "Python": lambda at: json.dumps({"dob": at.isoformat()}),
    "PostgreSQL": lambda at: f" 17 | {at:%Y-%m-%d %H:%M:%S}+00 | gold",
    "MySQL": lambda at: f"17,{at:%Y-%m-%d %H:%M:%S},5",
    "Java": lambda at: f"dob={at:%a %b %d %H:%M:%S UTC %Y}",
    "java.time": lambda at: f"dob={at:%Y-%m-%dT%H:%MZ}",
    "HTTP": lambda at: format_datetime(at, usegmt=True),
    "vCard": lambda at: f"BDAY:{at:%Y%m%dT%H%M%SZ}",
    "MongoDB": lambda at: json.dumps({"dob": {"$date": f"{at:%Y-%m-%dT%H:%M:%SZ}"}}),
    "its shell": lambda at: f"{{ dob: ISODate('{at:%Y-%m-%dT%H:%M:%S}.000Z') }}",
    "its numbers": lambda at: json.dumps({"dob": {"$date": {"$numberLong": f"{at.timestamp():.0f}000"}}}),
    "repr": lambda at: repr({"dob": at}),
    "naive repr": lambda at: repr((17, at.replace(tzinfo=None))),
    "seconds": lambda at: {"birth_timestamp": int(at.timestamp())},
}


@pytest.mark.parametrize("store", STORES)
def test_a_birth_date_is_found_as_its_local_midnight_and_its_neighbours_are_not(store):
    rng = random.Random(store)
    for hours in HOURS:
        day = rng.choice([date(1984, 1, 1), date(1984, 3, 1), date(1940, 1, 1) + timedelta(rng.randrange(25_000))])
        midnight = datetime.combine(day, time(), timezone.utc) - timedelta(hours=hours)
        assert counts("date_of_birth", str(day), STORES[store](midnight)), midnight
        assert not counts("date_of_birth", str(day + timedelta(2)), STORES[store](midnight)), midnight
        assert not counts("date_of_birth", str(day), STORES[store](midnight - timedelta(days=1, minutes=7))), midnight


@pytest.mark.parametrize(
    "text", ["1984-03-06T19:00:00-05:00", "3/6/1984 11:00:00 PM", '"born_at": "1984-03-06T23:00Z"']
)
def test_midnight_may_be_shown_in_other_ways(text):
    assert counts("date_of_birth", BORN, text)


@pytest.mark.parametrize(
    "text",
    [
        *("1984-03-06T23:00:01Z", "1984-03-06T23:00:00.250Z", "1984-03-06T22:41:00Z", "1984-03-06T23:30:00Z"),
        *("1984-03-06T09:00:00Z", "1984-03-06T00:00:00Z", "1984-03-06T23:00:00+01:00", "1984-03-06T15:00:00-05:00"),
        *("6 March 1984, 23:00", "3/6/1984 11:00:00 AM", "1984-03-06,23,0", "1984-02-31T23:00:00Z", "447462000 bytes"),
        *("Tue Mar 06 23:00:00 EST 1984", "1984-03-06 23:00:00 +0100", "1984-03-06 23:00:00 CEST"),
        *('"created_at": "1984-03-06T23:00:00Z"', '"startTime": {"$date": "1984-03-06T23:00:00Z"}'),
        *('"timestamp": 447462000', '"dob": 447462100', "'sent': datetime.datetime(1984, 3, 6, 23, 0)"),
    ],
)
def test_an_ordinary_time_on_the_day_before_is_not(text):
    assert not counts("date_of_birth", BORN, text)


def test_another_date_has_to_be_given_as_its_field():
    assert counts("hire_date", "2021-06-14", '"hired": "2021-06-13T22:00:00Z"')
    assert not counts("hire_date", "2021-06-14", "The call is on 2021-06-13T22:00:00Z")


@pytest.mark.parametrize(("born", "stored"), [(BORN, "1984-03-06T23:00:00Z"), ("1984-01-01", "1983-12-31T18:30:00Z")])
def test_it_goes_with_a_hint_and_is_redacted_with_its_time(born, stored):
    matcher = with_secret("date_of_birth", born)
    assert exposed(matcher, f"Ms Quill, dob {stored}")
    assert redacted(f"Ada Quill, dob {stored}.", matcher) == "Ada Quill, dob <date_of_birth>."
