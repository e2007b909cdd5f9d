"use strict";
const INTERVAL = 2000, PATIENCE = 4000;
const [lost, pulse, said] = ["lost", "pulse", "said"].map((id) => document.getElementById(id));
const main = document.querySelector("main");
let answered = new Date();

// The page is changed in place, so that focus and selection last and nothing has to stand still for them.

function isInUse(node) {
  const { isCollapsed, anchorNode, focusNode } = getSelection();
  return [document.activeElement, ...(isCollapsed ? [] : [anchorNode, focusNode])].some((each) => node.contains(each));
}

function byKey(parent) {
  const nodes = new Map();
  for (const node of parent.childNodes) {
    let key = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    while (nodes.has(key)) key += "+";
    nodes.set(key, node);
  }
  return nodes;
}

// To replace a whole text drops a selection in it. So each word that differs is put in first, and the old one cut out.
function updateText(node, text) {
  const old = node.data.split(/( )/);
  let at = 0;
  for (const word of text.split(/( )/)) {
    const was = old.shift() ?? "";
    if (word !== was) {
      node.insertData(at, word);
      node.deleteData(at + word.length, was.length);
    }
    at += word.length;
  }
  node.deleteData(at, node.length);
}

function update(node, fresh) {
  if (node.isEqualNode(fresh) || node.nodeName === "BUTTON") return; // A button may be saying "Copied".
  if (node.nodeType === Node.TEXT_NODE) {
    updateText(node, fresh.data);
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  updateChildren(node, fresh);
}

function updateChildren(parent, fresh) {
  const old = byKey(parent);
  const wanted = [...byKey(fresh)].map(([key, node]) => {
    const same = old.get(key);
    old.delete(key);
    if (same) update(same, node);
    return same ?? node;
  });
  for (const gone of old.values()) {
    if (gone.className === "lead" && isInUse(gone)) {
      // A trace that is no longer among the latest stays while someone uses it. Its age would go stale.
      const time = gone.querySelector("time");
      time.textContent = new Date(time.dateTime).toLocaleTimeString();
      wanted.push(gone);
    } else gone.remove();
  }
  // To move a node takes its focus and selection, so the others go around the one that is in use.
  const fixed = wanted.find((node) => node.contains(document.activeElement)) ?? wanted.find(isInUse);
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next || node === fixed) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function show(page) {
  const focused = document.activeElement;
  document.title = page.title;
  update(main, page.querySelector("main"));
  if (!focused.isConnected) document.querySelector("#findings h2").focus({ preventScroll: true });
}

function report(words) {
  const isLost = words === "Not answering";
  const warning = `The monitor is not answering. This is what it showed at ${answered.toLocaleTimeString()}.`;
  const text = isLost ? warning : "";
  if (lost.textContent !== text) lost.textContent = text;
  if (isLost) document.title = "Not answering · kbench-otel";
  pulse.textContent = words;
  document.body.className = words === "Live" ? "live" : "stale";
}

async function refresh() {
  try {
    // The query may hold the token. A user name in the address, as for a proxy, would make fetch refuse it.
    const address = location.origin + location.pathname + location.search;
    const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok || !page.getElementById("headline")) throw new Error("not the status page");
    show(page);
    answered = new Date();
    report("Live");
  } catch {
    report("Not answering");
  }
  setTimeout(refresh, INTERVAL);
}

// Timers stop in a hidden tab and on a sleeping machine.
function doubt() {
  if (pulse.textContent === "Live" && new Date() - answered > INTERVAL + PATIENCE) report("Catching up");
}

async function copy(button) {
  const id = button.parentNode.querySelector(".id");
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(id.textContent);
  } catch {
    // Plain http has no navigator.clipboard. If this fails too, the id is left selected for the keyboard's own copy.
    getSelection().selectAllChildren(id);
    isCopied = document.execCommand("copy");
    if (isCopied) getSelection().removeAllRanges();
  }
  button.textContent = isCopied ? "Copied" : "Selected";
  said.textContent = `${button.textContent} ${id.textContent}`;
  setTimeout(() => (button.textContent = "Copy"), INTERVAL);
}

main.addEventListener("click", ({ target }) => target.matches(".lead button") && copy(target));
document.addEventListener("visibilitychange", doubt);
setInterval(doubt, 500);
report("Live");
setTimeout(refresh, INTERVAL);
