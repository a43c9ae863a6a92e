// Charts. A line is { label, colour, points }, and a point { x, y, margin }.
/* global Chart, element, format */
/* exported chart, drawCharts */

const figures = [];
const colourOf = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Colours are read from the style sheet, where each must have six digits, so that two more make it translucent.
function datasets(line, { isStacked, isBars }, place) {
  const colour = colourOf(`line-${line.colour}`);
  const own = { label: line.label, data: line.points, borderColor: colour, borderWidth: isBars ? 0 : 1.5,
    backgroundColor: isStacked ? `${colour}99` : colour, pointRadius: line.points.length < 40 ? 2 : 0,
    fill: isStacked && (place ? "-1" : "origin") };
  const edge = (sign) => ({ label: "", borderWidth: 0, pointRadius: 0, pointHoverRadius: 0,
    data: line.points.map(({ x, y, margin }) => ({ x, y: y === null ? null : y + sign * margin })) });
  return line.points.some((point) => point.margin) && !isStacked
    ? [own, edge(-1), { ...edge(1), fill: "-1", backgroundColor: `${colour}44` }] : [own];
}

function describe({ lines, looks }, x) {
  const nearest = (points) => points.reduce((best, point) => (Math.abs(point.x - x) < Math.abs(best.x - x) ? point : best));
  const values = lines.map((line) => {
    const { y, margin } = nearest(line.points);
    return `${lines.length > 1 ? `${line.label} ` : ""}${format.withMargin(y, margin)}`;
  });
  return `${looks.nameOf(x)}: ${values.join(", ")}`;
}

function pointAt(figure, index) {
  figure.index = Math.max(0, Math.min(figure.xs.length - 1, index));
  figure.readout.textContent = describe(figure, figure.xs[figure.index]);
  figure.drawn.draw();
}

function cursor(figure) {
  return { id: "cursor", afterDraw({ ctx, scales, chartArea }) {
    if (figure.index < 0) return;
    ctx.fillStyle = colourOf("faint");
    ctx.fillRect(scales.x.getPixelForValue(figure.xs[figure.index]), chartArea.top, 1, chartArea.height);
  } };
}

function draw(figure) {
  const { lines, looks, canvas, xs } = figure;
  const axis = (callback) => ({ grid: { color: colourOf("rule") }, ticks: { color: colourOf("faint"), maxTicksLimit: 6, maxRotation: 0, callback } });
  const follow = (event) => {
    const x = figure.drawn.scales.x.getValueForPixel(event.x);
    pointAt(figure, xs.reduce((best, one, index) => (Math.abs(one - x) < Math.abs(xs[best] - x) ? index : best), 0));
  };
  const x = { ...axis(looks.tickOf), type: "linear", bounds: "data", offset: Boolean(looks.isBars) };
  x.ticks.precision = looks.isCounted ? 0 : undefined;
  figure.drawn?.destroy();
  figure.drawn = new Chart(canvas, {
    type: looks.isBars ? "bar" : "line",
    data: { datasets: lines.flatMap((line, place) => datasets(line, looks, place)) },
    options: { animation: false, maintainAspectRatio: false, parsing: false, onHover: follow,
      scales: { x, y: { ...axis(format.number), stacked: looks.isStacked, beginAtZero: true, max: looks.isStacked ? 1 : undefined } },
      plugins: { tooltip: { enabled: false },
        legend: { display: lines.length > 1, onClick: null, labels: { color: colourOf("ink"), boxWidth: 12, filter: (item) => item.text } } } },
    plugins: [cursor(figure)],
  });
}

function onKey(figure, event) {
  const index = { ArrowLeft: figure.index - 1, ArrowRight: figure.index + 1, Home: 0, End: Infinity,
    PageUp: figure.index - 10, PageDown: figure.index + 10 }[event.key];
  if (index === undefined) return;
  event.preventDefault();
  pointAt(figure, index);
}

function chart(title, help, lines, looks) {
  const canvas = element("canvas", { tabindex: 0, role: "img", "aria-label": `${title}. The arrow keys read its points.` });
  const xs = [...new Set(lines.flatMap((line) => line.points.map((point) => point.x)))].sort((a, b) => a - b);
  const figure = { lines, looks, canvas, xs, index: -1, readout: element("output", {}) };
  canvas.addEventListener("keydown", (event) => onKey(figure, event));
  figures.push(figure);
  return element("figure", { "data-title": title },
    element("figcaption", {}, element("h3", {}, title), element("p", { class: "faint" }, help || "")),
    element("div", { class: "plot" }, canvas), figure.readout);
}

// Call it once the charts are in the page.
function drawCharts() {
  figures.forEach(draw);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawCharts;
}
