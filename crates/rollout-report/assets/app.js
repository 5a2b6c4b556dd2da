// The table, the open episode, and the address bar, which holds the state of both.

const PAGE_SIZE = 100;
const FILTERS = ["q", "deep", "outcome", "category", "cause"];

const stored = (id) => JSON.parse(document.getElementById(id).textContent);
const summary = stored("summary");
const rows = stored("rows");
const isRun = summary.kind === "run";
const severalSamples = isRun && summary.report.samples > 1;

let state = new URLSearchParams(location.hash.slice(1));
/** The rows that pass the filters, in the table's order. */
let shown = [];
let listed = null;
let opened = null;
/** Counts updates, so that one that had to wait can tell that it is stale. */
let updates = 0;

const get = (name) => state.get(name) ?? "";

function address(changes) {
  const next = new URLSearchParams(state);
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return `#${next}`;
}

const addressOf = (row) => address({ task: row.id, sample: row.sample });

/** Changes the state without adding to the browser's history. */
function change(changes) {
  history.replaceState(null, "", address(changes));
  update();
}

const narrow = (changes) => change({ page: null, ...changes });

function filterTo(changes) {
  narrow({ ...Object.fromEntries(FILTERS.map((name) => [name, null])), ...changes });
  listing.scrollIntoView();
  listing.focus({ preventScroll: true });
}

let lastPart = { number: -1 };

/** The lines of one stored part, each a row's episodes as JSON. */
async function part(number) {
  if (lastPart.number === number) return lastPart.lines;
  // A part is whole once the next one has begun.
  while (document.readyState === "loading" && !document.getElementById(`part-${number + 1}`)) {
    await new Promise((resume) => setTimeout(resume, 20));
  }
  const holder = document.getElementById(`part-${number}`);
  let text = holder.textContent;
  if (holder.type === "application/gzip") {
    const binary = atob(text);
    const bytes = new Uint8Array(binary.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
    text = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).text();
  }
  lastPart = { number, lines: text.split("\n") };
  return lastPart.lines;
}

const episodesOf = async ({ at: [number, line] }) => JSON.parse((await part(number))[line]);

function mentions(value, words) {
  if (typeof value === "string") return value.toLowerCase().includes(words);
  return typeof value === "object" && value !== null && Object.values(value).some((inner) => mentions(inner, words));
}

async function matchingRows(isStale) {
  const words = get("q").trim().toLowerCase();
  const exact = ["outcome", "category", "cause"].filter(get).map((name) => [name, get(name)]);
  const matching = [];
  for (const row of rows) {
    if (exact.some(([name, value]) => row[name] !== value)) continue;
    let found = words === "" || mentions([row.id, row.category, row.task, row.cause, row.reason], words);
    if (!found && get("deep")) {
      const episodes = await episodesOf(row);
      if (isStale()) break;
      found = episodes.some((one) => mentions([one.task, one.reason, one.system, one.user, one.turns, one.files], words));
    }
    if (found) matching.push(row);
  }
  return matching;
}

const passes = (side) => (row) => `${row.passes[side][0]}/${row.passes[side][1]}`;
const link = (row) => h("a", { href: addressOf(row) }, row.id, severalSamples && h("small", ` #${row.sample}`));

/** Each column's key in a row, its title, its class, and its content. */
const COLUMNS = [
  ["id", "Task", "id", link],
  ["outcome", isRun ? "Outcome" : "Change", "state", (row) => badge(row.outcome)],
  ["category", "Category", "category", (row) => h("div.clip", { title: row.category }, row.category)],
  ["task", "Description and reason", "about", (row) => [h("div.clip", row.task), row.reason !== "" && h("div.clip.why", row.reason)]],
  ...(isRun
    ? [
        ["soft", "Soft", "count", (row) => row.soft?.toFixed(2) ?? "–"],
        ["turns", "Turns", "count", (row) => number(row.turns)],
        ["tokens", "Tokens", "count", (row) => number(row.tokens)],
        ["seconds", "Time", "count", (row) => seconds(row.seconds)],
      ]
    : [["a", "A passed", "count", passes(0)], ["b", "B passed", "count", passes(1)]]),
];
for (const row of isRun ? [] : rows) [row.a, row.b] = row.passes.map(([passed, scored]) => passed / scored);

