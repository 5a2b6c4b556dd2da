// Finding a text in what the page shows, and marking it there.

/** The elements that hold a run's own text. Labels are neither searched nor marked. */
const SEARCHED = "pre, code, .prose, .reason, .clip, .shown, .language";
const MAX_MARKS = 2000;
const ownPrompts = new Set(summary.own_prompts);

const literal = (text, flags) => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
const query = () => get("q").trim();

/** A system prompt that several tasks have would make all of them match. */
const sharesSystemPrompt = (episode) => !ownPrompts.has(episode.system_key);

const treeTexts = (tree) => (typeof tree === "string" ? tree : tree.map(([, inner]) => treeTexts(inner)));
const callTexts = (call) => [call.name, treeTexts(call.input), call.result?.text];

/** The texts that an episode's view shows, in nested lists. */
function episodeTexts(episode) {
  return [
    [episode.task, episode.reason, episode.stop, episode.answer],
    episode.grids.map((grid) => [grid.problem, grid.entries.map(([, , got, expected]) => [got, expected])]),
    episode.files.map(([name, text]) => [name, text]),
    [!sharesSystemPrompt(episode) && episode.system, episode.user],
    episode.turns.map((turn) => [turn.actions.map(callTexts), turn.reasoning, turn.text, turn.calls.map(callTexts), turn.messages.map((seen) => seen.text)]),
    [episode.verification, treeTexts(episode.fields), episode.earlier.map(episodeTexts)],
  ];
}

function firstWith(pattern, texts) {
  for (const text of texts) {
    const found = typeof text === "string" ? pattern.test(text) && text : text && firstWith(pattern, text);
    if (found) return found;
  }
}

/** A text from shortly before its first hit, so that the hit shows on one line. */
function fromHit(text, pattern) {
  const start = text.search(pattern) - 16;
  return start > 8 ? `…${text.slice(start).toWellFormed()}` : text;
}

/** Maps each row that matches to the passage of its episode that does, if its own text does not. */
async function searchRows(isStale) {
  const [words, isDeep] = [query(), get("deep") !== ""];
  const pattern = literal(words, "i");
  // The stored JSON holds this piece as it is, so most episodes are ruled out without being parsed.
  const piece = literal(words.split(/["\\<\0-\x1f]/).sort((a, b) => b.length - a.length)[0], "i");
  const found = new Map();
  for (const row of rows) {
    if (firstWith(pattern, [row.id, row.category, row.task, row.reason])) found.set(row, null);
    else if (isDeep) {
      const json = await episodesJson(row);
      if (isStale()) break;
      if (!piece.test(json)) continue;
      const episodes = JSON.parse(json);
      const text = firstWith(pattern, (isRun ? episodes : row.examples.map((sample, side) => episodes[side][sample])).map(episodeTexts));
      // A slice would keep the whole text in memory.
      if (text) found.set(row, structuredClone(fromHit(text, pattern).slice(0, 120 + words.length)));
    }
  }
  return found;
}

/** Marks the hits in one element, even across its colours, and gives the first mark of each. */
function markIn(element, pattern, room) {
  const spans = [];
  for (const hit of element.textContent.matchAll(pattern)) {
    if (spans.push([hit.index, hit.index + hit[0].length]) > room) break;
  }
  const [walker, nodes, firsts] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), [], []];
  while (spans.length > 0 && walker.nextNode()) nodes.push(walker.currentNode);
  let [at, next] = [0, 0];
  for (let node of nodes) {
    while (next < spans.length && node.length > 0 && spans[next][0] < at + node.length) {
      const [from, to] = [Math.max(spans[next][0], at), Math.min(spans[next][1], at + node.length)];
      const inside = node.splitText(from - at);
      node = inside.splitText(to - from);
      const mark = h("mark");
      inside.replaceWith(mark);
      mark.append(inside);
      if (from === spans[next][0]) firsts.push(mark);
      if (to === spans[next][1]) next++;
      at = to;
    }
    at += node.length;
  }
  return firsts;
}

/** Marks the query in `root`, opens the folds that hold it, and gives the hits. */
function markHits(root) {
  if (query() === "") return [];
  const unbuilt = () => root.querySelector("details:not(.shared, :has(> .folded))");
  for (let one; get("deep") && (one = unbuilt()); ) one.build();
  const [pattern, hits] = [literal(query(), "gi"), []];
  for (const element of root.querySelectorAll(SEARCHED)) {
    if (hits.length < MAX_MARKS) hits.push(...markIn(element, pattern, MAX_MARKS - hits.length));
  }
  for (const holder of root.querySelectorAll("details:has(> .folded mark)")) holder.open = true;
  return hits;
}
