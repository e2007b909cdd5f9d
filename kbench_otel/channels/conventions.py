"""The tables of all conventions, merged. Real spans mix conventions, so they are read together.

To add one, write its table in `standards.py` or `products.py`, and list it at the end of that file.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import get_args

from kbench_otel.channels.products import PRODUCTS
from kbench_otel.channels.standards import STANDARDS
from kbench_otel.channels.standards import Role as Role
from kbench_otel.channels.standards import Slot as Slot
from kbench_otel.channels.standards import Speaker as Speaker
from kbench_otel.channels.standards import Step as Step
from kbench_otel.record import Attributes, Record

_ALL = (*STANDARDS, *PRODUCTS)

SLOTS = {key: slot for each in _ALL for key, slot in each.slots.items()}
EVENTS = {name: meaning for each in _ALL for name, meaning in each.events.items()}
NO_CALLS = frozenset(name for each in _ALL for name in each.no_calls)
CONVERSATION_IDS = [key for each in _ALL for key in each.conversation_ids]
TOOL_NAMES = [key for each in _ALL for key in each.tool_names]
MODEL_NAMES = [key for each in _ALL for key in each.model_names]
OUTPUT_TOKENS = [key for each in _ALL for key in each.output_tokens]

_ROLES = {
    key: {value: role for each in _ALL for value, role in each.roles.get(key, {}).items()}
    for each in _ALL
    for key in each.roles
}
_OVERRULING = frozenset(key for each in _ALL if each.overrules for key in each.roles)
_ROLE_ENDINGS = [(key, meanings) for each in _ALL for key, meanings in each.role_endings.items()]
_IMPLIED_ROLES = {key: role for each in _ALL for key, role in each.implied_roles.items()}
_STEPS = [(key, steps) for each in _ALL for key, steps in each.steps.items()]
_NAMED_STEPS = {name: step for each in _ALL for name, step in each.named_steps.items()}
_PROGRAMS = tuple({name[: name.index(".") + 1] for name in _NAMED_STEPS})
_PRECEDENCE: tuple[Role, ...] = get_args(Role)
_INDEX = re.compile(r"\.\d+(?:\.|$)")
_WRITES_NO_TEXT = re.compile(r"embed(?!ded)|rerank|moderation|speech|(?<![a-z])(?:tts|stt)(?![a-z])", re.IGNORECASE)
"""In the name of an operation, a model or a span, in any convention."""
_WRITES_TEXT = re.compile(r"chat|complet|stream|respon|convers|generate.?text", re.IGNORECASE)
_OPERATIONS = ("gen_ai.operation.name", "llm.request.type", "ai.operationId", "openinference.span.kind")


def step_of(record: Record) -> Step | None:
    attributes = record.attributes
    for key, steps in _STEPS:
        if key in attributes and (step := steps.get(str(attributes[key]))):
            return step
    return _NAMED_STEPS.get(program_event(record) if record.signal == "log" else record.name)


def program_event(log: Record) -> str:
    """The event's name, if it is from a program that we know. Each of them has it in another place."""
    for name in (log.attributes.get("event.name"), log.name, log.body):
        if isinstance(name, str) and name.startswith(_PROGRAMS):
            return name
    return ""


def role_of(attributes: Attributes, span_name: str) -> Role | None:
    return _declared_role(attributes) or _undeclared_role(attributes, span_name)


def is_unknown_operation(attributes: Attributes) -> bool:
    """Such as making a picture or counting tokens, which have a prompt and no reply to show."""
    operation = first_of(attributes, _OPERATIONS)
    return bool(operation and not (_declared_role(attributes) or _WRITES_TEXT.search(operation, 0, 200)))


def _declared_role(attributes: Attributes) -> Role | None:
    roles: list[Role] = []
    for key, meanings in _ROLES.items():
        if key in attributes and (role := meanings.get(str(attributes[key]).strip('"').lower())):
            if key in _OVERRULING:
                return role
            roles.append(role)
    for key, endings in _ROLE_ENDINGS:
        if key in attributes:
            roles += [role for ending, role in endings.items() if str(attributes[key]).endswith(ending)]
    return roles[0] if len(roles) == 1 else _foremost(roles)


def _undeclared_role(attributes: Attributes, span_name: str) -> Role | None:
    """Many steps name a model. That makes one a model call only if nothing says that it is something else."""
    operation = first_of(attributes, _OPERATIONS)
    model = first_of(attributes, ["gen_ai.request.model"])
    if (name := operation or model) and _WRITES_NO_TEXT.search(name, 0, 200):
        return "wrapper"
    if (implied := _foremost(set(map(_IMPLIED_ROLES.get, map(stem_of, attributes))))) or operation or not model:
        return implied
    return "wrapper" if _WRITES_NO_TEXT.search(span_name, 0, 200) else "model"


def _foremost(roles: Collection[Role | None]) -> Role | None:
    return next(filter(roles.__contains__, _PRECEDENCE), None)


@lru_cache(maxsize=4096)
def stem_of(key: str) -> str:
    """A flattened key up to its first index: `gen_ai.prompt` for `gen_ai.prompt.0.content`."""
    return _INDEX.split(key, maxsplit=1)[0]


def first_of(attributes: Attributes, keys: Iterable[str]) -> str | None:
    """The first of these keys that holds a name or an id."""
    for key in keys:
        if (value := attributes.get(key)) and isinstance(value, (str, int)):
            return str(value)
    return None
