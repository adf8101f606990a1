"use strict";
const MAX_DRAWN_CASES = 16;
const GROUPS = {
  slower: ["slower"],
  faster: ["faster"],
  "work on one side only": ["failed", "lost", "gained", "known", "one-sided"],
  same: ["same"],
  undecided: ["inconclusive", "unjudged"],
  "not judged": ["not judged"],
  "tried on one side only": ["untried"],
};
const kindMark = (column) => element("span", { class: `mark ${column.kind}` }, column.kind);
const sizeOf = ({ ratio }) => (ratio ? Math.abs(Math.log(ratio)) : -1);

// For a pair that has no verdicts.
function bareRatio(base, cell, baseline, column, sameDistance) {
  const apart = column.machine === baseline.machine && cell.trip && base.trip ? cell.trip / base.trip : 1;
  const obstacles = [
    [!(base.median > 0 && cell.median > 0), "one side has no number over 0"],
    [column.mode !== baseline.mode, `a ${column.mode} run against a ${baseline.mode} run`],
    [cell.version !== base.version, `method version ${cell.version} against ${base.version}`],
    [cell.source !== base.source, "its code or kernel differs"],
    [Math.max(apart, 1 / apart) > sameDistance, `the host's cores were ${cell.trip} ns apart, against ${base.trip}`],
  ];
  const why = obstacles.find(([applies]) => applies)?.[1];
  return { verdict: "not judged", ratio: why ? null : cell.median / base.median, why: why ? `no ratio: ${why}` : "" };
}

function differenceOf({ verdict, ratio, low, high }) {
  if (!ratio) return "";
  const isWorded = ["slower", "faster"].includes(verdict) || Math.max(ratio, 1 / ratio) >= 2;
  const [factor, ...ends] = isWorded && ratio < 1 ? [ratio, high, low].map((value) => value && 1 / value) : [ratio, low, high];
  const digits = low && high - low < 0.3 * ratio ? 3 : 2;
  const words = isWorded ? (ratio < 1 ? " faster" : " slower") : " the time";
  return `${rounded(factor, digits)}×${words}${low ? ` (${ends.map((end) => rounded(end, digits)).join("–")})` : ""}`;
}

function rowOf(found, about) {
  const cell = (label, side) => element("td", { "data-label": label, class: side?.median ? "" : "prose quiet" }, side?.text ?? "not measured");
  const notes = [...new Set([found.base?.note, found.cell?.note].filter(Boolean))];
  return element(
    "tr",
    { "data-case": found.name, "data-verdict": found.verdict },
    element("th", { scope: "row" }, element("a", { href: `catalogue.html#${encodeURIComponent(about.benchmark)}` }, found.name), element("small", {}, [`per ${about.per}`, ...notes].join("; "))),
    cell("baseline", found.base),
    cell("this", found.cell),
    element("td", { class: `prose ${found.verdict}` }, differenceOf(found), element("small", {}, found.why)),
  );
}

function sectionOf(baseline, column, findings, cases) {
  const groups = Object.entries(GROUPS)
    .map(([title, verdicts]) => [title, findings.filter((found) => verdicts.includes(found.verdict))])
    .filter(([, members]) => members.length);
  const apart = findings.some((found) => found.paired === false) ? "These were not measured side by side, so whatever else differed between the hosts is in the ratios too." : "";
  const isBare = findings.some((found) => found.verdict === "not judged") && column.mode === baseline.mode;
  const tables = groups.map(([title, members]) => {
    const head = element("tr", {}, ...["case", "baseline", "this", "difference"].map((text) => element("th", { scope: "col" }, text)));
    const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...members.map((found) => rowOf(found, cases[found.name]))));
    const isOpen = members.length <= 20 || ["slower", "faster", "not judged"].includes(title);
    return element("details", isOpen ? { open: "" } : {}, element("summary", {}, `${members.length} ${title}`), table);
  });
  return element(
    "section",
    {},
    element("h2", {}, element("a", { href: `devices/${column.page}.html` }, column.title), ` against ${baseline.title}`),
    element("p", { class: "counts" }, `${groups.map(([title, members]) => `${members.length} ${title}`).join(", ") || "No case"}.`),
    element("p", { class: "quiet" }, isBare ? byId("unjudged").content.cloneNode(true) : apart),
    ...tables,
  );
}

