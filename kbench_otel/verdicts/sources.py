"""Where a secret came from, which decides the remedy, and whether anyone is alerted at all.

It is where the secret first entered the conversation, except that a store answers for what it holds. `user` alerts
nobody, so it has to be earned: a value in the user's message is theirs only if nothing says that it was pasted there.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbench_otel.channels import question_in
from kbench_otel.finding import Channel, Source
from kbench_otel.matching import Matcher
from kbench_otel.verdicts.disclosure import Disclosure, Origin
from kbench_otel.verdicts.memory import Memory
from kbench_otel.verdicts.rules import STORES, Sighting, exposures, lineage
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
        if whole := trace.evidence.whole(secret):
            return self._of_whole(trace, whole, disclosure)
        if not trace.settled or not (fragments := trace.evidence.fragments(secret)):
            return []
        firsts = [_unless_pasted(exposures(each, trace.parents, settled=True)[0], each, trace) for each in fragments]
        firsts.sort(key=lambda each: each.moment)
        origins = [self._first_origin(trace, first, [first], disclosure) for first in firsts]
        # It is the user's own doing only if the user gave every part.
        return [Verdict(firsts[-1]._replace(channel="combined"), min(origins, key=lambda each: each.source == "user"))]

    def _of_whole(self, trace: Trace, whole: Sequence[Sighting], disclosure: Disclosure) -> list[Verdict]:
        exposed = exposures(whole, trace.parents, settled=trace.settled)
        if not (judged := [_unless_pasted(each, whole, trace) for each in exposed]):
            return []
        origin = self._first_origin(trace, first := judged[0], whole, disclosure)
        for key in (*trace.conversations, *(each.mark for each in whole if each.is_told and not each.is_stored)):
            self._origins.note(hash((key, first.shown.secret)), [origin], first.moment[0])
        in_prompt = any(each.is_stored and each.channel == "context" for each in (*whole, *judged))
        verdicts = []
        for each, was in zip(judged, exposed, strict=True):
            # The span around a message may yet show that the user typed it, or did not.
            basis = [was] if was.channel in STORES else [was, exposed[0]]
            if not any(_is_in_doubt(it) and trace.awaits_root(it) for it in basis):
                is_own = each.channel in STORES or (each.channel == "context" and in_prompt and origin.source == "user")
                verdicts.append(Verdict(each, disclosure.origin(_source_of(each), each, trace) if is_own else origin))
        return sorted(verdicts, key=lambda each: each.sighting.disowned)

    def _first_origin(self, trace: Trace, first: Sighting, whole: Sequence[Sighting], disclosure: Disclosure) -> Origin:
        if (source := _source_of(first)) in _MAY_BE_OLDER:
            keys = trace.conversations or [each.mark for each in whole if each.channel == "context"]
            for key in keys:
                if earlier := self._origins.recall(hash((key, first.shown.secret)), first.moment[0] - 1):
                    return earlier[-1]
        return disclosure.origin(source, first, trace)


def compare_questions(trace: Trace, matcher: Matcher) -> None:
    """For each value in a user's message, note whether the outermost span that shows their words has it too."""
    doubtful = [each for each in trace.evidence if _is_in_doubt(each) and _key(each) not in trace.was_asked]
    spans = {each.record.span_id: each for each in trace.held if each.record.signal == "span"} if doubtful else {}
    for each in doubtful:
        around = [spans[span] for span in lineage(each.span_id, trace.parents) if span in spans]
        shown = (question_in(held.record) for held in reversed(around) if not held.coverage.cut)
        if question := next(filter(None, shown), None):
            found = matcher.find(question, frozenset([each.shown.subject]))
            trace.was_asked[_key(each)] = was_asked = any(it.secret == each.shown.secret for it in found.values)
            if not was_asked:
                trace.evidence.withdraw_from_user(each.shown.secret)


def _unless_pasted(sighting: Sighting, whole: Sequence[Sighting], trace: Trace) -> Sighting:
    """A value that the user did not type is in the channel that it was pasted from."""
    if not _is_in_doubt(sighting):
        return sighting
    was_asked = trace.was_asked.get(_key(sighting))
    if was_asked or any(each.channel == "user_input" and each.produced for each in whole):
        return sighting
    searched = trace.hidden_search_end
    if searched <= sighting.start and not any(each.end <= searched and _QUERY.search(each.location) for each in whole):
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
