// Appended to a report by page.rs: uses the page, then writes what it saw into the title.
window.addEventListener("load", () => {
  /** @type {(selector: string) => any} */
  const one = (selector) => document.querySelector(selector);
  /** @type {(selector: string, change: object) => string} */
  const filtered = (selector, change) => {
    Object.assign(one(selector), change).dispatchEvent(new Event("input", { bubbles: true }));
    return one("#shown").textContent;
  };
  /** @type {() => string | null | undefined} */
  const focused = () => document.activeElement?.getAttribute("href");

  const seen = [one("dialog[open] h2").textContent, one("dialog dd").textContent];
  one("dialog .close").click();
  seen.push(focused());
  for (const key of ["ArrowRight", "ArrowDown"]) {
    document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }
  seen.push(focused());
  seen.push(filtered("#differences", { checked: true }), filtered("#search", { value: "once" }));
  seen.push(`${document.querySelectorAll("img").length} images`);
  document.title = seen.join(" / ");
});
