"""The committed dashboards, and the little of Grafana that it takes to run their queries."""

import json
import re

from tests.parts import ROOT

BOARDS = {path.name: json.loads(path.read_text()) for path in sorted((ROOT / "dashboards").glob("*.json"))}
PANELS = {panel["title"]: panel for board in BOARDS.values() for panel in board["panels"] if panel["type"] != "row"}


def interpolated(query, *, interval, time_range, **chosen):
    """As Grafana fills in the variables. One that is not chosen is at All. An unknown one raises."""
    variables = {each["name"]: each.get("allValue") for each in BOARDS["leaks.json"]["templating"]["list"]}
    variables |= {"__interval": f"{interval}s", "__rate_interval": f"{4 * interval}s", "__range": f"{time_range}s"}
    variables["__range_s"] = str(time_range)
    return re.sub(r"\$(\w+)", lambda found: (variables | chosen)[found[1]], query)
