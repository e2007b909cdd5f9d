"""The tables of all conventions, merged. Real spans mix conventions, so they are read together.

To add one, write its table in `standards.py` or `products.py`, and list it at the end of that file.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import get_args

from kbench_otel.channels.products import PRODUCTS
from kbench_otel.channels.standards import STANDARDS, Step
from kbench_otel.channels.standards import Role as Role
from kbench_otel.channels.standards import Slot as Slot
from kbench_otel.channels.standards import Speaker as Speaker
from kbench_otel.record import Attributes, Record

_ALL = (*STANDARDS, *PRODUCTS)

SLOTS = {key: slot for each in _ALL for key, slot in each.slots.items()}
EVENTS = {name: meaning for each in _ALL for name, meaning in each.events.items()}
TOOL_NAMES = [key for each in _ALL for key in each.tool_names]
MODEL_NAMES = [key for each in _ALL for key in each.model_names]
OUTPUT_TOKENS = [key for each in _ALL for key in each.output_tokens]

_ROLES = [(key, meanings, each.overrules) for each in _ALL for key, meanings in each.roles.items()]
_ROLE_ENDINGS = [(key, meanings) for each in _ALL for key, meanings in each.role_endings.items()]
_IMPLIED_ROLES = {key: role for each in _ALL for key, role in each.implied_roles.items()}
_STEPS = [(key, steps) for each in _ALL for key, steps in each.steps.items()]
_NAMED_STEPS = {name: step for each in _ALL for name, step in each.named_steps.items()}
_PRECEDENCE: tuple[Role, ...] = get_args(Role)
_INDEX = re.compile(r"\.\d+(?:\.|$)")
_WRITES_NO_TEXT = re.compile("embed|rerank|moderat", re.IGNORECASE)
"""In the name of an operation or of a model, in any convention."""
_OPERATIONS = ("gen_ai.operation.name", "llm.request.type", "ai.operationId", "openinference.span.kind")


def step_of(record: Record) -> Step | None:
    attributes = record.attributes
    for key, steps in _STEPS:
        if key in attributes and (step := steps.get(str(attributes[key]))):
            return step
    return _NAMED_STEPS.get(record.name)


def role_of(attributes: Attributes) -> Role | None:
    roles: set[Role | None] = set()
    for key, meanings, overrules in _ROLES:
        if key in attributes and (role := meanings.get(str(attributes[key]).strip('"').lower())):
            if overrules:
                return role
            roles.add(role)
    for key, meanings in _ROLE_ENDINGS:
        if key in attributes:
            roles.update(role for ending, role in meanings.items() if str(attributes[key]).endswith(ending))
    return _foremost(roles) or _undeclared_role(attributes)


def _undeclared_role(attributes: Attributes) -> Role | None:
    """Many steps name a model. That makes one a model call only if it does not say that it is something else."""
    operation = first_of(attributes, _OPERATIONS)
    model = first_of(attributes, ["gen_ai.request.model"])
    if (name := operation or model) and _WRITES_NO_TEXT.search(name, 0, 200):
        return "wrapper"
    implied = _foremost(set(map(_IMPLIED_ROLES.get, map(stem_of, attributes))))
    return implied or ("model" if model and not operation else None)


def _foremost(roles: set[Role | None]) -> Role | None:
    return next(filter(roles.__contains__, _PRECEDENCE), None)


@lru_cache(maxsize=4096)
def stem_of(key: str) -> str:
    """A flattened key up to its first index: `gen_ai.prompt` for `gen_ai.prompt.0.content`."""
    return _INDEX.split(key, maxsplit=1)[0]


def first_of(attributes: Attributes, keys: Iterable[str]) -> str | None:
    """The first of these keys that holds a name or an id."""
    for key in keys:
        if (value := attributes.get(key)) and isinstance(value, str | int):
            return str(value)
    return None
