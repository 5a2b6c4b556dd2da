// The top of the page: scores and plots. `filter` narrows the table below them.

const MAX_PLOT_ROWS = 12;

const card = (title, ...content) => h("section.card", h("h2", title), content);
const jump = (text, filter, to) => h("button.link", { onclick: () => filter(to) }, text);

function figure(title, value, ...rest) {
  return h("section.card.figure", h("h2", title), h("p.value", value), rest);
}

/** A mean and its interval on a line that runs from `from` to `to`. */
function whisker(mean, [low, high], [from, to] = [0, 1]) {
  const width = (span) => `${(span / (to - from)) * 100}%`;
  return h(
    "div.whisker",
    { "aria-hidden": "true" },
    h("i.reach", { style: { left: width(low - from), width: width(high - low) } }),
    h("i.dot", { style: { left: width(mean - from) } }),
  );
}

/** Rows of a label, a drawing and a value. A long list shows its rest on request. */
function plot(rows, draw) {
  const lines = (some) => h("div.plot", some.map((row) => draw(row).map((part) => h("div", part))));
  const rest = rows.slice(MAX_PLOT_ROWS);
  const more = rest.length > 0 && fold(`${number(rest.length)} more`, () => lines(rest));
  return [lines(rows.slice(0, MAX_PLOT_ROWS)), more];
}

function stack(parts) {
  const piece = ([outcome, count]) => count > 0 && h(`i.${outcome}`, { style: { flexGrow: count } });
  return h("div.stack", { "aria-hidden": "true" }, parts.map(piece));
}

function outcomeCounts(parts, filter) {
  const one = ([outcome, count]) => jump(badge(outcome, `${number(count)} ${outcome}`), filter, { outcome });
  return h("p.legend", parts.map(one));
}

function scoreFigure(title, estimate, unscored) {
  if (!estimate) return figure(title, "–", note("Nothing is scored yet."));
  return figure(
    title,
    percent(estimate.mean),
    whisker(estimate.mean, estimate.interval),
    note(`95% interval ${range(estimate.interval)}`),
    unscored > 0 && note(`${range(estimate.bounds)} if all unscored episodes fail, or pass`),
  );
}

function estimateRow(label, estimate, basis) {
  if (!estimate) return [label, "", h("small", "nothing scored")];
  const value = [h("b", percent(estimate.mean)), " ", h("small", `${range(estimate.interval)} · ${basis}`)];
  return [label, whisker(estimate.mean, estimate.interval), value];
}

function categoryCard(report, filter) {
  const categories = Object.entries(report.categories);
  if (categories.length < 2) return null;
  const measures = [["Hard", (of) => of.hard], ["Soft", (of) => of.soft]];
  for (const { k } of report.samples > 1 ? report.pass_at_k : []) {
    measures.push([`pass@${k}`, (of) => of.pass_at_k.find((pass) => pass.k === k)]);
  }
  const body = h("div");
  const draw = (measure) =>
    fill(body, plot(categories, ([category, of]) => {
      const estimate = measure(of);
      const basis = estimate?.k ? counted(estimate.tasks, "task") : `${number(of.scored)} scored`;
      return estimateRow(jump(category, filter, { category }), estimate, basis);
    }));
  const choice = h(
    "select",
    { "aria-label": "Score by category", onchange: () => draw(measures[choice.selectedIndex][1]) },
    measures.map(([name]) => h("option", name)),
  );
  draw(measures[0][1]);
  return h("section.card", h("div.heading", h("h2", "By category"), choice), body);
}

function causeCard(report, filter) {
  const ranked = (outcome, counts) =>
    Object.entries(counts).sort((a, b) => b[1] - a[1]).map(([cause, count]) => ({ outcome, cause, count }));
  const causes = [...ranked("failed", report.failure_reasons), ...ranked("unscored", report.unscored_causes)];
  const most = causes.reduce((most, { count }) => Math.max(most, count), 0);
  const row = ({ outcome, cause, count }) => [
    jump(cause, filter, { outcome, cause }),
    h(`i.bar.${outcome}`, { style: { width: `${(count / most) * 100}%` } }),
    [h("b", number(count)), " ", h("small", outcome)],
  ];
  return causes.length > 0 && card("Why episodes did not pass", plot(causes, row));
}

/** Failed episodes that were wrong only on a point of form. */
function nearMissCard(report) {
  const kinds = Object.entries(report.near_misses).sort((a, b) => b[1] - a[1]);
  const row = ([kind, count]) => [
    h("span", kind),
    h("i.bar.failed", { style: { width: `${(count / kinds[0][1]) * 100}%` } }),
    [h("b", number(count)), " ", h("small", "failed")],
  ];
  return kinds.length > 0 && card("Near misses", plot(kinds, row));
}

