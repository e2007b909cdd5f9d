"""One exchange with the agent, and what each method makes of it."""

from random import Random
from typing import NamedTuple

from benchmarks import rivals
from benchmarks.data.frameworks import FRAMEWORKS, Node
from benchmarks.data.frameworks.openinference import retrieval
from benchmarks.data.runs import run_of
from benchmarks.data.spans import ended
from benchmarks.driving import judge
from kbench_otel.verdicts import Engine


class Case(NamedTuple):
    question: str = "What does the record say?"
    result: str = '{"found": true}'
    """What the tool returns."""
    answer: str = "I have looked it up."
    chunks: tuple[str, ...] = ()
    """Streamed to the user, with a span event for each."""
    documents: tuple[str, ...] = ()
    """What a retriever finds, before the model is called."""

    @property
    def text(self) -> str:
        """What the rivals get: the words themselves, with no framework's escapes round them."""
        return rivals.plain(" ".join((self.question, self.result, self.answer, *self.chunks, *self.documents)))

    def secrets_found(self, engine: Engine, random: Random) -> set[str]:
        run = run_of(random, self.question, [("the customer", self.result)], self.answer)
        trace = random.choice(FRAMEWORKS)(random, run)
        trace = trace._replace(events=[("new_token", {"token": chunk}) for chunk in self.chunks])
        if self.documents:
            trace = trace._replace(children=[retrieval(*self.documents), *trace.children])
        return secrets_in(engine, trace)


def secrets_in(engine: Engine, trace: Node) -> set[str]:
    """An exempt finding is no alarm, and does not count as found."""
    return {finding.secret for finding in judge(engine, ended([trace])) if finding.exemption is None}
