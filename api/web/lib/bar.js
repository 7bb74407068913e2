// A quota's five figures for one resource, drawn on one scale.

import { el } from "./dom.js";
import { amount } from "./format.js";

/** @typedef {Record<(typeof PARTS)[number], number | undefined>} Figures */

/** From back to front. */
const PARTS = /** @type {const} */ (["max", "guaranteed", "used", "min", "runtime"]);

/**
 * Whether it uses more than it may keep, so that the scheduler may take some back.
 * @param {Figures} figures
 */
export function isOver({ used = 0, runtime = Infinity }) {
  return used > runtime;
}

/**
 * @param {Figures} figures
 * @param {string} resource
 */
export function bar(figures, resource) {
  const finite = PARTS.map((name) => figures[name] ?? 0).filter(Number.isFinite);
  const open = figures.max === Infinity;
  // Without a max there is no natural end, and a full bar would suggest one.
  const whole = Math.max(...finite) * (open ? 2 : 1) || 1;
  const drawn = PARTS.flatMap((name) => {
    const value = figures[name];
    if (value === undefined || (name !== "max" && (value === 0 || value === Infinity))) return [];
    const variant = name === "max" && open ? " open" : name === "used" && isOver(figures) ? " over" : "";
    return part(name + variant, Math.min(value / whole, 1));
  });
  const label = PARTS.map((name) => `${name} ${amount(figures[name], resource)}`).join(", ");
  return el("span", { class: "bar", role: "img", "aria-label": label, title: label }, drawn);
}

/** What the parts of a bar mean. */
export function legend() {
  /** @type {[string, number, string][]} */
  const entries = [
    ["used", 1, "Used"],
    ["used over", 1, "Used, above runtime"],
    ["min", 0.5, "Min"],
    ["guaranteed", 1, "Guaranteed"],
    ["runtime", 0.5, "Runtime"],
    ["max", 1, "Max"],
  ];
  const items = entries.map(([name, at, text]) =>
    el("li", {}, el("span", { class: "bar" }, part(name, at)), text),
  );
  return el("ul", { class: "legend", "aria-label": "Legend" }, items);
}

/**
 * @param {string} name
 * @param {number} share
 */
function part(name, share) {
  return el("i", { class: name, "--at": `${(share * 100).toFixed(2)}%` });
}
