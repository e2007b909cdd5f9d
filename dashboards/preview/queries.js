// What Grafana's Prometheus data source does for a panel: fill in the variables, query, and make data frames.

import { createDataFrame, FieldType, rangeUtil } from "@grafana/data";

/** Each variable as a query gets it: what was chosen, or else All. */
export function variablesOf(board, chosen) {
  const variables = Object.fromEntries(board.templating.list.map((each) => [each.name, each.allValue]));
  const unknown = Object.keys(chosen).find((name) => !(name in variables));
  if (unknown) throw new Error(`--var ${unknown}: the dashboard has only ${Object.keys(variables).join(", ")}.`);
  return { ...variables, ...chosen };
}

export async function framesOf(panel, { range, variables, scrapeInterval }, width) {
  const { intervalMs } = rangeUtil.calculateInterval(range, panel.maxDataPoints ?? width, scrapeInterval);
  const [step, scrape] = [intervalMs / 1000, rangeUtil.intervalToSeconds(scrapeInterval)];
  const [from, to] = [range.from.unix(), range.to.unix()];
  const values = {
    ...variables,
    __interval: `${step}s`,
    __rate_interval: `${Math.max(step + scrape, 4 * scrape)}s`,
    __range: `${to - from}s`,
    __range_s: to - from,
  };
  const results = panel.targets.map(async (target) => {
    const query = target.expr.replace(/\$(\w+)/g, (whole, name) => values[name] ?? whole);
    const rows = target.instant
      ? await ask("query", { query, time: to })
      : await ask("query_range", { query, start: from - (from % step), end: to - (to % step), step });
    if (target.format === "table") return rows.length ? [tableOf(rows, target)] : [];
    return rows.map((row) => seriesOf(row, target, intervalMs));
  });
  return (await Promise.all(results)).flat();
}

async function ask(route, parameters) {
  const request = { method: "POST", body: new URLSearchParams(parameters) };
  const answer = await fetch(`../api/v1/${route}`, request)
    .then((response) => response.json())
    .catch(() => ({ error: "Prometheus does not answer. Give its address with --prometheus." }));
  if (answer.error) throw new Error(answer.error);
  return answer.data.result;
}

function seriesOf({ metric, value, values = [value] }, target, interval) {
  const name = target.legendFormat.replace(/\{\{(\w+)\}\}/g, (_, label) => metric[label] ?? "");
  return createDataFrame({
    refId: target.refId,
    fields: [
      timeField(values, { interval }), // By the interval, a graph knows a missing point for a gap.
      { ...valueField(values), labels: metric, config: { displayNameFromDS: name } },
    ],
  });
}

function tableOf(rows, target) {
  const labels = [...new Set(rows.flatMap((row) => Object.keys(row.metric)))].sort();
  const column = (name) => ({ name, type: FieldType.string, values: rows.map((row) => row.metric[name] ?? "") });
  const samples = rows.map((row) => row.value);
  return createDataFrame({
    refId: target.refId,
    fields: [timeField(samples), ...labels.map(column), valueField(samples)],
  });
}

function timeField(samples, config = {}) {
  return { name: "Time", type: FieldType.time, config, values: samples.map(([time]) => time * 1000) };
}

function valueField(samples) {
  const values = samples.map(([, text]) => Number(text.replace("Inf", "Infinity")));
  return { name: "Value", type: FieldType.number, values };
}
