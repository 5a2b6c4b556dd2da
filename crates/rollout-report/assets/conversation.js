// An episode's prompts, turns and tool calls.

const FINISHES = { length: "cut at the output limit", content_filter: "refused or filtered" };
/** Arguments that are code even when they have one line. */
const CODE_ARGUMENTS = ["cmd", "command", "code", "content", "script"];

function toolInput(input) {
  if (typeof input === "string") return code(input);
  const language = extension(new Map(input).get("path"));
  const argument = (text, name) => (text.includes("\n") || CODE_ARGUMENTS.includes(name) ? code(text, language) : h("code", text));
  return treeView(input, argument);
}

function toolCall({ name, input, result }) {
  const answer = result
    ? h(result.error ? "div.result.error" : "div.result", h("h5", result.error ? "✗ Error" : "Result"), block(result.text))
    : note("It got no result.");
  return h("div.call", h("h5", "Tool call ", h("code", name)), toolInput(input), answer);
}

function turnView(turn, at) {
  const finish = FINISHES[turn.finish];
  return [
    h(
      "div.message.agent",
      h("h4", `Agent · turn ${at + 1}`, finish && h("span.flag", finish)),
      turn.actions.map(toolCall),
      turn.reasoning != null && fold("Reasoning", () => prose(turn.reasoning)),
      prose(turn.text),
      turn.calls.map(toolCall),
    ),
    turn.messages.map((seen) => h("div.message", h("h4", "Environment"), block(seen.text))),
  ];
}

function conversationView(episode) {
  if (episode.user === "" && episode.turns.length === 0) return [note("The run holds no conversation for this episode.")];
  const shared = { kind: "details.shared" };
  const sized = (title, text, options) => fold([title, " ", h("small", counted(text.length, "character"))], () => prose(text), options);
  const tool = (tool) => [tool.name, [h("div.prose", tool.description), block(plain(tool.parameters))]];
  const toolNames = h("small", episode.tools.map((tool) => tool.name).join(", "));
  return [
    episode.system !== "" && sized("System prompt", episode.system, sharesSystemPrompt(episode) ? shared : {}),
    episode.tools.length > 0 && fold(["Tools ", toolNames], () => facts(episode.tools.map(tool)), shared),
    sized("User prompt", episode.user),
    episode.images.map((image) => note(`The prompt had an image (${image.media_type}), which the run does not keep.`)),
    episode.turns.map(turnView),
  ];
}
