// The table of episodes, or of the tasks that changed.

const PAGE_SIZE = 100;

/** The rows that pass the filters, in the table's order. */
let shown = [];
let listed = null;

const placeOf = (row) => ({ task: row.id, sample: row.sample, a: null, b: null });
const link = (row) => h("a", { href: address(placeOf(row)) }, h("span.shown", row.id), severalSamples && h("small", ` #${row.sample}`));

function about(row) {
  const line = (kind, text) => text && h(kind, query() ? fromHit(text, literal(query(), "i")) : text);
  const passage = found?.get(row);
  return [line("div.clip", row.task), line("div.clip.why", row.reason), passage && h("div.clip.why.passage", passage)].filter(Boolean);
}

function passesColumn(key, side) {
  const content = (row) => [h("small.narrow", `${summary.sides[side]} `), h("span", row.passes[side].join("/"))];
  return [key, summary.sides[side], "passes", content];
}

/** Each column's key in a row, its title, its class, and its content. */
const COLUMNS = [
  ["id", "Task", "id", link],
  ["outcome", isRun ? "Outcome" : "Change", "state", (row) => badge(row.outcome)],
  ["category", "Category", "category", (row) => h("div.clip", { title: row.category }, row.category)],
  ["task", "Description and reason", "about", about],
  ...(isRun
    ? [
        ["soft", "Soft", "count", (row) => row.soft?.toFixed(2) ?? "–"],
        ["turns", "Turns", "count", (row) => number(row.turns)],
        ["tokens", "Tokens", "count", (row) => number(row.tokens)],
        ["seconds", "Time", "count", (row) => seconds(row.seconds)],
      ]
    : ["a", "b"].map(passesColumn)),
];
for (const row of isRun ? [] : rows) [row.a, row.b] = row.passes.map(([passed, scored]) => passed / scored);

function sorted(some) {
  const key = get("sort").replace(/^-/, "");
  if (!COLUMNS.some(([known]) => known === key)) return some;
  const way = get("sort").startsWith("-") ? -1 : 1;
  const { compare } = new Intl.Collator("en", { numeric: true });
  return some.sort(({ [key]: a }, { [key]: b }) => way * (typeof a === "string" ? compare(a, b) : (a ?? -1) - (b ?? -1)));
}

const headers = COLUMNS.map(([key, title, kind]) => {
  const onclick = () => narrow({ sort: get("sort") === key ? `-${key}` : get("sort") === `-${key}` ? null : key });
  return h(`th.${kind}`, { scope: "col", "data-key": key }, h("button", { onclick }, title));
});
const tableBody = h("tbody");
const tally = h("span.note", { id: "tally", role: "status" });
const deeper = h("button.link", { id: "deeper", hidden: "", onclick: () => deep.click() }, "Search the conversations too");
const hasPage = (page) => page >= 0 && page * PAGE_SIZE < shown.length;
const pageNumber = () => Math.max(0, Math.min(Math.floor(Number(get("page"))) || 0, Math.ceil(shown.length / PAGE_SIZE) - 1));
const pagers = [["Previous", -1], ["Next", 1]].map(([title, by]) => {
  const onclick = () => {
    if (!hasPage(pageNumber() + by)) return;
    go({ page: pageNumber() + by });
    listing.scrollIntoView();
  };
  return h("button", { id: title.toLowerCase(), onclick }, title);
});
const listing = h(
  "section.card.listing",
  { tabindex: -1 },
  h("h2", isRun ? "Episodes" : "Tasks that changed"),
  controls,
  h("table.rows", h("thead", h("tr", headers)), tableBody),
  h("div.heading.paging", h("p", tally, " ", deeper), h("div.segments", pagers)),
);

/** Shows the rows that the overview points at. */
function filterTo(changes) {
  narrow({ ...NO_FILTERS, ...changes });
  listing.scrollIntoView();
  listing.focus({ preventScroll: true });
}

function drawListing() {
  const key = JSON.stringify([...Object.keys(NO_FILTERS), "sort"].map(get));
  if (key !== listed) {
    [shown, listed] = [sorted(passing()), key];
    drawCounts();
  }
  for (const header of headers) {
    const way = { [header.dataset.key]: "ascending", [`-${header.dataset.key}`]: "descending" };
    header.setAttribute("aria-sort", Object.hasOwn(way, get("sort")) ? way[get("sort")] : "none");
  }
  const first = pageNumber() * PAGE_SIZE;
  const page = shown.slice(first, first + PAGE_SIZE);
  const line = (row) => {
    const onclick = (event) => !event.target.closest("a") && getSelection().isCollapsed && go(placeOf(row));
    return h("tr", { onclick }, COLUMNS.map(([, , kind, content]) => h(`td.${kind}`, content(row))));
  };
  markHits(fill(tableBody, page.map(line)));
  const filtered = shown.length < rows.length ? ` that match, among ${number(rows.length)}` : "";
  const span = `${number(first + 1)} to ${number(first + page.length)} of ${number(shown.length)}${filtered}`;
  tally.textContent = page.length > 0 ? span : rows.length > 0 ? "Nothing matches." : "There are none.";
  deeper.hidden = page.length > 0 || !found || get("deep") !== "";
  pagers.forEach((pager, at) => setUsable(pager, hasPage(pageNumber() + [-1, 1][at])));
  pagers[0].parentNode.hidden = !hasPage(1);
}

const focusRow = (at) => tableBody.rows[at]?.querySelector("a").focus();
