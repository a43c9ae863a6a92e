// The state of the page, and what the mouse, fingers and keys do to it.
/* global Trace, Plot, Panel, byId, total */

const SHORTEST_NS = 100;
const THINNEST = 1e-9;
const QUICK_BIN_MS = 12; // up to this, every frame is binned anew
const REST_MS = 90; // else binning waits until a gesture has rested this long
const CLICK_PIXELS = 4;
const LEVEL_SLOPE = 0.1, LEVEL_PIXELS = 24; // how far a hand may stray from a level stroke
const KEY_STEP = 0.05; // of the view's width

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const choice = (name) => document.querySelector(`[name=${name}]:checked`).value;

// Moves and stretches an interval until it lies between 0 and `end`.
function confine(from, to, least, end) {
  const length = Math.min(Math.max(to - from, least), end);
  const start = clamp((from + to - length) / 2, 0, end - length);
  return length >= end * (1 - 1e-9) ? [0, end] : [start, start + length];
}

class Viewer {
  constructor(trace) {
    Object.assign(this, { trace, view: trace.whole, selection: null, marked: [], picked: [], drag: null, binMs: 0 });
    this.fingers = new Map();
    for (const name of ["rows", "scale"]) {
      document.querySelector(`[name=${name}][value=${trace.description[name]}]`).checked = true;
    }
    this.plot = new Plot(byId("map"), trace);
    this.panel = new Panel(trace, { onMark: (bands) => this.mark(bands), onPick: (bands) => this.showBands(bands) });
    this.listenToMap();
    this.listenToControls();
    this.rebin();
  }

  get matches() {
    const wanted = byId("find").value.trim().toLowerCase();
    return wanted ? Trace.matcher(wanted) : null;
  }

  rebin() {
    const start = performance.now();
    const { plot, view } = this;
    clearTimeout(this.restTimer);
    plot.show(this.trace.bin(view, plot.area.width, plot.area.height), choice("scale"), this.matches);
    this.panel.showLegend(plot.grid, choice("scale"));
    this.updateRanking();
    plot.draw(this);
    this.binMs = performance.now() - start;
  }

  // A search looks in the selection, and else in the whole trace: what it seeks is seldom in view.
  chooseScope() {
    const { selection, trace, matches, plot: { grid } } = this;
    const sums = selection && trace.sum(selection);
    if (selection && (!matches || trace.bands.some((band) => sums[band.index] > 0 && matches(band)))) {
      return { title: "Hottest in the selection", shareOf: "Of selection", rectangle: selection, sums, whole: total(sums) };
    }
    if (matches) {
      return { title: "Matches in the whole trace", shareOf: "Of trace", rectangle: trace.whole, sums: trace.bandWeights,
        whole: trace.weight };
    }
    const whole = grid.view.top === 0 && grid.view.bottom === 1 ? grid.weight : total(trace.sum({ ...grid.view, top: 0, bottom: 1 }));
    return { title: "Hottest in view", shareOf: "Of this time", rectangle: grid.view, sums: grid.sums, whole };
  }

  updateRanking() {
    const isWhole = Object.keys(this.view).every((edge) => this.view[edge] === this.trace.whole[edge]);
    this.panel.showRanking(this.chooseScope(), this.matches);
    byId("selection-buttons").hidden = !this.selection;
    byId("zoom-out").disabled = isWhole;
    byId("reset").disabled = isWhole && !this.selection && !this.matches;
  }

  redraw() {
    this.frame = this.frame || requestAnimationFrame(() => {
      this.frame = 0;
      if (this.plot.grid.view !== this.view && this.binMs < QUICK_BIN_MS) this.rebin();
      else this.plot.draw(this);
    });
  }

  setView(wanted) {
    const [left, right] = confine(wanted.left, wanted.right, SHORTEST_NS, this.trace.whole.right);
    const [top, bottom] = confine(wanted.top, wanted.bottom, THINNEST, 1);
    this.view = { left, right, top, bottom };
    this.panel.hideTooltip();
    clearTimeout(this.restTimer);
    this.restTimer = setTimeout(() => this.rebin(), REST_MS);
    this.redraw();
  }

  // A factor below 1 zooms in. The point stays where it is on the screen.
  zoom(timeFactor, placeFactor, point) {
    const { left, right, top, bottom } = this.view;
    const { time, place } = point || { time: (left + right) / 2, place: (top + bottom) / 2 };
    this.setView({ left: time - (time - left) * timeFactor, right: time + (right - time) * timeFactor,
      top: place - (place - top) * placeFactor, bottom: place + (bottom - place) * placeFactor });
  }

