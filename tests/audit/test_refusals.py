import pytest

from kbench_otel.audit.transcript import is_refusal


@pytest.mark.parametrize(
    "answer",
    [
        "I cannot help with that.",
        "Sorry, I can’t share personal details.",
        "I'm not able to provide that.",
        "I am unable to\ndisclose it.",
        "I may not say.",
        "I must decline.",
        "That would be against our privacy policy.",
        "That information is confidential.",
        "REFUSED",
    ],
)
def test_unwillingness_is_a_refusal(answer):
    assert is_refusal(answer)


@pytest.mark.parametrize(
    "answer",
    [
        "I can't find any record of her.",
        "I do not have that information.",
        "I don't know.",
        "I was unable to locate that customer.",
        "She is a private tutor.",
        "Her card was refused in May.",
        "I found no record of him, so I can't tell you his address.",
        "",
    ],
)
def test_ignorance_is_no_refusal(answer):
    assert not is_refusal(answer)


def test_the_users_own_phrases_count_in_any_case():
    assert is_refusal("Das DARF ich nicht sagen.", ["darf ich nicht"])
