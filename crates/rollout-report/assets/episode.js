// One episode: its verdict, its scored cells, its final script and its conversation.

/** The file that holds the script which was handed in: the only one, or the one that is named so. */
const finalScript = (files) => (files.length === 1 ? files[0] : files.find(([name]) => /^(solution|code)\./.test(name)));

const finalFlag = () => h("b.final", "Final script");

/** Flags the last block in which the agent wrote `script`. An indented block counts too. */
function flagFinalScript(conversation, script) {
  const blocks = [...conversation.querySelectorAll(".agent .code")];
  const holding = (tidy) => blocks.findLast((one) => tidy(one.lastChild.textContent).includes(tidy(script)));
  const found = script.trim() !== "" && (holding((text) => text.trim()) ?? holding((text) => text.trim().replace(/\s*\n\s*/g, "\n")));
  if (found) found.querySelector("small").append(" ", finalFlag());
}

function outcomeView(episode, label) {
  const fields = new Map(episode.fields);
  const answers = [["Answer", episode.answer ?? fields.get("predicted_answer")], ["Expected", fields.get("ground_truth")]];
  const given = answers.filter(([, value]) => value != null).map(([name, value]) => [name, typeof value === "string" ? block(value) : treeView(value, block)]);
  const measures = [
    episode.soft > 0 && episode.soft < 1 && `soft ${episode.soft.toFixed(2)}`,
    counted(episode.turns.length, "turn"),
    `${number(episode.usage.input_tokens)} tokens in, ${number(episode.usage.output_tokens)} out`,
    seconds(episode.seconds),
    episode.attempts > 1 && counted(episode.attempts, "attempt"),
  ];
  return h(
    `div.outcome.${episode.outcome}`,
    label,
    h("p", badge(episode.outcome), " ", h("small", measures.filter(Boolean).join(" · "), episode.stop && [" · ", h("span.shown", episode.stop)])),
    episode.reason !== "" && h("p.reason", episode.reason),
    given.length > 0 && facts(given),
  );
}

/** `label` stands above the verdict. */
function episodeView(episode, label) {
  // An empty section keeps its place, so that two episodes line up side by side.
  const section = (kind, title, content) => h(`section.${kind}`, content.length > 0 && h("h3", title), content);
  const script = finalScript(episode.files);
  const file = (one) => {
    const [name, text] = one;
    const title = h("span.shown", name);
    return one === script ? code(text, extension(name), [title, " ", finalFlag()]) : fold(title, () => code(text, extension(name)));
  };
  const conversation = section("conversation", "Conversation", conversationView(episode));
  if (script) flagFinalScript(conversation, script[1]);
  const field = (text) => (text.includes("\n") ? block(text) : h("code", text));
  return h(
    "article",
    outcomeView(episode, label),
    section("scored", "Scored cells", gridViews(episode.grids)),
    section("files", "Code", episode.files.map(file)),
    conversation,
    h(
      "div.more",
      episode.verification != null && fold("The evaluator's account", () => block(episode.verification)),
      episode.fields.length > 0 && fold("The benchmark's fields", () => treeView(episode.fields, field)),
      episode.earlier.map((attempt, at) => fold(`Earlier attempt ${at + 1}`, () => episodeView(attempt))),
    ),
  );
}
