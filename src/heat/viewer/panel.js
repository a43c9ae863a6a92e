// Everything around the canvas: the heading, the legend, the ranking and the tooltip. Names come from the traced
// program, so they are only ever set as text.
/* global format, Trace */
/* exported Panel, byId, total */

const byId = (id) => document.getElementById(id);
const total = (sums) => sums.reduce((sum, each) => sum + each, 0);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

class Panel {
  constructor(trace, { onMark, onPick }) {
    const { source, count, read, lost, unit, startUnixMs, palette } = trace.description;
    Object.assign(this, { trace, onMark, onPick });
    this.unit = unit.replace(/^ns of /, "") || (trace.weight === count ? "samples" : "weight");
    this.isTime = unit.startsWith("ns of ");
    this.amount = this.isTime ? format.duration : format.weight;
    document.title = `${source} – heat map`;
    byId("source").textContent = byId("source").title = source;
    byId("facts").textContent = [
      (read > count ? `${format.count(count)} of ` : "") + format.plural(read, "sample"),
      format.plural(trace.bands.length, "block"),
      format.duration(trace.whole.right - 1),
      startUnixMs && `${new Date(startUnixMs).toLocaleDateString("sv")} ${format.clock(startUnixMs)}`,
    ].filter(Boolean).join(" · ");
    byId("lost").textContent = lost ? `· ${format.plural(lost, "sample")} lost` : "";
    const stops = palette.map((colour) => "#" + colour.toString(16).padStart(6, "0"));
    byId("ramp").style.background = `linear-gradient(90deg, ${stops.join()})`;
  }

  withUnit(weight) {
    if (this.unit === "weight") return `weight ${this.amount(weight)}`;
    return `${this.amount(weight)}${this.isTime ? " of" : ""} ${this.unit}`;
  }

  showLegend({ view, columns, low, high }, scale) {
    byId("cell").textContent = `${this.unit} per cell (${format.duration((view.right - view.left) / columns)} × 1 px)`;
    byId("low").textContent = this.amount(scale === "log" ? low : 0);
    byId("high").textContent = "≥ " + this.amount(high);
  }

  // A function that was compiled twice is one entry.
  rank(sums, matches) {
    const { bands } = this.trace, entries = new Map();
    const found = matches && new Set(bands.filter(matches).map((band) => band.firstCopy));
    for (const { index, firstCopy } of bands) {
      if (!(sums[index] > 0) || (found && !found.has(firstCopy))) continue;
      if (!entries.has(firstCopy)) entries.set(firstCopy, { band: bands[firstCopy], indexes: [], weight: 0 });
      entries.get(firstCopy).indexes.push(index);
      entries.get(firstCopy).weight += sums[index];
    }
    return [...entries.values()].sort((a, b) => b.weight - a.weight || a.band.index - b.band.index);
  }

  // Shares are of `whole`, a weight.
  showRanking({ title, shareOf, rectangle, sums, whole }, matches) {
    const MOST_ROWS = 60;
    const weight = total(sums);
    const entries = this.rank(sums, matches);
    const hadFocus = byId("ranking").contains(document.activeElement);
    byId("scope").textContent = title;
    byId("share-of").textContent = shareOf;
    byId("scope-facts").textContent = `${format.interval(rectangle.left, rectangle.right)}\n` +
      `${this.withUnit(weight)}, ${format.share(weight, this.trace.weight)} of the trace`;
    byId("ranking").replaceChildren(...entries.slice(0, MOST_ROWS).map((entry) => this.makeRow(entry, whole)));
    if (hadFocus) byId("map").focus({ preventScroll: true });
    if (entries.length > MOST_ROWS) byId("more").textContent = `and ${format.count(entries.length - MOST_ROWS)} more`;
    else byId("more").textContent = entries.length ? "" : matches ? "No name or address matches." : "No samples here.";
  }

  makeRow({ band, indexes, weight }, whole) {
    const where = band.isNamed ? `${format.fileName(band.module)} ${band.address}` : format.plural(band.size, "byte");
    const row = element("tr",
      element("td", element("div", band.label), element("small", where)),
      element("td", element("div", format.share(weight, whole)), element("small", this.amount(weight))));
    row.title = `${band.name}\n${band.module}`.trim();
    row.tabIndex = 0;
    row.style.setProperty("--share", `${100 * weight / whole}%`);
    row.onpointerenter = row.onfocus = () => this.onMark(indexes);
    row.onpointerleave = row.onblur = () => this.onMark([]);
    row.onclick = () => this.onPick(indexes);
    row.onkeydown = (event) => {
      const next = { ArrowUp: row.previousSibling || byId("find"), ArrowDown: row.nextSibling || row }[event.key];
      if (event.key === "Enter") this.onPick(indexes);
      if (!next) return;
      event.preventDefault();
      event.stopPropagation();
      next.focus();
    };
    return row;
  }

  // Describes the cell under the pointer, and returns the band that is heaviest in it.
  showTooltip(grid, { time, place }, pointer) {
    const { trace } = this;
    const { view, columns, rows } = grid;
    const column = Math.min(columns - 1, Math.floor((time - view.left) / (view.right - view.left) * columns));
    const slice = { ...trace.whole, left: Trace.columnEdge(grid, column), right: Trace.columnEdge(grid, column + 1) };
    const sums = trace.sum(slice);
    const reach = (view.bottom - view.top) / rows;
    const near = trace.bands.filter(({ index }) => trace.partOf(index, place - reach, place + reach) > 0);
    if (!near.length) return this.hideTooltip();

    const lead = (a, b) => sums[a.index] - sums[b.index] || trace.bandWeights[a.index] - trace.bandWeights[b.index];
    const band = near.reduce((best, each) => lead(each, best) > 0 ? each : best);
    const { startUnixMs } = trace.description;
    const inSlice = format.share(sums[band.index], total(sums));
    const facts = [band.name, band.module,
      `at ${trace.addressAt(band.index, place)}, ${format.plural(band.size, "byte")}`];
    const figures = [
      format.interval(slice.left, slice.right) + (startUnixMs ? ` (${format.clock(startUnixMs + time / 1e6)})` : ""),
      `${inSlice} of that time (${this.withUnit(sums[band.index])})`,
      `${format.share(trace.bandWeights[band.index], trace.weight)} of the whole trace`,
    ];
    const tooltip = byId("tooltip");
    tooltip.replaceChildren(...facts.map((text) => element("div", text.slice(0, 600))),
      ...figures.map((text) => Object.assign(element("div", text), { className: "figure" })));
    tooltip.hidden = false;
    const beside = (at, size, room) => `${Math.max(0, at + 16 + size < room ? at + 16 : at - 16 - size)}px`;
    tooltip.style.left = beside(pointer.clientX, tooltip.offsetWidth, innerWidth);
    tooltip.style.top = beside(pointer.clientY, tooltip.offsetHeight, innerHeight);
    return band;
  }

  hideTooltip() {
    byId("tooltip").hidden = true;
    return null;
  }
}
