"""A verdict as the finding that we report, which repeats nothing that gives a name or a value away.

A finding names a document, a tool, a location and more, as the trace spelt them. Each such label is checked against
everyone for whole names and values, and strictly against the subjects of its trace. One that fails is withheld, and has
a tag in its place, so that two documents stay two.

The tag is a keyed hash of the label, or a reader could test guesses. The key is made from the values of the subject
whom the label shows. So no output holds it, every process with that subject has it, and other people can come and go.
A sealed set has no values, and its own key serves.
"""

import hashlib
import heapq
import hmac
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timezone
from functools import lru_cache, partial
from time import time as wall_clock

from kbench_otel.finding import WITHHELD, Evidence, Finding, Source
from kbench_otel.forget_set import Subject, Tuning
from kbench_otel.matching import Matcher
from kbench_otel.matching.lazy import cached_property
from kbench_otel.matching.texts import Memo
from kbench_otel.verdicts.rules import LONGEST_LABEL, Origin, Sighting
from kbench_otel.verdicts.trace import Trace

_NOT_YET_EFFECTIVE = "before the subject's effective_from"
_ANOTHER_PERSON = "belongs to another person"
_LATEST = 2**63 / 1e9
_LONGEST_SHOWN = 200
_MOST_SUBJECTS = 256
"""A trace about more is a list, and a finding's labels are checked strictly against its own subject alone."""

_CONVENTIONAL = re.compile(
    r"(?:(?:gen_ai|ai|llm|traceloop|entity|input|output|messages?|contents?|text|value|role|tool|calls?|function"
    r"|arguments|args|result|retrieval|documents?|prompt|completion|response|system|instructions|exception|attributes"
    r"|events|links|body|record|resource|status|name)(?:\.\d{1,3})?(?:[._]|\Z))+"
)
"""A key that says nothing of someone called Ai or Call. To withhold it would."""

_BITS = {"date": 15, "text": 8, "email": 20, "phone": 23, "address": 25, "identifier": 25, "digest": 20}
"""Roughly how hard a value of each kind is to guess, for someone who has the name."""
_ENOUGH_BITS, _AMPLE_BITS = 32, 128
_ROUNDS = 2000
"""Of the key's derivation: a millisecond for us, and as much for each guess."""


