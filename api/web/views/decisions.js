// What the webhooks did lately, newest first.

import { list } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { clock, qualified } from "../lib/format.js";
import { listing } from "../lib/listing.js";
import { badge, callout, code, facts, muted, named, section } from "../lib/parts.js";

/** @import { View } from "../lib/browser.js" */
/** @import { Listing } from "../lib/listing.js" */
/** @import { Tone } from "../lib/parts.js" */
/** @import { Decision, Effect } from "../types.js" */

/**
 * What shadow mode would have done has no colour, because it did not happen.
 * @type {Record<string, Tone>}
 */
const TONES = { denied: "bad", warned: "warn", changed: "info" };

/** @param {{verdict: string}} outcome */
const verdict = ({ verdict }) => badge(verdict.replace("-", " "), TONES[verdict]);

/** @param {Decision} decision */
const rules = ({ effects }) => [...new Set(effects.map((effect) => effect.rule))];

/**
 * An entry for each rule, with all that it wrote or said.
 * @param {Effect[]} effects
 */
function describe(effects) {
  const groups = Map.groupBy(effects, (effect) => `${effect.verdict} ${effect.rule}`);
  return [...groups.values()].map((same) =>
    same.flatMap((effect, at) => [
      at === 0 && el("div", {}, verdict(effect), " ", code(effect.rule)),
      el("div", { class: "effect" }, effect.message ?? code(effect.path ?? "")),
    ]),
  );
}

/** @type {Listing<Decision>} */
const DECISIONS = {
  load: (signal) => list("decisions", signal),
  interval: 1500,
  key: (decision) => String(decision.id),
  heading: qualified,
  text: (decision) => [
    decision.kind,
    qualified(decision),
    decision.operation,
    decision.verdict,
    ...rules(decision),
  ],
  facet: { param: "verdict", any: "All verdicts", of: (decision) => decision.verdict },
  empty: "This replica has not changed, denied or warned about anything since it started.",
  columns: [
    { title: "Time", width: 70, grow: 0.6, drop: 3, cell: (decision) => muted(clock(decision.time)) },
    { title: "Verdict", width: 104, cell: verdict },
    {
      title: "Request",
      width: 130,
      grow: 1,
      drop: 2,
      cell: ({ operation, kind }) => `${operation.toLowerCase()} ${kind}`,
    },
    {
      title: "Object",
      width: 200,
      grow: 2,
      cell: (decision) => [named(qualified(decision)), decision.dryRun && badge("dry run")],
    },
    { title: "Rules", width: 160, grow: 4, drop: 1, cell: (decision) => muted(rules(decision).join(", ")) },
  ],
  details: (decision) => [
    facts([
      ["Time", clock(decision.time)],
      ["Request", `${decision.operation} ${decision.kind}${decision.dryRun ? ", as a dry run" : ""}`],
      ["Webhook", decision.stage],
    ]),
    section("Effects", describe(decision.effects)),
    decision.truncated && callout("warn", "Some effects or text were too large to keep."),
  ],
};

/** @type {View} */
export const decisions = (context) => listing(context, DECISIONS);
