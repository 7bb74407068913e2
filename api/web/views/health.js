// The daemon, its policies, and how current each mirrored kind is.

import { get } from "../lib/api.js";
import { el, update } from "../lib/dom.js";
import { bytes, clock, count, duration } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { badge, callout, code, facts, muted, named, section, tile } from "../lib/parts.js";

/** @import { View } from "../lib/browser.js" */
/** @import { Listing } from "../lib/listing.js" */
/** @import { Tone } from "../lib/parts.js" */
/** @import { KindStatus, Status } from "../types.js" */

/** @type {Record<string, [string, Tone]>} */
const PHASES = {
  files: ["from files", "info"],
  off: ["not mirrored", undefined],
  syncing: ["syncing", "warn"],
  watching: ["watching", "good"],
  notInstalled: ["not installed", undefined],
  retrying: ["retrying", "bad"],
};

/** @type {Record<string, Tone>} */
const MODES = { on: "good", shadow: "warn" };

/** @param {KindStatus} kind */
const phase = ({ phase }) => badge(PHASES[phase]?.[0] ?? phase, PHASES[phase]?.[1]);

/** @param {KindStatus} kind */
function freshness({ phase, fresh, ageSeconds }) {
  if (phase === "off") return "";
  if (fresh) return "current";
  return ageSeconds === null ? "not listed yet" : `out of touch for ${duration(ageSeconds)}`;
}

/** @param {Status} status */
function tiles({ ready, troubles, kinds, store, config }) {
  const mirrored = kinds.filter((kind) => kind.phase !== "off");
  const current = mirrored.filter((kind) => kind.fresh);
  const stored = { durable: "On disk", memory: "In memory" }[store.mode] ?? "None";
  return [
    tile("Daemon", !ready ? "Not ready" : troubles.length > 0 ? "Degraded" : "Ready"),
    tile("Current kinds", `${current.length} of ${mirrored.length}`),
    tile("Objects", count(kinds.reduce((sum, kind) => sum + kind.count, 0))),
    tile("Store", stored, store.mode === "durable" ? bytes(store.bytes) : undefined),
    tile("Configuration read", clock(config.loadedAt)),
  ];
}

/** @param {Status} status */
function overview({ policies, troubles }) {
  const modes = policies.map(({ name, mode }) => badge(`${name}: ${mode}`, MODES[mode]));
  const lines = troubles.map((trouble) => el("li", {}, trouble));
  return [
    el("div", { class: "toolbar" }, muted("Policies"), modes),
    lines.length > 0 && el("ul", { class: "troubles", "data-tone": "warn" }, lines),
  ];
}

/** @type {Omit<Listing<KindStatus>, "load">} */
const KINDS = {
  key: (kind) => kind.resource,
  heading: (kind) => kind.kind,
  text: (kind) => [kind.kind, kind.resource, kind.phase],
  unit: "kinds",
  empty: "No kind is mirrored.",
  columns: [
    { title: "Kind", width: 190, grow: 1, cell: (kind) => named(kind.kind) },
    {
      title: "Objects",
      width: 70,
      drop: 4,
      number: true,
      cell: (kind) => (kind.phase === "off" ? "–" : count(kind.count)),
    },
    {
      title: "Unreadable",
      width: 80,
      drop: 1,
      number: true,
      cell: (kind) => muted(count(kind.unreadableCount)),
    },
    { title: "Source", width: 124, cell: phase },
    { title: "Freshness", width: 150, drop: 3, cell: freshness },
    { title: "Last error", width: 120, grow: 3, drop: 2, cell: (kind) => kind.lastError ?? muted("–") },
  ],
  details: (kind) => [
    facts([
      ["Objects", kind.phase !== "off" && count(kind.count)],
      ["Source", phase(kind)],
      ["Freshness", freshness(kind)],
      ["Last contact", kind.lastContact && clock(kind.lastContact)],
      ["Version", kind.version],
      ["Query", code(`/v1/${kind.resource}`)],
    ]),
    kind.lastError && callout("bad", kind.lastError),
    section(
      "Unreadable",
      kind.unreadable.map(({ object, cause }) => [named(object), `: ${cause}`]),
    ),
  ],
};

/** @type {View} */
export function health(context) {
  const above = el("div", { class: "stack" });
  const load = async (/** @type {AbortSignal} */ signal) => {
    const status = /** @type {Status} */ (await get("status", signal));
    update(above, overview(status));
    return { items: status.kinds, stale: [], tiles: tiles(status) };
  };
  return listing(context, { ...KINDS, load, above });
}
