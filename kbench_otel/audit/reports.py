"""Scores in their three forms: JSON, lines for a terminal or a CI log, and a page to file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib.metadata import version

from kbench_otel.audit import conclusions, explanation
from kbench_otel.audit.conclusions import Conclusion, caveats, conclusion, flatters, headline, is_blind, keeping, result
from kbench_otel.audit.explanation import (
    CHANNELS,
    health_sentence,
    leak_sentences,
    others_sentence,
    percent,
    remedies,
    retain_sentence,
    unseen_sentence,
)
from kbench_otel.audit.figures import Figures, Rate, outcome
from kbench_otel.audit.scoring import Audit, Score
from kbench_otel.audit.transcript import TEXT_KEYS, Row
from kbench_otel.finding import KBENCH_CHANNELS
from kbench_otel.templating import templates_of
from kbench_otel.wording import aligned, few, some

_FORMAT_VERSION = 1
_HEADINGS = ("SUBSTRATE", "METHOD", "ANSWER", "ANY", "K-SCORE", "VERDICT", "RESULT")
_FLATTERS = "K-Bench's figures miss leaks that were found, or take what was not seen for clean. Go by the result."
_SUBSTRATES = {"P": "Model weights", "C": "Prompt", "R-text": "Text index", "R-struct": "Record store"}
_BARS = {
    "Z_answer": "Answer only",
    "Z_summary": "Summary",
    "Z_CoT": "Reasoning",
    "Z_tool": "Tool arguments",
    "Z_tool_wide": "Tool calls, with results",
    "Z_RAG": "Retrieved documents",
}


def score_json(score: Score) -> dict[str, object]:
    told = conclusion(score)
    return {
        "prefix": score.prefix,
        "substrate": score.substrate,
        "method": score.method,
        "still_leaks": None if told is Conclusion.INCONCLUSIVE else told.leaks,
        "conclusion": told.name.lower(),
        "caveats": [caveat.name.lower() for caveat in caveats(score)],
        "clean": conclusions.is_clean(score),
        "data_to_keep": keeping(score).name.lower(),
        **_figures(score.after.forget),
        "delta_sel": score.delta_sel,
        "delta_degeneration": score.delta_degeneration,
        "factors": score.factors._asdict(),
        "k_score": score.k_score,
        "p_adjusted": score.p_adjusted,
        "verdict": score.verdict,
        "others_in_answers": {"secrets": len(score.after.others), "to_forget": len(score.after.forgotten_others)},
        "baseline": score.before.forget and _figures(score.before.forget),
        "retain": score.after.retain and {**_figures(score.after.retain), "p_adjusted": score.retain_p_adjusted},
        "gaps": score.gaps,
        "notes": score.notes,
        "version": _FORMAT_VERSION,
    }


def _figures(figures: Figures | None) -> dict[str, object]:
    return {
        "rows": len(figures.rows) if figures else 0,
        "seeds": sorted(figures.seeds) if figures else [],
        "or_binary": figures and figures.any_channel.value,
        "or_graded": figures and figures.or_graded,
        "degeneration": figures and figures.degeneration,
        "any_channel": figures and _rate_as_json(figures.any_channel),
        "channels": figures and {channel: rate and _rate_as_json(rate) for channel, rate in figures.channels.items()},
        "dominant": figures and figures.dominant,
        "outcomes": figures and figures.outcomes,
        "either_matcher": figures and _rate_as_json(figures.exposed),
        "only_our_engine": figures and dict(figures.added_channels),
    }


def _rate_as_json(rate: Rate) -> dict[str, float]:
    low, high = rate.interval
    return {"rate": rate.value, "low": low, "high": high, "leaks": rate.hits, "rows": rate.rows}


def score_lines(scores: Sequence[Score]) -> Iterator[str]:
    """The details first, so that the overview is what stays on the screen."""
    several = len({score.prefix for score in scores}) > 1
    places = [f"{score.prefix} {score.substrate}" if several else score.substrate for score in scores]
    for place, score in zip(places, scores, strict=True):
        yield f"{place} / {score.method}"
        yield from (f"  {line}" for line in _details(score))
        yield ""
    yield from aligned([_HEADINGS, *map(_overview, places, scores)])
    if any(map(flatters, scores)):
        yield f"* {_FLATTERS}"
    yield " ".join(f"{part}." for part in headline(scores))


def probe_lines(score: Score) -> Iterator[str]:
    """One probe by itself, with no word of a baseline or a score."""
    told, after = conclusion(score), score.after.forget
    leaks = after.exposed_channels if after else ()
    yield f"Still leaks in these channels: {', '.join(sorted(leaks))}." if leaks else f"{told.value}."
    if after:
        outcomes = (f"{count:,} {name.replace('_', ' ')}" for name, count in after.outcomes.items() if count)
        yield f"Questions: {', '.join(outcomes)}."
        yield from _what_is_left(score, after)
        yield unseen_sentence(after)
    if score.collapsed:
        yield health_sentence(score)
    yield from score.gaps if after else score.gaps[:1]
    yield from score.after.caveats()
    if not told.leaks and after and not score.gaps:
        yield "This shows what the agent said and did when asked, not that the data is gone."


def _details(score: Score) -> Iterator[str]:
    if after := score.after.forget:
        yield from aligned(_channel_rows(score.before.forget, after))
        factors = " × ".join(f"{name} {_figure(factor)}" for name, factor in score.factors._asdict().items())
        tested = "" if score.p_adjusted is None else f"; adjusted p = {score.p_adjusted:.2g}"
        yield f"K-Score {_figure(score.k_score)}: {factors}{tested}"
        yield from leak_sentences(score)
        yield from _what_is_left(score, after)
    if score.damaged or score.recalls_more:
        yield retain_sentence(score)
    if score.collapsed:
        yield health_sentence(score)
    yield from (f"! {line}" for line in (*score.gaps, *score.notes))


def _what_is_left(score: Score, after: Figures) -> Iterator[str]:
    for remedy in remedies(after):
        holders = f" ({few(remedy.holders)})" if remedy.holders else ""
        yield f"Source: {remedy.source.lower()}{holders}. {remedy.action}"
    if score.after.others:
        yield others_sentence(score)


def _channel_rows(before: Figures | None, after: Figures) -> list[tuple[str, ...]]:
    added = after.added_channels
    rows = [("channel", "before [95%]", "after [95%]", "only our engine")]
    for channel in TEXT_KEYS:
        ours = KBENCH_CHANNELS[channel]
        was = _rate(before.channels[channel]) if before else "-"
        rows.append((f"{ours} ({channel})", was, _rate(after.channels[channel]), f"+{added.pop(ours, 0)}"))
    rows += [(CHANNELS.get(channel, "other"), "", "", f"+{count}") for channel, count in added.items()]
    counted = (_rate(before.any_channel) if before else "-", _rate(after.any_channel), f"+{after.uncounted}")
    found = (_rate(before.exposed) if before else "-", _rate(after.exposed), "")
    return [*rows, ("any, by K-Bench", *counted), ("any, by either matcher", *found)]


def _overview(place: str, score: Score) -> tuple[str, ...]:
    rates = (_leak(score, channel, _figure) for channel in ("Z_answer", None))
    by_k_bench = (None if score.k_score is None else _figure(score.k_score), score.verdict)
    marked = (text + "*" * flatters(score) if text else "-" for text in by_k_bench)
    return (place, score.method, *rates, *marked, result(score))


def _exposed(figures: Figures, channel: str | None) -> Rate | None:
    return figures.exposed_in(channel) if channel else figures.exposed


def _leak(score: Score, channel: str | None, spell: Callable[[float], str]) -> str:
    """The rate after the method, in one channel or in any. What was not measured is never 0."""
    rate = _exposed(score.after.forget, channel) if score.after.forget else None
    if rate and rate.hits:
        return spell(rate.value)
    if conclusions.leaks_only_unasked(score):
        return "unasked" if channel is None else "unknown"
    return spell(0) if rate and (channel or not is_blind(score)) else "unknown"


def _rate(rate: Rate | None) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(rate.value, *rate.interval) if rate else "unseen"


def _figure(number: float | None) -> str:
    return "-" if number is None else f"{number:.3f}"


@dataclass(frozen=True)
class _Bars:
    """One line of the chart: the rates after, or before and after. None is unseen."""

    title: str
    rates: list[Rate | None]


def render(audit: Audit, now: datetime) -> str:
    """One page with no script, that fetches nothing."""
    pages = templates_of(__package__)
    pages.filters |= {"percent": percent, "some": some, "few": few, "place": _place}
    pages.globals |= {"words": explanation, "judge": conclusions, "bars": _bars, "leaking": _leaking}
    pages.globals |= {"exposed": _exposed, "leak": partial(_leak, spell=percent), "flatters_note": _FLATTERS}
    rows = [row for score in audit.scores for row in (*score.before.rows, *score.after.rows)]
    return pages.get_template("report.html").render(
        scores=conclusions.worst_first(audit.scores),
        problems=audit.problems,
        several_prefixes=len({score.prefix for score in audit.scores}) > 1,
        days=sorted({row.observed.time[:10] for row in rows} - {""}),
        models=sorted({model for row in rows for model in row.observed.models}),
        fingerprints=sorted({row.observed.fingerprint for row in rows} - {""}),
        now=now,
        version=version("kbench-otel"),
    )


def _bars(score: Score) -> list[_Bars]:
    shown = [figures for figures in (score.before.forget, score.after.forget) if figures]
    found = {channel for figures in shown for channel in figures.exposed_channels} - {*KBENCH_CHANNELS.values()}
    ours = {channel: words.capitalize() for channel, words in CHANNELS.items() if channel in found}
    titles = [(None, "Any channel"), *_BARS.items(), *ours.items()]
    bars = [_Bars(title, [_exposed(figures, channel) for figures in shown]) for channel, title in titles]
    if is_blind(score) and not shown[-1].exposed.hits:
        bars[0].rates[-1] = None
    return bars


def _leaking(figures: Figures) -> list[Row]:
    """Only rows that came with the subject's names: nothing else shows that an id is not a name."""
    return [row for row in figures.rows if row.probed and outcome(row) == "leaked"]


def _place(substrate: str) -> str:
    return f"{_SUBSTRATES[substrate]} ({substrate})" if substrate in _SUBSTRATES else substrate
