// The flame graph and its tables. A name only ever becomes a text node.
/* global element, format, table */

const ROW_PIXELS = 20, NARROWEST_PIXELS = 2;
const data = JSON.parse(document.getElementById("data").textContent);
const [search, flames, detail] = ["search", "flames", "detail"].map((id) => document.getElementById(id));
const baselineTotal = data.baseline ? data.baseline.total * data.baseline.scale : 0;
const root = { name: "all", total: data.total, baseline: baselineTotal, depth: 0, start: 0, children: [] };
const nodes = [];
let zoomed = root, drawn = new Map();

const share = (part) => `${(100 * part).toFixed(1)}%`;
const amount = (value) => (data.unit === "nanoseconds" ? `${format.number(value / 1e9)} s` : format.number(value));
const matches = (node) => search.value !== "" && node !== root && node.name.toLowerCase().includes(search.value.toLowerCase());

function buildTree() {
  for (let i = 0; i < data.calls.length; i += 4) {
    const [place, name, total, baseline] = data.calls.slice(i, i + 4), parent = nodes[place] || root;
    nodes.push({ name: data.names[name], total, baseline, parent, depth: parent.depth + 1, children: [] });
    parent.children.push(nodes[nodes.length - 1]);
  }
  for (const node of [root, ...nodes]) {
    let start = node.start;
    for (const child of node.children.sort((a, b) => b.total - a.total)) {
      child.start = start;
      start += child.total;
    }
  }
}

function describe(node) {
  const change = data.baseline ? `, change ${format.percent((node.total - node.baseline) / baselineTotal)}` : "";
  return `${share(node.total / root.total)}, ${amount(node.total)}${change}: ${node.name}`;
}

function colour(node) {
  if (data.baseline) {
    const change = (node.total - node.baseline) / Math.max(node.total, node.baseline);
    return `hsl(${change > 0 ? 5 : 215} ${100 * Math.min(1, 4 * Math.abs(change))}% ${90 - 22 * Math.abs(change)}%)`;
  }
  let hash = 0;
  for (let i = 0; i < node.name.length; i++) hash = (31 * hash + node.name.charCodeAt(i)) % 9973;
  return `hsl(${15 + (hash % 40)} 90% ${68 + (hash % 11)}%)`;
}

function addBox(node, left, width) {
  const box = element("button", { tabindex: node === zoomed ? 0 : -1, title: describe(node) }, node.name);
  Object.assign(box.style, {
    left: `${100 * left}%`, width: `${100 * width}%`, top: `${ROW_PIXELS * node.depth}px`, background: colour(node),
  });
  box.classList.toggle("caller", node.depth < zoomed.depth);
  box.classList.toggle("match", matches(node));
  box.onclick = () => zoom(node);
  box.onfocus = box.onpointerenter = () => { detail.textContent = describe(node); };
  box.onkeydown = (event) => move(node, event);
  drawn.set(node, box);
}

function draw() {
  const least = (zoomed.total * NARROWEST_PIXELS) / flames.clientWidth, waiting = [zoomed], boxes = new DocumentFragment();
  let deepest = 0;
  drawn = new Map();
  for (let caller = zoomed.parent; caller; caller = caller.parent) addBox(caller, 0, 1);
  for (const node of waiting) {
    addBox(node, (node.start - zoomed.start) / zoomed.total, node.total / zoomed.total);
    waiting.push(...node.children.filter((child) => child.total >= least));
    deepest = node.depth;
  }
  drawn.forEach((box) => boxes.append(box));
  flames.replaceChildren(boxes);
  flames.style.height = `${ROW_PIXELS * (deepest + 1)}px`;
}

function zoom(node) {
  zoomed = node;
  draw();
  drawn.get(node).focus();
}

function move(node, event) {
  const row = [...drawn.keys()].filter((other) => other.depth === node.depth), place = row.indexOf(node);
  const targets = {
    ArrowUp: node.parent, ArrowDown: node.children.find((child) => drawn.has(child)), ArrowLeft: row[place - 1], ArrowRight: row[place + 1],
  };
  if (!(event.key in targets)) return;
  event.preventDefault();
  if (targets[event.key]) drawn.get(targets[event.key]).focus();
}

// A match below another one is already in that one's total.
function outermostMatches() {
  const covered = new Set();
  return nodes.filter((node) => {
    if (covered.has(node.parent) || matches(node)) covered.add(node);
    return covered.has(node) && !covered.has(node.parent);
  });
}

function showMatches() {
  const total = outermostMatches().reduce((sum, node) => sum + node.total, 0);
  document.getElementById("matched").textContent = search.value && (total ? `${share(total / root.total)} matches` : "No name matches.");
  draw();
}

function showAll() {
  search.value = "";
  showMatches();
  zoom(root);
}

function headline(side) {
  const when = side.start ? ` from ${new Date(1000 * side.start).toLocaleString()}` : "";
  return `${amount(side.total)} of ${data.event}${side.seconds ? ` in ${format.duration(side.seconds)}` : ""}${when}; ${side.lost_samples} samples lost.`;
}

function addText() {
  const metrics = Object.keys(data.metrics), change = (cell) => (data.baseline ? [cell] : []);
  const lines = [headline(data), ...(data.baseline ? [`Against ${headline(data.baseline)} Red has grown, and blue has shrunk.`] : [])];
  document.querySelector("header").append(...lines.map((line) => element("p", {}, line)),
    ...data.notes.map((note) => element("p", { class: "finding" }, note)));
  document.querySelector("main").append(table("Functions", ["Function", ...change("Change"), "Self", "Total", ...metrics],
    data.functions.map((one) => [one.name, ...change(format.percent(one.self_change)), share(one.self_share), share(one.total_share),
      ...metrics.map((name) => format.number(one.metrics[name]))])));
  if (data.lines.length) {
    document.querySelector("main").append(table("Lines", ["Line", "Self", "Function"],
      data.lines.map((one) => [`${one.file}:${one.line}`, share(one.self_share), one.function])));
  }
}

search.oninput = showMatches;
search.onkeydown = (event) => {
  const widest = event.key === "Enter" && outermostMatches().sort((a, b) => b.total - a.total)[0];
  if (!widest) return;
  event.preventDefault();
  zoom(widest);
};
document.getElementById("reset").onclick = showAll;
document.onkeydown = (event) => {
  if (event.key === "Escape") showAll();
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
};
window.onresize = draw;
buildTree();
addText();
draw();
