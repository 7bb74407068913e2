// Which of a grid's columns there is room for, and how wide each is.

/** @import { Child } from "./dom.js" */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {number} width The least, in pixels.
 * @property {number} [grow] Its share of the room to spare.
 * @property {number} [drop] Lets it go when room is short, the lowest first. The details must have it too.
 * @property {boolean} [number] Aligned to the right.
 * @property {(item: T) => Child | Child[]} cell
 */

/** The pixels between two columns, and at each end of a row. */
export const GAP = 14;

/**
 * The columns that fit, and their `grid-template-columns`.
 * @template T
 * @param {Column<T>[]} all
 * @param {number} room In pixels.
 */
export function fit(all, room) {
  let columns = all;
  const tooWide = () => columns.reduce((sum, { width }) => sum + width + GAP, GAP) > room;
  const spare = all.filter(({ drop }) => drop).sort((a, b) => (a.drop ?? 0) - (b.drop ?? 0));
  for (const dropped of spare) {
    if (tooWide()) columns = columns.filter((column) => column !== dropped);
  }
  const tracks = columns.map(({ width, grow }) => {
    if (tooWide()) return `minmax(0, ${width}fr)`;
    return grow ? `minmax(${width}px, ${grow}fr)` : `${width}px`;
  });
  return { columns, template: tracks.join(" ") };
}
