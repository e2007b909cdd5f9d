"""What the dashboards share: variables, links and the grid."""

import json
from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders.dashboard import Dashboard, DashboardLink, DatasourceVariable, QueryVariable, Row
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model

from dashboards.panels import DATASOURCE, Panel
from dashboards.queries import of_job

_TAG = "kbench-otel"
_GRID_WIDTH = 24


def frame(uid: str, title: str, about: str, sections: Mapping[str, Sequence[Sequence[Panel]]]) -> Dashboard:
    """A section is a list of lines. The panels of a line share its width equally."""
    sibling = DashboardLink(_TAG).type(model.DashboardLinkType.DASHBOARDS).tags([_TAG])
    # The SDK's default hides the link in a menu, and its types allow no other placement.
    sibling.build().placement = None  # type: ignore[assignment]
    # Grafana's name for whichever data source is the default, so that no uid of ours is needed.
    default = model.VariableOption(selected=True, text="default", value="default")
    board = (
        Dashboard(title)
        .uid(uid)
        .description(about)
        .tags([_TAG])
        .time("now-6h", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(sibling.include_vars(True).keep_time(True))
        .with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus").current(default))
        .with_variable(_variable("namespace", "kbench_start_time_seconds", "namespace"))
        .with_variable(_variable("job", 'kbench_start_time_seconds{namespace=~"$namespace"}', "job"))
        .with_variable(_variable("service", of_job("kbench_records_total"), "service_name"))
    )
    ids = count(1)
    for heading, lines in sections.items():
        board.with_row(Row(heading).id(next(ids)))
        for line in lines:
            for panel in line:
                board.with_panel(panel.id(next(ids)).span(_GRID_WIDTH // len(line)))
    return board


def to_json(board: Dashboard) -> str:
    return json.dumps(board.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"


def _variable(name: str, series: str, label: str) -> QueryVariable:
    return (
        QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")  # It matches a missing label too: outside Kubernetes there is no namespace.
        .current(model.VariableOption(selected=True, text=["All"], value=["$__all"]))
    )
