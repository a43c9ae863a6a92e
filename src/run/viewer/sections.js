// The page's sections, from the same JSON that `pmuctl report --json` prints.
/* global chart, drawCharts, element, format, table */

const report = JSON.parse(document.getElementById("data").textContent);
const { runs } = report;
const TOPDOWN = { topdown_retiring_ratio: "Retiring", topdown_bad_speculation_ratio: "Bad speculation",
  topdown_frontend_bound_ratio: "Frontend-bound", topdown_backend_bound_ratio: "Backend-bound" };
const FACTS = { core: "Core", midr: "Core's ID (MIDR)", model: "Model", cpus: "CPUs", platform: "Platform", kernel: "Kernel",
  page_size: "Page size", virtualized: "Guest", counts: "Counts", modes: "Modes" };

const namesIn = (kind) => [...new Set(runs.flatMap((run) => Object.keys(run[kind])))];
const entryOf = (entries, name) => (Object.hasOwn(entries, name) ? entries[name] : undefined);
const ofRun = (title, run) => (runs.length > 1 ? `${title}: ${run.file}` : title);
const grid = (charts) => (charts.length ? [element("div", { class: "grid" }, ...charts)] : []);

function findings() {
  const card = ({ title, evidence, advice }, run) => element("div", { class: "finding" },
    element("h3", {}, run ? ofRun(title, run) : title),
    element("p", {}, evidence.replace(/^at /, "At ").replace(/([^.])$/, "$1.")), element("p", {}, advice));
  const notes = new Set([...runs, ...report.comparisons].flatMap((one) => one.notes));
  return [...report.findings.map((finding) => card(finding)),
    ...runs.flatMap((run) => run.findings.map((finding) => card(finding, run))),
    ...[...notes].map((note) => element("p", { class: "faint" }, note))];
}

function hosts() {
  const row = (name, of) => [name, ...runs.map((run) => of(run) ?? "–")];
  return [table("What was counted", ["", ...runs.map((run) => run.file)], [
    row("Started", (run) => run.started && new Date(1000 * run.started).toISOString().replace("T", " ").replace(/\..*/, " UTC")),
    row("Length", (run) => format.duration(run.seconds)),
    ...namesIn("host").map((fact) => row(entryOf(FACTS, fact) || fact, (run) => entryOf(run.host, fact)))])];
}

function numbersOf(kind, caption) {
  const value = (entry) => (entry ? format.withMargin(entry.value, entry.margin) : "–");
  const change = (entry) => (!entry ? ["–", "–", "–"] : [format.percent(entry.change),
    entry.low === null ? "–" : `${format.percent(entry.low)} to ${format.percent(entry.high)}`, [entry.verdict, entry.verdict]]);
  const rows = namesIn(kind).map((name) => [name, ...runs.flatMap((run, place) => [value(entryOf(run[kind], name)),
    ...(place ? change(entryOf(report.comparisons[place - 1][kind], name)) : [])])]);
  const headings = runs.flatMap((run, place) => [run.file, ...(place ? ["Change", "95% interval", "Verdict"] : [])]);
  return rows.length ? [table(caption, ["Name", ...headings], rows)] : [];
}

const numbers = () => [element("p", { class: "faint" }, "Each ± is half of the mean's 95% interval."),
  ...numbersOf("metrics", "Metrics"), ...numbersOf("events", report.events_per === "run" ? "Events in a run" : "Events a second")];

function lineOf(run, name, label, colour) {
  const { values, margins } = run.metrics[name];
  return { label, colour, points: run.times.map((x, at) => ({ x, y: values[at], margin: margins[at] })) };
}

const timeAxis = (run) => (run.has_repeats ? { tickOf: String, nameOf: (x) => `Repeat ${x}`, isCounted: true }
  : { tickOf: format.duration, nameOf: (x) => `At ${format.duration(x)}` });

function topdown() {
  const whole = runs.filter((run) => run.times.length > 1 && Object.keys(TOPDOWN).every((name) => run.metrics[name]));
  return grid(whole.map((run) => chart(ofRun("Top-down", run), "Shares of the pipeline's slots.",
    Object.entries(TOPDOWN).map(([name, label], place) => lineOf(run, name, label, [2, 3, 0, 1][place])),
    { ...timeAxis(run), isStacked: true })));
}

// Seconds and repeats cannot share an axis.
function overTime() {
  const charts = [false, true].flatMap((hasRepeats) => namesIn("metrics").flatMap((name) => {
    const having = runs.filter((run) => run.has_repeats === hasRepeats && run.times.length > 1 && entryOf(run.metrics, name));
    return having.length ? [chart(name, having[0].metrics[name].help,
      having.map((run) => lineOf(run, name, run.file, runs.indexOf(run))), timeAxis(having[0]))] : [];
  }));
  return charts.length ? [element("p", { class: "faint" },
    "A band is the 95% interval of multiplexing. Point at a chart, or Tab to it and use the arrow keys, to read it."), ...grid(charts)] : [];
}

function cpus() {
  const bars = (title, help, key) => chart(title, help, runs.filter((run) => run.cpus.length).map((run) => ({
    label: run.file, colour: runs.indexOf(run), points: run.cpus.map((cpu) => ({ x: Number(cpu.name), y: cpu[key] })) })),
  { tickOf: String, nameOf: (x) => `CPU ${x}`, isBars: true, isCounted: true });
  return runs.some((run) => run.cpus.length)
    ? grid([bars("Load by CPU", "Cycles a second.", "cycles_per_second"), bars("IPC by CPU", "Instructions per cycle.", "ipc")]) : [];
}

const cgroups = () => runs.filter((run) => run.cgroups.length).map((run) => table(ofRun("The busiest cgroups", run),
  ["Cgroup", "Cycles a second", "IPC", "Backend stalls", "Last-level MPKI"],
  run.cgroups.map((one) => [one.name, ...[one.cycles_per_second, one.ipc, one.backend_stall_ratio, one.last_level_mpki].map(format.number)])));

for (const [title, make] of Object.entries({ Findings: findings, "Top-down": topdown, "Over time": overTime, CPUs: cpus,
  Cgroups: cgroups, Numbers: numbers, Hosts: hosts })) {
  const content = make(), id = title.toLowerCase().replace(" ", "-");
  if (!content.length) continue;
  document.querySelector("nav").append(element("a", { href: `#${id}` }, title));
  document.querySelector("main").append(element("section", { id }, element("h2", {}, title), ...content));
}
document.title = `PMU report: ${runs.map((run) => run.file).join(", ")}`;
drawCharts();
