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

const note = (...text) => h("p.note", text);

/** A section that starts closed. Its content is built when it is opened, or by its `build`. */
function fold(title, content, { open = false, kind = "details" } = {}) {
  const element = h(kind, h("summary", title));
  element.build = () => element.children.length === 1 && element.append(h("div.folded", content()));
  element.addEventListener("toggle", element.build);
  if (open) {
    element.build();
    element.open = true;
  }
  return element;
}

/** Greys a button out. Unlike `disabled`, this lets it keep the focus. */
const setUsable = (button, isUsable) => button.setAttribute("aria-disabled", !isUsable);

const action = (label, text, onclick) => h("button", { "aria-label": label, title: label, onclick }, text);

/** A button that goes round `targets`, and keeps the focus so that it can be pressed again. */
function tour(title, targets, show) {
  let at = -1;
  const place = h("small", { role: "status" });
  const next = () => {
    targets[at]?.classList.remove("current");
    at = (at + 1) % targets.length;
    targets[at].classList.add("current");
    place.textContent = [targets[at].dataset.cell, `${number(at + 1)} of ${number(targets.length)}`].filter(Boolean).join(", ");
    show(targets[at]);
  };
  return h("span.tour", h("button.link", { onclick: next }, title), " ", place);
}

/** A table whose first cell in each row is that row's header. */
function table(header, rows) {
  const line = ([first, ...rest]) =>
    h("tr", h("th", { scope: "row" }, first), rest.map((cell) => h("td", cell)));
  const head = h("thead", h("tr", header.map((name) => h("th", { scope: "col" }, name))));
  return h("div.scroll", h("table.figures", head, h("tbody", rows.map(line))));
}
