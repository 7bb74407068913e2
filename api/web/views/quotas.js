// The quota tree, live.

import { watchQuotas } from "../lib/api.js";
import { bar, isOver, legend } from "../lib/bar.js";
import { Browser, search } from "../lib/browser.js";
import { el, update } from "../lib/dom.js";
import { amount, count, exact, pairs, parse } from "../lib/format.js";
import { badge, named, picker, tile } from "../lib/parts.js";
import { route } from "../lib/route.js";
import { Tree } from "../lib/tree.js";
import { explainer } from "./explanation.js";

/** @import { View } from "../lib/browser.js" */
/** @import { Column } from "../lib/columns.js" */
/** @import { FigureName, Quota } from "../types.js" */

/** @type {View} */
export function quotas(context) {
  /** @type {Tree | undefined} */
  let tree;
  /** @type {string[]} */
  let resources = [];
  let resource = "";
  /** @type {Set<string>} */
  let folded = new Set();
  /** The search and the selection that the tree was last unfolded for. */
  let unfolded = { q: "", item: "" };
  /** The resource that the tiles are current for. They visit every quota, which a keystroke should not. */
  let summed = "";

  const menu = picker("resource", "Resource");
  const foldAll = el("button", { type: "button" });
  foldAll.addEventListener("click", () => {
    folded = new Set(folded.size > 0 ? [] : tree?.parents());
    draw();
  });
  const browser = new Browser(context, {
    columns: columns(() => resource),
    controls: [foldAll, menu.element],
    below: legend(),
    fold: (name, hide) => {
      if (hide) folded.add(name);
      else folded.delete(name);
      draw();
    },
  });
  const explain = explainer(browser.details, context.signal);

  function draw() {
    const { item, params } = route();
    const q = params.q ?? "";
    resource = params.resource || resources[0] || "cpu";
    menu.show(resources, resource);
    if (tree) {
      if (q && q !== unfolded.q) folded.clear();
      if (item !== unfolded.item) for (const name of tree.ancestors(item)) folded.delete(name);
      unfolded = { q, item };
      if (summed !== resource) update(browser.tiles, summary(tree, resource));
      summed = resource;
    }
    update(foldAll, folded.size > 0 ? "Unfold all" : "Fold all");
    const wanted = search(tree?.quotas ?? [], text);
    const [rows, found] = [tree?.rows(wanted, folded) ?? [], wanted.map((quota) => quota.name)];
    browser.show({ rows, found, total: tree?.quotas.length, empty: "There are no quotas.", heading: item });
    explain(item, resource);
  }

  watchQuotas(
    context.signal,
    (changed, stale) => {
      context.answered(stale);
      if (!changed) return;
      tree = new Tree(changed);
      summed = "";
      resources = resourcesOf(changed);
      draw();
    },
    context.failed,
  );
  return draw;
}

/**
 * What a search looks at. The label that names the parent is left out, or a parent would find its children.
 * @param {Quota} quota
 */
function text({ name, tree, namespaces, labels }) {
  const own = pairs(labels).filter((label) => !label.startsWith("quota.scheduling.koordinator.sh/"));
  return [name, tree, ...namespaces, ...own];
}

/**
 * Every resource that some quota names: cpu, memory, then the rest.
 * @param {Quota[]} quotas
 */
function resourcesOf(quotas) {
  const names = new Set(quotas.flatMap(({ min, max }) => [...Object.keys(min), ...Object.keys(max)]));
  return [...new Set(["cpu", "memory", ...[...names].sort()])].filter((name) => names.has(name));
}

/**
 * @param {Quota} quota
 * @param {string} resource
 */
function figures(quota, resource) {
  const of = (/** @type {FigureName} */ name) => parse(quantity(quota, name, resource));
  return {
    min: of("min"),
    guaranteed: of("guaranteed"),
    used: of("used"),
    runtime: of("runtime"),
    max: of("max"),
  };
}

/**
 * @param {Quota} quota
 * @param {FigureName} figure
 * @param {string} resource It may come from the address, and so be a name that every object has.
 */
function quantity(quota, figure, resource) {
  return Object.hasOwn(quota[figure], resource) ? quota[figure][resource] : undefined;
}

/**
 * @param {() => string} resource
 * @returns {Column<Quota>[]}
 */
function columns(resource) {
  /** @type {(title: string, figure: FigureName, drop: number, width?: number) => Column<Quota>} */
  const number = (title, figure, drop, width = 66) => ({
    title,
    width,
    drop,
    number: true,
    cell: (quota) => {
      const written = quantity(quota, figure, resource());
      const style = figure === "used" ? "name" : "muted";
      return el("span", { class: style, title: exact(written) }, amount(parse(written), resource()));
    },
  });
  const name = (/** @type {Quota} */ quota) => [
    named(quota.name),
    quota.detached && badge("detached", "bad"),
    isOver(figures(quota, resource())) && badge("above runtime", "warn"),
  ];
  return [
    { title: "Quota", width: 220, grow: 2, cell: name },
    {
      title: "Share of its max",
      width: 110,
      grow: 3,
      cell: (quota) => bar(figures(quota, resource()), resource()),
    },
    number("Used", "used", 5),
    number("Min", "min", 3),
    number("Guaranteed", "guaranteed", 1, 76),
    number("Runtime", "runtime", 2),
    number("Max", "max", 4),
  ];
}

/**
 * The tops hold all that is below them, so their sums are the cluster's.
 * @param {Tree} tree
 * @param {string} resource
 */
function summary({ tops, quotas }, resource) {
  const total = (/** @type {Quota[]} */ some, /** @type {FigureName} */ figure) =>
    amount(
      some.reduce((sum, quota) => sum + (parse(quantity(quota, figure, resource)) ?? 0), 0),
      resource,
    );
  const over = quotas.filter((quota) => isOver(figures(quota, resource))).length;
  const unit = resource.split("/").at(-1);
  return [
    tile("Used", total(tops, "used"), unit),
    tile("Requested", total(tops, "request"), unit),
    tile("Guaranteed", total(tops, "guaranteed"), unit),
    tile("Above runtime", count(over), over === 1 ? "quota" : "quotas"),
  ];
}
