import pytest

from tests.matching.people import fields_in


@pytest.mark.parametrize(
    "text",
    [
        "<b>Marine</b> <i>surveyor</i>",
        "Marine sur<mark>vey</mark>or",
        'Marine <span class="hit" data-n="1">surveyor</span>',
        "<td>Job</td><td>Marine<br/>surveyor</td>",
        "<b>Job</b><span>Marine surveyor</span>",
        "<b>Job</b>Marine surveyor",
        '<a title="Marine surveyor" href="/jobs">see</a>',
        "<job>Marine surveyor</job>",
        "Marine <!-- x --> surveyor",
        "&lt;b&gt;Marine&lt;/b&gt; surveyor",
        "**Marine** _surveyor_",
        "Mar**ine** `surveyor`",
        "~~Marine~~ surveyor",
        "[Marine](https://example.org/a) surveyor",
        "[see](https://example.org/marine-surveyor)",
    ],
)
def test_markup_does_not_hide_a_value(text):
    assert fields_in(text) == {"occupation"}


@pytest.mark.parametrize("text", ["**Marine** surveyors", "Marine surveyor<b>ship</b>", "sub**marine** surveyor"])
def test_markup_does_not_make_a_word_whole(text):
    assert not fields_in(text)
