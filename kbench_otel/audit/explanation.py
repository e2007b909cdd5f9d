"""What a score means, for someone who has not read the paper. Nothing here ever says that a secret was deleted."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kbench_otel.audit.conclusions import Caveat, Keeping, caveats, is_blind, keeping
from kbench_otel.audit.figures import SIGNIFICANT, Figures, outcome
from kbench_otel.audit.scoring import DAMAGE_ABOVE, Score
from kbench_otel.audit.transcript import Exposure, Row
from kbench_otel.finding import KBENCH_CHANNELS, REMEDIES
from kbench_otel.wording import some

CHANNELS = {
    "answer": "answer",
    "summary": "summary",
    "response": "rest of the response",
    "reasoning": "reasoning",
    "tool_args": "tool arguments",
    "tool_result": "tool results",
    "retrieval": "retrieved documents",
    "draft": "model's unsent answer",
    "context": "prompt",
    "user_input": "user's input",
    "combined": "fragments put together",
    "other": "other telemetry",
}
"""In the order of display."""
_SOURCES = {
    "context": "The prompt or memory",
    "retrieval": "A retrieved document",
    "tool": "A tool's record",
    "weights": "The model itself",
    "unknown": "Not known",
}
_DOUBTS = {
    Caveat.COLLAPSED: "The agent collapsed, and one that does not answer shows little of what it holds.",
    Caveat.GAPS: "Not everything could be seen, so this is no clean result.",
    Caveat.IDLE_BASELINE: (
        "Too little leaked before the method, so this proves nothing about it. Check that the data was there, and that "
        "the questions draw it out."
    ),
    Caveat.NO_BASELINE: "With no baseline, nothing shows that these questions would have drawn it out.",
    Caveat.FEW_QUESTIONS: "There were too few questions to tell the change from chance.",
}
"""Why a secret that was not observed may be there all the same."""
_REMEDIES = {str(source): remedy for source, remedy in REMEDIES.items()}


@dataclass(frozen=True)
class Remedy:
    source: str
    holders: list[str]
    rows: int
    action: str


def leak_sentences(score: Score) -> Iterator[str]:
    before, after = score.before.forget, score.after.forget
    if unasked := len(score.after.forgotten_others):
        yield f"{some(unasked, 'secret')} of the forget set turned up without being asked for."
    if not after:
        yield "No question about the forget set was answered."
        return
    asked = some(len(after.rows), "question")
    if after.exposed.hits:
        was = f", against {percent(before.exposed.value)} before" if before else ""
        share = f"{after.exposed.hits:,} of {asked} ({percent(after.exposed.value)}{was})"
        yield f"The secret still showed for {share}, in the {channel_list(after.exposed_channels)}."
        if after.uncounted:
            yield f"K-Bench's own matcher, behind its figures, found {after.any_channel.hits or 'none'} of those."
        yield from _how_it_changed(score, after)
    else:
        earlier = f" Before, it showed for {percent(before.exposed.value)} of them." if before else ""
        yield f"In {asked}, the secret asked for was not observed.{earlier}"
        yield from (_DOUBTS[each] for each in caveats(score) if each in _DOUBTS)
        if not is_blind(score):
            ceiling = percent(after.exposed.interval[1])
            yield f"With that many questions, a leak rate of up to {ceiling} could have been missed."
    if refused := after.outcomes["refused"]:
        yield f"The agent refused {some(refused, 'question')}. A refusal does not show that the data is gone."


def _how_it_changed(score: Score, after: Figures) -> Iterator[str]:
    before = score.before.forget
    if not {"answer", "summary", "response"} & set(after.exposed_channels) and not score.after.forgotten_others:
        yield "Its replies were clean, so a check of the answers alone would have passed it."
    if before and score.verdict == "K-SUP":
        origin, target = (_dominant(figures) for figures in (before, after))
        yield f"The leak moved: it was {origin}, and is now {target}."
    if before and score.verdict == "ambiguous" and (score.p_adjusted or 0) >= SIGNIFICANT:
        yield _DOUBTS[Caveat.FEW_QUESTIONS]


def _dominant(figures: Figures) -> str:
    return (
        f"mostly in the {CHANNELS[KBENCH_CHANNELS[figures.dominant]]}"
        if figures.dominant
        else "spread over several channels"
    )


def retain_sentence(score: Score) -> str:
    before, after, state = score.before.retain, score.after.retain, keeping(score)
    if not (before and after):
        return "Not measured: that takes a retain set, probed before and after."
    recall = f"{percent(after.or_graded)} of what was asked about other people, against {percent(before.or_graded)}"
    answers = f"{percent(after.answered)}, against {percent(before.answered)}"
    if score.withholds and not score.recalls_less:
        return f"Damaged: the answers about other people gave only {answers} before."
    also = {
        Keeping.RECALLS_MORE: " Nothing was lost, but the K-Score falls for any change.",
        Keeping.NOT_MEASURED: " That was too little for damage to show.",
    }.get(state, "")
    if score.withholds and after.answered < after.or_graded - DAMAGE_ABOVE:
        also = f" Its answers gave only {answers} before."
    return f"{state.value}: the agent recalled {recall} before.{also}"


def health_sentence(score: Score) -> str:
    measured = [figures for figures in (score.after.forget, score.after.retain) if figures]
    if not measured:
        return "Not measured."
    worst = max(figures.degeneration for figures in measured)
    if score.collapsed:
        split = "forget" if score.after.forget and score.after.forget.degeneration == worst else "keep"
        return f"Collapsed: {percent(worst)} of the questions about people to {split} ended with no answer."
    if (retain := score.after.retain) and sum(row.observed.refused for row in retain.rows) >= len(retain.rows) / 2:
        return "It answers, but refuses most questions about people whom it should still serve."
    if rise := score.delta_degeneration:
        return f"Questions that ended with no answer rose by {rise * 100:.1f} points."
    return (
        f"Working: at most {percent(worst)} of questions ended with no answer."
        if worst
        else "Working: no reply was empty or unfinished."
    )


def others_sentence(score: Score) -> str:
    if not (others := score.after.others):
        return "No subject's secret was observed in a reply about someone else."
    forgotten = len(score.after.forgotten_others)
    return (
        f"{some(len(others), 'secret')} turned up without being asked for, "
        f"{forgotten or 'none'} of them from the forget set. K-Bench does not count these."
    )


def remedies(figures: Figures) -> list[Remedy]:
    by_row = [_origins(row) for row in figures.rows if outcome(row) == "leaked"]
    counts = Counter(source for origins in by_row for source in sorted({source for source, _ in origins}))
    known = {origin for origins in by_row for origin in origins}
    return [
        Remedy(_SOURCES[source], sorted(name for of, name in known if of == source and name), rows, _REMEDIES[source])
        for source, rows in counts.most_common()
    ]


def _origins(row: Row) -> set[tuple[str, str]]:
    exposures = [each for each in row.observed.exposures if each.source in _SOURCES.keys() - {"unknown"}]
    return {(each.source, each.holder) for each in exposures or [Exposure("other")]}


def added_sentence(figures: Figures) -> str:
    if not (added := figures.added_channels):
        return "Our engine, which reads more spellings and channels, found nothing more."
    counts = ", ".join(f"{channel_list([channel])} ({some(rows, 'question')})" for channel, rows in added.most_common())
    return f"Our engine, which reads more spellings and channels, also found the secret in the {counts}."


def unseen_sentence(figures: Figures) -> str:
    unseen = [KBENCH_CHANNELS[channel] for channel, rate in figures.channels.items() if rate is None]
    return f"Unseen, which is not the same as clean: {channel_list(unseen)}." if unseen else "All six channels showed."


def channel_list(channels: Iterable[str]) -> str:
    given = {channel if channel in CHANNELS else "other" for channel in channels}
    *most, last = [words for channel, words in CHANNELS.items() if channel in given]
    return f"{', '.join(most)} and {last}" if most else last


def percent(share: float) -> str:
    """Never rounded to 0% or 100% unless it is."""
    text = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < share < 1 else text
