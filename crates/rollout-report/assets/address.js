// The address bar, which holds the filters and the open episode, and the browser's history.
// Each step that the reader can see is one entry, so Back undoes it.

const fromAddressBar = () => new URLSearchParams(location.hash.slice(1));
let state = fromAddressBar();
/** How many of this page's entries lie before the current one. */
let depth = history.state?.depth ?? 0;

const get = (name) => state.get(name) ?? "";
const isSameState = (a, b) => [...a.keys(), ...b.keys()].every((name) => (a.get(name) ?? "") === (b.get(name) ?? ""));

function changed(changes) {
  const next = new URLSearchParams(state);
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return next;
}

const address = (changes) => `#${changed(changes)}`;

/** Takes a step. Steps in a row of the same `series`, such as the letters of a word, are one. */
function go(changes, series = null) {
  const next = changed(changes);
  if (isSameState(next, state)) return;
  if (series && history.state?.series === series) history.replaceState({ depth, series }, "", `#${next}`);
  else history.pushState({ depth: ++depth, series }, "", `#${next}`);
  state = next;
  update();
}

/** Lets the next step start an entry of its own. */
const endSeries = () => history.replaceState({ depth }, "");

/** Follows a link, or the browser's Back or Forward. */
function onNavigation() {
  const [stateBefore, depthBefore] = [state, depth];
  state = fromAddressBar();
  const isSame = isSameState(state, stateBefore);
  depth = history.state?.depth ?? depth + (isSame ? 0 : 1);
  endSeries();
  // A word that was typed and deleted leaves two entries alike, and one press passes both.
  if (isSame && depth !== depthBefore) history.go(Math.sign(depth - depthBefore));
  update();
}
