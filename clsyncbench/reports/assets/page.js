"use strict";

const byId = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "text", "title"]);

// Children that are strings become text nodes, so no name can be read as markup.
function element(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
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

function rounded(value, digits) {
  return value < 10 ** digits ? value.toPrecision(digits).replace(/.*e\+.*/, Number) : String(Number(value.toPrecision(digits)));
}