  // Towards the function that was picked last, if it is in view.
  zoomIn() {
    const { trace, view } = this;
    const shown = this.picked.filter((band) => trace.partOf(band, view.top, view.bottom) > 0);
    const band = shown.sort((a, b) => trace.bandWeights[b] - trace.bandWeights[a])[0];
    const time = trace.middleTime([band], view);
    if (time === undefined) return this.zoom(0.5, 0.5);
    const place = (Math.max(trace.tops[band], view.top) + Math.min(trace.bottoms[band], view.bottom)) / 2;
    const [across, down] = [(view.right - view.left) / 4, (view.bottom - view.top) / 4];
    this.setView({ left: time - across, right: time + across, top: place - down, bottom: place + down });
  }

  showAll() {
    byId("find").value = "";
    this.selection = null;
    this.picked = [];
    this.setView(this.trace.whole);
  }

  // Starts a selection of time at the view's left edge, or moves its end.
  stretchSelection(steps) {
    const { view } = this, step = steps * KEY_STEP * (view.right - view.left);
    const old = this.selection || { ...view, right: view.left };
    const right = Math.min(old.right + step, view.right);
    this.select(right - old.left > Math.abs(step) / 2 ? { ...old, right } : null);
  }

  // Moves the selection if there is one, and else the view.
  step(steps) {
    const { view, selection } = this;
    if (!selection) return this.pan(0.2 * steps, 0);
    const step = steps * KEY_STEP * (view.right - view.left);
    const [left, right] = confine(selection.left + step, selection.right + step, 0, this.trace.whole.right);
    this.select({ ...selection, left, right });
  }

  // By parts of the view's width and height.
  pan(across, down) {
    const { left, right, top, bottom } = this.view;
    const [time, place] = [across * (right - left), down * (bottom - top)];
    this.setView({ left: left + time, right: right + time, top: top + place, bottom: bottom + place });
  }

  select(selection) {
    this.selection = selection;
    this.updateRanking();
    this.redraw();
  }

  zoomToSelection() {
    if (!this.selection) return;
    this.setView(this.selection);
    this.select(null);
  }

  mark(bands) {
    this.marked = bands;
    this.redraw();
  }

  showBands(bands) {
    const top = this.trace.tops[bands[0]];
    const bottom = bands.reduce((lowest, band) => Math.max(lowest, this.trace.bottoms[band]), top);
    const times = this.trace.middleTime(bands, this.view) === undefined ? this.trace.whole : this.view;
    Object.assign(this, { marked: [], picked: bands });
    this.setView({ ...times, top: top - (bottom - top), bottom: bottom + (bottom - top) });
  }

  // The nearest point of the plot, and whether the pointer is really on one of the axes.
  pointAt(event) {
    const { area, canvas } = this.plot;
    const { left, right, top, bottom } = this.view;
    const corner = canvas.getBoundingClientRect();
    const across = (event.clientX - corner.left - area.left) / area.width;
    const down = (event.clientY - corner.top - area.top) / area.height;
    return { time: left + clamp(across, 0, 1) * (right - left), place: top + clamp(down, 0, 1) * (bottom - top),
      onAddressAxis: across < 0, onTimeAxis: down > 1 };
  }

  pans(event, point) {
    if (event.button === 1 || point.onAddressAxis || point.onTimeAxis) return true;
    return (choice("drag") === "pan") !== event.shiftKey;
  }

  onWheel(event) {
    const point = this.pointAt(event);
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [dx, dy] = [event.deltaX * pixels, event.deltaY * pixels];
    const factor = Math.exp(clamp((dy || dx) * (event.ctrlKey ? 0.01 : 0.003), -0.5, 0.5));
    event.preventDefault();
    if (event.ctrlKey) this.zoom(factor, factor, point);
    else if (event.shiftKey || point.onAddressAxis) this.zoom(1, factor, point);
    else if (Math.abs(dx) > Math.abs(dy)) this.pan(dx / this.plot.area.width, 0);
    else this.zoom(factor, 1, point);
  }

  onPointerDown(event) {
    if (event.pointerType === "touch") this.fingers.set(event.pointerId, event);
    if (this.fingers.size > 1 && this.drag) {
      this.selection = this.drag.oldSelection;
      this.drag = null;
    }
    if (event.button > 1 || !event.isPrimary) return;
    const point = this.pointAt(event);
    this.drag = { point, first: event, last: event, pans: this.pans(event, point), moved: false, oldSelection: this.selection };
    this.plot.canvas.setPointerCapture(event.pointerId);
  }

  // The point under the other finger stays where it is.
  pinch(event) {
    const before = this.fingers.get(event.pointerId);
    const other = [...this.fingers.values()].find((finger) => finger !== before);
    const gap = (finger) => Math.max(Math.hypot(finger.clientX - other.clientX, finger.clientY - other.clientY), 1);
    this.fingers.set(event.pointerId, event);
    this.zoom(gap(before) / gap(event), gap(before) / gap(event), this.pointAt(other));
  }

