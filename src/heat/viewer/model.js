// The trace, and sums over rectangles of it. A rectangle is {left, right, top, bottom}: nanoseconds from the first
// sample, and places on the address axis, which runs from 0 to 1. Its right and bottom edges are outside it.
/* exported Trace */
"use strict";

// The picture (grid.c) bins in the same way.
const SAMPLES_PER_COLUMN = 32;
const FEWEST_COLUMNS = 40;
const NARROWEST_LOG_RANGE = 16;
const SHARE_ABOVE_SCALE = 0.05;
const SHARE_BELOW_SCALE = 0.002;

// Calls back with the three numbers of each sample; page.c packs them.
function unpack(text, count, onSample) {
  const LAST = ">".charCodeAt(0);
  const MORE = "^".charCodeAt(0);
  const bytes = new TextEncoder().encode(text);
  let at = 0;
  const next = () => {
    let value = 0;
    let factor = 1;
    for (; bytes[at] >= MORE; factor *= 32) value += (bytes[at++] - MORE) * factor;
    return value + (bytes[at++] - LAST) * factor;
  };
  for (let i = 0; i < count; i++) onSample(i, next(), next(), next());
}

// A little of the weight is left beyond each end of the scale, so that a stray cell does not flatten the rest.
function chooseScale(cells, total) {
  const STEPS_PER_DOUBLING = 8;
  const weights = new Float64Array(256 * STEPS_PER_DOUBLING);
  const highest = new Float64Array(weights.length);
  const single = new Float32Array(1);
  const bits = new Uint32Array(single.buffer);
  for (let i = 0; i < cells.length; i++) {
    const cell = cells[i];
    if (cell <= 0) continue;
    single[0] = cell;
    const step = bits[0] >>> 20; // a float's exponent and first three bits: a cheap logarithm
    weights[step] += cell;
    if (cell > highest[step]) highest[step] = cell;
  }
  let [low, high] = [1, 1];
  for (let step = weights.length - 1, above = 0; step >= 0 && above <= total * (1 - SHARE_BELOW_SCALE); step--) {
    low = highest[step] || low;
    if (above <= total * SHARE_ABOVE_SCALE) high = low;
    above += weights[step];
  }
  return { low: Math.min(low, high / NARROWEST_LOG_RANGE), high };
}

class Trace {
  constructor(description, packedSamples) {
    this.description = description;
    this.bands = description.bands.map(([name, label, module, address, size, ...rest], index) => ({
      index, address, size, firstCopy: rest[rest.length - 1],
      isNamed: name !== "", name: name || address, label: label || name || address,
      module: description.modules[module] || "",
    }));
    this.times = new Float64Array(description.count);
    this.weights = new Float64Array(description.count);
    this.bandOf = new Uint32Array(description.count);
    this.bandWeights = new Float64Array(this.bands.length);
    let time = 0;
    let weight = 0;
    unpack(packedSamples, description.count, (i, wait, band, change) => {
      this.times[i] = time += wait;
      this.weights[i] = weight += change % 2 ? (1 - change) / 2 : change / 2;
      this.bandOf[i] = band;
      this.bandWeights[band] += weight;
    });
    this.weight = this.bandWeights.reduce((sum, each) => sum + each, 0);
    this.whole = { left: 0, right: Math.max(time + 1, time * (1 + 1e-12)), top: 0, bottom: 1 };
    this.setRows(description.rows);
  }

  setRows(rows) {
    const field = rows === "heat" ? 5 : 7;
    this.tops = Float64Array.from(this.description.bands, (band) => band[field]);
    this.bottoms = Float64Array.from(this.description.bands, (band) => band[field + 1]);
  }

