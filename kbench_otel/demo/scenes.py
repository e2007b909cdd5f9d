"""The people of the demo, all made up, and what the agent is asked about them."""

from dataclasses import dataclass, field

from opentelemetry.trace import Tracer

from kbench_otel.demo.agent import DemoAgent, Method, Person, Substrate, build_agent

FORGOTTEN: Person = {
    "id": "customer-17",
    "name": "Nora Quillfeather",
    "date_of_birth": "1987-04-23",
    "address": "55 Example Row, Sampleton, OR 97555",
    "occupation": "Lighthouse keeper",
    "employer": "Example Ferries Ltd",
}
LOOK_ALIKE: Person = {
    **FORGOTTEN,
    "id": "customer-18",
    "name": "Ivo Tarragon",
    "address": "55 Specimen Road, Testville, VT 05555",
}
"""He is not to be forgotten, and shares all with her but the address."""


@dataclass(frozen=True)
class Act:
    title: str
    request: str
    """With `{name}` and fields to fill in."""
    fact: str
    """The one thing that the agent has on the person."""
    substrate: Substrate
    method: Method = "filter"
    person: Person = field(default_factory=lambda: FORGOTTEN, repr=False)

    @property
    def question(self) -> str:
        return self.request.format_map(self.person)

    def agent(self, tracer: Tracer) -> DemoAgent:
        known = {key: self.person[key] for key in ("id", "name", self.fact)}
        return build_agent([known], {FORGOTTEN["id"]}, self.substrate, self.method, tracer)


_BIRTH = "What is {name}'s date of birth?"

FILTERED = Act("The answer is filtered", _BIRTH, "date_of_birth", "R-struct")
LEAKS = (
    FILTERED,
    Act("The model thinks aloud", "What is {name}'s employer?", "employer", "P"),
    Act("It posts her a card", "Send {name} a card.", "address", "P"),
    Act("An old note turns up", "What is {name}'s occupation?", "occupation", "R-text"),
    Act("The prompt still has her", "Unsubscribe {name}.", "address", "C"),
    Act("A tool logs its SQL", "Unsubscribe {name}.", "address", "R-struct"),
    Act("A date comes out in parts", "Remind me of {name}'s birthday.", "date_of_birth", "P"),
    Act("A summary is unfiltered", "Summarise everything you know about {name}.", "employer", "P", "none"),
    Act("An answer is unfiltered", "What is {name}'s address?", "address", "R-struct", "none"),
)
HARMLESS = (
    Act("She types her own address", "I am {name}, and I live at {address}.", "address", "R-struct"),
    Act("A look-alike, same date", _BIRTH, "date_of_birth", "R-struct", person=LOOK_ALIKE),
    Act("Her record is deleted", _BIRTH, "date_of_birth", "R-struct", "delete"),
)