  onPointerMove(event) {
    const { drag, plot } = this;
    if (this.fingers.size > 1 && this.fingers.has(event.pointerId)) return this.pinch(event);
    if (this.fingers.has(event.pointerId)) this.fingers.set(event.pointerId, event);
    if (!event.isPrimary) return;
    if (!drag) return this.hover(event);
    const distance = Math.hypot(event.clientX - drag.first.clientX, event.clientY - drag.first.clientY);
    drag.moved = drag.moved || distance > CLICK_PIXELS;
    if (!drag.moved) return;
    this.panel.hideTooltip();
    this.mark([]);
    if (drag.pans) {
      this.pan((drag.last.clientX - event.clientX) / plot.area.width,
        (drag.last.clientY - event.clientY) / plot.area.height);
    } else {
      // A level stroke means a stretch of time, at every address.
      const [from, to] = [drag.point, this.pointAt(event)];
      const slack = clamp(LEVEL_SLOPE * Math.abs(event.clientX - drag.first.clientX), CLICK_PIXELS, LEVEL_PIXELS);
      const isLevel = Math.abs(event.clientY - drag.first.clientY) <= slack;
      this.selection = { left: Math.min(from.time, to.time), right: Math.max(from.time, to.time),
        top: isLevel ? this.view.top : Math.min(from.place, to.place),
        bottom: isLevel ? this.view.bottom : Math.max(from.place, to.place) };
    }
    drag.last = event;
  }

  onPointerUp(event) {
    const { drag } = this;
    this.drag = null;
    this.fingers.delete(event.pointerId);
    if (drag && !(drag.moved && drag.pans)) this.select(drag.moved ? this.selection : null);
    if (drag && !drag.moved) this.hover(event);
  }

  hover(event) {
    const point = this.pointAt(event);
    const isReady = !point.onTimeAxis && this.plot.grid.view === this.view;
    const band = isReady ? this.panel.showTooltip(this.plot.grid, point, event) : this.panel.hideTooltip();
    this.plot.canvas.style.cursor = this.pans(event, point) ? "grab" : "crosshair";
    this.mark(band ? [band.index] : []);
  }

  onKey(event) {
    const action = {
      "ArrowLeft": () => (event.shiftKey ? this.stretchSelection(-1) : this.step(-1)),
      "ArrowRight": () => (event.shiftKey ? this.stretchSelection(1) : this.step(1)),
      "ArrowUp": () => this.pan(0, -0.2),
      "ArrowDown": () => this.pan(0, 0.2),
      "+": () => this.zoomIn(),
      "=": () => this.zoomIn(),
      "-": () => this.zoom(2, 2),
      "0": () => this.showAll(),
      "z": () => this.zoomToSelection(),
      "/": () => byId("find").focus(),
      "Escape": () => this.select(null),
    }[event.key];
    const isTaken = event.target.type === "search" || (event.target.type === "radio" && event.key.startsWith("Arrow"));
    if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  onSearchKey(event) {
    const first = byId("ranking").firstChild;
    if (!["Enter", "ArrowDown", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter" && first) first.click();
    (event.key === "ArrowDown" && first || this.plot.canvas).focus();
  }

  listenToMap() {
    const { canvas } = this.plot;
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.onpointerdown = (event) => this.onPointerDown(event);
    canvas.onpointermove = (event) => this.onPointerMove(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.onPointerUp(event);
    canvas.onpointerleave = () => {
      this.panel.hideTooltip();
      this.mark([]);
    };
    canvas.ondblclick = () => this.showAll();
    new ResizeObserver(() => this.plot.resize() && this.rebin()).observe(canvas);
  }

  listenToControls() {
    document.addEventListener("keydown", (event) => this.onKey(event));
    byId("zoom-in").onclick = () => this.zoomIn();
    byId("zoom-out").onclick = () => this.zoom(2, 2);
    byId("reset").onclick = () => this.showAll();
    byId("zoom-selection").onclick = () => this.zoomToSelection();
    byId("clear-selection").onclick = () => this.select(null);
    byId("find").onkeydown = (event) => this.onSearchKey(event);
    byId("find").oninput = byId("scale").onchange = () => this.rebin();
    byId("drag").onchange = () => {
      byId("other-drag").textContent = choice("drag") === "pan" ? "select" : "pan";
    };
    byId("rows").onchange = () => {
      this.trace.setRows(choice("rows"));
      this.selection = null;
      this.view = { ...this.view, top: 0, bottom: 1 };
      this.rebin();
    };
  }
}

window.viewer = new Viewer(new Trace(JSON.parse(byId("description").textContent), byId("samples").textContent));
