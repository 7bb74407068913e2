// The address holds all that is worth sharing: #/VIEW/ITEM?q=SEARCH&resource=NAME

/** What the address asks for. */
export function route() {
  const [, view = "", item = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, item: decode(item), params: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string} view
 * @param {string} item
 * @param {Record<string, string | undefined>} params Empty ones are left out.
 */
export function href(view, item = "", params = {}) {
  const query = new URLSearchParams(
    Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  return `#/${view}${item && `/${encodeURIComponent(item)}`}${query.size ? `?${query}` : ""}`;
}

/**
 * Changes part of the address without adding to the history, and has the page follow.
 * @param {{item?: string, params?: Record<string, string>}} change
 */
export function amend(change) {
  const { view, item, params } = route();
  history.replaceState(null, "", href(view, change.item ?? item, { ...params, ...change.params }));
  dispatchEvent(new Event("hashchange"));
}

/** @param {string} text */
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