function sorted(some) {
  const key = get("sort").replace(/^-/, "");
  if (!COLUMNS.some(([known]) => known === key)) return some;
  const way = get("sort").startsWith("-") ? -1 : 1;
  const { compare } = new Intl.Collator("en", { numeric: true });
  return some.sort(({ [key]: a }, { [key]: b }) => way * (typeof a === "string" ? compare(a, b) : (a ?? -1) - (b ?? -1)));
}

function choice(name, label) {
  const values = [...new Set(rows.map((row) => row[name]))].filter(Boolean).sort();
  const onchange = (event) => narrow({ [name]: event.target.value });
  const options = [h("option", { value: "" }, label), values.map((value) => h("option", { value }, value))];
  return h("select", { id: name, "aria-label": name, onchange }, options);
}

const search = h("input", { id: "q", type: "search", placeholder: "Search tasks", "aria-label": "Search", oninput: () => narrow({ q: search.value }) });
const deep = h("input", { id: "deep", type: "checkbox", onchange: () => narrow({ deep: deep.checked && 1 }) });
const choices = [choice("category", "Any category"), choice("cause", "Any reason")];
const outcomes = (isRun ? ["", "passed", "failed", "unscored"] : ["", "gained", "lost"]).map((outcome) => {
  const count = rows.filter((row) => outcome === "" || row.outcome === outcome).length;
  return h("button", { value: outcome, onclick: () => narrow({ outcome }) }, outcome || "all", " ", h("small", number(count)));
});
const headers = COLUMNS.map(([key, title, kind]) => {
  const onclick = () => narrow({ sort: get("sort") === key ? `-${key}` : get("sort") === `-${key}` ? null : key });
  return h(`th.${kind}`, { scope: "col", "data-key": key }, h("button", { onclick }, title));
});
const tableBody = h("tbody");
const tally = h("p.note", { id: "tally", role: "status" });
const pageNumber = () => Math.max(0, Math.min(Math.floor(Number(get("page"))) || 0, Math.ceil(shown.length / PAGE_SIZE) - 1));
const pagers = [["Previous", -1], ["Next", 1]].map(([title, by]) => {
  const onclick = () => {
    change({ page: pageNumber() + by });
    listing.scrollIntoView();
  };
  return h("button", { onclick }, title);
});
const listing = h(
  "section.card.listing",
  { tabindex: -1 },
  h("h2", isRun ? "Episodes" : "Tasks that changed"),
  h("div.controls", h("div.segments", { role: "group", "aria-label": "Outcome" }, outcomes), search, h("label", deep, " and conversations"), choices),
  h("table.rows", h("thead", h("tr", headers)), tableBody),
  h("div.heading", tally, h("div.segments", pagers)),
);

function drawControls() {
  if (search.value !== get("q")) search.value = get("q");
  deep.checked = get("deep") !== "";
  for (const select of choices) select.value = get(select.id);
  for (const button of outcomes) button.setAttribute("aria-pressed", button.value === get("outcome"));
  for (const header of headers) {
    const way = { [header.dataset.key]: "ascending", [`-${header.dataset.key}`]: "descending" };
    header.setAttribute("aria-sort", Object.hasOwn(way, get("sort")) ? way[get("sort")] : "none");
  }
}

function drawTable() {
  const first = pageNumber() * PAGE_SIZE;
  const page = shown.slice(first, first + PAGE_SIZE);
  const line = (row) => {
    const onclick = (event) => {
      if (!event.target.closest("a") && getSelection().isCollapsed) location.hash = addressOf(row);
    };
    return h("tr", { onclick }, COLUMNS.map(([, , kind, content]) => h(`td.${kind}`, content(row))));
  };
  fill(tableBody, page.map(line));
  const filtered = shown.length < rows.length ? ` that match, among ${number(rows.length)}` : "";
  const span = `${number(first + 1)} to ${number(first + page.length)} of ${number(shown.length)}${filtered}`;
  tally.textContent = page.length > 0 ? span : rows.length > 0 ? "Nothing matches." : "There are none.";
  pagers[0].disabled = first === 0;
  pagers[1].disabled = first + PAGE_SIZE >= shown.length;
}

