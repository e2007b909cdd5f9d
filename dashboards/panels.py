"""The kinds of panel that the dashboards use. Queries are given as {legend: PromQL}."""

from collections.abc import Mapping
from typing import TypeAlias, TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat, QueryEditorMode

from dashboards.queries import NONE_OBSERVED

Panel: TypeAlias = stat.Panel | bargauge.Panel | timeseries.Panel | table.Panel
Colours: TypeAlias = Mapping[float, str]
"""The colour from each value upwards."""
Words: TypeAlias = Mapping[int, tuple[str, str]]
"""The text and the colour to show in place of a value."""

_P = TypeVar("_P", stat.Panel, bargauge.Panel, timeseries.Panel, table.Panel)

DATASOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
ANY_IS_BAD: Colours = {1e-9: "red"}
"""Zero is not green, since a blind monitor counts zero too. Only a `verdict` knows which it is."""
ANY_IS_DOUBTFUL: Colours = {1e-9: "orange"}


def figure(
    title: str, about: str, query: str, *, unit: str, colours: Colours | None = None, words: Words | None = None
) -> stat.Panel:
    return (
        _instant(stat.Panel(), title, about, unit, colours or {}, words or {})
        .with_target(_query("A", query, title).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_mode(options.BigValueColorMode.VALUE)
        .graph_mode(options.BigValueGraphMode.NONE)
        .text_mode(options.BigValueTextMode.VALUE)
        .orientation(options.VizOrientation.AUTO)
        .text(common.VizTextDisplayOptions().value_size(24))  # Or each has the size that its text happens to fit.
        .height(3)
    )


def verdict(title: str, about: str, query: str, words: Words, *, size: int) -> stat.Panel:
    """A coloured tile with an answer in words, for each series."""
    dark = {value: (text, f"dark-{colour}") for value, (text, colour) in words.items()}  # White is lost on the others.
    return (
        figure(title, about, query, unit="none", words=dark)
        .color_mode(options.BigValueColorMode.BACKGROUND_SOLID)
        .justify_mode(options.BigValueJustifyMode.CENTER)
        .text(common.VizTextDisplayOptions().value_size(size))
        .height(4)
    )


def bars(
    title: str, about: str, query: str, *, label: str, colours: Colours, words: Words | None = None
) -> bargauge.Panel:
    return (
        _instant(bargauge.Panel(), title, about, "short", colours, words or {})
        .with_target(_query("A", f"sort_desc({query})", f"{{{{{label}}}}}").instant())
        .display_name(f"${{__field.labels.{label}}}")  # Without it, a bar that stands alone has no name.
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .orientation(options.VizOrientation.HORIZONTAL)
        .name_placement(options.BarGaugeNamePlacement.LEFT)
        .sizing(options.BarGaugeSizing.MANUAL)  # Or a bar that stands alone fills the panel.
        .max_viz_height(32)
        .text(common.VizTextDisplayOptions().title_size(12).value_size(16))
        .min(0)
        .height(7)
    )


def ages(title: str, about: str, query: str, *, columns: Mapping[str, str], words: Words) -> table.Panel:
    """A table of durations. `columns` gives the heading for each label, and for `Value`."""
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate(columns)},
        "renameByName": dict(columns),
    }
    return (
        _instant(table.Panel(), title, about, "dtdurations", {}, words)
        .with_target(_query("A", f"sort({query})", "__auto").instant().format(PromQueryFormat.TABLE))
        .align(options.FieldTextAlignment.LEFT)
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
        .height(8)
    )


def graph(
    title: str,
    about: str,
    queries: Mapping[str, str],
    *,
    unit: str,
    top: float,
    colours: Mapping[str, str] | None = None,
    exemplars: bool = False,
) -> timeseries.Panel:
    """The axis reaches at least `top`: over a flat zero, Grafana would run it to 100, which as a share is 10,000%.

    `colours` is by a series' name. Without it they go by position, and the first is green whatever it stands for.
    """
    targets = [
        _query(chr(ord("A") + index), query, legend).range().exemplar(exemplars)
        for index, (legend, query) in enumerate(queries.items())
    ]
    legend = common.VizLegendOptions().show_legend(True).display_mode(options.LegendDisplayMode.LIST)
    panel = (
        _described(timeseries.Panel(), title, about, unit)
        .targets([*targets])
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend.placement(options.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI).sort(options.SortOrder.DESCENDING))
        .show_points(options.VisibilityMode.AUTO)
        .point_size(5)
        .line_width(2)
        .fill_opacity(8)
        .min(0)
        .axis_soft_max(top)
        .max_data_points(150)
        .height(8)
    )
    for name, colour in (colours or {}).items():
        panel.override_by_name(name, [model.DynamicConfigValue("color", _fixed(colour))])
    return panel


def events(
    title: str, about: str, query: str, *, label: str, colours: Mapping[str, str], exemplars: bool = False
) -> timeseries.Panel:
    """Stacked bars, since a line would not draw a single event. A name with no colour gets a shade of orange."""
    baseline = {"color": _fixed("gray"), "custom.lineWidth": 1, "custom.stacking": {"mode": "none", "group": "A"}}
    return (
        graph(title, about, {f"{{{{{label}}}}}": query}, unit="short", top=4, colours=colours, exemplars=exemplars)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.SHADES).fixed_color("orange"))
        .max_data_points(72)  # Bars that are wide enough to show their colour.
        .draw_style(options.GraphDrawStyle.BARS)
        .bar_alignment(options.BarAlignment.AFTER)
        .stacking(common.StackingConfig().mode(options.StackingMode.NORMAL).group("A"))
        .line_width(0)  # In a stack, an outline would draw each series' zero too.
        .override_by_name(NONE_OBSERVED, [model.DynamicConfigValue(*each) for each in baseline.items()])
        .show_points(options.VisibilityMode.NEVER)
        .fill_opacity(80)
        .decimals(0)
    )


def _fixed(colour: str) -> dict[str, str]:
    return {"mode": "fixed", "fixedColor": colour}


def _query(ref_id: str, query: str, legend: str) -> prometheus.Dataquery:
    target = prometheus.Dataquery().ref_id(ref_id).datasource(DATASOURCE).editor_mode(QueryEditorMode.CODE)
    return target.expr(query).legend_format(legend)


def _described(panel: _P, title: str, about: str, unit: str) -> _P:
    return panel.title(title).description(about).unit(unit).datasource(DATASOURCE).no_value("No data")


def _instant(panel: _P, title: str, about: str, unit: str, colours: Colours, words: Words) -> _P:
    # Grafana paints "No data" in the base colour, so that one is never green.
    steps = [model.Threshold(None, "text"), *(model.Threshold(value, colour) for value, colour in colours.items())]
    results = {str(value): model.ValueMappingResult(text, colour) for value, (text, colour) in words.items()}
    return (
        _described(panel, title, about, unit)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .mappings([model.ValueMap(results)] if results else [])
        .max_data_points(500)  # This sets $__interval, which is the step of the subqueries.
    )
