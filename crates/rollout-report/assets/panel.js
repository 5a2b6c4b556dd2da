// The panel that shows the open row's episode, or both sides of a comparison.

/** The row that the panel shows. */
let opened = null;

const wantedRow = () => rows.find((row) => row.id === get("task") && row.sample === Number(get("sample")));

/** The row `by` places on in the table. A sample that is filtered out goes on from its task. */
function neighbour(row, by) {
  if (shown.includes(row)) return shown[shown.indexOf(row) + by];
  const at = shown[by > 0 ? "findLastIndex" : "findIndex"]((other) => other.id === row?.id);
  return shown[at + by];
}

function step(by) {
  const row = neighbour(wantedRow(), by);
  if (row) go({ ...placeOf(row), page: Math.floor(shown.indexOf(row) / PAGE_SIZE) });
}

const closePanel = () => go(placeOf({}));

/** A phone's Back closes a dialog instead of going back, so going back is left to do. */
function onClose() {
  if (panel.open || !opened || !wantedRow()) return;
  if (depth > 0) return history.back();
  history.replaceState({ depth }, "", address(placeOf({})));
  onNavigation();
}

const heading = h("h2", { id: "open-title" });
const place = h("small.place");
const hitBar = h("div.hits");
const steppers = [action("Previous (k)", "←", () => step(-1)), action("Next (j)", "→", () => step(1))];
const content = h("div.content", { tabindex: 0, autofocus: "" });
const panel = h(
  isRun ? "dialog" : "dialog.wide",
  { "aria-labelledby": "open-title", onclose: onClose, onmousedown: (event) => event.target === panel && closePanel() },
  h("header", heading, place, h("div.segments", steppers), action("Close (Esc)", "✕", closePanel)),
  hitBar,
  content,
);

/** Links to a task's samples, each with its outcome. `changes` gives the step to one. */
function sampleLinks(samples, current, changes) {
  const one = ({ sample, outcome }) => {
    const onclick = (event) => sample === current && event.preventDefault();
    return h("a", { href: address(changes(sample)), "aria-current": sample === current, onclick }, badge(outcome, `#${sample} ${outcome}`));
  };
  return samples.length > 1 && h("nav.samples", { "aria-label": "Samples" }, h("small", "Samples"), samples.map(one));
}

function sideView(row, samples, side) {
  const key = "ab"[side];
  const episode = (get(key) !== "" && samples[Math.floor(get(key))]) || samples[row.examples[side]];
  const links = sampleLinks(samples, episode.sample, (sample) => ({ [key]: String(sample) }));
  return episodeView(episode, [h("h3.side", summary.sides[side]), links]);
}

const showHit = (mark) => mark.scrollIntoView({ block: "center", inline: "center" });

function drawPanel(row, episodes) {
  const at = shown.indexOf(row);
  fill(heading, row.id, " ", h("small", severalSamples && `sample ${row.sample} · `, row.category));
  place.textContent = at < 0 ? "" : `${number(at + 1)} of ${number(shown.length)}`;
  steppers.forEach((stepper, way) => setUsable(stepper, Boolean(neighbour(row, [-1, 1][way]))));

  const sampleLinksNow = () => [...content.querySelectorAll(".samples a")];
  const focusedLink = row.id === opened?.id ? sampleLinksNow().indexOf(document.activeElement) : -1;
  const samples = isRun && sampleLinks(rows.filter((other) => other.id === row.id), row.sample, (sample) => ({ sample }));
  const sides = isRun ? episodeView(episodes[0]) : episodes.map((samples, side) => sideView(row, samples, side));
  fill(content, h("div.prose.task", episodes.flat()[0].task), samples, h("div.sides", sides));
  const hits = markHits(content);
  fill(hitBar, hits.length > 0 && [h("small", `${counted(hits.length, "hit")} for “${query()}”`), tour("Next hit", hits, showHit)]);
  opened = row;

  if (!panel.open) panel.showModal();
  // A button of the header keeps the focus, so that it can be pressed again.
  if (!panel.contains(document.activeElement)) (sampleLinksNow()[focusedLink] ?? content).focus();
  content.scrollTop = 0;
  revealWrongCells(content);
  if (found?.get(row) && hits.length > 0) showHit(hits[0]);
}

/** Closes the panel, and gives the focus to the row that it showed. */
function hidePanel() {
  const at = shown.indexOf(opened) - pageNumber() * PAGE_SIZE;
  opened = null;
  panel.close();
  focusRow(at);
}