function chartOf(shown, names, cases) {
  const rows = names.filter((name) => cases[name].unit === "seconds" && shown.filter((column) => column.cells[name]?.median).length >= Math.min(2, shown.length));
  byId("together").querySelector("figcaption").textContent =
    `Lower is better, and bars are 95% intervals. Times by another method version than the baseline's are left out. ${rows.length > MAX_DRAWN_CASES ? `These are the first ${MAX_DRAWN_CASES} of ${rows.length} cases; filter to see others.` : ""}`;
  rows.splice(MAX_DRAWN_CASES);
  const isByOneMethod = (cell, name) => cell.version === (shown[0].cells[name]?.version ?? cell.version);
  const pointsOf = (column) => rows.map((name, row) => [column.cells[name], row]).filter(([cell, row]) => cell?.median && isByOneMethod(cell, rows[row])).map(([cell, row]) => [cell.median, row, cell.low, cell.high, cell.text]);
  const series = shown.map((column) => ({ name: column.title, points: pointsOf(column) }));
  return rows.length ? { id: "comparison", title: "Time for one operation", x: { label: "time", unit: "seconds" }, rows, series } : null;
}

load("comparison").then(({ columns, cases, opening, sameDistance }) => {
  const wanted = query.has("show") ? query.get("show").split(",").filter(Boolean) : opening;
  let isLinkStale = [...wanted, query.get("baseline") ?? columns[0]?.id].some((id) => id && !columns.some((column) => column.id === id));
  let updates = 0;

  async function update() {
    const turn = ++updates;
    const chosen = columns.filter((column) => byId(`choose-${column.id}`).checked);
    const baseline = chosen.find((column) => column.id === (byId("baseline").value || query.get("baseline"))) ?? chosen[0];
    const others = chosen.filter((column) => column !== baseline);
    byId("baseline").replaceChildren(...chosen.map((column) => new Option(column.title, column.id, false, column === baseline)));
    remember({ show: chosen.map((column) => column.id).join(","), baseline: baseline?.id ?? "", filter: byId("filter").value, sort: byId("sort").value });
    let failure = "";
    const verdicts = baseline?.hasVerdicts ? await load(`verdicts-${baseline.id}`).catch((error) => ((failure = error.message), {})) : {};
    if (turn !== updates) return;

    const words = byId("filter").value.toLowerCase().split(/\s+/);
    const names = Object.keys(cases).filter((name) => words.every((word) => name.toLowerCase().includes(word)));
    const inOrder = (a, b) => (byId("sort").value ? a.name.localeCompare(b.name, "en", { numeric: true }) : sizeOf(b) - sizeOf(a));
    const findingsOf = (column) =>
      names
        .map((name) => ({ name, base: baseline.cells[name], cell: column.cells[name] }))
        .filter(({ base, cell }) => base?.median !== undefined || cell?.median !== undefined)
        .map((found) => {
          const [verdict, ratio, low, high, why, paired] = verdicts[column.id]?.[found.name] ?? [];
          if (!found.base || !found.cell) return { ...found, verdict: "untried", why: "" };
          const isOneSided = found.base.median === undefined || found.cell.median === undefined;
          if (isOneSided) return { ...found, verdict: GROUPS.undecided.includes(verdict) || !verdict ? "one-sided" : verdict, why: "" };
          return { ...found, ...(verdict ? { verdict, ratio, low, high, why, paired } : bareRatio(found.base, found.cell, baseline, column, sameDistance)) };
        })
        .sort(inOrder);
    const findings = others.map(findingsOf);
    byId("verdicts").replaceChildren(...others.map((column, index) => sectionOf(baseline, column, findings[index], cases)));
    const comparable = findings.flat().filter((found) => found.ratio).sort(inOrder);
    draw(byId("together"), baseline && chartOf([baseline, ...others], others.length ? [...new Set(comparable.map((found) => found.name))] : names, cases));
    const advice = others.length ? "" : "Choose two or more above to compare them.";
    tell(isLinkStale && "This link names a device or driver that the site no longer has.", failure, advice, !names.length && "No case contains that text.");
    isLinkStale = false;
  }

  for (const column of columns) {
    const box = element("input", { type: "checkbox", id: `choose-${column.id}` });
    box.checked = wanted.includes(column.id);
    byId("choices").append(element("label", {}, box, " ", column.title, " ", kindMark(column)));
  }
  byId("filter").value = query.get("filter") ?? "";
  byId("sort").value = query.get("sort") === "name" ? "name" : "";
  byId("choices").onchange = byId("baseline").onchange = byId("sort").onchange = byId("filter").oninput = update;
  update();
}, (error) => tell(error.message));
