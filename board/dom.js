// Rendering. Text only ever becomes a text node or an attribute's value, so it cannot become
// markup. An element that is rendered again is updated in place, and keeps its focus, selection and
// scroll position.

import { visible } from "./text.js";

/** @import { Child, Props, Tag } from "./types.d.ts" */

const OWN_PROPS = ["key", "mount", "made"];
const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Tag>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag's name, and its classes after dots.
 * @param {Props | null} [props]
 * @param {...Child} children
 * @returns {Tag}
 */
export function h(selector, props, ...children) {
  const [name = "div", ...classes] = selector.split(".");
  if (props?.class) classes.push(String(props.class));
  return { name, props: { ...props, class: classes.join(" ") || null }, children: flat(children) };
}

/**
 * Makes `children` the content of `parent`.
 * @param {Element} parent
 * @param {...Child} children
 */
export function draw(parent, ...children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const kind = kindOf(drawn.get(node) ?? "");
    spare
      .set(kind, spare.get(kind) ?? [])
      .get(kind)
      ?.push(node);
  }
  const nodes = flat(children).map((child) => {
    return update(spare.get(kindOf(child))?.pop() ?? create(parent, child), child);
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Child[]} children
 * @returns {(Tag | string)[]}
 */
function flat(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flat(child);
    if (typeof child === "number") return [String(child)];
    return child ? [child] : [];
  });
}

/** @param {Tag | string} child */
function kindOf(child) {
  if (typeof child === "string") return "";
  return `${child.name} ${child.props.key ?? String(child.props.class).split(" ")[0]}`;
}

/**
 * @param {Element} parent
 * @param {Tag | string} child
 * @returns {ChildNode}
 */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode("");
  const isSvg = child.name === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, child.name) : document.createElement(child.name);
}

/**
 * @param {ChildNode} node
 * @param {Tag | string} child
 */
function update(node, child) {
  if (typeof child === "string") {
    const text = visible(child);
    if (node.nodeValue !== text) node.nodeValue = text;
    return node;
  }
  const element = /** @type {HTMLElement} */ (node);
  const before = drawn.get(node)?.props;
  const { mount } = child.props;
  drawn.set(node, child);
  if (!mount) draw(element, child.children);
  for (const name of Object.keys({ ...before, ...child.props })) {
    const value = child.props[name];
    if (!OWN_PROPS.includes(name) && value !== before?.[name]) set(element, name, value);
  }
  if (!before) (mount ?? child.props.made)?.(element);
  return node;
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {Props[string]} value
 */
function set(element, name, value) {
  if (name.startsWith("on") || name === "value" || name === "checked") {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value ?? null);
  } else if (value === null || value === undefined || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : visible(String(value)));
  }
}
