// The controls above the table, and the rows that pass them.

const FACETS = ["outcome", "category", "cause"];
const NO_FILTERS = Object.fromEntries(["q", "deep", ...FACETS].map((name) => [name, null]));

/** The rows that hold the query, as `searchRows` gives them; null without a query. */
let found = null;
let searched = null;

const narrow = (changes, series) => go({ page: null, ...changes }, series);

/** Brings `found` up to date, unless a later update overtakes this one. */
async function refreshSearch(isStale) {
  const key = JSON.stringify([query(), get("deep")]);
  if (key === searched) return;
  tally.textContent = "Searching…";
  const result = query() === "" ? null : await searchRows(isStale);
  if (!isStale()) [found, searched] = [result, key];
}

/** The rows that pass every filter but the facet `except`. */
function passing(except) {
  const exact = FACETS.filter((name) => name !== except && get(name)).map((name) => [name, get(name)]);
  return (found ? [...found.keys()] : rows).filter((row) => exact.every(([name, value]) => row[name] === value));
}

/** For each value of a facet, and for "", how many rows choosing it would leave. */
function facetCounts(name) {
  const some = passing(name);
  const counts = new Map();
  for (const row of some) counts.set(row[name], (counts.get(row[name]) ?? 0) + 1);
  return counts.set("", some.length);
}

function choice(name, label) {
  const values = [...new Set(rows.map((row) => row[name]))].filter(Boolean).sort();
  const onchange = (event) => narrow({ [name]: event.target.value });
  const options = [h("option", { value: "" }, label), values.map((value) => h("option", { value }, value))];
  return h("select", { id: name, "aria-label": name, onchange }, options);
}

const search = h("input", {
  id: "q",
  type: "search",
  placeholder: "Search tasks",
  "aria-label": "Search",
  // Emptying the box is a step of its own, so that Back brings the search back.
  oninput: () => narrow({ q: search.value }, search.value && "typing"),
  onchange: endSeries,
});
const deep = h("input", { id: "deep", type: "checkbox", onchange: () => narrow({ deep: deep.checked && 1 }) });
const choices = [choice("category", "Any category"), choice("cause", "Any reason")];
const outcomes = (isRun ? ["", "passed", "failed", "unscored"] : ["", "gained", "lost"]).map((outcome) =>
  h("button", { value: outcome, onclick: () => get("outcome") !== outcome && narrow({ outcome }) }, outcome || "all", " ", h("small")),
);
const isFiltered = () => Object.keys(NO_FILTERS).some(get);
const clear = h("button", { id: "clear", onclick: () => isFiltered() && narrow(NO_FILTERS) }, "Clear filters");
const controls = h(
  "div.controls",
  h("div.segments", { role: "group", "aria-label": "Outcome" }, outcomes),
  search,
  h("label", deep, " and conversations"),
  choices,
  clear,
);

function drawControls() {
  if (search.value !== get("q")) search.value = get("q");
  deep.checked = get("deep") !== "";
  for (const select of choices) select.value = get(select.id);
  for (const button of outcomes) button.setAttribute("aria-pressed", button.value === get("outcome"));
  setUsable(clear, isFiltered());
}

function drawCounts() {
  const byOutcome = facetCounts("outcome");
  for (const button of outcomes) button.lastChild.textContent = number(byOutcome.get(button.value) ?? 0);
  for (const select of choices) {
    const counts = facetCounts(select.id);
    for (const option of [...select.options].slice(1)) option.textContent = `${option.value} (${number(counts.get(option.value) ?? 0)})`;
  }
}
