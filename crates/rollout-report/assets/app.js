// Puts the page together, and draws it again whenever the address changes.

/** Counts updates, so that one that had to wait can tell that it is stale. */
let updates = 0;

async function update() {
  const turn = ++updates;
  const isStale = () => turn !== updates;
  drawControls();
  await refreshSearch(isStale);
  if (isStale()) return;
  drawListing();

  const row = wantedRow();
  document.title = [row?.id, summary.title, "Rollout"].filter(Boolean).join(" · ");
  missing.hidden = Boolean(row) || get("task") === "";
  if (!row) return hidePanel();
  const json = await episodesJson(row);
  if (!isStale()) drawPanel(row, JSON.parse(json));
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const by = { j: 1, k: -1 }[event.key];
  if (by && panel.open) step(by);
  else if (by) focusRow(Math.max([...tableBody.rows].indexOf(event.target.closest("tr")) + by, 0));
  else if (event.key === "Escape" && panel.open) closePanel();
  else if (event.key === "/" && !panel.open) search.focus();
  else return;
  event.preventDefault();
}

const missing = h("p.caution", { hidden: "" }, "The link names an episode that this page does not hold.");
document.body.append(
  h(
    "main",
    h("header", h("div.heading", h("h1", summary.title), themeButton()), facts(summary.identity)),
    missing,
    summary.cautions.map(([label, text]) => h("p.caution", h("b", label), " ", text)),
    (isRun ? runOverview : comparisonOverview)(summary, rows, filterTo),
    listing,
    h("footer", h("kbd", "/"), " search · ", h("kbd", "j"), " ", h("kbd", "k"), " next and previous · ", h("kbd", "Enter"), " open · ", h("kbd", "Esc"), " close. This page can show the expected answers."),
  ),
  panel,
);
addEventListener("popstate", onNavigation);
addEventListener("keydown", onKey);
endSeries();
update();
