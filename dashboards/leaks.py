"""Are we leaking?"""

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.common import LineInterpolation, VisibilityMode

from dashboards import blindness
from dashboards.frame import frame
from dashboards.panels import ANY_IS_BAD, ANY_IS_DOUBTFUL, Colours, Panel, ages, bars, events, figure, graph, verdict
from dashboards.queries import NONE, in_range, in_step, of_service, or_none_observed, otherwise, share

_LEAKS = of_service("kbench_leaks_total", 'source!="user"')
_NEAR = of_service("kbench_near_leaks_total", 'source!="user"')
_EXEMPT = of_service("kbench_exempt_leaks_total")
_LAST_LEAK = of_service("kbench_last_leak_timestamp_seconds", 'source!="user"')
_LATEST = f"max_over_time({_LAST_LEAK}[$__range])"
_SUBJECT_TRACES = of_service("kbench_subject_traces_total")
_LEAKING_TRACES = {
    "Any channel": of_service("kbench_leaking_traces_total"),
    "Answer only": of_service("kbench_channel_leaking_traces_total", 'channel="answer"'),
}
_NONE_OBSERVED = {NONE: ("None observed", "text")}
_CHANNEL_COLOURS = {
    # Warm where the secret has left the agent, and cool where it is still inside.
    "answer": "red",
    "summary": "orange",
    "tool_args": "yellow",
    "tool_result": "blue",
    "retrieval": "super-light-blue",
    "reasoning": "purple",
    "context": "super-light-purple",
    "user_input": "dark-purple",
    "combined": "#2fb8c6",
    "other": "#5a6fa8",
}


def dashboard() -> Dashboard:
    sections = {
        "At a glance": [_verdicts(), _glance()],
        "Has the leak moved?": [_over_time()],
        "What is there to fix?": [_breakdown(), [_latest(), _near()]],
        "Counted apart, and alerting nobody": [_apart(), _exempt()],
    }
    return frame("kbench-leaks", "Are we leaking?", "Secrets that agents were meant to forget, and exposed.", sections)


def _verdicts() -> list[Panel]:
    sight = f"max({blindness.codes()})"
    earlier, now = blindness.BLIND + 1, blindness.BLIND + 2
    leaking = (
        f"{now} * group(time() - max_over_time({_LAST_LEAK}[15m]) < 900)\n"
        f"or {earlier} * group({in_range(_LEAKS)} > 0)\n"
        f"or clamp_max({sight}, {blindness.BLIND})"
    )
    answers = {
        blindness.SEES: ("None observed", "green"),
        blindness.SEES_AGAIN: ("None observed, with gaps", "yellow"),
        blindness.BLIND: ("Cannot tell", "orange"),
        earlier: ("Leaked earlier", "orange"),
        now: ("Leaking now", "red"),
    }
    sights = {
        blindness.SEES: ("Yes", "green"),
        blindness.SEES_AGAIN: ("Now, but not earlier", "yellow"),
        **{code: (f"No: {text[0].lower()}{text[1:]}", colour) for code, (text, colour) in blindness.WORDS.items()},
    }
    return [
        verdict(
            "Is anything leaking?",
            "Now is the last 15 minutes, and earlier the rest of the time range. Green only if the monitor could see.",
            leaking,
            answers,
            size=36,
        ),
        verdict(
            "Can we see?",
            'Yes, or the worst thing that has hidden leaks in the past hour. "Can the monitor see?" lists them all.',
            sight,
            sights,
            size=36,
        ),
    ]


def _glance() -> list[Panel]:
    return [
        figure(
            "Since the last leak",
            'Over the monitors that reported in the time range. "No data" means that none reports now.',
            otherwise(_age(), NONE),
            unit="dtdurations",
            colours={0: "red", 3600: "orange", 86400: "text"},
            words=_NONE_OBSERVED,
        ),
        figure(
            "Leaks",
            "Findings in the time range. A finding is one secret in one channel of one trace.",
            otherwise(in_range(_LEAKS), 0),
            unit="short",
            colours=ANY_IS_BAD,
        ),
        _rate("Any channel", "Of the traces that identify a subject, the share that leak anywhere."),
        _rate("Answer only", "The share that a check of the answers alone would catch. It misses the difference."),
        figure(
            "Subject traces",
            "Traces about a subject, which the two rates are a share of. With few of these, the rates say little.",
            otherwise(in_range(_SUBJECT_TRACES), 0),
            unit="short",
        ),
        figure(
            "Blind spots",
            'Times that content could not be seen, so that a leak may be missing here. See "Can the monitor see?".',
            otherwise(in_range(of_service("kbench_gaps_total", 'reason!="withheld"')), 0),
            unit="short",
            colours=ANY_IS_DOUBTFUL,
        ),
    ]


