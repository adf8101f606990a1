"use strict";
const [BARS, RUNS_AT_A_GLANCE] = ["▁▂▃▄▅▆▇█", 20];
const dateOf = (id) => id.replace(/(....)(..)(..)T(..)(..).*/, "$1-$2-$3 $4:$5");
// What the run-by-run chart has for each place along its axis, and the place that is being read.
let [captions, pointed] = [[], 0];

function sparkline(medians) {
  const recent = medians.slice(-RUNS_AT_A_GLANCE);
  const most = Math.max(...recent);
  return recent.map((median) => BARS[Math.round((median / most) * (BARS.length - 1))]).join("");
}

function pointAt(place) {
  pointed = Math.max(0, Math.min(captions.length - 1, place));
  byId("point").textContent = captions[pointed];
  const marked = { type: "rect", x0: pointed - 0.4, x1: pointed + 0.4, yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: "#8883", line: { width: 0 } };
  const plot = byId("nights").firstChild;
  Plotly.relayout(plot, { shapes: [...plot.layout.shapes.filter((shape) => shape.type === "line"), marked] });
}

function drawRuns(name, series, { runs, changes }) {
  const numbers = Object.keys(runs).map(Number);
  const places = new Map(numbers.map((number, place) => [number, place]));
  const medians = new Map(series.runs.map((number, index) => [number, series.medians[index]]));
  const gaps = new Map(series.gaps);
  const figureOf = (number) => (medians.has(number) ? inUnits(medians.get(number), series.unit) : (gaps.get(number) ?? "no figure here"));
  captions = numbers.map((number) => {
    const [id, version, label, commit] = runs[number];
    const facts = [`run ${id}`, label && `label ${label}`, `${dateOf(id)} UTC`, commit ? `commit ${commit}` : `driver ${version}`];
    return `${figureOf(number)}: ${facts.filter(Boolean).join(", ")}`;
  });
  const all = [
    { name: "median", points: series.runs.map((number, index) => [places.get(number), series.medians[index], series.lows[index], series.highs[index], " "]) },
    { name: "no number", points: series.gaps.map(([number]) => [places.get(number), 0, null, null, " "]) },
    { name: "a step", points: series.steps.map(([number]) => [places.get(number), medians.get(number), null, null, " "]) },
  ];
  const plot = draw(byId("nights"), {
    id: "history",
    title: `${name}: ${byId("line").selectedOptions[0].text}`,
    names: numbers.map((number) => runs[number][3].slice(0, 10) || dateOf(runs[number][0]).slice(0, 10)),
    y: { label: series.unit === "seconds" ? `time per ${series.per}` : series.unit, unit: series.unit },
    series: all.filter(({ points }) => points.length),
    dividers: changes.map(([number]) => places.get(number) - 0.5),
    isUnjoined: ["no number", "a step"],
    isQuiet: true,
  });
  for (const event of ["plotly_hover", "plotly_click"]) {
    plot.removeAllListeners(event);
    plot.on(event, ({ points }) => points[0].x !== pointed && pointAt(points[0].x));
  }
  pointAt(numbers.length - 1);
}

function drawVersions(name, { versions, unit, per }) {
  const points = versions.map(([, median, low, high, count], place) => [place, median, low, high, `${inUnits(median, unit)}, over ${count} runs`]);
  const y = { label: unit === "seconds" ? `time per ${per}` : unit, unit };
  draw(byId("versions"), versions.length ? { id: "versions", title: name, names: versions.map(([version]) => version), y, series: [{ name: "median", points }] } : null);
}

function showCase(line, name) {
  const series = line.cases[name];
  const distance = series.trip ? ` So are processes that did not meet the host's cores about ${series.trip} ns apart.` : "";
  byId("case").textContent = name;
  byId("about").textContent = `Method version ${series.method}. Other method versions and --quick runs are left out.${distance}`;
  for (const row of byId("glance").tBodies[0].rows) row.toggleAttribute("aria-current", row.dataset.case === name);
  if (series.runs.length) {
    drawRuns(name, series, line);
  } else {
    draw(byId("nights"), null);
    byId("point").textContent = series.reason || "It has only --quick or --soak runs, which are left out here.";
  }
  drawVersions(name, series);
  const events = [
    ...line.changes.map(([number, change]) => [number, `driver ${change}`]),
    ...series.edits.map((number) => [number, "the case's own code or kernel changed"]),
    ...series.steps.map(([number, ratio]) => [number, `a step to ${rounded(ratio, 3)}× the time`]),
  ].sort((a, b) => b[0] - a[0]);
  byId("events").replaceChildren(...events.slice(0, 20).map(([number, text]) => element("li", {}, `${dateOf(line.runs[number][0])}: ${text}`)));
}

function rowOf(line, name) {
  const series = line.cases[name];
  const link = element("a", { href: `?${new URLSearchParams({ line: byId("line").value, case: name })}` }, name);
  link.onclick = (event) => {
    event.preventDefault();
    remember({ case: name });
    tell();
    byId("one-case").hidden = false;
    showCase(line, name);
  };
  const cells = [["spark", sparkline(series.medians)], [series.verdict, series.verdict], ["prose", series.news]];
  return element("tr", { "data-case": name }, element("th", { scope: "row" }, link), ...cells.map(([style, text]) => element("td", { class: style }, text)));
}

async function showLine() {
  const chosen = byId("line").value;
  remember({ line: chosen });
  byId("loaded").hidden = true;
  const line = await load(`history-${chosen}`).catch((error) => tell(error.message));
  if (!line || chosen !== byId("line").value) return;
  const names = Object.keys(line.cases).sort((a, b) => line.cases[b].rank - line.cases[a].rank);
  const name = query.get("case") ?? (byId("case").textContent || names[0]);
  const isThere = Object.hasOwn(line.cases, name);
  byId("glance").tBodies[0].replaceChildren(...names.map((one) => rowOf(line, one)));
  [byId("loaded").hidden, byId("one-case").hidden] = [false, !isThere];
  tell(!isThere && `This device and driver have no history of ${name}. Choose a case below.`);
  if (isThere) showCase(line, name);
}

byId("line").onchange = showLine;
byId("nights").onkeydown = (event) => {
  const place = { ArrowLeft: pointed - 1, ArrowRight: pointed + 1, Home: 0, End: Infinity }[event.key];
  if (place === undefined) return;
  event.preventDefault();
  pointAt(place);
};
if (query.has("line")) byId("line").value = query.get("line");
if (byId("line").value) showLine();
else tell(query.has("line") ? "This address names a device or driver that the site does not have. Choose one above." : "No device has a history yet.");
