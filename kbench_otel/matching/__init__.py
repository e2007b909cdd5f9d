"""Text to matches: decoding, the screen, one module for each kind of value, and whose entry a value stands in."""

from kbench_otel.matching.matcher import Matcher
from kbench_otel.matching.matches import FEW, NOBODY, Matches, Naming, Place, Shown, assembled, union

__all__ = ["FEW", "NOBODY", "Matcher", "Matches", "Naming", "Place", "Shown", "assembled", "union"]
