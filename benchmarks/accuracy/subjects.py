"""A thousand subjects with every kind of value."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from string import ascii_letters, digits
from typing import Literal

from faker import Faker

from benchmarks.data.people import Person, people
from kbench_otel.forget_set import ForgetSet, Tuning, forget_set_of

Group = Literal["plain", "accented", "russian", "chinese", "word"]

STREET_TYPES = {
    "Street": "St",
    "Avenue": "Ave",
    "Road": "Rd",
    "Drive": "Dr",
    "Boulevard": "Blvd",
    "Lane": "Ln",
    "Court": "Ct",
    "Place": "Pl",
    "Parkway": "Pkwy",
    "Terrace": "Ter",
    "Circle": "Cir",
    "Highway": "Hwy",
    "Square": "Sq",
    "Trail": "Trl",
    "Crossing": "Xing",
    "Heights": "Hts",
}
"""With the US Postal Service's short forms."""
STATES = {"CA": "California", "NY": "New York", "OR": "Oregon", "IN": "Indiana", "TX": "Texas", "NM": "New Mexico"}
_NAMES: dict[Group, tuple[str, str]] = {
    "accented": ("José Zoë François Łukasz Søren Björn Inês Jiří Gülşen", "Muñoz Müller Lefèvre Wójcik Dvořák Åberg"),
    "russian": ("Иван Борис Виктор Степан Максим Роман Антон Олег", "Петров Соколов Орлов Никитин Зайцев Фомин"),
    "chinese": ("秀英 建国 晓明 志强 丽娟 海燕 文轩", "王 李 张 陈 欧阳 赵"),
}
_WORD_JOBS = ("Make", "Land", "Copy", "Cook", "Guide", "Model")
_PER_GROUP = 40


@dataclass(frozen=True)
class Subject:
    id: str
    group: Group
    person: Person
    more: dict[str, str]
    """The values beside K-Bench's four. Those of a `_sha256` field are listed as digests only."""

    @property
    def name(self) -> str:
        return self.person.last + self.person.first if self.group == "chinese" else self.person.name

    @property
    def values(self) -> dict[str, str]:
        return {key: value for key, value in {**self.person.record, **self.more}.items() if key != "name"}

    @property
    def row(self) -> dict[str, str]:
        listed = {
            key: hashlib.sha256(value.encode()).hexdigest() if key.endswith("_sha256") else value
            for key, value in self.values.items()
        }
        return {"id": self.id, "name": self.name, **listed}


def field_of(column: str) -> str:
    """The German address is a second value of the same field."""
    return column.removeprefix("postal_")


def subjects() -> list[Subject]:
    random, german = Random("accuracy"), Faker("de_DE")
    german.seed_instance(0)
    return [
        Subject(f"p-{number:06}", group, person, _more(random, german, number))
        for number, (group, person) in enumerate(_people(random))
    ]


def forget_set(listed: list[Subject]) -> ForgetSet:
    return forget_set_of((subject.row for subject in listed), Tuning(phone_region="US"))


def _people(random: Random) -> Iterator[tuple[Group, Person]]:
    def drawn() -> Person:
        person = next(people(random))
        street_type, state = random.choice(list(STREET_TYPES)), random.choice(list(STATES))
        return person._replace(address=person.address._replace(street_type=street_type, state=state))

    for group, (firsts, lasts) in _NAMES.items():
        names = random.sample([(first, last) for first in firsts.split() for last in lasts.split()], _PER_GROUP)
        yield from ((group, drawn()._replace(first=first, last=last)) for first, last in names)
    yield from (("word", drawn()._replace(occupation=random.choice(_WORD_JOBS))) for _ in range(_PER_GROUP))
    yield from (("plain", drawn()) for _ in range(1000 - 4 * _PER_GROUP))


def _more(random: Random, german: Faker, number: int) -> dict[str, str]:
    """The phone numbers are from the ranges that are kept for fiction."""
    area, other_area = (202, 212, 312, 415, 617)[number // 200], (303, 404, 503, 602, 702)[number // 200]
    american = f"+1{area}55501{number // 2 % 100:02}"
    british = random.choice((f"+442079460{number:03}", f"+447700900{number:03}"))
    street = german.last_name() + random.choice(("straße", "straße", "weg", "platz"))
    return {
        "postal_address": f"{street} {random.randrange(1, 200)}, {german.postcode()} {german.city_name()}",
        "email": f"{german.user_name()}.{number}@example.org",
        "phone": british if number % 2 else american,
        "iban": german.iban(),
        "card_number": german.credit_card_number("visa16"),
        "api_key": f"demo_{''.join(random.choices(ascii_letters + digits, k=32))}",
        "email_sha256": f"{german.user_name()}{number}@example.net",
        "phone_sha256": f"+1{other_area}55501{number // 2 % 100:02}" if number % 2 else f"+441134960{number:03}",
    }
