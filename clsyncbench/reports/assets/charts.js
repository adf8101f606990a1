"use strict";
// Okabe and Ito's colours, which stay apart for colour-blind readers. Each series has a marker of its own too.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999"];
const MARKERS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x"];
const PRINT = { ink: "#1c2026", rule: "#dde1e6", paper: "#ffffff" };
const [FONT_PX, CHARACTER_PX, ROW_PX, SAVED_WIDTH_PX, MAX_NAMED_ROWS] = [13, 6.9, 38, 900, 40];
const SCALES = {
  seconds: [[1, " s"], [1e-3, " ms"], [1e-6, " µs"], [1e-9, " ns"], [1e-12, " ps"]],
  "bytes/s": [[1e12, " TB/s"], [1e9, " GB/s"], [1e6, " MB/s"], [1e3, " kB/s"], [1, " B/s"]],
  "/s": [[1e12, " T"], [1e9, " G"], [1e6, " M"], [1e3, " k"], [1, ""]],
  bytes: [[2 ** 20, " MiB"], [1024, " KiB"], [1, " B"]],
  ratio: [[1, "×"]],
  share: [[0.01, "%"]],
};

function inUnits(value, unit) {
  const scales = SCALES[unit] ?? [[1, ""]];
  const [size, sign] = scales.find(([size]) => value >= 0.9995 * size) ?? scales.at(-1);
  return value ? `${Number((value / size).toPrecision(unit === "bytes" ? 4 : 3))}${sign}` : "0";
}

