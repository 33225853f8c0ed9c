// Shows the cards, columns and rows that the filters choose.

const headings = all("#verdicts thead [data-run]");
const agentNames = [...new Set(headings.map((heading) => heading.dataset.agent ?? ""))];
const rows = all("tr.clause").map((element) => ({
  element,
  text: searchable(element.children[0].textContent ?? ""),
  cells: all("td[data-outcomes]", element),
}));
const rowCount = byId("shown").textContent;

/** Whether two runs both judged a case, and found different things. @param {HTMLElement[]} cells */
function differ(cells) {
  const outcomes = new Set(cells.flatMap((cell) => cell.dataset.outcomes?.split(" ") ?? []));
  const cases = new Set([...outcomes].map((outcome) => outcome.split("=")[0]));
  return outcomes.size > cases.size;
}

/** What each "Only" box asks of a row's cells. @type {Record<string, (cells: HTMLElement[]) => boolean>} */
const ONLY = {
  differences: differ,
  failures: (cells) => cells.some((cell) => cell.querySelector(".fail, .error, mark")),
  "lost-guards": (cells) => cells.some((cell) => cell.querySelector(".lost")),
};

/** @type {(agents: string[], surface: string | null) => void} */
function showColumns(agents, surface) {
  const chosen = headings
    .filter((heading) => agents.includes(heading.dataset.agent ?? ""))
    .filter((heading) => !surface || heading.dataset.surface === surface);
  const runs = new Set(chosen.map((heading) => heading.dataset.run));
  for (const cell of all("[data-run]")) cell.hidden = !runs.has(cell.dataset.run);
  for (const card of all(".card")) {
    card.hidden = !chosen.some((heading) => heading.dataset.agent === card.dataset.agent);
  }
}

/** @type {(stems: string[], only: string[]) => void} */
function showRows(stems, only) {
  for (const row of rows) {
    const cells = row.cells.filter((cell) => !cell.hidden);
    const verdicts = stems.length ? searchable(cells.map((cell) => cell.textContent).join(" ")) : "";
    const isWanted = matches(row.text + verdicts, stems) && only.every((name) => ONLY[name](cells));
    row.element.hidden = !isWanted || cells.length === 0;
  }
  for (const area of all(".area")) area.hidden = !area.querySelector(".clause:not([hidden])");
  // Scores are of all rows, and would push the few that were asked for off the screen.
  document.body.classList.toggle("narrowed", stems.length + only.length > 0);
  const shown = rows.filter((row) => !row.element.hidden).length;
  byId("shown").textContent = shown === rows.length ? rowCount : `${shown} of ${rowCount}`;
  byId("nothing").hidden = shown > 0;
}

/** @param {URLSearchParams} filters */
function filter(filters) {
  const search = parseSearch(filters.get("q") ?? "", agentNames);
  const picked = filters.getAll("agent");
  const agents = [...picked, ...search.agents];
  showColumns(agents.length ? agents : agentNames, filters.get("surface"));
  showRows(search.stems, filters.getAll("only"));
  byId("picked").textContent = picked.length > 2 ? `${picked.length} agents` : picked.join(", ") || "All agents";
}
