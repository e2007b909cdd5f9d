// Draws dashboards from a Prometheus, with Grafana's own components in Chromium. README.md says how to run it.

import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { build } from "esbuild";
import { chromium } from "playwright-core";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const PUBLIC = {
  "fonts/inter/Inter-Regular.woff2": "@fontsource/inter/files/inter-latin-400-normal.woff2",
  "fonts/inter/Inter-Medium.woff2": "@fontsource/inter/files/inter-latin-500-normal.woff2",
  "build/img/icons/": "@grafana/ui/dist/public/img/icons/",
};
const PAGE = `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<link rel="stylesheet" href="page.css"><main></main><script src="page.js"></script>`;
const OPTIONS = {
  prometheus: { type: "string", default: "http://127.0.0.1:9090" },
  out: { type: "string", default: join(HERE, "dist") },
  to: { type: "string", multiple: true, default: ["now"] },
  var: { type: "string", multiple: true, default: [] },
  "scrape-interval": { type: "string", default: "10s" },
  theme: { type: "string", default: "dark" },
  width: { type: "string", default: "1200" }, // A laptop, with Grafana's menu open.
  chromium: { type: "string" },
};

async function main() {
  const { values: options, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const files = positionals.length ? positionals : ["leaks.json", "sight.json"].map((name) => join(HERE, "..", name));
  const boards = await Promise.all(files.map(readBoard));
  const prometheus = new URL(options.prometheus.replace(/\/?$/, "/"));
  const shared = {
    chosen: Object.fromEntries(options.var.map((pair) => pair.split(/=(.*)/))),
    scrapeInterval: options["scrape-interval"],
    themeId: options.theme,
  };
  await mkdir(options.out, { recursive: true });

  const browser = await chromium.launch({
    executablePath: options.chromium ?? findChromium(),
    args: ["--disable-gpu", "--disable-quic", `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${prometheus.hostname}`],
  });
  try {
    // A table is drawn only while it is in view.
    const rows = Math.max(...boards.flatMap(({ board }) => board.panels.map(({ gridPos }) => gridPos.y + gridPos.h)));
    const page = await browser.newPage({ viewport: { width: Number(options.width), height: 40 * rows + 100 } });
    const errors = await open(page, prometheus);
    for (const [label, to] of options.to.map(moment)) {
      for (const { name, board } of boards) {
        const panels = await page.evaluate((request) => window.draw(request), { ...shared, board, to });
        const path = join(options.out, name + label);
        await page.locator("main").screenshot({ path: `${path}.png` });
        const drawing = { panels, errors: errors.splice(0) };
        await writeFile(`${path}.json`, JSON.stringify(drawing, null, 2));
        report(path, drawing);
      }
    }
  } finally {
    await browser.close();
  }
}

async function readBoard(file) {
  try {
    return { name: basename(file, ".json"), board: JSON.parse(await readFile(file, "utf8")) };
  } catch (error) {
    throw new Error(`${file}: ${error.message}. Name a dashboard's JSON file.`);
  }
}

/** `NAME=TIME` or `TIME`, as the end of a file's name and the time. */
function moment(text) {
  const [to, name] = text.split("=").reverse();
  return [name ? `-${name}` : "", to];
}

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!path) throw new Error("Chromium is not on the PATH. Install it, or pass --chromium FILE.");
  return path;
}

/**
 * The page has an address under Prometheus's own, so that it may query it, but we answer for its files.
 * Any other request is refused. Gives the growing list of what went wrong outside the panels.
 */
async function open(page, prometheus) {
  const home = new URL("preview/", prometheus).href;
  const files = { "index.html": PAGE, ...(await bundle()) };
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  await page.route("**", (route) => {
    const url = route.request().url();
    if (url.startsWith(`${prometheus}api/v1/`)) return route.continue();
    const name = url.replace(home, "");
    if (name in files) return route.fulfill({ body: files[name], contentType: contentType(name) });
    const start = Object.keys(PUBLIC).find((each) => name.startsWith(`public/${each}`));
    const file = start && join(HERE, "node_modules", name.replace(`public/${start}`, PUBLIC[start]));
    if (file && existsSync(file)) return route.fulfill({ path: file });
    errors.push(`Refused a request for ${url}`);
    return route.abort();
  });
  await page.goto(`${home}index.html`);
  return errors;
}

function contentType(name) {
  return `text/${name.split(".").pop().replace("js", "javascript")}; charset=utf-8`;
}

async function bundle() {
  const { outputFiles } = await build({
    absWorkingDir: HERE,
    entryPoints: ["page.jsx"],
    outdir: "unwritten",
    write: false,
    bundle: true,
    jsx: "automatic",
    external: ["monaco-editor"], // The code editor, which is large and loaded only on demand.
    define: { "process.env.NODE_ENV": '"production"', global: "window" },
    logLevel: "error",
  });
  return Object.fromEntries(outputFiles.map((file) => [basename(file.path), file.text]));
}

function report(path, { panels, errors }) {
  console.log(`${path}.png`);
  const failed = Object.entries(panels).filter(([, panel]) => panel.error);
  for (const line of [...errors, ...failed.map(([title, panel]) => `${title}: ${panel.error}`)]) {
    console.error(`  ${line}`);
    process.exitCode = 1;
  }
}

await main().catch((error) => {
  console.error(error.message.replace(/^page.evaluate: Error: |\n +at .*/g, ""));
  process.exitCode = 2;
});
