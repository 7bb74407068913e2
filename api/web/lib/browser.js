// What all views have in common: a toolbar with a search, a grid, and a panel for the selected row.

import { el, update } from "./dom.js";
import { count } from "./format.js";
import { Grid } from "./grid.js";
import { amend, route } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Options, Row } from "./grid.js" */

/**
 * What a view is given.
 * @typedef {object} Context
 * @property {HTMLElement} root Where it draws.
 * @property {string} title
 * @property {AbortSignal} signal Aborts when the user leaves it.
 * @property {(stale: string[]) => void} answered To be called with each answer from the daemon.
 * @property {(error: Error) => void} failed To be called when there is none.
 */

/**
 * Starts a view, and returns what redraws it when the address changes.
 * @typedef {(context: Context) => () => void} View
 */

/**
 * Each item's text in lower case. A change brings a new item, so this is never out of date.
 * @type {WeakMap<object, string>}
 */
const texts = new WeakMap();

/**
 * Those items whose text has every word of the search.
 * @template {object} T
 * @param {T[]} items
 * @param {(item: T) => string[]} text
 */
export function search(items, text) {
  const words = (route().params.q ?? "").toLowerCase().match(/\S+/g);
  if (!words) return items;
  return items.filter((item) => {
    const all = texts.get(item) ?? text(item).join(" ").toLowerCase();
    texts.set(item, all);
    return words.every((word) => all.includes(word));
  });
}

/** @template T */
export class Browser {
  /** Room between the toolbar and the grid. */
  tiles = el("dl", { class: "tiles" });
  /** The content of the panel. */
  details = el("div");
  #heading = el("h2", { id: "details-title" });
  #count = el("span", { class: "count" });
  #grid;
  #search;
  #panel;
  /** The search and the selection that the grid was last scrolled for. */
  #revealed = { q: "", item: "" };

  /**
   * @param {Context} context
   * @param {Pick<Options<T>, "columns" | "fold"> & {controls?: Child[], above?: Child, below?: Child}} parts
   */
  constructor({ root, title, signal }, { controls, above, below, ...options }) {
    this.#grid = new Grid({ ...options, label: title, select: (item) => amend({ item }) }, signal);
    const grid = this.#grid.element;

    const attributes = {
      type: "search",
      placeholder: "Search",
      "aria-label": `Search ${title}`,
      spellcheck: false,
    };
    this.#search = el("input", attributes);
    this.#search.addEventListener("input", () => amend({ params: { q: this.#search.value } }));
    this.#search.addEventListener("keydown", (event) => {
      if (event.key === "Escape") amend({ params: { q: "" } });
      if (!["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
      event.preventDefault();
      grid.focus();
    });

    const close = () => {
      amend({ item: "" });
      grid.focus();
    };
    const button = el("button", { type: "button", "aria-label": "Close the details" }, "×");
    button.addEventListener("click", close);
    const header = el("header", {}, this.#heading, button);
    this.#panel = el(
      "aside",
      // It scrolls, and not every browser makes that a reason for Tab to stop at it.
      { class: "details", tabindex: 0, "aria-labelledby": this.#heading.id },
      header,
      this.details,
    );
    const split = el("div", { class: "split" }, el("div", { class: "card" }, grid, below), this.#panel);
    split.addEventListener("keydown", (event) => event.key === "Escape" && close());

    const toolbar = el("div", { class: "toolbar" }, el("h1", {}, title), this.#count, controls, this.#search);
    root.replaceChildren(toolbar, this.tiles, above || "", split);
    grid.focus();
  }

  /**
   * @param {object} state
   * @param {Row<T>[]} state.rows
   * @param {string[]} state.found The keys of the rows that match the search.
   * @param {number | undefined} state.total Undefined until the daemon has answered.
   * @param {string} [state.unit] What is counted, if the title does not say.
   * @param {string} state.empty What to say if there is nothing at all.
   * @param {string} state.heading The panel's.
   */
  show({ rows, found, total, unit, empty, heading }) {
    const { item, params } = route();
    const q = params.q ?? "";
    if (this.#search.value !== q) this.#search.value = q;
    const some = found.length === total ? "" : `${count(found.length)} of `;
    update(this.#count, total !== undefined && `${some}${count(total)}${unit ? ` ${unit}` : ""}`);
    update(this.#heading, heading);
    // A link in the panel may be about to vanish with the old details.
    const focused = this.#panel.contains(document.activeElement);
    if (focused && item !== this.#revealed.item) this.#grid.element.focus();
    this.#panel.hidden = !item;
    this.#grid.show(
      rows,
      item,
      total ? "Nothing matches." : total === 0 ? empty : "No answer from berthd yet.",
    );
    if (total === undefined) return;
    if (q !== this.#revealed.q) {
      const matching = new Set(found);
      // Clearing a search leaves the cursor on what was found, now among its neighbours.
      this.#grid.reveal(q ? rows.find((row) => matching.has(row.key))?.key : undefined);
    }
    if (item !== this.#revealed.item) {
      this.#grid.reveal(item);
      this.#panel.scrollTop = 0;
    }
    this.#revealed = { q, item };
  }
}