// Plotly reads some markup in labels.
const asText = (text) => text.replace(/[&<>$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const cutTo = (text, widthPx) => (text.length * CHARACTER_PX > widthPx ? `${text.slice(0, widthPx / CHARACTER_PX - 1)}…` : text);
const bounds = (values) => values.reduce(([least, most], value) => [Math.min(least, value), Math.max(most, value)], [Infinity, -Infinity]);

function screenTheme() {
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(Object.keys(PRINT).map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}

function withTicks(theme, label, ticks, texts) {
  const title = { text: asText(label), standoff: 6 };
  return { title, tickvals: ticks, ticktext: texts, tickangle: 0, gridcolor: theme.rule, zeroline: false, fixedrange: true, automargin: true };
}

function logAxis(theme, { label, unit }, values, room) {
  const [least, most] = bounds([...values.filter((value) => value > 0), ...(unit === "ratio" ? [1] : [])]).map(Math.log10);
  const margin = 0.06 * (most - least) + 0.03;
  const range = [least - margin, most + margin];
  const ticksOf = (steps) => {
    const decades = Array.from({ length: Math.ceil(range[1]) - Math.floor(range[0]) }, (_, index) => 10 ** (Math.floor(range[0]) + index));
    return decades.flatMap((decade) => steps.map((step) => step * decade)).filter((tick) => range[0] <= Math.log10(tick) && Math.log10(tick) <= range[1]);
  };
  const choices = [[1, 1.1, 1.2, 1.3, 1.5, 1.7, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map(ticksOf);
  const fitting = unit === "bytes" ? [...new Set(values)] : (choices.find((ticks) => ticks.length <= room) ?? choices.at(-1));
  const ticks = fitting.filter((_, index) => index % Math.ceil(fitting.length / room) === 0);
  return { ...withTicks(theme, label, ticks, ticks.map((tick) => inUnits(tick, unit))), type: "log", range };
}

// It starts at zero, so that noise does not look like a step.
function linearAxis(theme, { label, unit }, values) {
  const most = 1.08 * bounds(values)[1];
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= most);
  const ticks = Array.from({ length: 6 }, (_, index) => index * step);
  return { ...withTicks(theme, label, ticks, ticks.map((tick) => inUnits(tick, unit))), range: [-0.04 * most, most] };
}

function namedAxis(theme, names, room) {
  const every = Math.ceil(names.length / Math.max(1, Math.floor(room)));
  const ticks = names.map((_, index) => index).filter((index) => index % every === 0);
  return { ...withTicks(theme, "", ticks, ticks.map((index) => asText(names[index].slice(0, 16)))), showgrid: false, range: [-0.6, names.length - 0.4] };
}

function traceOf(chart, { name, points }, index) {
  const hasRows = chart.rows?.length > 0;
  const color = COLOURS[index % COLOURS.length];
  const centre = ([x, y]) => (hasRows ? x : y);
  const spread = (end) => points.map((point) => (point[end] ? Math.abs(point[end] - centre(point)) : 0));
  const hint = ([x, y, , , text]) => [hasRows ? chart.rows[y] : "", name, text || `${inUnits(x, chart.x.unit)}: ${inUnits(y, chart.y.unit)}`];
  return {
    name: asText(name),
    x: points.map(([x]) => x),
    y: points.map(([, y]) => (hasRows ? -y : y)),
    text: points.map((point) => hint(point).filter(Boolean).map(asText).join("<br>")),
    hoverinfo: chart.isQuiet ? "none" : "text",
    mode: hasRows || chart.isUnjoined?.includes(name) ? "markers" : points[0]?.[4] ? "lines+markers" : "lines",
    marker: { color, symbol: MARKERS[index % MARKERS.length], size: points.length > 100 ? 4 : 9 },
    line: { color, width: 1.5, dash: ["solid", "dash", "dot"][index % 3] },
    [hasRows ? "error_x" : "error_y"]: { type: "data", symmetric: false, array: spread(3), arrayminus: spread(2), color, thickness: 1.5, width: 0 },
  };
}

// A chart has `rows` along y, or `names` along x, or two logarithmic axes. See reports/charts.py.
function plotOf(chart, theme, width) {
  const points = chart.series.flatMap((series) => series.points);
  const along = (axis) => points.flatMap((point) => [point[axis], ...((axis === 0) === chart.rows?.length > 0 ? point.slice(2, 4) : [])]).filter((value) => value != null);
  const legendPx = 24 * Math.ceil(chart.series.reduce((sum, { name }) => sum + Math.min(width, name.length * CHARACTER_PX + 90), 0) / width);
  const layout = {
    width,
    height: 330 + legendPx,
    font: { size: FONT_PX, color: theme.ink, family: "system-ui, sans-serif" },
    paper_bgcolor: theme.paper,
    plot_bgcolor: theme.paper,
    margin: { l: 4, r: 20, t: 8, b: 8 },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", maxheight: 1000 },
    hovermode: chart.names ? "x" : "closest",
    dragmode: false,
    xaxis: chart.names ? namedAxis(theme, chart.names, width / 130) : logAxis(theme, chart.x, along(0), width / 75),
    shapes: [...(chart.dividers ?? []), ...(chart.x?.unit === "ratio" ? [1] : [])].map((x) => (
      { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line: { color: "#888", width: 1, dash: "dash" } })),
  };
  if (chart.rows?.length) {
    // Each name stands above its row, where a narrow screen has room for it. Too many are named only on pointing.
    const named = chart.rows.length <= MAX_NAMED_ROWS ? chart.rows : [];
    const place = { xref: "paper", x: 0, xanchor: "left", yanchor: "bottom", yshift: 4, showarrow: false };
    layout.annotations = named.map((name, row) => ({ ...place, y: -row, text: asText(cutTo(name, width - 30)) }));
    layout.yaxis = { ...withTicks(theme, "", named.map((_, row) => -row)), range: [0.5 - chart.rows.length, 0.8], showticklabels: false };
    layout.height = 70 + legendPx + (named.length ? ROW_PX * named.length : 400);
  } else {
    layout.yaxis = chart.names ? linearAxis(theme, chart.y, along(1)) : logAxis(theme, chart.y, along(1), 7);
  }
  return { data: chart.series.map((series, index) => traceOf(chart, series, index)), layout };
}

async function save(chart, format) {
  const plot = plotOf(chart, PRINT, SAVED_WIDTH_PX);
  plot.layout.title = { text: asText(cutTo(chart.title, SAVED_WIDTH_PX * 0.75)), x: 0.01, y: 1, yanchor: "top", pad: { t: 10 }, automargin: true };
  const size = { width: SAVED_WIDTH_PX, height: (plot.layout.height += 40), scale: format === "png" ? 2 : 1 };
  element("a", { href: await Plotly.toImage(plot, { format, ...size }), download: `${chart.id}.${format}` }).click();
}

const drawn = new Map();

// Gives the element that plotly draws in. With no chart, the figure is hidden.
function draw(figure, chart) {
  if (!drawn.has(figure)) {
    const buttons = ["svg", "png"].map((format) => {
      const button = element("button", {}, `Save as ${format.toUpperCase()}`);
      button.onclick = () => save(drawn.get(figure), format);
      return button;
    });
    figure.prepend(element("div"));
    figure.append(...buttons);
  }
  drawn.set(figure, chart);
  figure.hidden = !chart;
  if (chart) Plotly.react(figure.firstChild, { ...plotOf(chart, screenTheme(), figure.clientWidth || SAVED_WIDTH_PX), config: { displayModeBar: false } });
  return figure.firstChild;
}

const redraw = () => drawn.forEach((chart, figure) => draw(figure, chart));
let drawnWidth = innerWidth;
addEventListener("resize", () => innerWidth !== drawnWidth && redraw((drawnWidth = innerWidth)));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
for (const figure of document.querySelectorAll("[data-chart]")) draw(figure, JSON.parse(figure.dataset.chart));
// The charts have pushed the rest of the page down.
if (location.hash) document.querySelector(":target")?.scrollIntoView();
