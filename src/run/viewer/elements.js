// Elements and numbers. Text from a run only ever becomes a text node.
/* exported element, format, table */

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const format = {
  isKnown: (value) => value !== null && value !== undefined,

  number(value) {
    if (!format.isKnown(value)) return "–";
    const notation = Math.abs(value) >= 1e4 ? "compact" : "standard";
    return value.toLocaleString("en-US", { notation, maximumSignificantDigits: 4 }).replace("K", "k").replace("B", "G");
  },

  withMargin: (value, margin) => format.number(value) + (margin ? ` ± ${format.number(Number(margin.toPrecision(2)))}` : ""),

  percent: (share) => (format.isKnown(share) ? `${share < 0 ? "" : "+"}${(100 * share).toFixed(Math.abs(share) < 0.01 ? 2 : 1)}%` : "–"),

  duration(seconds) {
    if (!format.isKnown(seconds)) return "–";
    const [unit, size] = seconds >= 7200 ? ["h", 3600] : seconds >= 300 ? ["min", 60] : ["s", 1];
    return `${Number((seconds / size).toPrecision(3))} ${unit}`;
  },
};

// Each row is its name and then its cells: texts, or [text, class].
function table(caption, headings, rows) {
  const cell = (content) => (Array.isArray(content) ? element("td", { class: content[1] }, content[0]) : element("td", {}, content));
  return element("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": caption },
    element("table", {}, element("caption", {}, caption),
      element("thead", {}, element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)))),
      element("tbody", {}, ...rows.map(([name, ...cells]) => element("tr", {}, element("th", { scope: "row" }, name), ...cells.map(cell))))));
}
