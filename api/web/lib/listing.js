// A view that is one flat list, asked for again and again.

import { poll } from "./api.js";
import { Browser, search } from "./browser.js";
import { update } from "./dom.js";
import { muted, picker } from "./parts.js";
import { route } from "./route.js";

/** @import { Context } from "./browser.js" */
/** @import { Child } from "./dom.js" */
/** @import { Column } from "./columns.js" */

/**
 * @template T
 * @typedef {object} Listing
 * @property {(signal: AbortSignal) => Promise<{items: T[], stale: string[], tiles?: Child[]}>} load
 * @property {number} [interval] In milliseconds.
 * @property {(item: T) => string} key
 * @property {(item: T) => string} [heading] The panel's; the key unless given.
 * @property {(item: T) => string[]} text What a search looks at.
 * @property {{param: string, any: string, of: (item: T) => string}} [facet] What a menu narrows the list by.
 * @property {Column<T>[]} columns
 * @property {(item: T) => Child[]} details
 * @property {string} [unit] What is counted, if the title does not say.
 * @property {string} empty
 * @property {Child} [above]
 */

/**
 * @template T
 * @param {Context} context
 * @param {Listing<T>} listing
 */
export function listing(context, { load, interval = 3000, key, heading = key, facet, ...rest }) {
  const menu = facet && picker(facet.param, `Filter by ${facet.param}`, facet.any);
  const browser = new Browser(context, {
    columns: rest.columns,
    controls: [menu?.element],
    above: rest.above,
  });
  /** @type {Map<string, T> | undefined} */
  let items;

  const draw = () => {
    const { item, params } = route();
    const all = [...(items ?? [])].map(([key, item]) => ({ key, item }));
    const chosen = (facet && params[facet.param]) ?? "";
    if (facet) menu?.show(["", ...all.map(({ item }) => facet.of(item)).sort()], chosen);
    const narrowed = all.filter(({ item }) => !chosen || facet?.of(item) === chosen);
    const rows = search(narrowed, ({ item }) => rest.text(item));
    const selected = items?.get(item);
    const found = rows.map((row) => row.key);
    browser.show({
      rows,
      found,
      total: items?.size,
      unit: rest.unit,
      empty: rest.empty,
      heading: selected ? heading(selected) : item,
    });
    update(
      browser.details,
      selected ? rest.details(selected) : items && muted("This is not in the list now."),
    );
  };

  const step = async () => {
    const answer = await load(context.signal);
    items = byKey(answer.items, key);
    context.answered(answer.stale);
    update(browser.tiles, answer.tiles);
    draw();
  };
  poll(interval, context.signal, step, context.failed);
  return draw;
}

/**
 * Items that share a key, as two findings on one object do, get a number each.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} key
 */
function byKey(items, key) {
  const groups = [...Map.groupBy(items, key)];
  return new Map(
    groups.flatMap(([key, same]) => same.map((item, at) => [at ? `${key}~${at + 1}` : key, item])),
  );
}
