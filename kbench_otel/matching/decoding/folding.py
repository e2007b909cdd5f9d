"""One spelling for each character: no accents, compatibility forms or invisible characters, and ASCII punctuation.

Case is kept, since it tells a name from a word, but `lower()` never changes the length of folded text.
"""

import re
import unicodedata

from kbench_otel.matching.decoding.view import Rewrite, View

_SPECIAL = {
    **dict(zip("øØłŁđĐðÐħĦıςΣ", "oOlLdDdDhHiσσ", strict=True)),
    **dict(zip("ßẞæÆœŒþÞ", ("ss", "SS", "ae", "Ae", "oe", "Oe", "th", "Th"), strict=True)),
    **dict.fromkeys("‘’‚‛ʼʻ´′", "'"),
    **dict.fromkeys("‐‑‒–−ー", "-"),
    **dict.fromkeys("⁄∕", "/"),
    **dict.fromkeys("•●", "~"),  # As in a masked card number.
    **dict.fromkeys("\u2028\u2029\x85", "\n"),
    **dict.fromkeys("\u115f\u1160\u3164\uffa0\u0640", ""),  # Fillers, which Unicode counts as letters.
    **dict(zip("—。、،№™〇", (" - ", ". ", ",", ",", "#", " ", " 〇 "), strict=True)),
}
# Scripts without spaces, and Korean, whose particles join the word. Each character becomes a word of its own.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Accents, Hebrew and Arabic points, and variation selectors. Other scripts' marks are their vowels, and stay.
_ACCENT = re.compile("[\u0300-\u036f\u0483-\u05c7\u064b-\u0670\u1ab0-\u1dff\u20d0-\u20ff\u3099\u309a\ufe00-\ufe2f]")
_FEW = 40
_REMEMBERED = 30_000


def _fold_character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    parts = unicodedata.normalize("NFKD", character)
    if parts != character:
        return "".join(map(_fold_character, parts)) + (" " if "가" <= character <= "힣" else "")
    return character if character.isascii() else _fold_simple(character)


def _fold_simple(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or (category[0] == "M" and (_ACCENT.match(character) or character >= "\U000e0100")):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category[0] not in "LM":
        return " "
    if "\u1100" <= character <= "\u1112":  # The first letter of a Korean syllable.
        return " " + character
    return f" {character} " if _UNSPACED.match(character) else character


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        folded = _fold_character(chr(code))
        if len(self) < _REMEMBERED:
            self[code] = folded
        return folded


_FOLDS = _Folds()
_EACH = Rewrite(re.compile(r"[^\x00-\x7f]"), lambda match: _FOLDS[ord(match[0])])
_ASCII = bytes(range(128))


def fold_text(text: str) -> str:
    if text.isascii():
        return text
    others = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode("utf-8", "surrogatepass")
    if len(distinct := set(others)) > _FEW:
        return text.translate(_FOLDS)
    # Mostly there are only a few curly quotes, and `translate` would look up every character.
    for character in sorted(distinct, key=_folds_to_another):
        if (folded := _FOLDS[ord(character)]) != character:
            text = text.replace(character, folded)
    return text


def fold(view: View) -> View:
    return view if view.text.isascii() else view.rewritten(fold_text(view.text), _EACH)


def _folds_to_another(character: str) -> bool:
    """Those that only gain spaces go first, or what another character folds to would gain them twice."""
    return character not in _FOLDS[ord(character)]
