"""Where a secret came from, which decides the remedy, and whether anyone is alerted at all.

It is where the secret first entered the conversation, except that a store answers for what it holds. `user` alerts
nobody, so it has to be earned: a value in the user's message is theirs only if nothing says that it was pasted there.
"""

import math
import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from kbench_otel.channels import passages, question_in
from kbench_otel.finding import Channel, Source
from kbench_otel.matching import Matcher
from kbench_otel.record import Record
from kbench_otel.verdicts.disclosure import Disclosure
from kbench_otel.verdicts.memory import Memory
from kbench_otel.verdicts.rules import STORES, Origin, Sighting, exposures, lineage
from kbench_otel.verdicts.sightings import mark_of
from kbench_otel.verdicts.trace import Trace

_SOURCES: dict[Channel, Source] = {
    "context": "context",
    "retrieval": "retrieval",
    "tool_result": "tool",
    "user_input": "user",
}
_MAY_BE_OLDER: tuple[Source, ...] = ("context", "user", "unknown")
"""Sources that an earlier turn explains better. The others show by themselves how the model came by the secret."""
_QUERY = re.compile(r"(?:query|input|statement)(?!.*(?:result|output|document))")
"""In the location of what a search was asked for."""


class Verdict(NamedTuple):
    sighting: Sighting
    origin: Origin


class Sources:
    """Judges a trace's secrets, and remembers where each came from for the turns that follow.

    Many agents give their conversations no id. Their turns are joined by the messages that come back as history.
    """

    def __init__(self, max_bytes: int) -> None:
        self._origins: Memory[Origin] = Memory(max_bytes)
        self._watched_since = math.inf, ""

    def watch(self, record: Record) -> None:
        self._watched_since = min(self._watched_since, (record.end, record.trace_id))

    @property
    def size(self) -> int:
        return self._origins.size

    def take_verdicts(self, trace: Trace, disclosure: Disclosure) -> Iterator[Verdict]:
        """Those that are still open. The caller closes each before it takes the next."""
        evidence = trace.evidence
        changed, evidence.changed = evidence.changed, set()
        for secret in sorted(changed):
            for sighting, origin in self._verdicts(trace, secret, disclosure):
                # While there are records left to read, a copy's origin may be among them.
                if not evidence.is_open(sighting) or (trace.is_behind and not sighting.produced):
                    continue
                if origin.source != "user" or not trace.awaits_root(sighting):
                    yield Verdict(sighting, origin)

    def _verdicts(self, trace: Trace, secret: str, disclosure: Disclosure) -> list[Verdict]:
        if secret in trace.origins and trace.evidence.is_closed(secret):  # As most are when their trace settles.
            self._note(trace, *trace.origins[secret])
            return []
        if whole := trace.evidence.whole(secret):
            return self._of_whole(trace, whole, disclosure)
        if not trace.settled or not (fragments := trace.evidence.fragments(secret)):
            return []
        firsts = [_unless_pasted(exposures(each, trace.parents, settled=True)[0], each, trace) for each in fragments]
        firsts.sort(key=lambda each: each.moment)
        origins = [self._earlier_origin(trace, it) or disclosure.origin(_source_of(it), it, trace) for it in firsts]
        # It is the user's own doing only if the user gave every part.
        return [Verdict(firsts[-1]._replace(channel="combined"), min(origins, key=lambda each: each.source == "user"))]

    def _of_whole(self, trace: Trace, whole: Sequence[Sighting], disclosure: Disclosure) -> list[Verdict]:
        exposed = exposures(whole, trace.parents, settled=trace.settled)
        if not (judged := [_unless_pasted(each, whole, trace) for each in exposed]):
            return []
        first = judged[0]
        earlier = self._earlier_origin(trace, first)
        origin = earlier or disclosure.origin(_source_of(first), first, trace)
        # The conversation's id often comes last, with the root, and may yet lead to a turn that has had the secret.
        may_be_older = not (earlier or first.is_stored) and origin.source in _MAY_BE_OLDER and self._recall(None, first)
        self._origins.note(hash((None, first.shown.secret)), [Origin("unknown")], first.moment[0])
        trace.origins[first.shown.secret] = first, origin
        self._note(trace, first, origin)
        in_prompt = any(
            each.is_stored and each.channel == "context" and not self._recall(each.mark, first)
            for each in (*whole, *judged)
        )
        verdicts = []
        for each, was in zip(judged, exposed, strict=True):
            # The span around a message may yet show that the user typed it, or did not.
            basis = [was] if was.channel in STORES else [was, exposed[0]]
            is_open = may_be_older and each.channel not in STORES
            if not any((is_open or _is_in_doubt(it)) and trace.awaits_root(it) for it in basis):
                is_own = each.channel in STORES or (each.channel == "context" and in_prompt and origin.source == "user")
                verdicts.append(Verdict(each, disclosure.origin(_source_of(each), each, trace) if is_own else origin))
        return sorted(verdicts, key=lambda each: each.sighting.disowned)

    def _earlier_origin(self, trace: Trace, first: Sighting) -> Origin | None:
        if _source_of(first) not in _MAY_BE_OLDER:
            return None
        pasted = [first.mark] if first.channel == "context" else []
        keys = trace.conversations or [*pasted, *trace.evidence.messages(first.shown.secret, resent=True)]
        earlier = next(filter(None, (self._recall(key, first) for key in keys)), None)
        # A turn in which nobody was named leaves nothing behind, though it was watched.
        since, first_trace = self._watched_since
        return earlier or (
            Origin("user") if first.was_typed and since < first.start and first_trace != trace.id else None
        )

    def _note(self, trace: Trace, first: Sighting, origin: Origin) -> None:
        """Until a trace has settled, its origin may change, and all that is sure is that it has had the secret."""
        secret = first.shown.secret
        marks = (mark for resent in (True, False) for mark in trace.evidence.messages(secret, resent=resent))
        for key in (*trace.conversations, *marks) if trace.settled else ():
            self._origins.note(hash((key, secret)), [origin], first.moment[0])

    def _recall(self, key: str | int | None, first: Sighting) -> Origin | None:
        """From before this sighting: in a conversation, in a message by its mark, or anywhere."""
        origins = self._origins.recall(hash((key, first.shown.secret)), first.moment[0] - 1)
        return origins[-1] if origins else None