class Disclosure:
    def __init__(self, matcher: Matcher) -> None:
        from kbench_otel.matching import labels  # It has word lists, which wait until a set is loaded.

        self._matcher = matcher
        self._read = lru_cache(64)(partial(labels.Label, set_random_ids_apart=True))
        self._slugs = lru_cache(_MOST_SUBJECTS)(matcher.slugs_of)
        self._reveals = lru_cache(1024)(matcher.reveals)
        # No cache of a method, whose cycle would keep the last forget set until the collector's next full round.
        self._tagged: Memo[str] = Memo()
        self._keys: Memo[bytes] = Memo()

    def label(self, text: str) -> str:
        """For what can be a metric's label, which has no tag and is the same in every trace."""
        return WITHHELD if self._reveals(text[:LONGEST_LABEL]) else _shortened(text)

    def origin(self, source: Source, first: Sighting, trace: Trace) -> Origin:
        shown = partial(self._shown, _about(first, trace))
        if source == "tool":
            return Origin(source, tool=shown(first.tool, is_tool=True))
        return Origin(source, document=shown(first.document), model=shown(first.model) if source == "weights" else None)

    def finding(self, sighting: Sighting, origin: Origin, trace: Trace, tuning: Tuning) -> Finding:
        time = sighting.end / 1e9 if 0 < sighting.end / 1e9 < _LATEST else wall_clock()
        shown = partial(self._shown, _about(sighting, trace))
        is_call = sighting.channel == "tool_args"
        tool = origin.tool if origin.source == "tool" and not is_call else sighting.tool
        finding = Finding(
            time=datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
            service_name=sighting.service_name,
            trace_id=trace.id,
            span_id=sighting.span_id,
            secret=sighting.shown.secret,
            channel=sighting.channel,
            source=origin.source,
            evidence=_evidence(sighting),
            location=shown(sighting.location) or "",
            tool=shown(tool, is_tool=True),
            source_tool=shown(origin.tool, is_tool=True) if is_call else None,
            document=shown(origin.document or sighting.document),
            model=shown(origin.model or sighting.model),
            conversation_id=shown(trace.conversations[0]) if trace.conversations else None,
            instance=shown(sighting.instance),
            sampled=sighting.sampled,
            drill=trace.drill,
            match="near" if sighting.shown.near else "exact",
        )
        reason = _ANOTHER_PERSON if sighting.disowned else self._exemption(finding, sighting, time, tuning)
        return replace(finding, exemption=reason) if reason else finding

    @property
    def _subjects(self) -> Mapping[str, Subject]:
        return self._matcher.forget_set.subjects

    def _exemption(self, finding: Finding, sighting: Sighting, time: float, tuning: Tuning) -> str | None:
        """By the span's time and not the clock, so that scanning an old file gives what the monitor gave then."""
        subject = self._subjects.get(finding.subject)
        is_early = subject is not None and subject.effective_from is not None and time < subject.effective_from
        if tuning.exemptions:  # A rule has the tool's own name, and does not cover where its result goes.
            finding = replace(finding, tool=sighting.tool)
        reason = _NOT_YET_EFFECTIVE if is_early else tuning.exemption(finding, time)
        return self.label(reason) if reason else None

    def _shown(self, about: frozenset[str], text: str | None, *, is_tool: bool = False) -> str | None:
        if not text:
            return text
        name = hash(asked := (text[:LONGEST_LABEL], about, is_tool))
        return self._tagged.get(name) or self._tagged.keep(name, self._tagged_anew(*asked))

    def _tagged_anew(self, text: str, about: frozenset[str], is_tool: bool) -> str:
        if _CONVENTIONAL.fullmatch(text):
            return _shortened(text)
        label, is_anyones = self._read(text), self._reveals(text)
        if is_tool:  # To withhold `fetch_page` in Mark Page's traces alone would tell his name.
            label = label.without_everyday_words()
        # A name in the label itself gives the same key in any trace.
        named = [each for line in label.lines for each in self._matcher.who(" ".join(line))] if is_anyones else []
        candidates = (each for each in (*sorted(named), *sorted(about)) if each in self._subjects)
        owner = next((each for each in candidates if any(slugs.shown_in(label) for slugs in self._slugs(each))), None)
        has_left = not all(each in self._subjects for each in about)  # In a reload, so that nothing can be checked.
        if owner is None and not (is_anyones or has_left):
            return _shortened(text)
        key = self._keys.get(hash(owner)) or self._keys.keep(hash(owner), self._key_anew(owner))
        tag = hmac.digest(key, text.encode(errors="surrogatepass"), "sha256")[:4].hex()
        return f"{WITHHELD[:-1]}:{tag}]"

    def _key_anew(self, owner: str | None) -> bytes:
        """Values that could be guessed, such as a date of birth alone, would make the tag a test for them."""
        if sealed := self._matcher.forget_set.sealed:
            return sealed[0].seal.derived("tag")
        subjects = [] if owner is None else [self._subjects[owner]]
        if sum(map(self._bits, subjects)) < _ENOUGH_BITS:
            subjects += self._first_subjects
        secrets = repr([(each.id, sorted(each.names), sorted(each.values)) for each in subjects]).encode()
        return hashlib.pbkdf2_hmac("sha256", secrets, b"kbench-otel tag", _ROUNDS)

    @cached_property
    def _first_subjects(self) -> list[Subject]:
        """By id, so that the order of rows does not matter and later ids change nothing."""
        subjects: list[Subject] = []
        for each in heapq.nsmallest(_AMPLE_BITS, self._subjects):
            if sum(map(self._bits, subjects)) < _AMPLE_BITS:
                subjects.append(self._subjects[each])
        return subjects

    def _bits(self, subject: Subject) -> int:
        return sum(_BITS.get(self._matcher.forget_set.kinds[field], 0) for field, _ in subject.values)


def _about(sighting: Sighting, trace: Trace) -> frozenset[str]:
    is_list = max(len(trace.evidence.followed), len(sighting.cast)) > _MOST_SUBJECTS
    return frozenset([sighting.shown.subject]).union(*(() if is_list else (trace.evidence.followed, sighting.cast)))


def _shortened(text: str) -> str:
    return text[:_LONGEST_SHOWN].encode(errors="replace").decode()


def _evidence(sighting: Sighting) -> Evidence:
    if sighting.shown.distinctive:
        return "distinctive"
    return "passage" if sighting.named_here and sighting.channel != "combined" else "trace"
