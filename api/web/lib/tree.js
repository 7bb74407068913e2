// From a set of quotas to the rows of their tree.

/** @import { Quota } from "../types.js" */
/** @import { Row } from "./grid.js" */

const order = new Intl.Collator("en", { numeric: true });

/** Quotas by parent. One whose figures flow into no other is a top, so there are no cycles. */
export class Tree {
  /** @type {Quota[]} */
  tops = [];
  /** @type {Map<string, Quota[]>} */
  #children = new Map();
  #byName;

  /** @param {Quota[]} quotas */
  constructor(quotas) {
    this.quotas = quotas;
    this.#byName = new Map(quotas.map((quota) => [quota.name, quota]));
    // The two built-in quotas have no parent, and come last.
    quotas.sort((a, b) => Number(!a.parent) - Number(!b.parent) || order.compare(a.name, b.name));
    for (const quota of quotas) {
      const parent = this.#parent(quota);
      if (parent && !this.#children.has(parent.name)) this.#children.set(parent.name, []);
      (parent ? this.#children.get(parent.name) : this.tops)?.push(quota);
    }
  }

  /** @param {Quota | undefined} quota */
  #parent(quota) {
    return quota && !quota.detached ? this.#byName.get(quota.parent) : undefined;
  }

  /**
   * The names above a quota, its parent first.
   * @param {string} name
   */
  *ancestors(name) {
    for (let at = this.#parent(this.#byName.get(name)); at; at = this.#parent(at)) yield at.name;
  }

  /** The names of the quotas that have children. */
  parents() {
    return this.#children.keys();
  }

  /**
   * The wanted quotas and those above them, depth first.
   * @param {Quota[]} wanted
   * @param {Set<string>} folded Those whose children are hidden.
   */
  rows(wanted, folded) {
    const kept = new Set(wanted.map((quota) => quota.name));
    for (const { name } of wanted) {
      for (const above of this.ancestors(name)) {
        if (kept.has(above)) break;
        kept.add(above);
      }
    }
    /** @type {Row<Quota>[]} */
    const pending = [];
    const queue = (/** @type {Quota[]} */ siblings, /** @type {number} */ level) => {
      const size = siblings.length;
      const rows = siblings.map((item, at) => ({ key: item.name, item, level, position: at + 1, size }));
      for (const row of rows.reverse()) pending.push(row);
    };
    const keep = (/** @type {Quota[]} */ quotas = []) => quotas.filter((quota) => kept.has(quota.name));
    const rows = [];
    queue(keep(this.tops), 1);
    for (let row = pending.pop(); row; row = pending.pop()) {
      const children = keep(this.#children.get(row.key));
      if (children.length > 0) row.expanded = !folded.has(row.key);
      if (row.expanded) queue(children, (row.level ?? 0) + 1);
      rows.push(row);
    }
    return rows;
  }
}