function step(by) {
  const row = shown[shown.indexOf(opened) + by];
  if (row) change({ task: row.id, sample: row.sample, page: Math.floor(shown.indexOf(row) / PAGE_SIZE) });
}

const closeEpisode = () => change({ task: null, sample: null });
const action = (label, text, onclick) => h("button", { "aria-label": label, title: label, onclick }, text);
const heading = h("h2", { id: "open-title" });
const place = h("small");
const steppers = [action("Previous (k)", "←", () => step(-1)), action("Next (j)", "→", () => step(1))];
const content = h("div.content", { tabindex: 0, autofocus: "" });
const dialog = h(
  isRun ? "dialog" : "dialog.wide",
  {
    "aria-labelledby": "open-title",
    onclose: () => !dialog.open && get("task") && opened && closeEpisode(),
    onmousedown: (event) => event.target === dialog && closeEpisode(),
  },
  h("header", heading, place, h("div.segments", steppers), action("Close (Esc)", "✕", closeEpisode)),
  content,
);

function drawEpisode(row, episodes) {
  const at = shown.indexOf(row);
  fill(heading, row.id, " ", h("small", severalSamples && `sample ${row.sample} · `, row.category));
  place.textContent = at < 0 ? "" : `${number(at + 1)} of ${number(shown.length)}`;
  steppers[0].disabled = at <= 0;
  steppers[1].disabled = at + 1 >= shown.length;
  const label = (episode, side) => {
    const [passed, scored] = row.passes[side];
    return "AB"[side] + (scored > 1 ? `, sample ${episode.sample} (${passed} of ${scored} passed)` : "");
  };
  const sides = episodes.map((episode, side) => episodeView(episode, !isRun && label(episode, side)));
  fill(content, h("div.prose.task", episodes[0].task), h("div.sides", sides));
  if (!dialog.open) dialog.showModal();
  content.scrollTop = 0;
  content.focus();
  revealWrongCells(content);
}

async function update() {
  const turn = ++updates;
  const isStale = () => turn !== updates;
  state = new URLSearchParams(location.hash.slice(1));
  drawControls();
  const listingKey = JSON.stringify([...FILTERS, "sort"].map(get));
  if (listingKey !== listed) {
    tally.textContent = "Searching…";
    const matching = await matchingRows(isStale);
    if (isStale()) return;
    [shown, listed] = [sorted(matching), listingKey];
  }
  drawTable();

  const row = rows.find((row) => row.id === get("task") && row.sample === Number(get("sample")));
  document.title = [row?.id, summary.title, "Rollout"].filter(Boolean).join(" · ");
  if (row) {
    const episodes = await episodesOf(row);
    if (isStale()) return;
    opened = row;
    return drawEpisode(row, episodes);
  }
  const left = shown.indexOf(opened) - pageNumber() * PAGE_SIZE;
  opened = null;
  dialog.close();
  tableBody.rows[left]?.querySelector("a").focus();
  missing.hidden = get("task") === "";
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const by = { j: 1, k: -1 }[event.key];
  if (by && dialog.open) step(by);
  else if (by) {
    const at = [...tableBody.rows].indexOf(event.target.closest("tr"));
    tableBody.rows[Math.max(at + by, 0)]?.querySelector("a").focus();
  } else if (event.key === "/" && !dialog.open) search.focus();
  else return;
  event.preventDefault();
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

const missing = h("p.caution", { hidden: "" }, "The link names an episode that this page does not hold.");
document.body.append(
  h(
    "main",
    h("header", h("div.heading", h("h1", summary.title), action("Switch between light and dark", "◐", toggleTheme)), facts(summary.identity)),
    missing,
    summary.cautions.map(([label, text]) => h("p.caution", h("b", label), " ", text)),
    (isRun ? runOverview : comparisonOverview)(summary, rows, filterTo),
    listing,
    h("footer", h("kbd", "/"), " search · ", h("kbd", "j"), " ", h("kbd", "k"), " next and previous · ", h("kbd", "Enter"), " open · ", h("kbd", "Esc"), " close. This page can show the expected answers."),
  ),
  dialog,
);
addEventListener("hashchange", update);
addEventListener("keydown", onKey);
update();
