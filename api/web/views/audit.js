// What is stored but breaks the rules.

import { list } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, qualified } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { badge, callout, code, facts, muted, named } from "../lib/parts.js";
import { href } from "../lib/route.js";

/** @import { View } from "../lib/browser.js" */
/** @import { Listing } from "../lib/listing.js" */
/** @import { Finding } from "../types.js" */

/** The kinds that have a view of their own. */
const VIEWS = new Map([
  ["ElasticQuota", "quotas"],
  ["ClusterColocationProfile", "profiles"],
  ["Namespace", "namespaces"],
]);

/** @param {Finding} finding */
function link(finding) {
  const view = VIEWS.get(finding.kind);
  return view ? el("a", { href: href(view, finding.name) }, qualified(finding)) : qualified(finding);
}

/** @type {Listing<Finding>} */
const AUDIT = {
  load: (signal) => list("audit", signal),
  // An audit visits every pod.
  interval: 10_000,
  key: (finding) => `${finding.rule}:${finding.kind}:${qualified(finding)}`,
  heading: qualified,
  text: (finding) => [finding.rule, finding.kind, qualified(finding), finding.message],
  facet: { param: "rule", any: "All rules", of: (finding) => finding.rule },
  empty: "No findings: nothing that berthd has mirrored breaks a rule.",
  columns: [
    {
      title: "Object",
      width: 180,
      grow: 1,
      cell: (finding) => [
        named(qualified(finding)),
        finding.others > 0 && badge(`+${count(finding.others)}`),
      ],
    },
    { title: "Kind", width: 170, drop: 1, cell: (finding) => muted(finding.kind) },
    { title: "Rule", width: 240, drop: 2, cell: (finding) => badge(finding.rule, "warn") },
    { title: "What is wrong", width: 200, grow: 4, cell: (finding) => finding.message },
  ],
  details: (finding) => [
    facts([
      [finding.kind, link(finding)],
      ["Rule", code(finding.rule)],
      ["Also", finding.others > 0 && `${count(finding.others)} more in its namespace`],
    ]),
    el("h3", {}, "What is wrong"),
    el("p", {}, finding.message),
    el("h3", {}, "What to do"),
    callout("info", finding.remedy),
  ],
};

/** @type {View} */
export const audit = (context) => listing(context, AUDIT);
