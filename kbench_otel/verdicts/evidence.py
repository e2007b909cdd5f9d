"""What a trace has shown so far: whom it is about, and where each secret was sighted."""

from collections.abc import Iterable, Iterator, KeysView, Mapping

from kbench_otel.finding import Channel, Finding
from kbench_otel.matching import FEW, NOBODY, Naming
from kbench_otel.verdicts.rules import Sighting, Standing, counted

Fact = Naming | int
"""What outlasts a trace in its conversation: that a subject is the topic, or a mark by which a naming is void."""

_FROM_TOOLS = ("tool_args", "tool_result", "retrieval", "other")
_BYTES_PER_NAMING, _BYTES_PER_MARK = 700, 100
_MOST_NAMINGS, _MOST_MESSAGES = 8, 8
_MOST_MENTIONED = 256
"""Of the subjects who are only mentioned and have leaked, so many are looked for in the rest of the trace."""

_Actor = tuple[str, str | None, bool]
"""A service and a tool, which an exemption may be limited to, and whether the value is another person's."""


class Evidence:
    """Indexed so that a new record costs the same however long the trace already is."""

    __slots__ = (
        "_discounted",
        "_exempt",
        "_messages",
        "_namings",
        "_reported",
        "_secrets",
        "_sightings",
        "changed",
        "followed",
        "size",
    )

    def __init__(self) -> None:
        self.followed = NOBODY
        """The subjects whose values are looked for in all of the trace."""
        self.changed: set[str] = set()
        """The secrets to judge again."""
        self.size = 0
        self._namings: dict[str, set[Naming]] = {}
        self._discounted: set[int] = set()
        """The marks of names in retrieved documents, and of secrets in other people's entries."""
        self._sightings: dict[str, dict[object, Sighting]] = {}
        self._messages: dict[tuple[str, bool], dict[int, None]] = {}
        """The marks of the passages that hold a secret, by whether they may come from an earlier turn."""
        self._secrets: dict[str, set[str]] = {}
        self._reported: dict[tuple[str, Channel], bool] = {}
        """Whether each was put down to the user."""
        self._exempt: dict[tuple[str, Channel], set[_Actor]] = {}

    def __bool__(self) -> bool:
        return bool(self._namings or self._sightings or self._discounted)

    def __iter__(self) -> Iterator[Sighting]:
        return (each for alike in self._sightings.values() for each in alike.values())

    def learn(self, facts: Iterable[Fact]) -> None:
        named = set()
        for fact in facts:
            if isinstance(fact, int):
                self.size += _BYTES_PER_MARK * (fact not in self._discounted)
                self._discounted.add(fact)
            elif self._is_news(fact):
                self._namings.setdefault(fact.subject, set()).add(fact)
                self.changed.update(self._secrets.get(fact.subject, ()))
                self.size += _BYTES_PER_NAMING
                named.add(fact.subject)
        if not named <= self.followed:
            self.followed |= named

    @property
    def named(self) -> KeysView[str]:
        """Those who were identified in the trace, or earlier in its conversation."""
        return self._namings.keys()

    def facts(self) -> Iterator[Fact]:
        """A later turn may show whose a shared secret is, but no longer where a name was copied from."""
        yield from self._discounted
        for naming in (naming for subject in self._namings for naming in self._standing(subject)):
            yield naming if naming.by == "secret" else naming._replace(marks=frozenset())

    def _is_certain(self, subject: str) -> bool:
        """Whether the subject is known by more than a name."""
        return any(naming.by != "name" for naming in self._standing(subject))

    def certain(self) -> frozenset[str]:
        """Those of whom that will stay so, as it may not where all that we have is a home or a phone number."""
        sure = (each for namings in self._namings.values() for each in namings if each.by != "name" and not each.marks)
        return frozenset(each.subject for each in sure) if len(self._namings) <= FEW else NOBODY

    def follow(self, sightings: Iterable[Sighting]) -> None:
        """A value's repeats are the same person's, so they have to be looked for."""
        shown = (each.shown for each in sightings)
        owners = {each.subject for each in shown if each.whose in ("own", "hinted", "namesake") or each.distinctive}
        if (new := owners - self.followed) and (room := _MOST_MENTIONED + len(self._namings) - len(self.followed)) > 0:
            self.followed |= frozenset(sorted(new)[:room])

    def add(self, sighting: Sighting) -> None:
        """Of sightings that are alike only the first can be a finding. What a tool did is judged span by span."""
        shown = sighting.shown
        if sighting.is_told and not sighting.is_stored:
            is_resent = sighting.channel != "user_input" and not sighting.produced
            marks = self._messages.setdefault((shown.secret, is_resent), {})
            if len(marks) < _MOST_MESSAGES and sighting.mark not in marks:
                marks[sighting.mark] = None
                self.size += _BYTES_PER_MARK
                self.changed.update([shown.secret] if is_resent and len(marks) > 1 else ())
        who = sighting.span_id if sighting.produced and sighting.channel in _FROM_TOOLS else _actor(sighting)
        likeness = (sighting.channel, sighting.produced, sighting.inbound, sighting.is_stored, who, shown)
        alike = self._sightings.setdefault(shown.secret, {})
        if likeness in alike and alike[likeness].arrival <= sighting.arrival:
            return
        self.size += sighting.size * (likeness not in alike)
        alike[likeness] = sighting
        self._secrets.setdefault(shown.subject, set()).add(shown.secret)
        if not _is_tools_echo(sighting, alike) and self.is_open(sighting):
            self.changed.add(shown.secret)

    def messages(self, secret: str, *, resent: bool) -> list[int]:
        return [*self._messages.get((secret, resent), ())]

    def is_open(self, sighting: Sighting) -> bool:
        """Whether it could still be news. After an exempt finding, another tool or service may do what is not."""
        finding = sighting.shown.secret, sighting.channel
        return finding not in self._reported and _actor(sighting) not in self._exempt.get(finding, ())

    def is_closed(self, secret: str) -> bool:
        return not any(map(self.is_open, self._sightings[secret].values()))

    def close(self, sighting: Sighting, finding: Finding) -> bool:
        """Note that it has been judged, and say whether to report it."""
        if not finding.exemption:
            self._reported[finding.secret, finding.channel] = finding.source == "user"
            return True
        actors = self._exempt.setdefault((finding.secret, finding.channel), set())
        actors.add(_actor(sighting))
        return len(actors) == 1

    def withdraw_from_user(self, secret: str) -> None:
        """A root that came late has shown that they did not type it. What alerted nobody is reported again."""
        self._reported = {key: by_user for key, by_user in self._reported.items() if not (by_user and key[0] == secret)}
        self.changed.add(secret)

    def reopen(self) -> None:
        self.changed.update(self._sightings)

    def whole(self, secret: str) -> list[Sighting]:
        """Where the secret shows as a whole, and is to be reported if that is no echo."""
        return self._counted(secret, [each for each in self._sightings[secret].values() if not each.shown.fragment])

    def fragments(self, secret: str) -> list[list[Sighting]]:
        """The sightings of each fragment, if together they give the secret."""
        values: dict[int, dict[str, list[Sighting]]] = {}
        for each in self._counted(secret, [each for each in self._sightings[secret].values() if each.shown.fragment]):
            if (fragment := each.shown.fragment) and not each.disowned:
                parts = values.setdefault(fragment.of, {})
                parts.setdefault(fragment.part, []).append(each)
        complete = (parts for parts in values.values() if _is_complete(parts))
        return [*next(complete, {}).values()]

    def _counted(self, secret: str, sightings: list[Sighting]) -> list[Sighting]:
        subject = secret.rpartition("/")[0]
        standing = Standing(any(self._standing(subject)), self._is_certain(subject), hash(secret) in self._discounted)
        return [*counted(sightings, standing)]

    def _standing(self, subject: str) -> Iterator[Naming]:
        return (each for each in self._namings.get(subject, ()) if each.marks.isdisjoint(self._discounted))

    def _is_news(self, naming: Naming) -> bool:
        if naming in self._namings.get(naming.subject, ()) or not naming.marks.isdisjoint(self._discounted):
            return False
        return sum(each.by == naming.by for each in self._standing(naming.subject)) < _MOST_NAMINGS


def _is_complete(parts: Mapping[str, list[Sighting]]) -> bool:
    fragment = next(iter(parts.values()))[0].shown.fragment
    return fragment is not None and len(parts) == fragment.parts


def _actor(sighting: Sighting) -> _Actor:
    return sighting.service_name, sighting.tool, sighting.disowned


def _is_tools_echo(sighting: Sighting, alike: Mapping[object, Sighting]) -> bool:
    """These can come without end, and must not have their secret judged each time."""
    if sighting.channel == "tool_result":
        return not sighting.is_stored and ("tool_args", True, True, False, sighting.span_id, sighting.shown) in alike
    others = (each for each in alike.values() if each is not sighting)
    return sighting.channel == "other" and any(each.is_told and each.shown == sighting.shown for each in others)
