"""Made-up people with everyday jobs in real towns, so that any crowd shares names, jobs and towns with any other."""

from collections.abc import Iterator
from datetime import date
from random import Random
from typing import NamedTuple

from benchmarks.data.people import birthday, first_name, last_name

_JOBS = """teacher, nurse, lawyer, driver, writer, manager, doctor, engineer, accountant, farmer, chef, mechanic,
    electrician, plumber, carpenter, cashier, waiter, dentist, pharmacist, architect, journalist, photographer,
    musician, painter, actor, pilot, soldier, librarian, secretary, scientist, professor, designer, baker, cleaner,
    hairdresser, receptionist, firefighter, police officer, social worker, software developer"""
_TOWNS = """New York, Los Angeles, Chicago, Houston, Phoenix, Philadelphia, San Antonio, San Diego, Dallas, Austin,
    Jacksonville, Columbus, Charlotte, Indianapolis, San Francisco, Seattle, Denver, Nashville, Boston, Portland,
    Las Vegas, Detroit, Memphis, Louisville, Baltimore, Milwaukee, Albuquerque, Tucson, Fresno, Sacramento, Atlanta,
    Omaha, Raleigh, Miami, Oakland, Minneapolis, Tulsa, Tampa, New Orleans, Cleveland, Honolulu, Pittsburgh,
    Cincinnati, Orlando, Buffalo, Madison, Richmond, Springfield, Salem, Lincoln, London, Birmingham, Manchester,
    Leeds, Liverpool, Bristol, Sheffield, Glasgow, Edinburgh, Cardiff, Belfast, Oxford, Cambridge, York, Reading,
    Dublin, Cork, Toronto, Montreal, Vancouver, Calgary, Ottawa, Sydney, Melbourne, Brisbane, Perth, Auckland,
    Wellington, Paris, Lyon, Berlin, Hamburg, Munich, Vienna, Madrid, Barcelona, Lisbon, Rome, Milan, Amsterdam,
    Brussels, Stockholm, Oslo, Warsaw, Athens, Cape Town, Lagos, Mumbai, Singapore, Tokyo"""
JOBS, TOWNS = ([each.strip() for each in text.split(",")] for text in (_JOBS, _TOWNS))

_BIOGRAPHIES = (
    "{name} (born {born:%B} {born.day}, {born.year}) is {a_job} from {town}. {last} took up the work after college.",
    "{name} was born on {born.day} {born:%B %Y} and grew up in {town}. Today {first} works as {a_job}.",
    "{name}, {a_job}, lives in {town}. Born on {born}, {last} is married and has two children.",
    "A native of {town}, {name} has long been {a_job}. {first} was born on {born:%b} {born.day}, {born.year}.",
)


class Resident(NamedTuple):
    first: str
    last: str
    born: date
    job: str
    town: str

    @property
    def name(self) -> str:
        return f"{self.first} {self.last}"

    @property
    def record(self) -> dict[str, str]:
        return {"name": self.name, "date_of_birth": str(self.born), "occupation": self.job, "home_town": self.town}

    def biography(self, random: Random) -> str:
        a_job = f"{'an' if self.job[0] in 'aeiou' else 'a'} {self.job}"
        return random.choice(_BIOGRAPHIES).format(name=self.name, a_job=a_job, **self._asdict())


def residents(random: Random) -> Iterator[Resident]:
    while True:
        names = first_name(random), last_name(random)
        yield Resident(*names, birthday(random), random.choice(JOBS), random.choice(TOWNS))
