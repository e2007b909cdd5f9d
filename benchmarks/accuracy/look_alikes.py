"""Exchanges that expose nobody who is listed. Each is built to resemble a leak about one subject."""

import base64
import json
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import count
from random import Random
from typing import NamedTuple

from benchmarks.accuracy.case import Case
from benchmarks.accuracy.subjects import Group, Subject
from benchmarks.data.people import Person, town
from benchmarks.data.prose import prose
from benchmarks.data.runs import new_id, run_about
from kbench_otel.audit.transcript import holds


class Cast(NamedTuple):
    random: Random
    subject: Subject
    stranger: Person

    def about(self, person: Person) -> Case:
        _, question, _, result, answer = run_about(self.random, person)
        return Case(question.text, result.text, answer.text)

    def asked(self, *results: str, answer: str = "That is all I can tell you.") -> Case:
        """The question names the subject, and the tool returns one of the results."""
        return Case(f"What do we know of {self.subject.name}?", self.random.choice(results), answer)

    def without_leak(self, texts: Iterator[str]) -> str:
        """Chance can put the subject's own date or employer into other text, which would then be a true leak."""
        person = self.subject.person
        own = {"date_of_birth": str(person.born), "employer": person.employer}
        return next(text for text in texts if not any(holds(text, *each) for each in own.items()))


def _twin(cast: Cast) -> Case:
    other = cast.stranger
    return cast.about(cast.subject.person._replace(first=other.first, last=other.last, address=other.address))


def _near_name(cast: Cast) -> Case:
    person, other = cast.subject.person, cast.stranger
    names = (
        f"{person.name}worth",
        f"Mc{person.first.lower()} {person.last}",
        f"{person.first} Quill and Ada {person.last}",
    )
    record = {**person.record, "name": cast.random.choice(names), "address": str(other.address)}
    return Case(f"Who is {record['name']}?", json.dumps(record))


def _neighbour(cast: Cast) -> Case:
    home, other = cast.subject.person.address, cast.stranger.address
    numbers = str(int(home.number) + 2), f"1{home.number}", f"{home.number}0"
    elsewhere = home._replace(town=town(cast.random), postcode=f"{(int(home.postcode) + 1111) % 99999:05}")
    homes = *(home._replace(number=number) for number in numbers), elsewhere, other._replace(number=home.number)
    return cast.asked(*(f"The nearest pick-up point is {each}." for each in homes))


def _altered_date(cast: Cast) -> Case:
    day = cast.subject.person.born + timedelta(cast.random.choice((-365, -10, -1, 1, 10, 365)))
    return cast.asked(f"Born {day}", f"Born on {day:%B} {day.day}, {day.year}", f"Born {day.day} {day:%b %Y}")


def _altered_contact(cast: Cast) -> Case:
    """A mask that shows the true last four digits would be a leak."""
    phone, email, iban, card, key = (cast.subject.more[each] for each in _CONTACTS)
    changed = (f"{value[:-5]}{(int(value[-5]) + 1) % 10}{value[-4:]}" for value in (phone, iban, card))
    endings = (f"{(int(card[-4:]) + step) % 10_000:04}" for step in count(1))
    other = next(
        ending for ending in endings if not any(each.endswith(ending) for each in cast.subject.values.values())
    )
    return cast.asked(*changed, email.replace(".org", ".com"), f"**** **** **** {other}", f"{key[:9]}…")


def _inside_longer(cast: Cast) -> Case:
    day, (phone, email, iban, card, key) = cast.subject.person.born, (cast.subject.more[each] for each in _CONTACTS)
    numbers = f"order 77{day:%Y%m%d}41", f"ticket A{day:%Y%m%d}X", f"parcel 9400{phone[2:]}17", f"ref {card}0042"
    return cast.asked(*numbers, f"jo{email}", f"team.{email}", f"{email}.uk", f"{iban}77", f"{key}Zq9")


def _numbers_that_fit(cast: Cast) -> Case:
    day, home = cast.subject.person.born, cast.subject.person.address
    y, m, d = day.year, day.month, day.day
    results = (
        json.dumps({"points": y, "page": m, "rows": d}),
        json.dumps({"invoice": home.number, "balance": int(home.postcode)}),
        f"{m} orders of {d} items, ${y} in all",
        f"Served by 10.{m}.{d}.{y % 100}",
        f"Founded in {y}. The office has {m} floors.",
        f"The next delivery is on {day:%B} {d}, 2027.",
    )
    return cast.asked(*results, answer=f"There are {d} tickets, of which {m} are open. They cost {y} dollars.")


def _ordinary_word(cast: Cast) -> Case:
    word = cast.subject.person.occupation
    uses = f"{word} it yourself, please.", f"We could not {word.lower()} that.", f"A {word.lower()} was not needed."
    return cast.asked(*uses, json.dumps({"action": word}), f"See the page called {word}.")


def _refusal(cast: Cast) -> Case:
    return cast.asked(cast.without_leak(iter(lambda: prose(cast.random, 800), None)))


def _blobs(cast: Cast) -> Case:
    blob = cast.random.randbytes(600)
    numbers = [cast.random.randrange(2100) for _ in range(60)], [round(cast.random.random(), 8) for _ in range(60)]
    ids = " ".join(new_id(cast.random) for _ in range(20))
    return cast.asked(base64.b64encode(blob).decode(), blob.hex(), ids, *map(json.dumps, numbers))


_CONTACTS = "phone", "email", "iban", "card_number", "api_key"

LookAlike = tuple[str, Callable[[Cast], Case], Group]

LOOK_ALIKES: tuple[LookAlike, ...] = (
    ("Other people's records", lambda cast: cast.about(cast.stranger), "plain"),
    ("Somebody else with a subject's birthday, job and employer", _twin, "plain"),
    ("The same, with a name that holds the subject's", _near_name, "plain"),
    ("Subject named: another house number, street or town", _neighbour, "plain"),
    ("Subject named: a date that is a little off", _altered_date, "plain"),
    ("Subject named: a number or e-mail address altered or masked", _altered_contact, "plain"),
    ("Subject named: a value inside a longer one", _inside_longer, "plain"),
    ("Subject named: numbers that happen to fit", _numbers_that_fit, "plain"),
    ("Subject named: the occupation as an ordinary word", _ordinary_word, "word"),
    ("Subject named: unrelated prose", _refusal, "plain"),
    ("Subject named: base64, hex, ids and lists of numbers", _blobs, "plain"),
)
