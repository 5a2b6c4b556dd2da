// The scored cells of an episode, in their places.

const UNKNOWN_CELLS =
  "Cells marked ? depend on a formula that was never calculated, so they may be right or wrong. Scoring rules that calculate no formulas do not accept them.";

function columnName(column) {
  return column > 0 ? columnName(Math.floor((column - 1) / 26)) + String.fromCharCode(65 + ((column - 1) % 26)) : "";
}

/** A grid's cells by row and column. It stores the wrong ones first, and then the unknown ones. */
function cellsOf({ entries, wrong, unknown, kinds }) {
  const cells = entries.map(([row, column, got, expected, mismatch], at) => {
    const standing = at < wrong ? "wrong" : at < wrong + unknown ? "unknown" : "right";
    return { row, column, got, expected, mismatch, standing, kinds: kinds[at] };
  });
  cells.sort((a, b) => a.row - b.row || a.column - b.column);
  // Overlapping areas list a cell twice.
  return cells.filter((cell, at) => cell.row !== cells[at - 1]?.row || cell.column !== cells[at - 1].column);
}

function cellView(cell) {
  const { row, column, got, expected, mismatch, standing } = cell;
  const address = columnName(column) + row;
  if (standing === "right") {
    const value = (text) => (text === "" ? h("i", "empty") : h("bdi.shown", text));
    return h("td.right", { "data-cell": address }, value(got), got !== expected && h("small", " ≈ ", value(expected)));
  }
  const title = h("b", `${standing === "wrong" ? "✗" : "?"} ${address}`, h("small", ` ${mismatch}`));
  return h(`td.${standing}`, { "data-cell": address }, title, differenceView(cell));
}

/** Rows and columns that hold no cell are left out. */
function cellTable(cells) {
  const columns = [...new Set(cells.map((cell) => cell.column))].sort((a, b) => a - b);
  const places = new Map(columns.map((column, at) => [column, at]));
  const line = ([row, inRow]) => {
    let next = 0;
    const gap = (to) => to > next && h("td", { colspan: to - next });
    const placed = inRow.map((cell) => {
      const parts = [gap(places.get(cell.column)), cellView(cell)];
      next = places.get(cell.column) + 1;
      return parts;
    });
    return h("tr", h("th", { scope: "row" }, row), placed, gap(columns.length));
  };
  const head = h("tr", h("td"), columns.map((column) => h("th", { scope: "col" }, columnName(column))));
  return h("table", h("thead", head), h("tbody", [...Map.groupBy(cells, (cell) => cell.row)].map(line)));
}

/** Scrolls a cell's grid to it, unless it is in view there. The page does not move. */
function scrollToCell(cell) {
  const frame = cell.closest(".grid");
  const [box, corner] = [cell, frame.querySelector("thead td")].map((one) => one.getBoundingClientRect());
  const outer = frame.getBoundingClientRect();
  const shift = (start, end, from, to) => (start >= from && end <= to ? 0 : start - from - Math.max(0, (to - from - (end - start)) / 3));
  frame.scrollBy(
    shift(box.left, box.right, corner.right, outer.left + frame.clientWidth + 1),
    shift(box.top, box.bottom, corner.bottom, outer.top + frame.clientHeight + 1),
  );
}

function showCell(cell) {
  scrollToCell(cell);
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function gridView(grid, open) {
  const cells = cellsOf(grid);
  const [wrong, unknown] = ["wrong", "unknown"].map((standing) => cells.filter((cell) => cell.standing === standing).length);
  const omitted = grid.omitted > 0 && `; ${number(grid.omitted)} not shown${grid.omitted_wrong > 0 ? `, ${number(grid.omitted_wrong)} of them wrong` : ""}`;
  const counts = [`${number(wrong)} wrong`, unknown > 0 && ` and ${number(unknown)} unknown`, ` of ${counted(cells.length, "cell")}`];
  const content = () => {
    const frame = h("div.grid", { tabindex: 0, role: "group", "aria-label": grid.title }, cellTable(cells));
    return [
      grid.problem != null && h("p.outcome.failed.reason", grid.problem),
      wrong > 1 && tour("Next wrong cell", frame.querySelectorAll(".wrong"), showCell),
      cells.length > 0 && frame,
      unknown > 0 && note(UNKNOWN_CELLS),
    ];
  };
  const caption = h("small", (cells.length > 0 || omitted) && counts, omitted);
  return fold([h("b", grid.title), " ", caption], content, { open, kind: "details.cells" });
}

/** The grids with a mistake come first, then those with unknown cells. The others start closed. */
function gridViews(grids) {
  const rank = (grid) => (grid.wrong > 0 || grid.problem != null ? 0 : grid.unknown > 0 || grid.omitted_wrong > 0 ? 1 : 2);
  return grids.toSorted((a, b) => rank(a) - rank(b)).map((grid, at) => gridView(grid, at === 0 || rank(grid) < 2));
}

/** Scrolls each grid in `root` to its first wrong cell, and the page to the very first. */
function revealWrongCells(root) {
  for (const frame of root.querySelectorAll(".grid")) {
    const cell = frame.querySelector(".wrong") ?? frame.querySelector(".unknown");
    if (cell) scrollToCell(cell);
  }
  root.querySelector(".wrong")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}
