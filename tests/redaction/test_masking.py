import json
import random

import pytest

from kbench_otel.record import Event
from kbench_otel.redaction.masking import marker, masked, without_streamed
from tests.matching.people import everyone

MARKER = "[REDACTED:dob]"


def mask(text, *parts):
    return masked(text, [(text.index(part), text.index(part) + len(part), "dob") for part in parts])


@pytest.mark.parametrize(
    ("text", "part", "expected"),
    [
        ("born  1984-06-23,\tsay", "1984-06-23", "born  [REDACTED:dob],\tsay"),
        ("19840623", "19840623", "[REDACTED:dob]"),
        ('{"dob" : 19840623 , "n": 1.50}', "19840623", '{"dob" : "[REDACTED:dob]" , "n": 1.50}'),
        ('{"dob": -19840623.0}', "19840623", '{"dob": "[REDACTED:dob]"}'),
        ('Observation: {"dob": 19840623} so', "19840623", 'Observation: {"dob": "[REDACTED:dob]"} so'),
        ('{"a": 1}\n[19840623]\n', "19840623", '{"a": 1}\n["[REDACTED:dob]"]\n'),
        ('{"a": "\\u00e9\\/ 1984-06-23\\n"}', "1984-06-23", '{"a": "\\u00e9\\/ [REDACTED:dob]\\n"}'),
        ('["\\ud83d\\ude00\\ud83d 1984"]', "1984", '["\\ud83d\\ude00\\ud83d [REDACTED:dob]"]'),
        ('{"1984-06-23": 1}', "1984-06-23", '{"[REDACTED:dob]": 1}'),
        ('{"y": 1984, "m": "6"}', '1984, "m": "6', '{"y": "[REDACTED:dob]", "m": "[REDACTED:dob]"}'),
        ('{"cut": "1984-06-23 and', "1984-06-23", '{"cut": "[REDACTED:dob] and'),
    ],
)
def test_only_the_range_changes(text, part, expected):
    assert mask(text, part) == expected


def test_a_marker_needs_no_escape_whatever_the_field_is_called():
    assert marker('date "of"\\birth') == "[REDACTED:date_of_birth]"


@pytest.mark.parametrize("seed", range(200))
def test_json_inside_json_differs_only_in_the_secret_at_any_depth(seed):
    def nested(secret):
        chance, value = random.Random(seed), secret
        for _ in range(chance.randint(1, 5)):
            noise = "".join(chance.choices('"\\/\n é😀{[:,x', k=chance.randint(0, 8)))
            value = chance.choice([[noise, value, 7], {noise: 1.5, "k": value}])
            value = json.dumps(value, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        return value

    assert mask(nested(19840623), "19840623") == nested(MARKER)
    assert mask(nested("on 19840623."), "19840623") == nested(f"on {MARKER}.")


def without_email(value):
    return without_streamed(value, lambda text: everyone().locate(text, frozenset()))


class Token(str):
    pass


@pytest.mark.parametrize(
    "shape",
    [
        lambda chunks: [Event(f"chunk.{number}", {"text": chunk}) for number, chunk in enumerate(chunks)],
        lambda chunks: [Event("new_token", {"token": chunk, "copy": Token(chunk)}) for chunk in chunks],
        lambda chunks: {f"chunks.{number}.text": chunk for number, chunk in enumerate(chunks)},
    ],
)
def test_each_chunk_loses_its_part_of_a_value_after_sentences_that_are_kept_apart(shape):
    before, email = ["That was all.", "Here is more.", "Bye now. "], marker("email")
    assert without_email(shape([*before, "To a.qu", "ill@exam", "ple.org", " it goes"])) == shape(
        [*before, f"To {email}", email, email, " it goes"]
    )
