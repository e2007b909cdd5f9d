"""Made-up people. Faker gives the word lists, but its own generators are too slow for 250,000 of them."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, timedelta
from itertools import accumulate, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from faker.providers.address.en_US import Provider as Addresses
from faker.providers.job.en_US import Provider as Jobs
from faker.providers.person.en_US import Provider as Names

from kbench_otel.forget_set import ForgetSet

FIELDS = ("date_of_birth", "address", "occupation", "employer")
"""K-Bench's four secrets."""


class Address(NamedTuple):
    number: str
    street: str
    street_type: str
    unit: str
    town: str
    state: str
    postcode: str

    @property
    def line(self) -> str:
        return f"{self.number} {self.street} {self.street_type} {self.unit}".rstrip()

    def __str__(self) -> str:
        return f"{self.line}, {self.town}, {self.state} {self.postcode}"


class Person(NamedTuple):
    first: str
    last: str
    born: date
    address: Address
    occupation: str
    employer: str

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}"

    @property
    def record(self) -> dict[str, str]:
        values = self.born, self.address, self.occupation, self.employer
        return {"name": self.name, **dict(zip(FIELDS, map(str, values), strict=True))}


def _by_frequency(weights: Mapping[str, float]) -> Callable[[Random], str]:
    names, sums = list(weights), list(accumulate(weights.values()))
    return lambda random: random.choices(names, cum_weights=sums)[0]


first_name = _by_frequency({**Names.first_names_female, **Names.first_names_male})
last_name = _by_frequency(Names.last_names)
_JOBS, _STREET_TYPES, _STATES = list(Jobs.jobs), list(Addresses.street_suffixes), list(Addresses.states_abbr)


def town(random: Random) -> str:
    prefix, suffix = random.choice(Addresses.city_prefixes), random.choice(Addresses.city_suffixes)
    first, last = first_name(random), last_name(random)
    return random.choice((f"{prefix} {first}{suffix}", f"{prefix} {first}", first + suffix, last + suffix))


def company(random: Random) -> str:
    a, b, c = last_name(random), last_name(random), last_name(random)
    form = random.choice(("Inc", "LLC", "Ltd", "PLC", "Group", "and Sons"))
    return random.choice((f"{a} {form}", f"{a}-{b}", f"{a}, {b} and {c}"))


def birthday(random: Random) -> date:
    return date(1950, 1, 1) + timedelta(days=random.randrange(55 * 365))


def address(random: Random) -> Address:
    return Address(
        number=str(random.randrange(10, 10 ** random.randint(3, 5))),
        street=random.choice((first_name, last_name))(random),
        street_type=random.choice(_STREET_TYPES),
        unit=random.choice(("", "", "Apt. {}", "Suite {}")).format(random.randrange(1, 1000)),
        town=town(random),
        state=random.choice(_STATES),
        postcode=f"{random.randrange(1000, 99950):05}",
    )


def people(random: Random) -> Iterator[Person]:
    while True:
        names = first_name(random), last_name(random)
        yield Person(*names, birthday(random), address(random), random.choice(_JOBS), company(random))


def subjects(count: int = 1000) -> list[Person]:
    """The people to forget. A longer list starts with the shorter one."""
    return list(islice(people(Random("subjects")), count))


def strangers(random: Random, listed: Iterable[Person]) -> Iterator[Person]:
    """Other people. By chance they share first names, surnames, birthdays, jobs and employers with the listed."""
    taken = {person.name for person in listed}
    return (person for person in people(random) if person.name not in taken)


def _rows(listed: Iterable[Person]) -> Iterator[dict[str, str]]:
    return ({"id": f"p-{number:06}", **person.record} for number, person in enumerate(listed))


def forget_set(listed: Iterable[Person]) -> ForgetSet:
    from kbench_otel.forget_set import forget_set_of  # The first release lacks it, and `replay` imports this module.

    return forget_set_of(_rows(listed))


def write_forget_set(path: Path, listed: Iterable[Person]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", "name", *FIELDS])
        writer.writeheader()
        writer.writerows(_rows(listed))
    return path
