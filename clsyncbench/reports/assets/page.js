"use strict";
const byId = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);

// Children that are strings become text nodes, so no name can be read as markup.
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function remember(choices) {
  for (const [name, value] of Object.entries(choices)) {
    if (value === "" && name !== "show") query.delete(name);
    else query.set(name, value);
  }
  history.replaceState(null, "", `?${query}`);
}

const rounded = (value, digits) => (value < 10 ** digits ? value.toPrecision(digits).replace(/.*e\+.*/, Number) : String(Number(value.toPrecision(digits))));

function tell(...troubles) {
  byId("troubles").replaceChildren(...troubles.filter(Boolean).map((text) => element("p", { class: "caution" }, text)));
}

// A data file is a script that calls this with its own name, so one file's data can never pass for another's.
const data = new Map();
const loaded = (name, value) => data.set(name, value);

function load(name) {
  return new Promise((resolve, reject) => {
    if (data.has(name)) return resolve(data.get(name));
    const script = element("script", { src: `data/${name}.js` });
    script.onload = script.onerror = () => (data.has(name) ? resolve(data.get(name)) : reject(new Error(`data/${name}.js could not be loaded.`)));
    document.body.append(script);
  });
}

// Only the rows move, so the heading keeps the keyboard's focus.
for (const table of document.querySelectorAll(".sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    heading.querySelector("button").onclick = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const rank = (row) => Number(row.cells[column].dataset.rank);
      const byName = (a, b) => sign * a.cells[0].textContent.localeCompare(b.cells[0].textContent, "en", { numeric: true });
      // Rows with no figure go last either way.
      const byRank = (a, b) => isNaN(rank(a)) - isNaN(rank(b)) || sign * (rank(a) - rank(b));
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort(column ? byRank : byName));
    };
  });
}
