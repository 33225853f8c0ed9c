// Opens the evidence that the address names.

const dialog = /** @type {HTMLDialogElement} */ (byId("evidence"));

/** The cell that the address names, if any. */
function addressedCell() {
  const fragment = location.hash.replaceAll("%40", "@").replaceAll("%2B", "+");
  return links.find((link) => link.getAttribute("href") === fragment);
}

/** Parses the evidence of the cell's row, which the page holds as text. @param {HTMLElement} link */
function evidenceOf(link) {
  const row = document.createElement("template");
  row.innerHTML = byId(`${link.closest("tr")?.id}@`).textContent ?? "";
  return row.content.getElementById(link.getAttribute("href")?.slice(1) ?? "") ?? "";
}

function showEvidence() {
  const link = addressedCell();
  if (!link) return closeEvidence();
  // Closing the dialog returns the focus to whatever had it.
  if (!dialog.open && isShown(link)) {
    link.focus({ preventScroll: true });
    reveal(link);
  }
  dialog.replaceChildren(evidenceOf(link));
  dialog.showModal();
  dialog.scrollTop = 0;
}

function closeEvidence() {
  dialog.close();
  dialog.replaceChildren();
}
