// The run's data, as the page holds it: a summary, the table's rows, and parts with their episodes.

const stored = (id) => JSON.parse(document.getElementById(id).textContent);
const summary = stored("summary");
const rows = stored("rows");
const isRun = summary.kind === "run";
const severalSamples = isRun && summary.report.samples > 1;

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

/** A row's episodes as JSON: a run's one episode, or each side's samples. */
const episodesJson = async ({ at: [number, line] }) => (await part(number))[line];
