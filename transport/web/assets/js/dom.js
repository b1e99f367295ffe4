// Builds elements and brings the page up to date with them. Strings only ever
// become text nodes or attribute values.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** Makes an element from "tag.class.class", optional attributes, and children. */
export const h = (spec, ...rest) => build((tag) => document.createElement(tag), spec, rest);

/** Like h, for SVG. */
export const svg = (spec, ...rest) => build((tag) => document.createElementNS(SVG, tag), spec, rest);

function build(create, spec, rest) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag);
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...toNodes(rest));
  return element;
}

// Falsy children are dropped, so that `condition && h(...)` can stand in a list.
function toNodes(children) {
  return children.flat(Infinity).filter(Boolean).map((child) => (child instanceof Node ? child : new Text(child)));
}

/**
 * Makes parent's content equal children, reusing the nodes that are there, so
 * that a live update disturbs no focus, scroll position, selection or click.
 * Elements with a data-key are matched by it, and focus follows the key.
 */
export function render(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  morphChildren(parent, toNodes(children));
  if (!focused || focused === document.activeElement) return;
  if (focused.isConnected) focused.focus({ preventScroll: true });
  else focusKey(parent, focused.closest("[data-key]")?.dataset.key ?? "");
}

/** Focuses the link within parent that has the key, or else parent. */
export function focusKey(parent, key) {
  const keyed = `[data-key="${CSS.escape(key)}"]`;
  (parent.querySelector(`a${keyed}, ${keyed} > a`) ?? parent).focus({ preventScroll: true });
}

const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function morphChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = wanted.map((node) => morph(spare.get(identity(node))?.shift(), node));
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function morph(node, wanted) {
  if (!node) return wanted;
  if (node instanceof Text) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  node.onclick = wanted.onclick;
  morphChildren(node, [...wanted.childNodes]);
  return node;
}
