// HorizontalPodAutoscalers and the workloads that they scale.

import { list } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, pairs, qualified } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { facts, mapSection, muted, named } from "../lib/parts.js";
import { href } from "../lib/route.js";

/** @import { View } from "../lib/browser.js" */
/** @import { Listing } from "../lib/listing.js" */
/** @import { Hpa } from "../types.js" */

/** @type {Listing<Hpa>} */
const HPAS = {
  load: (signal) => list("hpas", signal),
  key: qualified,
  text: (hpa) => [qualified(hpa), hpa.target.kind, hpa.target.name, ...pairs(hpa.labels)],
  empty: "There are no HorizontalPodAutoscalers.",
  columns: [
    { title: "Autoscaler", width: 140, grow: 1, cell: (hpa) => named(hpa.name) },
    { title: "Namespace", width: 140, grow: 1, cell: (hpa) => hpa.namespace },
    {
      title: "Scales",
      width: 180,
      grow: 2,
      drop: 3,
      cell: ({ target }) => [muted(`${target.kind} `), target.name],
    },
    { title: "Min replicas", width: 90, drop: 1, number: true, cell: (hpa) => count(hpa.minReplicas) },
    { title: "Max replicas", width: 90, drop: 2, number: true, cell: (hpa) => count(hpa.maxReplicas) },
  ],
  details: ({ namespace, target, minReplicas, maxReplicas, labels }) => [
    facts([
      ["Namespace", el("a", { href: href("namespaces", namespace) }, namespace)],
      ["Scales", `${target.apiVersion} ${target.kind} ${target.name}`],
      ["Replicas", `${minReplicas} to ${maxReplicas}`],
    ]),
    mapSection("Labels", labels),
  ],
};

/** @type {View} */
export const hpas = (context) => listing(context, HPAS);
