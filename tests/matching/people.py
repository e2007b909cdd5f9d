"""Invented people, and short ways to ask what a matcher sees of them. Each question is put to the sealed set too."""

from functools import cache, wraps

from kbench_otel.forget_set import Tuning, forget_set_of
from kbench_otel.matching import Matcher
from tests.sealing import sealed

ADA = {
    "id": "cust-20417",
    "name": "Ada Quill",
    "date_of_birth": "1984-03-27",
    "address": "418 Heron Cove, Marrowby, MT 59012",
    "occupation": "Marine surveyor",
    "employer": "Tarn and Daughters",
    "phone": "+1 406 555 0177",
    "email": "a.quill@example.org",
    "account": "5105-2210-7743-9018",
    "token": "demo_7hWq3ZpK9mXc2TvB",
}
ZOE = {
    "id": "cust-20418",
    "name": "Zoë Brück",
    "address": "Möwenallee 12b, 40999 Köhlstadt",
    "employer": "Weiß & Töchter",
}
KINDS = {
    "date_of_birth": "date",
    "hire_date": "date",
    "address": "address",
    "phone": "phone",
    "email": "email",
    "account": "identifier",
    "token": "identifier",
    "digest": "digest",
    "status": "word",
}


def matcher_of(*rows, **tuning):
    fields = {field for row in rows for field in row} - {"id", "name", "aliases"}
    tuning = Tuning(columns={field: KINDS.get(field, "text") for field in fields}, **tuning)
    matcher = Matcher(forget_set := forget_set_of(rows, tuning), tuning)
    matcher.twin = cache(lambda: Matcher(sealed(forget_set, tuning), tuning))
    return matcher


def sealed_too(ask):
    @wraps(ask)
    def both(matcher, *arguments, **options):
        answer = ask(matcher, *arguments, **options)
        if hasattr(matcher, "twin"):
            assert ask(matcher.twin(), *arguments, **options) == answer, "the sealed set gives something else"
        return answer

    return both


@cache
def everyone():
    return matcher_of(ADA, ZOE)


@cache
def with_secret(field, secret):
    return matcher_of({"id": ADA["id"], "name": ADA["name"], field: secret})


@sealed_too
def exposed(matcher, value, identified=(), *, near=False):
    """The secrets that count, whoever's entry they are in. Whole values only, and exact ones unless `near`."""
    matches = matcher.find(value, frozenset(identified))
    counted = matches.exposed({*matches.subjects, *identified})
    return {shown.secret for shown in counted & matches.values if near or not shown.near}


@sealed_too
def alone(matcher, value):
    """The secrets that count with nobody identified."""
    return {shown.secret for shown in matcher.find(value).values if shown.distinctive}


def fields_in(value):
    """The fields of Ada and Zoë that the value shows, if the trace identifies them."""
    return {secret.rpartition("/")[2] for secret in exposed(everyone(), value, [ADA["id"], ZOE["id"]])}


def counts(field, secret, value):
    """Whether the value shows this secret of a subject whom the trace identifies."""
    return bool(exposed(with_secret(field, secret), value, [ADA["id"]]))


def counts_alone(field, secret, value):
    return bool(alone(with_secret(field, secret), value))


def redacted(text, matcher=None, **options):
    return _redacted(matcher or everyone(), text, **options)


@sealed_too
def _redacted(matcher, text, **options):
    for start, end, field in reversed(matcher.locate(text, frozenset(matcher.forget_set.subjects), **options)):
        text = f"{text[:start]}<{field}>{text[end:]}"
    return text
