// Moves between cells with the keyboard.

/** The one cell that Tab stops at. Arrow keys reach the others. @type {HTMLElement | undefined} */
let current;

/** @param {HTMLElement | undefined} link */
function makeCurrent(link) {
  if (current) current.tabIndex = -1;
  current = link;
  if (current) current.tabIndex = 0;
}

/** Keeps Tab able to reach the table once a filter has hidden its cell. */
function keepCurrentShown() {
  if (!current || !isShown(current)) makeCurrent(links.find(isShown));
}

/** Scrolls a cell clear of the headings, which float over the table. @param {HTMLElement} link */
function reveal(link) {
  const corner = all("#verdicts thead th")[0];
  const margin = 8;
  byId("table").style.scrollPadding =
    `${corner.offsetHeight + margin}px ${margin}px ${margin}px ${corner.offsetWidth + margin}px`;
  link.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** @param {FocusEvent} event */
function followFocus(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (!target.matches("a.verdict")) return;
  makeCurrent(target);
  // Under a pointer, the cell would move away before the click ends.
  if (target.matches(":focus-visible")) reveal(target);
}

/** @param {KeyboardEvent} event */
function move(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || !current?.parentElement) return;
  const column = all(`td[data-run="${current.parentElement.dataset.run}"] > a`).filter(isShown);
  const row = all("a.verdict", current.closest("tr") ?? undefined).filter(isShown);
  const [down, across] = [column.indexOf(current), row.indexOf(current)];
  /** @type {Record<string, HTMLElement | undefined>} */
  const targets = {
    ArrowUp: column[down - 1],
    ArrowDown: column[down + 1],
    ArrowLeft: row[across - 1],
    ArrowRight: row[across + 1],
    Home: column[0],
    End: column.at(-1),
  };
  if (!Object.hasOwn(targets, event.key)) return;
  // At an edge too, or the table would scroll away from the focus.
  event.preventDefault();
  targets[event.key]?.focus({ preventScroll: true });
}
