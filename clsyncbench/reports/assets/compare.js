"use strict";

const { columns, cases, opening, sameDistance } = window.comparison;
const wanted = query.has("show") ? query.get("show").split(",") : opening;
let sortedBy = query.get("sort") ?? "";

const kindMark = (column) => element("span", { class: `mark ${column.kind}` }, column.kind);
const chosenColumns = () => columns.filter((column) => byId(`choose-${column.id}`).checked);

function ratioOf(name, column, baseline) {
  const [cell, base] = [column.cells[name], baseline.cells[name]];
  if (!(base?.median > 0 && cell.median > 0)) return { why: "no ratio: one side has no number over 0" };
  if (column.mode !== baseline.mode) return { why: `no ratio: a ${column.mode} run against a ${baseline.mode} run` };
  if (cell.version !== base.version) return { why: `no ratio: method version ${cell.version} against ${base.version}` };
  if (cell.source !== base.source) return { why: "no ratio: its code or kernel differs" };
  const apart = column.machine === baseline.machine && cell.trip && base.trip ? cell.trip / base.trip : 1;
  if (Math.max(apart, 1 / apart) > sameDistance) return { why: `no ratio: the host's cores were ${cell.trip} ns apart, against ${base.trip}` };
  const interval = cell.low && base.low ? { low: cell.low / base.high, high: cell.high / base.low } : {};
  return { value: cell.median / base.median, ...interval };
}

function ratioText({ value, low, high, why }) {
  if (why) return element("small", {}, why);
  if (!low) return element("small", {}, `${rounded(value, 2)}× (too few processes for an interval)`);
  const digits = high - low < 0.3 * value ? 3 : 2;
  const [sign, style] = low > 1 ? ["▲ ", "slower"] : high < 1 ? ["▼ ", "faster"] : ["", ""];
  const text = `${sign}${rounded(value, digits)}× (${rounded(low, digits)}–${rounded(high, digits)})`;
  return element("small", { class: `ratio ${style}` }, text);
}

function cellOf(name, column, baseline) {
  const cell = column.cells[name];
  if (cell?.median === undefined) return element("td", {}, element("small", {}, cell?.text ?? "not measured"));
  return element("td", {}, cell.text, column === baseline ? "" : ratioText(ratioOf(name, column, baseline)));
}

function heading(key, ...label) {
  const button = element("button", {}, ...label, sortedBy === key ? " ↑" : sortedBy === `-${key}` ? " ↓" : "");
  button.onclick = () => {
    sortedBy = sortedBy === `-${key}` ? key : `-${key}`;
    draw();
  };
  return element("th", { scope: "col", class: "prose" }, button);
}

function sortRows(names, shown, baseline) {
  const [key, sign] = [sortedBy.replace(/^-/, ""), sortedBy.startsWith("-") ? -1 : 1];
  if (key === "case") return names.sort((a, b) => sign * a.localeCompare(b, "en", { numeric: true }));
  const column = shown.find((candidate) => candidate.id === key);
  if (!column) return names;
  const value = (name) => column.cells[name]?.median && (column === baseline ? column.cells[name].median : ratioOf(name, column, baseline).value);
  // Cases with no number go last either way.
  return names.sort((a, b) => !value(a) - !value(b) || sign * ((value(a) || 0) - (value(b) || 0)));
}

function draw() {
  const chosen = chosenColumns();
  const baseline = chosen.find((column) => column.id === (byId("baseline").value || query.get("baseline"))) ?? chosen[0];
  byId("baseline").replaceChildren(...chosen.map((column) => new Option(column.title, column.id, false, column === baseline)));
  const shown = baseline ? [baseline, ...chosen.filter((column) => column !== baseline)] : [];
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const names = Object.keys(cases).filter(
    (name) => words.every((word) => name.toLowerCase().includes(word)) && shown.some((column) => name in column.cells),
  );
  const headings = shown.map((column) => heading(column.id, column.title, " ", kindMark(column), column === baseline ? " baseline" : ""));
  byId("ratios").tHead.replaceChildren(element("tr", {}, heading("case", "Case"), ...headings));
  byId("ratios").tBodies[0].replaceChildren(
    ...sortRows(names, shown, baseline).map((name) =>
      element(
        "tr",
        {},
        element("td", { class: "prose" }, name, element("small", {}, `per ${cases[name]}`)),
        ...shown.map((column) => cellOf(name, column, baseline)),
      ),
    ),
  );
  byId("nothing").hidden = names.length > 0;
  byId("nothing").textContent = shown.length ? "No case contains that text." : "Choose at least one device above.";
  remember({ show: chosen.map((column) => column.id).join(","), baseline: baseline?.id ?? "", filter: byId("filter").value, sort: sortedBy });
}

for (const column of columns) {
  const box = element("input", { type: "checkbox", id: `choose-${column.id}` });
  box.checked = wanted.includes(column.id);
  byId("choices").append(element("label", {}, box, " ", column.title, " ", kindMark(column)));
}
if (wanted.some((id) => id && !columns.some((column) => column.id === id))) {
  byId("choices").before(element("p", { class: "caution" }, "This link names a device or driver that the site no longer has."));
}
byId("filter").value = query.get("filter") ?? "";
byId("choices").onchange = byId("baseline").onchange = byId("filter").oninput = draw;
draw();
