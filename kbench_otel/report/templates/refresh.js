"use strict";
const lost = document.getElementById("lost");
const pulse = document.getElementById("pulse");
let answered = new Date();

function show(page) {
  document.title = page.title;
  for (const section of document.querySelectorAll("main > section")) {
    const fresh = page.getElementById(section.id);
    // The findings hold still while someone selects a trace id to copy.
    const selection = getSelection();
    const held = section.id === "findings" && !selection.isCollapsed && section.contains(selection.anchorNode);
    if (!held && !section.isEqualNode(fresh)) section.replaceWith(fresh);
  }
}

function report(live) {
  const warning = `The monitor is not answering. This is what it showed at ${answered.toLocaleTimeString()}.`;
  const text = live ? "" : warning;
  if (lost.textContent !== text) lost.textContent = text;
  if (!live) document.title = "Not answering · kbench-otel";
  pulse.textContent = live ? "Live" : "Not answering";
  document.body.classList.toggle("stale", !live);
}

async function refresh() {
  try {
    // The query may hold the token. A user name in the address, as for a proxy, would make fetch refuse it.
    const address = location.origin + location.pathname + location.search;
    const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(5000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok || !page.getElementById("headline")) throw new Error("not the status page");
    show(page);
    answered = new Date();
    report(true);
  } catch {
    report(false);
  }
  setTimeout(refresh, 2000);
}

setTimeout(refresh, 2000);
