// Small pieces that several views show.

import { el, update } from "./dom.js";
import { amend } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @typedef {"info" | "good" | "warn" | "bad" | undefined} Tone */

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone) => el("span", { class: "badge", "data-tone": tone }, text);

/** @param {string} text */
export const named = (text) => el("span", { class: "name" }, text);

/** @param {string} text */
export const muted = (text) => el("span", { class: "muted" }, text);

/** @param {string} text */
export const code = (text) => el("code", {}, text);

/**
 * @param {Tone} tone
 * @param {...Child} content
 */
export const callout = (tone, ...content) => el("p", { class: "callout", "data-tone": tone }, content);

/**
 * Terms and their values, without those that have none.
 * @param {[string, Child | Child[]][]} entries
 */
export function facts(entries) {
  const rows = entries.flatMap(([term, value]) => (value ? [el("dt", {}, term), el("dd", {}, value)] : []));
  return el("dl", { class: "facts" }, rows);
}

/**
 * A heading and a list; nothing if the list is empty.
 * @param {string} title
 * @param {(Child | Child[])[]} entries
 */
export function section(title, entries) {
  const items = entries.map((entry) => el("li", {}, entry));
  return items.length > 0 && el("section", {}, el("h3", {}, title), el("ul", { class: "entries" }, items));
}

/**
 * Labels or annotations.
 * @param {string} title
 * @param {Record<string, string>} map
 */
export function mapSection(title, map) {
  const entry = (/** @type {[string, string]} */ [key, value]) => el("code", {}, muted(`${key}: `), value);
  return section(title, Object.entries(map).map(entry));
}

/**
 * One large figure.
 * @param {string} title
 * @param {string} value
 * @param {string} [note]
 */
export function tile(title, value, note) {
  return el("div", {}, el("dt", {}, title), el("dd", {}, value, note && el("small", {}, note)));
}

/**
 * A menu whose choice is kept in the address.
 * @param {string} param
 * @param {string} label
 * @param {string} [any] What the empty choice is called.
 */
export function picker(param, label, any) {
  const element = el("select", { "aria-label": label, name: param });
  element.addEventListener("change", () => amend({ params: { [param]: element.value } }));
  /**
   * @param {string[]} choices
   * @param {string} chosen
   */
  const show = (choices, chosen) => {
    const options = [...new Set([...choices, chosen])].map((value) => el("option", { value }, value || any));
    update(element, options);
    if (element.value !== chosen) element.value = chosen;
  };
  return { element, show };
}
