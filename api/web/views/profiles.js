// Colocation profiles: which pods each selects, and what it gives them.

import { list } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { listing } from "../lib/listing.js";
import { badge, code, facts, mapSection, muted, named, section } from "../lib/parts.js";

/** @import { View } from "../lib/browser.js" */
/** @import { Listing } from "../lib/listing.js" */
/** @import { Profile, Selector } from "../types.js" */

/**
 * As `kubectl -l` takes it.
 * @param {Selector} selector
 */
function written({ terms }) {
  const each = terms.map(({ key, operator, values }) => {
    if (operator === "Exists") return key;
    if (operator === "DoesNotExist") return `!${key}`;
    if (operator === "In" && values.length === 1) return `${key}=${values[0]}`;
    return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  });
  return each.join(", ");
}

/** @param {Selector} selector */
function selection(selector) {
  if (selector.invalid) return [badge("matches nothing", "bad"), ` ${selector.invalid}`];
  return selector.terms.length > 0 ? code(written(selector)) : muted("all");
}

/** @param {Profile} profile */
function share({ probability: { percent, invalid } }) {
  return percent === undefined ? [badge("invalid", "bad"), ` ${invalid}`] : `${percent}%`;
}

/** @type {Listing<Profile>} */
const PROFILES = {
  load: (signal) => list("profiles", signal),
  key: (profile) => profile.name,
  text: ({ name, namespaceSelector, selector, qosClass, priorityClassName, schedulerName }) => [
    name,
    written(namespaceSelector),
    written(selector),
    qosClass,
    priorityClassName,
    schedulerName,
  ],
  empty: "There are no ClusterColocationProfiles.",
  columns: [
    { title: "Profile", width: 110, grow: 2, cell: (profile) => named(profile.name) },
    {
      title: "Namespaces",
      width: 250,
      grow: 4,
      drop: 5,
      cell: (profile) => selection(profile.namespaceSelector),
    },
    { title: "Pods", width: 110, grow: 3, cell: (profile) => selection(profile.selector) },
    { title: "QoS", width: 64, drop: 4, cell: ({ qosClass }) => qosClass && badge(qosClass, "info") },
    { title: "Priority class", width: 100, grow: 2, drop: 3, cell: (profile) => profile.priorityClassName },
    { title: "Scheduler", width: 110, grow: 2, drop: 1, cell: (profile) => profile.schedulerName },
    { title: "Applied to", width: 70, drop: 2, number: true, cell: share },
  ],
  details: (profile) => [
    facts([
      ["Namespaces", selection(profile.namespaceSelector)],
      ["Pods", selection(profile.selector)],
      ["Applied to", share(profile)],
      ["QoS class", profile.qosClass],
      ["Priority class", profile.priorityClassName],
      ["Sub-priority", profile.koordinatorPriority?.toString()],
      ["Scheduler", profile.schedulerName],
      ["Resources", profile.skipUpdateResources && "cpu and memory are not translated"],
    ]),
    mapSection("Labels that it sets", profile.podLabels),
    mapSection("Annotations that it sets", profile.podAnnotations),
    mapSection("Labels that it copies", profile.labelKeysMapping),
    mapSection("Annotations that it copies", profile.annotationKeysMapping),
    mapSection("Label suffixes", profile.labelSuffixes),
    section("Patch", profile.patch ? [el("pre", {}, JSON.stringify(profile.patch, null, 2))] : []),
  ],
};

/** @type {View} */
export const profiles = (context) => listing(context, PROFILES);
