// The frame: which view is shown, the colours, and whether what is on the screen can be trusted.

import { get, poll, Refusal } from "./lib/api.js";
import { el, setAttribute, update } from "./lib/dom.js";
import { clock } from "./lib/format.js";
import { href, route } from "./lib/route.js";
import { audit } from "./views/audit.js";
import { decisions } from "./views/decisions.js";
import { health } from "./views/health.js";
import { hpas } from "./views/hpas.js";
import { namespaces } from "./views/namespaces.js";
import { profiles } from "./views/profiles.js";
import { quotas } from "./views/quotas.js";

/** @import { View } from "./lib/browser.js" */
/** @import { Tone } from "./lib/parts.js" */
/** @import { Status } from "./types.js" */

/** @type {[string, View][]} */
const VIEWS = [
  ["Quotas", quotas],
  ["Profiles", profiles],
  ["Namespaces", namespaces],
  ["HPAs", hpas],
  ["Audit", audit],
  ["Decisions", decisions],
  ["Health", health],
];

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const links = VIEWS.map(([title]) => el("a", { href: href(title.toLowerCase()) }, title));

/** @type {{title: string, leave: AbortController, draw: () => void} | undefined} */
let current;
/** How the current view's last request went, and when it last had an answer. */
let feed = /** @type {{at?: number, stale?: string[], error?: Error}} */ ({});
/** @type {Status | undefined} */
let status;

function navigate() {
  const { view, item } = route();
  const entry = VIEWS.find(([title]) => title.toLowerCase() === view);
  if (!entry) return location.replace(href("quotas"));
  const [title, start] = entry;
  if (current?.title !== title) {
    current?.leave.abort();
    const leave = new AbortController();
    const report = (/** @type {typeof feed} */ news) => {
      if (!leave.signal.aborted) feed = news;
      showStanding();
    };
    report({});
    const draw = start({
      root: byId("view"),
      title,
      signal: leave.signal,
      answered: (stale) => report({ at: Date.now(), stale }),
      failed: (error) => report({ at: feed.at, error }),
    });
    current = { title, leave, draw };
    for (const link of links) setAttribute(link, "aria-current", link.text === title ? "page" : undefined);
  }
  document.title = [item, title, "berthd"].filter(Boolean).join(" · ");
  current.draw();
}

/** @returns {{label: string, tone?: Tone, notice?: string}} */
function standing() {
  const { at, stale = [], error } = feed;
  if (error) {
    const shown = at ? ` This is how things stood at ${clock(at)}.` : "";
    return error instanceof Refusal
      ? { label: "Unavailable", tone: "warn", notice: `berthd says: ${error.message}.${shown}` }
      : { label: "Disconnected", tone: "bad", notice: `Cannot reach berthd; trying again.${shown}` };
  }
  if (stale.length > 0) {
    const more = stale.length > 1 ? ` (and ${stale.length - 1} more; see Health)` : "";
    return { label: "Stale", tone: "warn", notice: `This may be out of date: ${stale[0]}${more}` };
  }
  if (!at) return { label: "Connecting" };
  return status?.troubles.length ? { label: "Degraded", tone: "warn" } : { label: "Live", tone: "good" };
}

function showStanding() {
  const { label, tone, notice } = standing();
  for (const [id, text] of Object.entries({ connection: label, notice })) {
    update(byId(id), text);
    setAttribute(byId(id), "data-tone", tone);
  }
  byId("view").toggleAttribute("data-outdated", Boolean(feed.error));
}

function followStatus() {
  const { signal } = new AbortController();
  const step = async () => {
    status = /** @type {Status} */ (await get("status", signal));
    update(byId("version"), `berthd ${status.version}`);
    showStanding();
  };
  // The view's own requests tell when the daemon is gone.
  poll(5000, signal, step, () => {
    status = undefined;
  });
}

function followTheme() {
  const menu = /** @type {HTMLSelectElement} */ (byId("theme"));
  const apply = () => setAttribute(document.documentElement, "data-theme", menu.value || undefined);
  menu.addEventListener("change", apply);
  try {
    menu.value = localStorage.getItem("theme") ?? "";
    menu.addEventListener("change", () => localStorage.setItem("theme", menu.value));
  } catch {
    // The browser blocks storage, so a choice lasts only as long as the page.
  }
  apply();
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const typing = event.target instanceof Element && event.target.matches("input, select");
  if (typing || event.ctrlKey || event.altKey || event.metaKey) return;
  const link = links[Number(event.key) - 1];
  if (link) link.click();
  else if (event.key === "/") byId("view").querySelector("input")?.focus();
  else return;
  event.preventDefault();
}

byId("views").append(...links);
addEventListener("hashchange", navigate);
addEventListener("keydown", shortcut);
followTheme();
followStatus();
navigate();
