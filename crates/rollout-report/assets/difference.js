// Two values, drawn so that what sets them apart can be seen.

const UNSEEN = /[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const codePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** Each character as itself, or as a sign if it would not be seen where it stands. */
function visibly(characters) {
  return characters.map((character, at) => {
    if (character !== " ") return UNSEEN.test(character) ? h("span.sign", ESCAPES[character] ?? codePoint(character)) : character;
    const isPlain = [at - 1, at + 1].every((beside) => (characters[beside] ?? " ") !== " ");
    return isPlain ? character : h("span.sign", { title: "a space" }, "·");
  });
}

/** How many characters two texts share at their start, and how many of the rest at their end. */
function sharedEnds(a, b) {
  const most = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < most && a[start] === b[start]) start++;
  while (start + end < most && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [start, end];
}

/** One value. Text stands in quotes, and the part between `ends` is stressed. */
function valueView(text, kind, ends) {
  if (text === "" && kind !== "text") return h("i", "empty");
  const parts = visibly([...text]);
  const stressed = ends ? parts.splice(ends[0], parts.length - ends[0] - ends[1]) : [];
  if (stressed.length > 0) parts.splice(ends[0], 0, h("em", stressed));
  const quote = kind === "text" && h("span.quote", '"');
  const value = h("bdi.shown", quote, parts, quote && quote.cloneNode(true));
  value.normalize();
  return value;
}

/** Words for a difference that the values alone may not show. */
function differenceNote({ got, expected, mismatch, kinds }) {
  if (got === expected) {
    if (kinds) return kinds[0] === kinds[1] && mismatch === "value" && "Equal, but the scoring rules never match this value.";
    if (mismatch === "type") return "They read the same, but differ in type, as the text TRUE and the boolean do.";
    return got.endsWith("…") && "They differ after the part that this run kept.";
  }
  if (kinds?.every((kind) => kind === "number")) {
    const off = Number((got - expected).toPrecision(6));
    return Math.abs(off) < Math.abs(expected) / 100 && `off by ${off > 0 ? "+" : ""}${off}`;
  }
  // Letters of other scripts, and accents that are written apart, can look just like the plain ones.
  const [a, b] = [[...got], [...expected]];
  const firsts = [a, b].map((characters) => characters[sharedEnds(a, b)[0]]);
  const mayLookAlike = a.length === b.length || got.normalize("NFKC") === expected.normalize("NFKC");
  const isForeign = firsts.every(Boolean) && firsts.some((character) => character > "\x7f" && !UNSEEN.test(character));
  return mayLookAlike && isForeign && `${codePoint(firsts[0])} in place of ${codePoint(firsts[1])}`;
}

/** What a cell holds above what it should hold. */
function differenceView(cell) {
  const { got, expected, kinds, standing } = cell;
  const [a, b] = [[...got], [...expected]];
  const ends = sharedEnds(a, b);
  // Stressing all of two unlike values would say nothing.
  const areAlike = standing === "wrong" && ends[0] + ends[1] >= Math.max(1, Math.min(a.length, b.length) / 2);
  const showsKinds = standing === "wrong" && kinds && kinds[0] !== kinds[1];
  const line = (name, text, kind) => {
    const isFilled = standing === "unknown" && name === "got" && !text.startsWith("=") && kinds?.[1] !== "formula";
    const value = isFilled ? h("i", "filled by a formula") : valueView(text, kind, areAlike && ends);
    return h(`div.${name}`, h("small", `${name} `), h("span", value, showsKinds && kind !== "empty" && h("small.kind", ` ${kind}`)));
  };
  const words = standing === "wrong" && differenceNote(cell);
  return [line("got", got, kinds?.[0]), line("expected", expected, kinds?.[1]), words && h("p.note", words)];
}
