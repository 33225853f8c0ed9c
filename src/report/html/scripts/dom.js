// Finds the parts of the page.
"use strict";

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));
/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(element: HTMLElement) => boolean} */
const isShown = (element) => !element.closest("[hidden]");

const links = all("a.verdict");
