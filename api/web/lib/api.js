// Talking to the daemon. Whatever repeats also retries, and rests while the page is hidden.

/** @import { Quota, WatchEvent } from "../types.js" */

/** Milliseconds of silence after which the daemon counts as gone: three of a watch's heartbeats. */
const PATIENCE = 15_000;
const RETRY = 2000;

/** The daemon answered, but with an error. Any other failure means that it could not be reached. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 */
async function request(path, signal) {
  const response = await fetch(`v1/${path}`, { signal, cache: "no-store" });
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

/**
 * @template T
 * @param {string} path Below `/v1`.
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function get(path, signal) {
  return (await request(path, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]))).json();
}

/**
 * Every page of a list.
 * @template T
 * @param {string} resource
 * @param {AbortSignal} signal
 */
export async function list(resource, signal) {
  /** @type {{items: T[], stale?: string[], continue?: string}} */
  let page = await get(resource, signal);
  let items = page.items;
  while (page.continue) {
    page = await get(`${resource}?continue=${encodeURIComponent(page.continue)}`, signal);
    items = items.concat(page.items);
  }
  return { items, stale: page.stale ?? [] };
}

/**
 * Runs `step` until `signal` aborts. A slow step is followed by a longer pause, so that an open page never
 * takes much of the daemon's time.
 * @param {number} interval In milliseconds.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 * @param {(error: Error) => void} failed
 */
export async function poll(interval, signal, step, failed) {
  while (await shown(signal)) {
    const start = performance.now();
    try {
      await step();
      await sleep(Math.max(interval, 5 * Math.min(performance.now() - start, PATIENCE)));
    } catch (error) {
      if (!signal.aborted) failed(/** @type {Error} */ (error));
      await sleep(RETRY);
    }
  }
}

/**
 * Follows all quotas until `signal` aborts. `settled` is called only with a whole, consistent set.
 * @param {AbortSignal} signal
 * @param {(quotas: Quota[] | null, stale: string[]) => void} settled Gets null if no quota has changed.
 * @param {(error: Error) => void} failed
 */
export async function watchQuotas(signal, settled, failed) {
  while (await shown(signal)) {
    /** @type {Map<string, Quota>} */
    const quotas = new Map();
    let changed = true;
    try {
      for await (const { type, object } of events(signal)) {
        if (type === "ERROR") throw new Refusal(object.error);
        if (type === "BOOKMARK") settled(changed ? [...quotas.values()] : null, object.stale);
        else if (type === "DELETED") quotas.delete(object.name);
        else quotas.set(object.name, object);
        changed = type !== "BOOKMARK";
      }
    } catch (error) {
      if (signal.aborted || document.hidden) continue;
      failed(/** @type {Error} */ (error));
      await sleep(RETRY);
    }
  }
}

/**
 * One connection's events. It ends only by throwing.
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<WatchEvent>}
 */
async function* events(signal) {
  const connection = new AbortController();
  const close = () => connection.abort();
  // A browser opens only six connections to one server, so tabs in the background must give theirs up.
  document.addEventListener("visibilitychange", close, { signal: connection.signal });
  let silence = setTimeout(close, PATIENCE);
  try {
    const response = await request("quotas?watch=true", AbortSignal.any([signal, connection.signal]));
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (;;) {
      const text = (await reader?.read())?.value;
      if (text === undefined) throw new Error("the watch ended");
      clearTimeout(silence);
      silence = setTimeout(close, PATIENCE);
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) yield JSON.parse(line);
    }
  } finally {
    clearTimeout(silence);
    close();
  }
}

/**
 * Waits until the page is visible, and tells whether to go on.
 * @param {AbortSignal} signal
 */
async function shown(signal) {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
  return !signal.aborted;
}

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
