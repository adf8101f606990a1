"use strict";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [880, 280, 70, 30, 26, 34];
const [BLUE, ORANGE, GREY] = ["#0072b2", "#d55e00", "#e3e3e3"];
const TIME_UNITS = [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"], [1e-12, "ps"]];
const MOST_LABELS = 6;

let shownUnit = "seconds"; // A plain asv benchmark may track anything.

function duration(seconds, digits = 2) {
  if (shownUnit !== "seconds") return `${rounded(seconds, 3)}`;
  const [size, unit] = TIME_UNITS.find(([size]) => seconds >= 0.995 * size) ?? TIME_UNITS.at(-1);
  return seconds ? `${rounded(seconds / size, digits)} ${unit}` : "0";
}

const dateOf = (id) => id.replace(/(....)(..)(..)T(..)(..).*/, "$1-$2-$3 $4:$5");
const hinted = (tag, attributes, hint, text = "") => element(tag, attributes, text, element("title", {}, hint));

// The axis starts at zero, so that noise does not look like a step.
function chart(labels, largest, description) {
  const power = 10 ** Math.floor(Math.log10(largest / 4));
  const tick = power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= largest * 1.05);
  const ticks = Math.ceil((largest * 1.05) / tick);
  const x = (index) => LEFT + ((index + 0.5) * (WIDTH - LEFT - RIGHT)) / labels.length;
  const y = (seconds) => HEIGHT - BOTTOM - (seconds / (ticks * tick)) * (HEIGHT - TOP - BOTTOM);
  const svg = element("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description });
  for (let step = 0; step <= ticks; step++) {
    svg.append(element("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(step * tick), y2: y(step * tick), stroke: GREY }));
    svg.append(element("text", { x: LEFT - 8, y: y(step * tick) + 4, "text-anchor": "end" }, duration(step * tick)));
  }
  const every = Math.ceil(labels.length / MOST_LABELS);
  labels.forEach((label, index) => {
    if (index % every === 0) svg.append(element("text", { x: x(index), y: HEIGHT - 12, "text-anchor": "middle" }, label.slice(0, 22)));
  });
  return { svg, x, y };
}

function drawNights(series, { runs, changes }) {
  const numbers = Object.keys(runs).map(Number);
  const places = new Map(numbers.map((number, place) => [number, place]));
  const largest = series.highs.reduce((a, b) => Math.max(a, b));
  const { svg, x, y } = chart(numbers.map((number) => dateOf(runs[number][0])), largest, "Median of each run");
  const at = (number) => x(places.get(number));
  for (const [number, change] of changes) {
    const edge = (at(number) + x(places.get(number) - 1)) / 2;
    svg.append(hinted("line", { class: "change", x1: edge, x2: edge, y1: TOP, y2: y(0), stroke: "#59616b", "stroke-dasharray": "5 4" }, change));
    if (changes.length <= 3) svg.append(element("text", { x: edge, y: TOP - 8, "text-anchor": "middle" }, change.slice(0, 44)));
  }
  const points = series.runs.map((number, index) => [at(number), y(series.medians[index])]);
  svg.append(element("polyline", { points: points.join(" "), fill: "none", stroke: BLUE }));
  series.runs.forEach((number, index) => {
    svg.append(element("line", { x1: at(number), x2: at(number), y1: y(series.lows[index]), y2: y(series.highs[index]), stroke: BLUE, opacity: 0.35 }));
    const hint = `${duration(series.medians[index])} in run ${runs[number][0]}, driver ${runs[number][1]}`;
    svg.append(hinted("circle", { cx: points[index][0], cy: points[index][1], r: points.length > 150 ? 1.5 : 3.5, fill: BLUE }, hint));
  });
  const sign = (number, height, text, hint) =>
    svg.append(hinted("text", { x: at(number), y: height + 6, "text-anchor": "middle", style: `fill: ${ORANGE}; font-size: 20px` }, hint, text));
  for (const [number, ratio] of series.steps) sign(number, points[series.runs.indexOf(number)][1], "◆", `${rounded(ratio, 3)}×`);
  for (const [number, outcome] of series.gaps) sign(number, y(0), "×", outcome);
  return svg;
}

function drawVersions(versions) {
  const largest = versions.reduce((most, entry) => Math.max(most, entry[3]), 0);
  const { svg, x, y } = chart(versions.map(([version]) => version), largest, "Median of each driver version");
  versions.forEach(([version, median, least, most, count], index) => {
    svg.append(element("line", { x1: x(index), x2: x(index), y1: y(least), y2: y(most), stroke: BLUE }));
    svg.append(hinted("circle", { cx: x(index), cy: y(median), r: 4, fill: BLUE }, `${version}: ${duration(median)} over ${count} runs`));
    if (versions.length <= 12) svg.append(element("text", { x: x(index) + 8, y: y(median) + 4 }, duration(median)));
  });
  return svg;
}

function drawCase() {
  const data = window.lineHistory;
  const name = byId("case").value;
  const series = data.cases[name];
  const why = () => element("p", { class: "caution" }, series.reason || "It has only --quick or --soak runs, which are left out here.");
  shownUnit = series.unit;
  const what = series.unit === "seconds" ? `Time per ${series.per}` : `In ${series.unit}`;
  const distance = series.trip ? ` So are processes that did not meet the host's cores about ${series.trip} ns apart.` : "";
  byId("about").textContent = `${what}, method version ${series.method}. Other method versions and --quick runs are left out.${distance}`;
  byId("nights").replaceChildren(series.runs.length ? drawNights(series, data) : why());
  byId("versions").replaceChildren(series.versions.length ? drawVersions(series.versions) : why());
  const events = [
    ...data.changes.map(([number, change]) => [number, `driver ${change}`]),
    ...series.edits.map((number) => [number, "the case's own code or kernel changed"]),
    ...series.steps.map(([number, ratio]) => [number, `a step to ${rounded(ratio, 3)}× the time`]),
  ].sort((a, b) => b[0] - a[0]);
  byId("events").replaceChildren(...events.slice(0, 20).map(([number, text]) => element("li", {}, `${dateOf(data.runs[number][0])}: ${text}`)));
  remember({ line: byId("line").value, case: name });
}

function showLine() {
  const { cases } = window.lineHistory;
  byId("case").replaceChildren(...Object.keys(cases).map((name) => new Option(name, name, false, name === query.get("case"))));
  const links = Object.keys(cases)
    .filter((name) => cases[name].steps.length)
    .map((name) => element("li", {}, element("a", { href: `?${new URLSearchParams({ line: byId("line").value, case: name })}` }, name)));
  byId("stepped").replaceChildren(...(links.length ? links : [element("li", {}, "None. A step shows once it has three runs on each side.")]));
  drawCase();
}

function loadLine() {
  const script = element("script", { src: `data/history-${byId("line").value}.js` });
  script.async = false; // In order, so that the last choice wins.
  script.onload = showLine;
  document.body.append(script);
}

if ([...byId("line").options].some((option) => option.value === query.get("line"))) byId("line").value = query.get("line");
byId("line").onchange = loadLine;
byId("case").onchange = drawCase;
if (byId("line").value) loadLine();
