// Numbers and times for reading at a glance. Exact quantities stay in titles and in the explanation.

const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/** The max of a built-in quota that nobody has limited is a fifth of the largest 64-bit integer. */
const UNLIMITED = 2 ** 63 / 5;

const digits = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const rounded = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * The value of a canonical Kubernetes quantity.
 * @param {string | null | undefined} quantity
 */
export function parse(quantity) {
  if (!quantity) return undefined;
  const [, number, suffix = ""] = /^(.*\d)(\D*)$/.exec(quantity) ?? [];
  const scale = suffix.endsWith("i") ? 1024 ** BINARY.indexOf(suffix) : 1000 ** (DECIMAL.indexOf(suffix) - 3);
  const value = Number(number) * scale;
  return value >= UNLIMITED ? Infinity : value;
}

/**
 * @param {number | undefined} value
 * @param {string} resource
 */
export function amount(value, resource) {
  if (value === undefined) return "–";
  if (value === Infinity) return "unlimited";
  if (/(memory|storage)$|^hugepages-/.test(resource)) return bytes(value);
  return (value < 100 ? digits : value < 1e6 ? rounded : compact).format(value);
}

/**
 * A quantity as the daemon wrote it.
 * @param {string | null | undefined} quantity
 */
export function exact(quantity) {
  return parse(quantity) === Infinity ? "unlimited" : (quantity ?? "–");
}

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), BINARY.length - 1);
  return `${rounded.format(value / 1024 ** power)}${BINARY[power]}`;
}

/** @param {number} value */
export function count(value) {
  return digits.format(value);
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 120) return `${seconds}s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)}m` : `${Math.floor(seconds / 3600)}h`;
}

/**
 * The local time, with the date unless that is today.
 * @param {string | number} time
 */
export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString("en-GB") : date.toLocaleString("sv");
}

/** @param {{namespace: string, name: string}} object */
export function qualified({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : name;
}

/**
 * Each entry as `key=value`.
 * @param {Record<string, string>} map
 */
export function pairs(map = {}) {
  return Object.entries(map).map(([key, value]) => `${key}=${value}`);
}
