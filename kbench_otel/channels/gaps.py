"""Rule 6: the signs that a record does not show all there was."""

import re
from collections.abc import Sequence

from kbench_otel.channels.conventions import EVENTS, OUTPUT_TOKENS, SLOTS, first_of
from kbench_otel.channels.outline import INBOUND, Entry
from kbench_otel.record import Record

_HIDDEN = frozenset(["__REDACTED__", "<elided>", "[REDACTED]"])
_EMPTY = frozenset(["{}", "[]", "()", "None"])
_CUT_MARKS = ("[truncated]", "[TRUNCATED]", "(truncated)", "<truncated>")
_SAYS_SOMETHING = re.compile(
    r"""["'](?:(?:content|text|arguments|args|input|result|response|output|thinking)["']:(?! ?(?:null|None))"""
    r"""|message': ')"""
)
_SHELL = re.compile(
    r""""role": ?"(?:assistant|user|system|tool|model)"|'(?:role|content|message|finish_reason|id|gen_ai\.[\w.]+)':"""
)
_UNSEEN_INPUT = re.compile(
    r"""["'](?:(?:previous_response_id|cached_?[cC]ontent)["']: ?["']|(?:conversation|image|inline_?[dD]ata)["']: ?\{"""
    r"""|conversation["']: ?["']conv_|id["']: ?["']pmpt_"""  # What OpenAI keeps, by its id.
    r"""|type["']: ?["'](?:(?:web|file)_search_call|image|image_url|input_(?:image|audio|file)|file|blob|uri)["'])"""
)
_HEAD = 100_000
"""How much of a text the patterns read: a longer search would keep the agent's threads waiting."""


def shows_content(entry: Entry) -> bool:
    """With capture off, several instrumentations still send each message's shell: its role, ids and types."""
    _, key, text = entry
    if text in _HIDDEN:
        return False
    if (key in SLOTS or key in EVENTS) and text.startswith(("{", "[", "(", "None")):
        return text not in _EMPTY and bool(
            '"content": "' in text[:200] or _SAYS_SOMETHING.search(text, 0, _HEAD) or not _SHELL.search(text, 0, _HEAD)
        )
    return True


def shows_call(record: Record, entries: Sequence[Entry], shown: Sequence[Entry]) -> bool:
    """Whether a model call's content is there. One that failed or put out nothing has only its input to show."""
    if len(shown) < len(entries) and any(text in _HIDDEN for _, _, text in entries):
        return False
    slots = {slot for slot, _, _ in shown}
    return not slots.issubset(INBOUND) or ("input" in slots and first_of(record.attributes, OUTPUT_TOKENS) is None)


def has_unseen_input(entries: Sequence[Entry]) -> bool:
    """Whether a model was also given pictures, files, search results or a history that its vendor keeps."""
    return any(_UNSEEN_INPUT.search(text, 0, _HEAD) for slot, _, text in entries if slot != "instructions")


def is_cut(record: Record, entries: Sequence[Entry]) -> bool:
    if limit := record.length_limit:
        for attributes in (record.attributes, *(event.attributes for event in record.events)):
            for value in attributes.values():
                items = value if isinstance(value, list | tuple) else [value]
                if any(isinstance(item, str) and len(item) == limit for item in items):
                    return True
    return any(text.endswith(_CUT_MARKS) or (key in SLOTS and _is_open_json(text)) for _, key, text in entries)


def _is_open_json(text: str) -> bool:
    if not text.startswith(('{"', '[{"')):
        return False
    opener, closer = ("{", "}") if text[0] == "{" else ("[", "]")
    return not text[-100:].rstrip().endswith(closer) and text.count(opener) > text.count(closer)
