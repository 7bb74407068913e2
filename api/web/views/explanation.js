// The panel beside the tree: how one quota's figures arise.

import { get, poll, Refusal } from "../lib/api.js";
import { bar } from "../lib/bar.js";
import { el, update } from "../lib/dom.js";
import { count, exact, parse, qualified } from "../lib/format.js";
import { badge, callout, code, facts, muted, section } from "../lib/parts.js";
import { href, route } from "../lib/route.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Explanation, ResourceFigures, Strings } from "../types.js" */

/** How many pods and children are listed. */
const LISTED = 100;

/**
 * Returns a function that keeps `panel` on the quota that it was last called with.
 * @param {HTMLElement} panel
 * @param {AbortSignal} signal
 */
export function explainer(panel, signal) {
  let [name, resource, leave] = ["", "", new AbortController()];
  /** @type {Explanation | undefined} */
  let explanation;

  const follow = () => {
    leave.abort();
    leave = new AbortController();
    explanation = undefined;
    update(panel, muted("Asking berthd…"));
    const either = AbortSignal.any([signal, leave.signal]);
    const step = async () => {
      const path = `explain/quotas/${encodeURIComponent(name)}?limit=${LISTED}`;
      explanation = /** @type {Explanation} */ (await get(path, either));
      update(panel, describe(explanation, resource));
    };
    const failed = (/** @type {Error} */ error) => {
      if (!(error instanceof Refusal)) return;
      explanation = undefined;
      update(panel, callout("warn", error.message));
    };
    if (name) poll(1000, either, step, failed);
  };

  return (/** @type {string} */ wantedName, /** @type {string} */ wantedResource) => {
    const [oldName, oldResource] = [name, resource];
    [name, resource] = [wantedName, wantedResource];
    if (name !== oldName) follow();
    else if (explanation && resource !== oldResource) update(panel, describe(explanation, resource));
  };
}

/**
 * @param {Explanation} quota
 * @param {string} resource The one that comes first, and that pods and children are listed with.
 * @returns {Child[]}
 */
function describe({ ancestors, groups, pods, children, violations, ...quota }, resource) {
  const link = (/** @type {string} */ name) =>
    el("a", { href: href("quotas", name, { resource: route().params.resource }) }, name);
  const share = (/** @type {Child[]} */ what, /** @type {Strings} */ amounts, note = "") => {
    const figure = Object.hasOwn(amounts, resource) && `${exact(amounts[resource])} ${note}`;
    return el("div", { class: "pair" }, el("span", {}, what), el("span", {}, figure));
  };
  const path = ancestors.toReversed().flatMap((name, at) => [at > 0 && muted(" › "), link(name)]);
  const resources = quota.resources.toSorted(
    (a, b) => Number(b.resource === resource) - Number(a.resource === resource),
  );
  const cut = (/** @type {string | undefined} */ more) => (more ? `, the first ${LISTED}` : "");
  return [
    facts([
      ["Under", path.length > 0 && path],
      ["Namespace", quota.namespace || "none: it is built in"],
      ["Tree", quota.tree],
      ["Unused min", quota.lends ? "lent to others" : "kept for itself"],
    ]),
    quota.detached && callout("bad", `Detached: ${quota.detached}`),
    ...violations.map(({ rule, message }) => callout("bad", code(rule), message)),
    ...resources.map(arithmetic),
    section(
      `Children (${count(children.total)})${cut(children.continue)}`,
      children.items.map((child) => share([link(child.name)], child.guaranteed, "guaranteed")),
    ),
    section(
      "Where its pods come from",
      groups.map(({ label, namespace, request }) =>
        share([label ? `labelled ${label}` : `namespace ${namespace}`], request, "requested"),
      ),
    ),
    section(
      `Pods${cut(pods.continue)}`,
      pods.items.map((pod) => share([qualified(pod), " ", !pod.node && badge("pending")], pod.charged)),
    ),
  ];
}

/** @param {ResourceFigures} figures */
function arithmetic({ resource, min, max, request, used, allocated, guaranteed, runtime, headroom }) {
  const terms = (/** @type {{value: string | null, how?: string} | null} */ figure) =>
    figure && el("span", { class: "terms" }, el("b", {}, exact(figure.value)), muted(figure.how ?? ""));
  const drawn = {
    min: parse(min),
    max: parse(max),
    used: parse(used.value),
    guaranteed: parse(guaranteed.value),
    runtime: parse(runtime?.value),
  };
  const rise = headroom?.more === "0" ? "cannot rise" : `can rise by ${headroom?.more}, to ${headroom?.upTo}`;
  return el(
    "section",
    {},
    el("h3", {}, resource),
    bar(drawn, resource),
    facts([
      ["Min", terms({ value: min })],
      ["Max", terms({ value: max })],
      ["Request", terms(request)],
      ["Used", terms(used)],
      ["Allocated", terms(allocated)],
      ["Guaranteed", terms(guaranteed)],
      ["Runtime", terms(runtime)],
    ]),
    headroom && callout("info", el("b", {}, `Its min ${rise}`), `: ${headroom.reason}.`, code(headroom.rule)),
  );
}
