// @ts-check
"use strict";

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(id: string) => HTMLInputElement} */
const input = (id) => /** @type {HTMLInputElement} */ (byId(id));

const rows = all("tr.clause");
const links = all("a.verdict");
const dialog = /** @type {HTMLDialogElement} */ (byId("evidence"));
const total = byId("shown").textContent;

/** The one cell that Tab stops at. Arrow keys reach the others. @type {HTMLElement | undefined} */
let current;

/** @param {HTMLElement | undefined} link */
function makeCurrent(link) {
  if (current) current.tabIndex = -1;
  current = link;
  if (current) current.tabIndex = 0;
}

/** @param {HTMLElement} element */
const isShown = (element) => !element.closest("[hidden]");

function filter() {
  const columns = new Set(all("#engines :checked").map((box) => box.getAttribute("value")));
  for (const cell of all("[data-run]")) cell.hidden = !columns.has(cell.dataset.run ?? "");
  const words = input("search").value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const cells = all("td", row).filter((cell) => !cell.hidden);
    const text = [row.children[0], ...cells].map((cell) => cell.textContent).join(" ");
    const outcomes = new Set(cells.map((cell) => cell.dataset.outcomes).filter(Boolean));
    const fails = cells.some((cell) => cell.querySelector(".fail, .error, mark"));
    row.hidden =
      !words.every((word) => text.toLowerCase().includes(word)) ||
      (input("differences").checked && outcomes.size < 2) ||
      (input("failures").checked && !fails);
  }
  for (const area of all(".area")) area.hidden = !area.querySelector(".clause:not([hidden])");
  const shown = rows.filter((row) => !row.hidden).length;
  byId("shown").textContent = shown === rows.length ? total : `${shown} of ${total}`;
  byId("nothing").hidden = shown > 0;
  if (!current || !isShown(current)) makeCurrent(links.find(isShown));
}

/** Opens the evidence that the address names, or closes what is open. */
function follow() {
  all("article", dialog).forEach((article) => dialog.before(article));
  const id = location.hash.slice(1).replaceAll("%40", "@").replaceAll("%2B", "+");
  const link = links.find((link) => link.getAttribute("href") === `#${id}`);
  if (!link) return dialog.close();
  makeCurrent(link);
  // Closing the dialog returns the focus to whatever had it.
  if (!dialog.open) link.focus();
  dialog.append(byId(id));
  dialog.showModal();
  dialog.scrollTop = 0;
}

function dismiss() {
  // Replacing the address does not scroll, as following a link to the row would.
  history.replaceState(null, "", location.pathname + location.search);
  const article = dialog.firstElementChild;
  if (article) dialog.before(article);
  dialog.close();
}

/** @param {KeyboardEvent} event */
function move(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || !current?.parentElement) return;
  const column = all(`[data-run="${current.parentElement.dataset.run}"] > a`).filter(isShown);
  const row = all("a", current.closest("tr") ?? undefined).filter(isShown);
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
  if (!targets[event.key]) return;
  event.preventDefault();
  targets[event.key]?.focus();
}

for (const link of links) {
  link.tabIndex = -1;
  link.addEventListener("focus", () => makeCurrent(link));
}
document.body.classList.add("scripted");
byId("verdicts").addEventListener("keydown", move);
byId("filters").hidden = false;
byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
dialog.addEventListener("cancel", dismiss);
dialog.addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target !== dialog && !target.matches(".close")) return;
  event.preventDefault();
  dismiss();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") byId("engines").removeAttribute("open");
  if (event.key !== "/" || dialog.open || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});
window.addEventListener("hashchange", follow);
// Earlier than this, the browser's own jump to the address would take the focus away again.
window.addEventListener("load", follow);
filter();
