// An ARIA grid or treegrid that keeps only the visible rows in the document. Focus stays on the grid
// itself and a cursor marks the row, so rows can come and go under it.

import { fit, GAP } from "./columns.js";
import { el, setAttribute, update } from "./dom.js";

/** @import { Column } from "./columns.js" */

/**
 * @template T
 * @typedef {{key: string, item: T, level?: number, position?: number, size?: number, expanded?: boolean}} Row
 */

/**
 * @template T
 * @typedef {object} Options
 * @property {string} label
 * @property {Column<T>[]} columns
 * @property {(key: string) => void} select
 * @property {(key: string, folded: boolean) => void} [fold] Makes it a tree.
 */

const ROW_HEIGHT = 32;
/** Rows beyond each edge, so that scrolling shows no gap. */
const MARGIN = 6;
/** Deeper levels are not indented further, so that names stay in sight. */
const DEEPEST = 8;

let nextId = 0;

/** @template T */
export class Grid {
  /** @type {Row<T>[]} */
  #rows = [];
  /** @type {Map<string, HTMLElement>} */
  #drawn = new Map();
  /** @type {Column<T>[]} */
  #columns = [];
  #cursor = 0;
  /** Until the cursor is put on a row it stays at the top, where a feed's newest row appears. */
  #placed = false;
  #selected = "";
  #head = el("div", { class: "row head", role: "row", "aria-rowindex": 1 });
  #body = el("div", { class: "rows", role: "rowgroup" });
  #empty = el("p", { class: "empty" });
  #options;

