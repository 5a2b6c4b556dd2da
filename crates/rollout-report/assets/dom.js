// Building elements and formatting numbers. Text only ever becomes a text node.
"use strict";

/** Makes an element from "tag.class.class", an optional object of attributes, and children. */
function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Nested lists are flattened, and false or null is skipped. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

const numbers = new Intl.NumberFormat("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const number = (count) => numbers.format(count);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(share * 100 + 1e-9).toFixed(1)}%`;
const range = ([low, high]) => `${percent(low)} to ${percent(high)}`;
const points = (change) => `${change < -0.0005 ? "−" : "+"}${(Math.abs(change) * 100 + 1e-9).toFixed(1)}`;
const seconds = (time) => `${time.toFixed(time < 100 ? 1 : 0)} s`;
const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

const SIGNS = { passed: "✓", failed: "✗", unscored: "?", gained: "▲", lost: "▼" };

function badge(outcome, text = outcome) {
  return h(`span.badge.${outcome}`, h("span", { "aria-hidden": "true" }, SIGNS[outcome]), " ", text);
}

function facts(pairs) {
  return h("dl.facts", pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

/** A section that starts closed, and builds its content when it is first opened. */
function fold(title, build) {
  const element = h("details", h("summary", title));
  element.addEventListener("toggle", () => element.append(h("div.folded", build())), { once: true });
  return element;
}

/** A table whose first cell in each row is that row's header. */
function table(header, rows) {
  const line = ([first, ...rest]) =>
    h("tr", h("th", { scope: "row" }, first), rest.map((cell) => h("td", cell)));
  const head = h("thead", h("tr", header.map((name) => h("th", { scope: "col" }, name))));
  return h("div.scroll", h("table.figures", head, h("tbody", rows.map(line))));
}
