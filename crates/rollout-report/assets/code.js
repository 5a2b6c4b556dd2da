// Blocks of text and of code.

const TOKEN =
  /(#.*)|("""[^]*?"""|'''[^]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|\b(and|as|break|class|continue|def|elif|else|except|False|finally|for|from|if|import|in|is|lambda|None|not|or|pass|raise|return|True|try|while|with|yield)\b/g;
const MAX_COLOURED_LENGTH = 20000;

/** A block that scrolls by itself when it is long. */
const block = (text) => h("pre", text);
const extension = (path) => String(path).split(".").at(-1);

function coloured(text, language) {
  if (!/^(py|python3?)$/i.test(language) || text.length > MAX_COLOURED_LENGTH) return text;
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : "keyword";
    parts.push(text.slice(at, match.index), h(`span.${kind}`, match[0]));
    at = match.index + match[0].length;
  }
  return [parts, text.slice(at)];
}

async function copy(pre, button) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(pre.textContent);
  } catch {
    // A page that is served over plain HTTP has no `navigator.clipboard`.
    getSelection().selectAllChildren(pre);
    document.oncopy = (event) => {
      event.clipboardData.setData("text/plain", pre.textContent);
      event.preventDefault();
    };
    isCopied = document.execCommand("copy");
    document.oncopy = null;
  }
  button.textContent = isCopied ? "Copied" : "Selected: copy it with the keyboard";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

/** Code with its title, if it has one, and a button that copies it. */
function code(text, language, title) {
  const pre = block(coloured(text, language));
  const button = h("button.link.copy", { "aria-live": "polite", onclick: () => copy(pre, button) }, "Copy");
  return h("div.code", h("small", title), button, pre);
}

/** Text as it was written, with its fenced code set apart. */
function prose(text) {
  const parts = [{ lines: [] }];
  for (const line of text.split("\n")) {
    const { lines, fence } = parts.at(-1);
    const [, ticks, language] = /^ {0,8}(`{3,})([\w+-]*)\s*$/.exec(line) ?? [];
    if (ticks && !fence) parts.push({ lines: [], fence: ticks, language });
    else if (ticks && !language && ticks.length >= fence.length) parts.push({ lines: [] });
    else lines.push(line);
  }
  return parts.map(({ lines, fence, language }) => {
    const text = lines.join("\n");
    return fence ? code(text, language, language !== "" && h("span.language", language)) : text.trim() !== "" && h("div.prose", text.trim());
  });
}

/** A list of names, each with a text or with such a list. `leaf` draws a text. */
function treeView(tree, leaf) {
  const inner = (name, value) => (typeof value === "string" ? leaf(value, name) : treeView(value, leaf));
  return facts(tree.map(([name, value]) => [name, inner(name, value)]));
}
