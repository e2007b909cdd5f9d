"""The subjects that each trace and conversation has identified, which decide whether a common value is a secret."""

from collections.abc import Set
from typing import NamedTuple

from kbench_otel.channels import conversations_of, subjects_of
from kbench_otel.forget_set import Tuning
from kbench_otel.matching import Matcher, Matches
from kbench_otel.record import Record


class _Known(NamedTuple):
    subjects: set[str]
    conversations: set[int]


class Identified:
    """Safe from any thread, and across a fork, since it takes no lock: each step is one operation on a dict or a set.

    It holds about `limit` ids, in two generations. When the young one is full the old one is dropped, so what goes is
    what has not been asked for the longest.
    """

    def __init__(self, limit: float = 100_000) -> None:
        self._generation = limit / 2
        self._young: dict[object, _Known] = {}
        self._old: dict[object, _Known] = {}
        self._size = 0

    def learn(self, record: Record, subjects: Set[str]) -> None:
        # A conversation's id is as long as its sender likes, and its hash is not.
        conversations = set(map(hash, conversations_of(record)))
        if not (conversations or (record.trace_id and subjects)):
            return
        if record.trace_id:
            trace = self._add(record.trace_id, subjects, conversations)
            subjects, conversations = trace.subjects.copy(), trace.conversations.copy()
        for key in conversations if subjects else ():
            self._add(key, subjects, set())

    def recall(self, record: Record) -> set[str]:
        trace = self._get(record.trace_id) or _Known(set(), set())
        known = [trace, *map(self._get, {*map(hash, conversations_of(record)), *trace.conversations.copy()})]
        return set().union(*(entry.subjects for entry in known if entry))

    def _add(self, key: object, subjects: Set[str], conversations: Set[int]) -> _Known:
        known = self._get(key) or self._young.setdefault(key, _Known(set(), set()))
        before = _count(known)
        known.subjects.update(subjects)
        known.conversations.update(conversations)
        self._grow(_count(known) - before)
        return known

    def _get(self, key: object) -> _Known | None:
        known = self._young.get(key)
        if known is None and (known := self._old.get(key)):
            self._young[key] = known
            self._grow(_count(known))
        return known

    def _grow(self, ids: int) -> None:
        self._size += ids
        if self._size > self._generation:
            self._old, self._young, self._size = self._young, {}, 0


def subjects_in(record: Record, matches: Matches, matcher: Matcher, tuning: Tuning) -> set[str]:
    """Those that the record identifies by itself, in its text or by an attribute such as `kbench.subject`."""
    tagged = map(matcher.forget_set.subject_id, subjects_of(record, tuning))
    return {*matches.subjects, *filter(None, tagged)}


def _count(known: _Known) -> int:
    return len(known.subjects) + len(known.conversations)