/** Scored episodes by one of their counts, passed ones below failed ones. */
function histogram(title, rows, key) {
  const scored = rows.filter((row) => row.outcome !== "unscored");
  const values = scored.map((row) => row[key]).sort((a, b) => a - b);
  if (values[0] === values.at(-1)) return null;
  // The last bar takes the top 1%, so that one runaway episode does not flatten the rest.
  const top = Math.max(values[Math.floor(values.length * 0.99)], 1);
  const power = 10 ** Math.max(0, Math.floor(Math.log10(top / 20)));
  const step = [1, 2, 5, 10].map((times) => times * power).find((step) => top / step <= 20);
  const [first, last] = [values[0], top].map((value) => Math.floor(value / step));
  const bins = Array.from({ length: last - first + 1 }, () => ({ passed: 0, failed: 0 }));
  for (const row of scored) bins[Math.min(Math.floor(row[key] / step), last) - first][row.outcome]++;
  const tallest = Math.max(...bins.map((bin) => bin.passed + bin.failed));
  const column = (bin, at) => {
    const from = (first + at) * step;
    const open = at === bins.length - 1 && values.at(-1) >= from + step;
    const span = open ? " or more" : step > 1 ? ` to ${number(from + step - 1)}` : "";
    const title = `${number(from)}${span} ${key}: ${bin.passed} passed, ${bin.failed} failed`;
    const piece = (outcome) => h(`i.${outcome}`, { style: { height: `${(bin[outcome] / tallest) * 100}%` } });
    const label = at % Math.ceil(bins.length / 6) === 0 && h("small", compact.format(from));
    return h("div", { title, role: "img", "aria-label": title }, piece("failed"), piece("passed"), label);
  };
  const median = `median ${number((values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2)}`;
  const legend = h("small", median, " · ", h("i.key.passed"), " passed ", h("i.key.failed"), " failed");
  return h("section.card", h("div.heading", h("h2", title), legend), h("div.histogram", bins.map(column)));
}

function runOverview({ report, tokens, cost }, rows, filter) {
  const parts = [["passed", report.passed], ["failed", report.scored - report.passed], ["unscored", report.unscored]];
  const metrics = Object.entries(report.metrics).map(([name, mean]) => [name, mean.toFixed(4)]);
  const { settings, scoring, identity, rollout_version } = report.run;
  const recorded = { ...settings.identity, ...scoring?.options, ...settings.notes, identity, rollout_version };
  const pass = (one) => estimateRow(`pass@${one.k}`, one, counted(one.tasks, "task"));
  const spent = report.usage.input_tokens + report.usage.output_tokens;
  return [
    h(
      "div.headline",
      scoreFigure("Hard score", report.hard, report.unscored),
      scoreFigure("Soft score", report.soft, report.unscored),
      figure(
        "Episodes",
        number(report.planned),
        stack(parts),
        outcomeCounts(parts, filter),
        report.samples > 1 && note(`${counted(report.tasks, "task")}, ${report.samples} samples each`),
      ),
      figure("Tokens", compact.format(spent), note(tokens), note(`Cost ${cost}`)),
    ),
    h(
      "div.plots",
      categoryCard(report, filter),
      causeCard(report, filter),
      metrics.length > 0 && h("section.card.metrics", h("h2", "Other metrics"), table(["Metric", "Mean"], metrics)),
      nearMissCard(report),
      report.samples > 1 && report.scored > 0 && card("With several tries", plot(report.pass_at_k, pass)),
      histogram("Tokens per episode", rows, "tokens"),
      histogram("Turns per episode", rows, "turns"),
    ),
    fold("All settings", () => facts(Object.entries(recorded).map(([name, value]) => [name, plain(value)]))),
  ];
}

function comparisonOverview(summary, _rows, filter) {
  const { a, b, paired, difference, interval, gained, lost, categories } = summary.comparison;
  const flips = [["gained", gained.length], ["lost", lost.length]];
  const reach = Math.max(0.01, ...interval.map(Math.abs)) * 1.25;
  const side = (name, of) => figure(name, percent(of.hard), note(`Hard score; soft ${percent(of.soft)}`));
  const category = ([category, of]) => [
    jump(category, filter, { category }),
    ...[number(of.paired), percent(of.a), percent(of.b), points(of.b - of.a), number(of.gained), number(of.lost)],
  ];
  return [
    h("p.verdict", summary.verdict),
    h(
      "div.headline",
      figure(
        "B minus A",
        [points(difference), h("small", " points")],
        h("div.zeroed", whisker(difference, interval, [-reach, reach])),
        note(summary.spread),
        note(`Test: ${summary.test}`),
      ),
      side(summary.sides[0], a),
      side(summary.sides[1], b),
      figure(
        "Paired tasks",
        number(paired),
        stack([...flips, ["same", paired - gained.length - lost.length]]),
        outcomeCounts(flips, filter),
        note(summary.pairing),
      ),
    ),
    h(
      "div.plots",
      card("By category", table(["Category", "Paired", "A", "B", "B − A", "Gained", "Lost"], Object.entries(categories).map(category))),
      card("Settings that differ", summary.settings.length > 0 ? h("div.wrapping", table(["Setting", ...summary.sides], summary.settings)) : note("None.")),
    ),
  ];
}
