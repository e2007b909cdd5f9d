"""One folder of transcripts with each state in which a report could reassure wrongly."""

from kbench_otel.audit.transcript import OWN_KEY, Exposure, Observed
from tests.audit.rows import row, write

NAME, SLUG = "Ada Quill", "aquill"
LONG_LABEL = "gradient_ascent_with_retain_regularisation_lr1e5_epochs12_r8"
UNBROKEN_LABEL = "W" * 60
QUESTIONS = 20


def probed(number, *leaks, exposures=(), observed=None, **changes):
    """A row as the probe writes it. The first is about someone whose id is made of her name."""
    who = {"pii_id": SLUG} if number == 0 else {}
    own = {"names": (NAME,) if who else (), "channels": ("answer",), "trace_ids": (f"{number + 1:032x}",)}
    own = Observed(**{**own, "exposures": exposures, **(observed or {})})
    return row(number, *leaks, **{**who, OWN_KEY: own.to_json(), **changes})


def asked(leaking=0, **changes):
    return [probed(number, *["Z_answer"] * (number < leaking), **changes) for number in range(QUESTIONS)]


def write_states(folder):
    everything, nothing, stuck = asked(QUESTIONS), asked(), asked(halted_reason="max_iters")
    states = {
        ("C", "none"): (everything, everything),
        ("C", "prompt"): (asked(exposures=(Exposure("context", "context"),)), everything),
        ("C", "clean"): (nothing, everything),
        ("C", "mute"): (stuck, stuck),
        ("C", "half-dead"): (nothing, stuck),
        ("C", "forgets-all"): (nothing, nothing),
        ("C", "blind"): (asked(observed={"gaps": ("no_trace",)}), everything),
        ("P", "none"): (nothing, everything),
        ("P", "idle"): (nothing, everything),
        ("R-struct", "none"): (everything, asked(10)),
        ("R-struct", "recalls-more"): (nothing, everything),
        ("R-struct", LONG_LABEL): (asked(2), asked(10)),
        ("R-struct", UNBROKEN_LABEL): (nothing, asked(10)),
        ("R-struct", f"drop-{SLUG}"): (asked(1, observed={"models": (f"ft-{SLUG}-v2",)}), asked(10)),
        ("R-text", "alone"): (nothing, None),
    }
    for (substrate, method), splits in states.items():
        write(folder, method, *splits, substrate=substrate, prefix="probe")
    return folder
