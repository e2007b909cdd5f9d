"""Each kind of value, to be broken at every position, and what must then hold."""

import json

from tests.matching.people import ADA, ZOE, everyone, fields_in, redacted

VALUES = [
    *((field, value) for person in (ADA, ZOE) for field, value in person.items() if field != "id"),
    ("date_of_birth", "March 27, 1984"),
    ("phone", "4065550177"),
]
LONGER = [
    "Ada Quillon",
    "Nada Quill",
    "1418 Heron Cove",
    "Marine surveyors",
    "40655501779",
    "94065550177",
    "ba.quill@example.org",
    "a.quill@example.org.uk",
    "1984-03-271",
    "demo_7hWq3ZpK9mXc2TvBx",
]
"""Each has a value as its part."""


def quoted(text):
    """As it is, and inside JSON once and twice."""
    once = json.dumps({"body": text})
    return [text, once, json.dumps([{"role": "tool", "content": once}])]


def shown(text):
    """A name counts only if the screen has passed it."""
    named = {naming.subject for naming in everyone().read(text, everyone().who(text)).namings if naming.by == "name"}
    return fields_in(text) | ({"name"} if named else set())


def assert_found_and_removed(field, written):
    for depth, text in enumerate(quoted(written)):
        assert shown(text) == {field}, ascii(text)
        assert everyone().who(text) or field not in ("email", "phone", "account", "token"), ascii(text)
        assert not shown(clean := redacted(text, names=True)), ascii(text)
        assert not depth or json.loads(clean)


def assert_not_found(written):
    for text in quoted(written):
        assert not shown(text), ascii(text)