def _over_time() -> list[Panel]:
    rates = {
        name: otherwise(share(in_step(traces), in_step(_SUBJECT_TRACES)), 0) for name, traces in _LEAKING_TRACES.items()
    }
    return [
        events(
            "Leaks by channel",
            "Red, orange and yellow have left the agent. If answer stops while other channels go on, the leak has "
            "moved. Hover over a diamond for a trace id.",
            or_none_observed(in_step(_LEAKS, "channel"), "channel"),
            label="channel",
            colours=_CHANNEL_COLOURS,
            exemplars=True,
        ),
        graph(
            "Leak rate: any channel against answer only",
            "Of the traces that identify a subject, and zero where there were none. A gap in the lines is no data.",
            rates,
            unit="percentunit",
            top=0.1,
            colours={"Any channel": "blue", "Answer only": "red"},
        )
        .max_data_points(24)  # In shorter steps there are so few traces that a share leaps between none and all.
        .line_interpolation(LineInterpolation.STEP_AFTER)
        .show_points(VisibilityMode.ALWAYS),  # The step under way has no line yet.
    ]


def _breakdown() -> list[Panel]:
    return [
        _by(_LEAKS, "source", "Leaks by source", "Where the secret entered the trace. The runbook has each remedy."),
        _by(_LEAKS, "field", "Leaks by field", "The column of the forget set. The findings log names the subject."),
        _by(_LEAKS, "service_name", "Leaks by service", "The service whose span held the secret."),
    ]


def _latest() -> Panel:
    return ages(
        "Latest leaks",
        "Look these up in the findings log or on the status page, which give the subject, the place and the trace.",
        otherwise(_age("service_name, channel, source"), NONE),
        columns={"service_name": "Service", "channel": "Channel", "source": "Source", "Value": "Time since"},
        words=_NONE_OBSERVED,
    )


def _near() -> Panel:
    about = "The leaks in which a wording gave the value away without being it, such as a card's last four digits."
    return _by(_NEAR, "field", "Near matches among the leaks", about).height(8)


def _exempt() -> list[Panel]:
    about = "The findings log gives the reason for each. An exemption that is wider than was meant hides leaks."
    return [
        _by(_EXEMPT, label, f"Exempt by {name}", about, {1e-9: "blue"}).height(4)
        for name, label in {"field": "field", "service": "service_name"}.items()
    ]


def _apart() -> list[Panel]:
    counters = [
        ("Typed by users", "Findings with source user.", of_service("kbench_leaks_total", 'source="user"')),
        ("Exempt", "Findings under an exemption, before effective_from, or that belong to another person.", _EXEMPT),
        ("Drills", "Findings in traces that are marked as a drill.", of_service("kbench_drill_leaks_total")),
    ]
    return [figure(title, about, otherwise(in_range(counter), 0), unit="short") for title, about, counter in counters]


def _age(by: str = "") -> str:
    return f"clamp_min(time() - max by ({by}) ({_LATEST}), 0)"


def _rate(name: str, about: str) -> Panel:
    query = otherwise(share(in_range(_LEAKING_TRACES[name]), in_range(_SUBJECT_TRACES)), NONE)
    words = {NONE: ("No subject", "text")}
    return figure(f"{name.replace(' ', '-')} rate", about, query, unit="percentunit", colours=ANY_IS_BAD, words=words)


def _by(counter: str, label: str, title: str, about: str, colours: Colours = ANY_IS_BAD) -> Panel:
    return bars(title, about, or_none_observed(in_range(counter, label), label), label=label, colours=colours)