  /**
   * @param {Options<T>} options
   * @param {AbortSignal} signal
   */
  constructor(options, signal) {
    this.#options = options;
    const { label, fold } = options;
    const sizes = { "--gap": `${GAP}px`, "--row": `${ROW_HEIGHT}px` };
    this.element = el(
      "div",
      { class: "grid", role: fold ? "treegrid" : "grid", tabindex: 0, "aria-label": label, ...sizes },
      this.#head,
      this.#body,
      this.#empty,
    );
    this.element.addEventListener("scroll", () => this.#draw());
    this.element.addEventListener("keydown", (event) => this.#press(event));
    const resizes = new ResizeObserver(() => this.#draw());
    resizes.observe(this.element);
    signal.addEventListener("abort", () => resizes.disconnect());
  }

  /**
   * Replaces the rows. The cursor, and a view that is scrolled, stay with their rows.
   * @param {Row<T>[]} rows
   * @param {string} selected The key of the row whose details are open.
   * @param {string} empty What to say if there are no rows.
   */
  show(rows, selected, empty) {
    const { scrollTop } = this.element;
    const top = Math.floor(scrollTop / ROW_HEIGHT);
    const [topKey, cursorKey] = [this.#rows[top]?.key, this.#rows[this.#cursor]?.key];
    this.#rows = rows;
    this.#selected = selected;
    this.#body.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.#empty.textContent = rows.length > 0 ? "" : empty;
    setAttribute(this.element, "aria-rowcount", rows.length + 1);
    const [newTop, cursor] = [this.#find(topKey), this.#find(cursorKey)];
    if (scrollTop > 0 && newTop >= 0 && newTop !== top) {
      this.element.scrollTop = scrollTop + (newTop - top) * ROW_HEIGHT;
    }
    this.#cursor =
      this.#placed && cursor >= 0 ? cursor : Math.max(Math.min(this.#cursor, rows.length - 1), 0);
    this.#draw();
  }

  /**
   * Moves the cursor to a row, and brings that into view.
   * @param {string | undefined} key The cursor's own row unless given.
   */
  reveal(key = this.#rows[this.#cursor]?.key) {
    const at = this.#find(key);
    if (at < 0) return;
    this.#cursor = at;
    this.#placed = true;
    const { scrollTop, clientHeight } = this.element;
    const [most, least] = [at * ROW_HEIGHT, (at + 2) * ROW_HEIGHT - clientHeight];
    const distance = Math.max(least - scrollTop, scrollTop - most);
    // A step scrolls no more than it must, and a jump lands in the middle.
    this.element.scrollTop =
      distance > ROW_HEIGHT ? (least + most) / 2 : Math.min(Math.max(scrollTop, least), most);
    this.#draw();
  }

  /** @param {string | undefined} key */
  #find(key) {
    return this.#rows.findIndex((row) => row.key === key);
  }

  /** @param {number} room */
  #drawHead(room) {
    const { columns, template } = fit(this.#options.columns, room);
    this.#columns = columns;
    this.element.style.setProperty("--columns", template);
    const titles = columns.map(({ title, number }) =>
      el("div", { role: "columnheader", class: number ? "number" : undefined }, title),
    );
    update(this.#head, titles);
  }

  #draw() {
    const { scrollTop, clientHeight, clientWidth } = this.element;
    this.#drawHead(clientWidth);
    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - MARGIN, 0);
    const near = Array.from(
      { length: Math.ceil(clientHeight / ROW_HEIGHT) + 2 * MARGIN },
      (_, at) => first + at,
    );
    // A screen reader needs the cursor's row even when it is out of sight.
    const indexes = [...new Set([...near, this.#cursor])].sort((a, b) => a - b);
    const old = this.#drawn;
    this.#drawn = new Map();
    for (const at of indexes) {
      const row = this.#rows[at];
      if (row) this.#drawn.set(row.key, this.#fill(old.get(row.key) ?? this.#newRow(row.key), row, at));
    }
    for (const [key, element] of old) if (!this.#drawn.has(key)) element.remove();
    [...this.#drawn.values()].forEach((element, at) => {
      const present = this.#body.children[at] ?? null;
      if (present !== element) this.#body.insertBefore(element, present);
    });
    setAttribute(this.element, "aria-activedescendant", this.#body.querySelector(".cursor")?.id);
  }

  /** @param {string} key */
  #newRow(key) {
    const element = el("div", { class: "row", role: "row", id: `row-${nextId++}`, "data-key": key });
    element.addEventListener("click", ({ target }) => {
      this.reveal(key);
      const expanded = this.#rows[this.#cursor]?.expanded;
      const onTwist = target instanceof Element && target.matches(".twist");
      if (onTwist && expanded !== undefined) this.#options.fold?.(key, expanded);
      else this.#options.select(key);
    });
    return element;
  }

  /**
   * @param {HTMLElement} element
   * @param {Row<T>} row
   * @param {number} at
   */
  #fill(element, { key, item, level, position, size, expanded }, at) {
    const selected = key === this.#selected;
    const states = { rowindex: at + 2, selected, level, posinset: position, setsize: size, expanded };
    for (const [name, value] of Object.entries(states)) setAttribute(element, `aria-${name}`, value);
    element.classList.toggle("cursor", at === this.#cursor);
    element.style.top = `${at * ROW_HEIGHT}px`;
    const twist = level ? el("span", { class: "twist", "--depth": Math.min(level - 1, DEEPEST) }) : null;
    const cells = this.#columns.map(({ cell, number }, column) =>
      el(
        "div",
        { role: "gridcell", class: number ? "number" : undefined },
        column === 0 && twist,
        cell(item),
      ),
    );
    update(element, cells);
    return element;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const row = this.#rows[this.#cursor];
    if (!row || event.altKey || event.metaKey) return;
    const { select, fold } = this.#options;
    const page = Math.max(Math.floor(this.element.clientHeight / ROW_HEIGHT) - 2, 1);
    const move = (/** @type {number} */ by) => {
      const key = this.#rows[Math.max(Math.min(this.#cursor + by, this.#rows.length - 1), 0)]?.key;
      this.reveal(key);
      if (key && this.#selected) select(key);
    };
    const toParent = () => {
      const at = this.#rows.findLastIndex(
        ({ level = 0 }, at) => at < this.#cursor && level < (row.level ?? 0),
      );
      if (at >= 0) move(at - this.#cursor);
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      PageDown: () => move(page),
      PageUp: () => move(-page),
      End: () => move(Infinity),
      Home: () => move(-Infinity),
      Enter: () => select(row.key),
      " ": () => select(row.key),
      ArrowLeft: fold && (() => (row.expanded ? fold(row.key, true) : toParent())),
      ArrowRight: fold && (() => (row.expanded ? move(1) : fold(row.key, false))),
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