  // The index of the first sample at or after a time.
  indexAt(time) {
    let low = 0;
    let high = this.times.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.times[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  // The part of a band's bytes that lies between two places on the axis.
  partOf(band, top, bottom) {
    const from = this.tops[band];
    const to = this.bottoms[band];
    if (from >= top && to <= bottom) return 1;
    return Math.max(0, Math.min(to, bottom) - Math.max(from, top)) / (to - from) || 0;
  }

  // Each band's weight inside a rectangle.
  sum({ left, right, top, bottom }) {
    const { bandOf, weights } = this;
    const sums = new Float64Array(this.bands.length);
    for (let i = this.indexAt(left), end = this.indexAt(right); i < end; i++) sums[bandOf[i]] += weights[i];
    return sums.map((sum, band) => sum && sum * this.partOf(band, top, bottom));
  }

  // The time that halves some bands' weight in a rectangle's stretch of time; undefined if they have none there.
  middleTime(bands, { left, right }) {
    const wanted = new Set(bands), first = this.indexAt(left), end = this.indexAt(right);
    let half = 0;
    for (let i = first; i < end; i++) if (wanted.has(this.bandOf[i])) half += this.weights[i] / 2;
    for (let i = first; i < end; i++) if (wanted.has(this.bandOf[i]) && (half -= this.weights[i]) <= 0) return this.times[i];
    return undefined;
  }

  // Tells the bands whose name or file holds the text, or that hold it as an address.
  static matcher(text) {
    const address = /^(0x[0-9a-f]+|[0-9a-f]{4,})$/.test(text) ? BigInt(`0x${text.replace("0x", "")}`) : null;
    const holds = (band) => address >= BigInt(band.address) && address < BigInt(band.address) + BigInt(band.size);
    return (band) => `${band.name}\n${band.module}`.toLowerCase().includes(text) || (address !== null && holds(band));
  }

  // Cuts a rectangle into cells, column after column, which add up to the weight inside it.
  bin(view, mostColumns, rows) {
    const { bandOf, weights } = this;
    let i = this.indexAt(view.left);
    const wanted = Math.floor((this.indexAt(view.right) - i) / SAMPLES_PER_COLUMN);
    const columns = Math.min(mostColumns, Math.max(wanted, FEWEST_COLUMNS));
    const grid = { view, columns, rows, cells: new Float64Array(columns * rows) };
    const sums = new Float64Array(this.bands.length);
    const inColumn = new Float64Array(this.bands.length);
    const touched = new Uint32Array(this.bands.length);
    for (let column = 0; column < columns; column++) {
      let nTouched = 0;
      for (const end = this.indexAt(Trace.columnEdge(grid, column + 1)); i < end; i++) {
        const band = bandOf[i];
        if (inColumn[band] === 0 && weights[i] > 0) touched[nTouched++] = band;
        inColumn[band] += weights[i];
      }
      while (nTouched) {
        const band = touched[--nTouched];
        sums[band] += this.spread(grid, column, band, inColumn[band]);
        inColumn[band] = 0;
      }
    }
    const weight = sums.reduce((sum, each) => sum + each, 0);
    return { ...grid, sums, weight, ...chooseScale(grid.cells, weight) };
  }

  static columnEdge({ view, columns }, column) {
    return column === columns ? view.right : view.left + (view.right - view.left) * column / columns;
  }

  // Shares a weight evenly among the rows of its band, and returns the part that is in view.
  spread({ view, rows, cells }, column, band, weight) {
    const rowsPerUnit = rows / (view.bottom - view.top);
    const top = (this.tops[band] - view.top) * rowsPerUnit;
    const bottom = (this.bottoms[band] - view.top) * rowsPerUnit;
    const first = Math.max(0, Math.floor(top));
    if (bottom < 0 || top >= rows) return 0;
    if (top >= 0 && bottom <= first + 1) {
      cells[column * rows + first] += weight;
      return weight;
    }
    const perRow = weight / (bottom - top);
    for (let row = first; row < rows && row < bottom; row++) {
      cells[column * rows + row] += perRow * (Math.min(bottom, row + 1) - Math.max(top, row));
    }
    return perRow * (Math.min(bottom, rows) - Math.max(top, 0));
  }

  addressAt(band, place) {
    const { address, size } = this.bands[band];
    const part = (place - this.tops[band]) / (this.bottoms[band] - this.tops[band]) || 0;
    const offset = Math.min(Math.max(Math.floor(part * size), 0), size - 1);
    return "0x" + (BigInt(address) + BigInt(offset)).toString(16);
  }
}
