// Building and updating elements. A string always becomes a text node: nothing here parses markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * An element. An attribute whose name starts with `--` is a CSS property; one that is undefined is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined>} attributes
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else setAttribute(element, name, value);
  }
  for (const child of nodes(children)) element.append(child);
  return element;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string | number | boolean | undefined} value Undefined removes it.
 */
export function setAttribute(element, name, value) {
  if (value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, String(value));
}

/**
 * Gives `parent` these children, keeping the nodes that are already right, so that focus and selected text
 * outlast a live update.
 * @param {Node} parent
 * @param {...(Child | Child[])} children
 */
export function update(parent, ...children) {
  const [old, fresh] = [[...parent.childNodes], nodes(children)];
  fresh.forEach((node, at) => {
    const present = old[at];
    if (!present) parent.appendChild(node);
    else if (!alike(present, node)) present.replaceWith(node);
    else if (!present.isEqualNode(node)) update(present, [...node.childNodes]);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

/** @param {(Child | Child[])[]} children */
function nodes(children) {
  return children.flat().flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(child) : child;
  });
}

/**
 * Whether two nodes differ at most in their children.
 * @param {Node} one
 * @param {Node} other
 */
function alike(one, other) {
  if (!(one instanceof Element && other instanceof Element)) return one.isEqualNode(other);
  return (
    one.tagName === other.tagName &&
    one.attributes.length === other.attributes.length &&
    [...one.attributes].every(({ name, value }) => other.getAttribute(name) === value)
  );
}
