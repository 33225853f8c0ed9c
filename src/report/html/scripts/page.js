// Keeps the page and its address alike. A control only changes the address, and `render` shows what
// the address says, so a shared link, Back and a reload all give the same view.

const form = /** @type {HTMLFormElement} */ (byId("filters"));
const FILTERS = ["q", "agent", "surface", "only"];

/** Whether the newest entry in the history came from typing, and so is replaced by the next key. */
let isTyping = false;

/** @returns {URLSearchParams} What the controls say. An address may name more than this page has. */
function filters() {
  const entries = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  return new URLSearchParams(entries.filter(([, value]) => value));
}

/** @param {URLSearchParams} query */
function setControls(query) {
  for (const control of /** @type {HTMLInputElement[]} */ (all("[name]", form))) {
    const values = query.getAll(control.name);
    if (control.type === "checkbox") control.checked = values.includes(control.value);
    else if (control.value !== (values[0] ?? "")) control.value = values[0] ?? "";
  }
  const surface = /** @type {HTMLSelectElement} */ (all("select", form)[0]);
  if (surface.selectedIndex < 0) surface.selectedIndex = 0;
}

/** @param {URLSearchParams} query */
function viewOf(query) {
  const named = all(".view").find((view) => view.id === query.get("view"));
  const needsTable = query.has("q") || query.has("only") || addressedCell();
  return named?.id ?? (needsTable ? "table" : (document.body.dataset.firstView ?? "table"));
}

function render() {
  const query = new URLSearchParams(location.search);
  const shown = viewOf(query);
  setControls(query);
  for (const view of all(".view")) view.hidden = view.id !== shown;
  for (const tab of all("[data-view]")) tab.ariaCurrent = tab.dataset.view === shown ? "page" : null;
  filter(filters());
  byId("clear").hidden = filters().size === 0;
  keepCurrentShown();
  showEvidence();
}

/**
 * Goes to a view with these filters. Other parameters stay, since a host may need them.
 * @type {(view: string, chosen: URLSearchParams, how?: {fragment?: string, replace?: boolean}) => void}
 */
function go(view, chosen, { fragment = "", replace = false } = {}) {
  const address = new URL(location.href);
  for (const name of FILTERS) address.searchParams.delete(name);
  address.searchParams.set("view", view);
  for (const [name, value] of chosen) address.searchParams.append(name, value);
  address.hash = fragment;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  isTyping = false;
  render();
}

const shownView = () => all(".view").find(isShown)?.id ?? "table";

/** @param {Event} event */
function changeFilters(event) {
  const { name } = /** @type {HTMLInputElement} */ (event.target);
  const keepsCards = shownView() === "agents" && (name === "agent" || name === "surface");
  go(keepsCards ? "agents" : "table", filters(), { replace: isTyping && name === "q" });
  isTyping = name === "q";
}

/** Closes the evidence without a scroll, which following the link to its row would bring. */
function dismiss() {
  go(shownView(), filters(), { replace: true });
}

/** @param {MouseEvent} event */
function followLink(event) {
  if (event.target === dialog) return dismiss();
  const link = /** @type {HTMLElement} */ (event.target).closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { view, pick } = link.dataset;
  if (link.matches(".close")) dismiss();
  else if (view) go(view, filters());
  else if (pick) go("table", withOnlyAgent(pick));
  else go(shownView(), filters(), { fragment: link.hash });
}

/** @param {string} agent */
function withOnlyAgent(agent) {
  const chosen = filters();
  chosen.set("agent", agent);
  return chosen;
}

/** @param {KeyboardEvent} event */
function useShortcut(event) {
  if (event.key === "Escape") byId("picker").removeAttribute("open");
  if (event.key !== "/" || dialog.open || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
}

/** @param {Event} event */
function closePickerFromOutside(event) {
  const picker = byId("picker");
  if (!picker.contains(/** @type {Node} */ (event.target))) picker.removeAttribute("open");
}

document.body.classList.add("scripted");
for (const link of links) link.tabIndex = -1;
form.hidden = false;
form.addEventListener("input", changeFilters);
form.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => go(shownView(), new URLSearchParams()));
byId("verdicts").addEventListener("keydown", move);
byId("verdicts").addEventListener("focusin", followFocus);
dialog.addEventListener("cancel", dismiss);
document.addEventListener("click", followLink);
document.addEventListener("click", closePickerFromOutside);
document.addEventListener("keydown", useShortcut);
window.addEventListener("popstate", () => {
  isTyping = false;
  render();
});
// By then the browser has made its own jump to the address, and restored any old form values.
window.addEventListener("pageshow", render);
render();
