// What the query API answers, as far as the page reads it. Only the type checker loads this file.

/** @typedef {Record<string, string>} Strings */
/** @typedef {"min" | "guaranteed" | "used" | "request" | "runtime" | "max"} FigureName */

/**
 * @typedef {Record<FigureName, Strings> & {
 *   name: string, namespace: string, parent: string, tree: string, labels?: Strings,
 *   namespaces: string[], detached?: string,
 * }} Quota
 */

/**
 * @typedef {{type: "ADDED" | "MODIFIED" | "DELETED", object: Quota}
 *   | {type: "BOOKMARK", object: {stale: string[]}}
 *   | {type: "ERROR", object: {error: string}}} WatchEvent
 */

/** @typedef {{value: string, how: string}} Figure */

/**
 * @typedef {{
 *   resource: string, min: string, max: string | null,
 *   request: Figure, used: Figure, allocated: Figure, guaranteed: Figure, runtime: Figure | null,
 *   headroom: {upTo: string, more: string, rule: string, reason: string} | null,
 * }} ResourceFigures
 */

/**
 * @typedef {{
 *   name: string, namespace: string, ancestors: string[], tree: string, lends: boolean,
 *   detached: string | null, resources: ResourceFigures[],
 *   groups: {label: string | null, namespace: string | null, request: Strings}[],
 *   pods: {items: {namespace: string, name: string, node: string, charged: Strings}[], continue?: string},
 *   children: {items: {name: string, guaranteed: Strings}[], total: number, continue?: string},
 *   violations: {rule: string, message: string}[],
 * }} Explanation
 */

/** @typedef {{terms: {key: string, operator: string, values: string[]}[], invalid: string | null}} Selector */

/**
 * @typedef {{
 *   name: string, namespaceSelector: Selector, selector: Selector,
 *   probability: {percent?: number, invalid?: string}, skipUpdateResources: boolean,
 *   podLabels: Strings, podAnnotations: Strings, labelKeysMapping: Strings, annotationKeysMapping: Strings,
 *   labelSuffixes: Strings, schedulerName: string, qosClass: string, priorityClassName: string,
 *   koordinatorPriority: number | null, patch: unknown,
 * }} Profile
 */

/** @typedef {{name: string, labels: Strings, annotations: Strings, terminating: boolean}} Namespace */

/**
 * @typedef {{
 *   namespace: string, name: string, labels: Strings,
 *   target: {apiVersion: string, kind: string, name: string}, minReplicas: number, maxReplicas: number,
 * }} Hpa
 */

/**
 * @typedef {{
 *   rule: string, kind: string, namespace: string, name: string, others: number,
 *   message: string, remedy: string,
 * }} Finding
 */

/** @typedef {{verdict: string, policy: string, rule: string, path?: string, message?: string}} Effect */

/**
 * @typedef {{
 *   id: number, time: string, stage: string, operation: string, kind: string, namespace: string,
 *   name: string, dryRun: boolean, verdict: string, effects: Effect[], truncated: boolean,
 * }} Decision
 */

/**
 * @typedef {{
 *   kind: string, resource: string, count: number, phase: string, version: string | null, fresh: boolean,
 *   ageSeconds: number | null, lastContact: string | null, lastError: string | null,
 *   unreadableCount: number, unreadable: {object: string, cause: string}[],
 * }} KindStatus
 */

/**
 * @typedef {{
 *   version: string, ready: boolean, troubles: string[], config: {loadedAt: string},
 *   policies: {name: string, mode: string}[], kinds: KindStatus[], store: {mode: string, bytes: number},
 * }} Status
 */

export {};
