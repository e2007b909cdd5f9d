// The kinds of panel. Grafana's panel plug-ins are not on npm, so each is put together here from the components
// that the plug-in uses. The packages do the rest: units, thresholds, mappings, overrides, axes and transformations.

import * as data from "@grafana/data";
import { BarGauge, BigValue, TimeSeries, VizRepeater } from "@grafana/ui";
import { TableNG } from "@grafana/ui/unstable";
import { lastValueFrom } from "rxjs";

data.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(data.standardTransformers))].map((each) => ({ ...each, transformation: async () => each })),
);

export const KINDS = { stat: Stat, bargauge: Bars, timeseries: Graph, table: Table };

/** The frames after the panel's transformations and field settings. */
export async function prepared(frames, panel, theme) {
  const transformations = panel.transformations ?? [];
  transformations.forEach(({ id }) => data.standardTransformersRegistry.get(id)); // It would skip an unknown one.
  return data.applyFieldOverrides({
    data: await lastValueFrom(data.transformDataFrame(transformations, frames)),
    fieldConfig: panel.fieldConfig,
    fieldConfigRegistry: settingsOf(panel.fieldConfig),
    replaceVariables,
    theme,
    timeZone: "utc",
  });
}

/** What a stat or a bar gauge shows: one for each series, or "No data". */
export function valuesOf({ frames, panel, theme }) {
  const { fieldConfig, options } = panel;
  return data.getFieldDisplayValues({ data: frames, fieldConfig, theme, replaceVariables, ...options });
}

/** Grafana applies only the settings that its server has registered, so we register those that the panel uses. */
function settingsOf({ defaults: { custom = {}, ...standard }, overrides }) {
  const ids = new Set([
    ...Object.keys(standard),
    ...Object.keys(custom).map((key) => `custom.${key}`),
    ...overrides.flatMap((override) => override.properties.map(({ id }) => id)),
  ]);
  const setting = (id) => ({
    id,
    path: id.replace("custom.", ""),
    isCustom: id.startsWith("custom."),
    process: id === "displayName" ? data.displayNameOverrideProcessor : (value) => structuredClone(value),
    shouldApply: (field) => field.type !== data.FieldType.time,
  });
  return new data.FieldConfigOptionsRegistry(() => [...ids].map(setting));
}

function replaceVariables(text, scope) {
  const labels = scope?.__dataContext?.value.field.labels;
  return text.replace(/\$\{__field\.labels\.(\w+)\}/g, (_, label) => labels?.[label] ?? "");
}

function Repeated({ view, ...props }) {
  return (
    <VizRepeater
      {...view.panel.options}
      width={view.width}
      height={view.height}
      source={view.frames}
      getValues={() => valuesOf(view)}
      getAlignmentFactors={data.getDisplayValueAlignmentFactors}
      {...props}
    />
  );
}

function Stat(view) {
  const one = ({ value, ...place }) => (
    <BigValue {...view.panel.options} {...place} value={value.display} theme={view.theme} />
  );
  return <Repeated view={view} renderValue={one} itemSpacing={3} autoGrid />;
}

function Bars(view) {
  const { options } = view.panel;
  const one = ({ value, ...place }) => (
    <BarGauge
      {...options}
      {...place}
      value={value.display}
      field={value.field}
      display={value.view?.getFieldDisplayProcessor(value.colIndex)}
      valueDisplayMode={options.valueMode}
      theme={view.theme}
    />
  );
  // As in Grafana, the limits on a bar's size hold only if the sizing is manual.
  const limits = options.sizing === "manual" ? {} : { minVizHeight: 16, maxVizHeight: 300 };
  return <Repeated view={view} renderValue={one} itemSpacing={10} {...limits} />;
}

function Graph({ panel, range, plot, ...view }) {
  if (!view.frames.length) return <Nothing panel={panel} {...view} />;
  const keepPlot = (config) => void config.addHook("draw", (drawn) => (plot.current = drawn));
  return (
    <TimeSeries {...view} timeRange={range} timeZone="utc" legend={panel.options.legend}>
      {keepPlot}
    </TimeSeries>
  );
}

function Table({ panel, frames, ...view }) {
  if (!frames.length) return <Nothing panel={panel} {...view} />;
  data.cacheFieldDisplayNames(frames);
  const { cellHeight, showHeader } = panel.options;
  return (
    <div style={{ height: view.height }}>
      <TableNG {...view} data={frames[0]} cellHeight={cellHeight} noHeader={!showHeader} />
    </div>
  );
}

function Nothing({ panel, height, theme }) {
  const style = { height, display: "grid", placeItems: "center", fontSize: 18, color: theme.colors.text.secondary };
  return <div style={style}>{panel.fieldConfig.defaults.noValue ?? "No data"}</div>;
}
