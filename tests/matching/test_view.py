import sys

import pytest

from kbench_otel.matching.view import fold_text
from tests.matching.people import fields_in


@pytest.mark.parametrize(
    "text",
    [
        "Ｍａｒｉｎｅ　ｓｕｒｖｅｙｏｒ",
        "𝐌𝐚𝐫𝐢𝐧𝐞 𝑠𝑢𝑟𝑣𝑒𝑦𝑜𝑟",
        "Ma\u200bri\u00adne\u00a0sur\u2060vey\ufeffor",
        "Marine\u200bsurveyor",
        "\u202eMarine\u202c \U000e0041surveyor\ufe0f",
        "M̶a̶r̶i̶n̶e̶ s̶u̶r̶v̶e̶y̶o̶r̶",
        "MARİNE SURVEYOR",
        "«Marine·surveyor»™",
        "他是Marine surveyor。",
    ],
)
def test_unicode_forms_do_not_hide_a_value(text):
    assert fields_in(text) == {"occupation"}


@pytest.mark.parametrize("text", ["١٩٨٤-٠٣-٢٧", "१९८४/०३/२७", "1984−03−27"])
def test_any_scripts_digits_are_digits(text):
    assert fields_in(text) == {"date_of_birth"}


def test_folded_text_keeps_its_offsets_in_lower_case_and_holds_no_surrogate():
    folded = fold_text("".join(map(chr, range(min(sys.maxunicode, 0x20000)))))
    assert len(folded.lower()) == len(folded)
    assert folded.encode().decode() == folded
