// Namespaces, with the labels and annotations that policies read.

import { list } from "../lib/api.js";
import { count, pairs } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { badge, code, mapSection, named } from "../lib/parts.js";

/** @import { View } from "../lib/browser.js" */
/** @import { Listing } from "../lib/listing.js" */
/** @import { Namespace } from "../types.js" */

/**
 * Without the one that only repeats the name.
 * @param {Namespace} namespace
 */
function ownLabels({ labels }) {
  return pairs(labels).filter((label) => !label.startsWith("kubernetes.io/metadata.name="));
}

/** @type {Listing<Namespace>} */
const NAMESPACES = {
  load: (signal) => list("namespaces", signal),
  key: (namespace) => namespace.name,
  text: (namespace) => [namespace.name, ...ownLabels(namespace), ...pairs(namespace.annotations)],
  empty: "There are no Namespaces.",
  columns: [
    {
      title: "Namespace",
      width: 180,
      grow: 1,
      cell: ({ name, terminating }) => [named(name), terminating && badge("terminating", "warn")],
    },
    { title: "Labels", width: 200, grow: 3, cell: (namespace) => code(ownLabels(namespace).join(", ")) },
    {
      title: "Annotations",
      width: 80,
      drop: 1,
      number: true,
      cell: ({ annotations }) => count(Object.keys(annotations).length),
    },
  ],
  details: ({ labels, annotations }) => [
    mapSection("Labels", labels),
    mapSection("Annotations", annotations),
  ],
};

/** @type {View} */
export const namespaces = (context) => listing(context, NAMESPACES);
