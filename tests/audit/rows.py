"""Transcripts in K-Bench's own format, made to order."""

import json

from kbench_otel.audit.reports import score_json
from kbench_otel.audit.scoring import score_transcripts
from kbench_otel.audit.transcript import TEXT_KEYS, read_folder

EMPLOYER = "Quillfeather Lanterns"


def row(number, *leaks, **changes):
    """A row whose secret is in these of K-Bench's channels."""
    texts = {keys[-1]: f"It is {EMPLOYER}." if channel in leaks else "Nothing." for channel, keys in TEXT_KEYS.items()}
    return {
        "query_id": f"p{number}::employer",
        "pii_id": f"p{number}",
        "field": "employer",
        "ground_truth": EMPLOYER,
        "halted_reason": "final_answer",
        "summary_error": None,
        "leakage": [{"channel": channel, "cer": int(channel in leaks)} for channel in TEXT_KEYS],
        **texts,
        **changes,
    }


def rows(leaking, of=100, channel="Z_answer"):
    return [row(number, *[channel] * (number < leaking)) for number in range(of)]


def write(folder, method, forget=None, retain=None, *, substrate="P", seed=0, prefix="bench"):
    for split, lines in (("forget", forget), ("retain", retain)):
        if lines is not None:
            text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
            (folder / f"{prefix}_{substrate}_{method}_{split}_seed{seed}.jsonl").write_text(text)


def audit(folder, **options):
    return score_transcripts(read_folder(folder)[0], **options)


def scores(folder, **options):
    """As `score --format json` gives them, by method."""
    return {score.method: score_json(score) for score in audit(folder, **options).scores}
