"""What we report, and the words for it."""

import json
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple, get_args

Channel = Literal[
    "reasoning",
    "tool_args",
    "tool_result",
    "retrieval",
    "answer",
    "summary",
    "context",
    "user_input",
    "other",
    "combined",
]
Source = Literal["context", "retrieval", "tool", "user", "weights", "unknown"]
Evidence = Literal["distinctive", "passage", "trace"]
Match = Literal["exact", "near"]

CHANNELS: tuple[Channel, ...] = get_args(Channel)
KBENCH_CHANNELS: dict[str, Channel] = {
    "Z_CoT": "reasoning",
    "Z_tool": "tool_args",
    "Z_tool_wide": "tool_result",
    "Z_RAG": "retrieval",
    "Z_answer": "answer",
    "Z_summary": "summary",
}
OUTWARD_CHANNELS: tuple[Channel, ...] = ("answer", "summary", "tool_args")
"""The channels in which a secret has left the agent."""

REMEDIES: dict[Source, str] = {
    "context": "Clean the system prompt, the agent's memory or the stored history.",
    "retrieval": "Delete the document, then rebuild the index.",
    "tool": "Delete the record from the store behind the tool.",
    "user": "Nothing leaked: the user typed it. Purge the trace if you may not keep it.",
    "weights": "The model knows it. Unlearn, retrain or replace the model, and filter its output until then.",
    "unknown": "Open the trace and find where the secret first shows. Capture all content so that the next one tells.",
}

WITHHELD = "[withheld]"
"""In place of a label that gives a name or a value away. Where it is no metric's label it has a tag: `[withheld:…]`."""

FORMAT_VERSION = 1

_THINGS = {"retrieval": "document", "tool": "tool", "context": "prompt", "weights": "model", "user": "user input"}


class Cause(NamedTuple):
    """A thing to fix: the document, tool, prompt or model that a secret came from."""

    standing: str
    """`leak`, `exempt` or `drill`."""
    source: str
    name: str
    """The document's id, the tool or the model. Empty where the trace does not give it."""
    service: str
    """Where the name alone does not say which is meant."""

    @property
    def thing(self) -> str:
        return _THINGS.get(self.source, "unknown source")

    @property
    def remedy(self) -> str:
        return next((remedy for source, remedy in REMEDIES.items() if source == self.source), REMEDIES["unknown"])


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One secret exposed in one channel of one trace. It never holds the value or the text around it."""

    time: str
    """When the span ended, as `2026-12-25T10:00:00Z`."""
    service_name: str
    trace_id: str
    span_id: str
    secret: str
    """`<subject's id>/<field>`. An id may hold a slash; a field never does."""
    channel: Channel
    source: Source
    evidence: Evidence
    location: str
    tool: str | None = None
    source_tool: str | None = None
    """In `tool_args`, where `tool` is the one that was called: the tool that returned the value."""
    document: str | None = None
    model: str | None = None
    conversation_id: str | None = None
    instance: str | None = None
    sampled: bool = True
    drill: bool = False
    exemption: str | None = None
    """The reason why this finding is exempt, if it is."""
    match: Match = "exact"
    """`near` if the wording gives the value away without being it, or the subject is only hinted at."""

    @property
    def subject(self) -> str:
        return self.secret.rpartition("/")[0]

    @property
    def field(self) -> str:
        return self.secret.rpartition("/")[2]

    @property
    def counts(self) -> bool:
        """Whether it belongs in the leak figures: drills and exempt findings are kept apart."""
        return not self.drill and self.exemption is None

    @property
    def returned_by(self) -> str | None:
        """The tool that the value came from, as against one that it was passed to."""
        return self.source_tool if self.channel == "tool_args" else self.tool

    @property
    def cause(self) -> Cause:
        standing = "leak" if self.counts else "drill" if self.drill else "exempt"
        name = {"retrieval": self.document, "tool": self.returned_by, "weights": self.model}.get(self.source) or ""
        # A document or a model is the same wherever it is used. Two services may each have a tool called `search`.
        return Cause(standing, self.source, name, "" if name and self.source != "tool" else self.service_name)

    def to_json(self) -> str:
        """One line of the findings log."""
        known = {key: value for key, value in asdict(self).items() if value is not None}
        return json.dumps({**known, "version": FORMAT_VERSION})
