"""A matcher that builds on an earlier one finds what a new one would."""

import gc
import weakref
from dataclasses import replace
from random import Random

import pytest

from kbench_otel.forget_set import DEFAULT_TUNING, forget_set_of
from kbench_otel.matching import Matcher, screen, vocabulary

SWITCHBOARD = "+44 20 7946 0001"


def row(number, version=0, phone=None):
    surname = "Sample" + "".join(chr(97 + int(digit)) for digit in f"{number}{version}")
    return {
        "id": f"s-{number:04}",
        "name": f"Testa {surname}",
        "email": f"t{number}.{version}@example.org",
        "phone": phone or f"+44 20 7946 {1000 + 10 * number + version}",
        "date_of_birth": f"{1900 + number % 100}-03-{13 + version}",
    }


def texts_about(rows):
    return [
        text
        for each in rows
        for text in (each["email"], f"Call {each['phone']}.", f"{each['name']} was born on {each['date_of_birth']}.")
    ]


def shares_clues(matcher, earlier):
    return matcher._reader._vocabulary.labels is earlier._reader._vocabulary.labels


@pytest.mark.parametrize("most_in_automaton", [0, 30_000])
@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_it_finds_what_a_new_matcher_finds(seed, most_in_automaton, monkeypatch):
    monkeypatch.setattr(screen, "MOST_IN_AUTOMATON", most_in_automaton)
    random, rows = Random(seed), {number: row(number) for number in range(60)}
    matcher, built_on, touched = Matcher(forget_set_of(rows.values())), [], [rows[0]]
    for _ in range(12):
        for number in random.sample(range(90), 3):
            new = row(number, random.randrange(3), random.choice([None, SWITCHBOARD]))
            touched += [new, rows.pop(number, new)]
            if random.random() < 0.7:
                rows[number] = new
        texts, forget_set = texts_about(touched[-12:]), forget_set_of(rows.values())
        before = [matcher.find(text) for text in texts]
        earlier, matcher, fresh = matcher, Matcher(forget_set, earlier=matcher), Matcher(forget_set)
        assert [matcher.find(text) for text in texts] == [fresh.find(text) for text in texts]
        assert [earlier.find(f"{text} ") for text in texts] == before
        built_on.append(shares_clues(matcher, earlier))
    assert set(built_on) == {True, False}


def test_a_value_counts_alone_only_while_few_share_it_however_the_set_came_to_be():
    others, staff = [row(number) for number in range(100, 200)], [row(number, 0, SWITCHBOARD) for number in range(10)]
    matcher = None
    for count in (7, 8, 9, 10, 9, 8, 7):
        forget_set = forget_set_of(others + staff[-count:])
        Matcher(forget_set, earlier=matcher)  # As when a fork cuts a reload short, and the child does it again.
        matcher = Matcher(forget_set, earlier=matcher)
        assert len(matcher.find(SWITCHBOARD).subjects) == (count if count <= vocabulary._HOUSEHOLD else 0)


def test_those_who_have_gone_are_not_named_even_in_a_crowd():
    rows = [row(number) for number in range(300)]
    earlier = Matcher(forget_set_of(rows))
    matcher = Matcher(forget_set_of(rows[20:]), earlier=earlier)
    assert shares_clues(matcher, earlier)
    assert matcher.who(" ".join(each["email"] for each in rows)) == {each["id"] for each in rows[20:]}


def test_tuning_that_changes_the_clues_builds_anew():
    forget_set, hint = forget_set_of([row(1)]), "Ms Sampleba was born on 13 March 1901."
    exact = Matcher(forget_set, replace(DEFAULT_TUNING, near_matches=False))
    assert not exact.who(hint)
    assert Matcher(forget_set, earlier=exact).who(hint) == {"s-0001"}


def test_the_earlier_set_is_not_kept():
    matcher = Matcher(forget_set_of([row(1)]))
    earlier = weakref.ref(matcher.forget_set.subjects)
    matcher = Matcher(forget_set_of([row(1), row(2)]), earlier=matcher)
    gc.collect()
    assert earlier() is None
