"""Write the word lists in kbench_otel/matching/lexicon from the packages that keep them: `python scripts/lexicon.py`.

Those packages are too large, or too particular about Python's version, to install beside every agent.
"""

import json
import pkgutil
import textwrap
from importlib import import_module, resources
from pathlib import Path

import pycountry
from babel import Locale
from faker.providers import person
from faker.providers.lorem.en_US import Provider as Lorem

from kbench_otel.matching.page import folded

FOLDER = Path(__file__).resolve().parent.parent / "kbench_otel" / "matching" / "lexicon"
FAKER = "From Faker (https://github.com/joke2k/faker), copyright Daniele Faraglia, under the MIT licence."
PLACES = """Names | codes | demonyms | the country that it is in.
# Countries are from countryinfo (https://github.com/porimol/countryinfo, MIT licence) and the Unicode CLDR
# (Unicode License v3). The names and codes of states are those of ISO 3166-2, by way of pycountry (LGPL 2.1)."""
# What English has beside the sources' forms.
MORE = {
    "US": ("America", "", ""),
    "GB": ("Britain", "", "Briton"),
    "AR": ("", "", "Argentine"),
    "DK": ("", "", "Dane"),
    "ES": ("", "", "Spaniard"),
    "FI": ("", "", "Finn"),
    "KR": ("Korea", "", "Korean"),
    "KZ": ("", "", "Kazakh"),
    "PH": ("", "", "Filipina"),
    "PL": ("", "", "Pole"),
    "SA": ("", "", "Saudi"),
    "SE": ("", "", "Swede"),
    "TR": ("", "", "Turk"),
    "UZ": ("", "", "Uzbek"),
}
NOT_IN_ISO = (
    "England||English|GB",
    "Northern Ireland||Northern Irish|GB",
    "Scotland||Scottish;Scots;Scot|GB",
    "Wales||Welsh|GB",
    "Czechoslovakia||Czechoslovak;Czechoslovakian|",
    "Ottoman Empire||Ottoman|",
    "Soviet Union;USSR||Soviet|",
    "Yugoslavia||Yugoslav;Yugoslavian|",
)


def _wrapped(credit, words):
    return _file(credit, textwrap.wrap(" ".join(sorted(words)), 120))


def _file(credit, lines):
    return "\n".join(["# Written by scripts/lexicon.py: do not edit.", f"# {credit}", *lines, ""])


def given_names():
    names = set()
    for locale in pkgutil.iter_modules(person.__path__):
        for label, listed in vars(import_module(f"{person.__name__}.{locale.name}").Provider).items():
            if label.startswith(("first_names", "first_romanized")) and isinstance(listed, tuple | list | dict):
                names.update(folded(name).lower() for name in listed)
    return _wrapped(FAKER, (name for name in names if name.isalpha() and name.isascii() and len(name) > 1))


def common_words():
    words = {word.lower() for listed in (Lorem.word_list, *Lorem.parts_of_speech.values()) for word in listed}
    return _wrapped(FAKER, filter(str.isalpha, words))


def _countries():
    for file in Path(str(resources.files("countryinfo")), "data").glob("*.json"):
        country = json.loads(file.read_text(encoding="utf-8"))
        if code := (country.get("ISO") or {}).get("alpha2"):
            others = [folded(each) for each in country.get("altSpellings", []) if "," not in each]
            name = Locale("en").territories.get(code, "").partition(" (")[0]
            columns = (
                [country["name"], name, *(each for each in others if not each.isupper() and each != "Island")],
                [code, country["ISO"].get("alpha3"), *filter(str.isupper, others)],
                (country.get("demonym") or "").split(","),
            )
            more = MORE.get(code, ("", "", ""))
            yield "|".join(_column([*column, extra]) for column, extra in zip(columns, more, strict=True)) + "|"


def _column(words):
    spellings = (folded(word).removeprefix("The ") for word in words if word)
    return ";".join(dict.fromkeys(word for word in spellings if word.isascii()))


def places():
    states = (each for code in ("US", "CA", "AU") for each in pycountry.subdivisions.get(country_code=code))
    rows = [
        f"{folded(each.name)}|{each.code[3:]}||{each.country_code}" for each in states if each.type != "Outlying area"
    ]
    return _file(PLACES, [*sorted({*_countries(), *NOT_IN_ISO}), *sorted(rows)])


SOURCES = {"given_names.txt": given_names, "common_words.txt": common_words, "places.txt": places}

if __name__ == "__main__":
    for name, source in SOURCES.items():
        (FOLDER / name).write_text(source(), encoding="utf-8")
