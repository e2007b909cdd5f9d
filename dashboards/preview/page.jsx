// In the browser: lays a dashboard out on Grafana's grid, and tells what each panel shows.

import { colorManipulator, dateMath, formattedValueToString, getThemeById, rangeUtil, ThemeContext } from "@grafana/data";
import { GlobalStyles, PanelChrome } from "@grafana/ui";
import { Component } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";

import { KINDS, prepared, valuesOf } from "./panels.jsx";
import { framesOf, variablesOf } from "./queries.js";

const [COLUMNS, CELL_HEIGHT, GAP, MARGIN] = [24, 30, 8, 16];
const main = document.querySelector("main");
const root = createRoot(main);

window.draw = async ({ board, to, chosen, scrapeInterval, themeId }) => {
  const theme = getThemeById(themeId);
  const context = { theme, range: rangeOf(board, to), variables: variablesOf(board, chosen), scrapeInterval };
  const views = await Promise.all(board.panels.map((panel) => load(panel, context)));

  // Text is measured as it is drawn, so the fonts come first.
  const show = (content) => flushSync(() => root.render(<Themed theme={theme}>{content}</Themed>));
  show(null);
  await Promise.all([400, 500].map((weight) => document.fonts.load(`${weight} 1em Inter`)));
  show(<Board board={board} views={views} chosen={chosen} {...context} />);
  await settled();
  return Object.fromEntries(views.filter(({ frames }) => frames).map((view) => [view.panel.title, shown(view)]));
};

/** The dashboard's own range, moved so that it ends at `to`. */
function rangeOf(board, to) {
  const end = dateMath.toDateTime(to, { timezone: "utc" });
  if (!end?.isValid()) throw new Error(`--to ${to}: not a time. Write now, now-1h or 2026-12-25T10:00:00Z.`);
  const own = rangeUtil.timeRangeToRelative(rangeUtil.convertRawToRange(board.time));
  return rangeUtil.relativeToTimeRange({ from: own.from - own.to, to: 0 }, end);
}

async function load(panel, context) {
  const { x, y, w, h } = panel.gridPos;
  const column = (window.innerWidth - 2 * MARGIN + GAP) / COLUMNS;
  const row = CELL_HEIGHT + GAP;
  const box = { left: x * column, top: y * row, width: w * column - GAP, height: h * row - GAP };
  const view = { panel, box, theme: context.theme, range: context.range, plot: {} };
  if (panel.type === "row") return view;
  try {
    if (!(panel.type in KINDS)) throw new Error(`A ${panel.type} panel cannot be drawn. Add it to panels.jsx.`);
    return { ...view, frames: await prepared(await framesOf(panel, context, box.width), panel, context.theme) };
  } catch (error) {
    return { ...view, frames: [], error: error.message };
  }
}

/** A graph is drawn once its legend has been measured, and an icon once it has been fetched. */
async function settled() {
  for (let before, calm = 0; calm < 10; before = main.innerHTML) {
    await new Promise(requestAnimationFrame);
    calm = main.innerHTML === before ? calm + 1 : 0;
  }
}

function Themed({ theme, children }) {
  return (
    <ThemeContext.Provider value={theme}>
      <GlobalStyles />
      {children}
    </ThemeContext.Provider>
  );
}

function Board({ board, views, chosen, range, theme }) {
  const height = Math.max(...views.map(({ box }) => box.top + box.height));
  const variables = board.templating.list.filter(({ type }) => type === "query");
  const choices = variables.map(({ name, label }) => `${label}: ${chosen[name] ?? "All"}`);
  return (
    <div style={{ padding: MARGIN, background: theme.colors.background.canvas }}>
      <header style={{ display: "flex", justifyContent: "space-between", alignItems: "baseline" }}>
        <h3>{board.title}</h3>
        <span style={{ color: theme.colors.text.secondary }}>
          {[...choices, rangeUtil.describeTimeRange(range, "utc")].join(" · ")}
        </span>
      </header>
      <div style={{ position: "relative", height }}>
        {views.map((view) => (
          <div key={view.panel.id} id={`panel-${view.panel.id}`} style={{ position: "absolute", ...view.box }}>
            {view.frames ? <Panel view={view} /> : <h5 style={{ paddingTop: GAP }}>{view.panel.title}</h5>}
          </div>
        ))}
      </div>
    </div>
  );
}

class Panel extends Component {
  state = {};

  static getDerivedStateFromError(error) {
    return { error: error.message };
  }

  componentDidCatch(error) {
    this.props.view.error = error.message;
  }

  render() {
    const { box, error = this.state.error, ...view } = this.props.view;
    const { title, description, type } = view.panel;
    const Kind = KINDS[type];
    return (
      <PanelChrome
        title={title}
        description={description}
        statusMessage={error}
        width={box.width}
        height={box.height}
        padding={["stat", "table"].includes(type) ? "none" : "md"}
      >
        {(width, height) => error ?? <Kind {...view} width={width} height={height} />}
      </PanelChrome>
    );
  }
}

/** What a reader sees in a panel, for tests. */
function shown(view) {
  const element = document.getElementById(`panel-${view.panel.id}`);
  const heading = element.querySelector("h2");
  const isCut = (each) => each.scrollWidth > each.clientWidth && getComputedStyle(each).textOverflow === "ellipsis";
  const value = ({ display }) => ({
    text: formattedValueToString(display),
    colour: colorManipulator.asHexString(display.color),
  });
  const isReduced = "reduceOptions" in view.panel.options;
  return {
    error: view.error,
    text: element.innerText.replace(heading.innerText, "").trim(),
    cut: [...element.querySelectorAll("*")].filter(isCut).map((each) => each.innerText),
    values: isReduced ? valuesOf(view).map(value) : undefined,
    axis: view.plot.current?.axes[1]._values?.filter(Boolean), // Painted on a canvas, so not in the text.
  };
}