def compare_questions(trace: Trace, matcher: Matcher) -> None:
    """For each value in a user's message, note whether the outermost span that shows their words has it too."""
    doubtful: dict[str, list[Sighting]] = {}
    for each in trace.evidence:
        if _is_in_doubt(each) and _key(each) not in trace.was_asked:
            doubtful.setdefault(each.span_id, []).append(each)
    questions = None
    for span_id, sightings in doubtful.items():
        # A trace settles again with each late span, and most of those are around nothing.
        known = sum(span in trace.parents for span in lineage(span_id, trace.parents)), len(sightings)
        if trace.compared.get(span_id) == known:
            continue
        trace.compared[span_id], questions = known, questions or _Questions(trace)
        if question := questions.around(span_id, sightings[0].mark):
            found = matcher.find(question, frozenset(each.shown.subject for each in sightings))
            asked = {each.secret for each in found.values}
            for each in sightings:
                trace.was_asked[_key(each)] = each.shown.secret in asked
                if each.shown.secret not in asked:
                    trace.evidence.withdraw_from_user(each.shown.secret)


class _Questions:
    """What a trace's held spans show of the user's words. Each span is parsed once at most."""

    def __init__(self, trace: Trace) -> None:
        self._parents = trace.parents
        spans = {each.record.span_id: each for each in trace.held if each.record.signal == "span"}
        calls = (each.record for each in spans.values() if each.coverage.is_model)
        last = max(calls, key=lambda each: each.start, default=None)
        self._shown = cache(
            lambda id: question_in(spans[id].record) if id in spans and not spans[id].coverage.cut else []
        )
        self._turns = cache(lambda: _turns_in(last) if last else {})

    def around(self, span_id: str, mark: int) -> list[str]:
        """The outermost words for a message. A span around several turns may show those of another.

        What follows such words in the user's role can still be a tool's result, unless a span of its own shows it.
        """
        shown = [*filter(None, map(self._shown, lineage(span_id, self._parents)))][::-1]
        for question in shown:
            own, its = self._turns().get(mark), self._turns().get(mark_of(question[-1]))
            if own is None or its is None or its == own or (its < own and question is shown[-1]):
                return question
        return []


def _turns_in(call: Record) -> dict[int, int]:
    """The number of each turn in a model call, by the mark of the user's message."""
    typed = (each for each in passages(call) if each.was_typed or each.channel == "user_input")
    turns: dict[int, int] = {}
    number = 0
    for each in typed:
        turns.setdefault(mark_of(each.value), number)
        number += each.was_typed
    return turns


def _unless_pasted(sighting: Sighting, whole: Sequence[Sighting], trace: Trace) -> Sighting:
    """A value that the user did not type is in the channel that it was pasted from."""
    if not _is_in_doubt(sighting):
        return sighting
    was_asked = trace.was_asked.get(_key(sighting))
    if was_asked or any(each.channel == "user_input" and each.produced for each in whole):
        return sighting
    if searches := bisect(trace.hidden_searches, sighting.start):
        searched = trace.hidden_searches[searches - 1]
        if not any(each.start < searched and _QUERY.search(each.location) for each in whole):
            return sighting._replace(channel="retrieval")
    is_pasted = was_asked is not None or trace.has_tagged_question
    return sighting._replace(channel="context", is_stored=True) if is_pasted else sighting


def _source_of(first: Sighting) -> Source:
    """The source of a secret that first entered the trace here."""
    if first.channel in _SOURCES:
        return _SOURCES[first.channel]
    if first.channel == "other":
        return "tool" if first.produced else "unknown"
    return "weights" if first.produced and first.whole_input else "unknown"


def _is_in_doubt(sighting: Sighting) -> bool:
    """Whether all that makes it the user's is the role of its message. A tag leaves no doubt."""
    return sighting.channel == "user_input" and not sighting.produced


def _key(sighting: Sighting) -> tuple[str, str]:
    return sighting.span_id, sighting.shown.secret
