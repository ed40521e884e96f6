// Describes elements, and makes the document match. Strings only ever become text or attribute
// values, never markup.

const SVG = 'http://www.w3.org/2000/svg';

/**
 * `element('a.link.quiet', {href}, 'text')`. Absent attributes and children are left out. `key`
 * tells an element from its siblings, `style` is an object, and `onclick` and the like are
 * functions.
 */
export function element(description, attributes = {}, ...children) {
  const [tag, ...classes] = description.split('.').filter(Boolean);
  const {key = classes[0], style = {}, value, ...rest} = attributes;
  return {
    tag,
    key: `${tag} ${key}`,
    style,
    value,
    attributes: {class: classes.join(' '), ...rest},
    children: children.flat(Infinity).filter(Boolean),
  };
}

/** By node: the description that it was last made to match, and its children by key. */
const drawn = new WeakMap();

function patchEach(before, after, set) {
  for (const name of Object.keys({...before, ...after})) {
    if (before[name] !== after[name]) set(name, after[name]);
  }
}

function setAttribute(node, name, value) {
  if (name.startsWith('on')) {
    node[name] = value || null;
  } else {
    value || value === 0 ? node.setAttribute(name, value) : node.removeAttribute(name);
  }
}

function create(parent, {tag}) {
  if (!tag) return document.createTextNode('');
  return document.createElementNS(tag === 'svg' ? SVG : parent.namespaceURI, tag);
}

function patchChildren(parent, old, children) {
  const nodes = new Map();
  const seen = new Map();
  for (const child of children) {
    seen.set(child.key, (seen.get(child.key) ?? 0) + 1);
    const key = `${seen.get(child.key)} ${child.key}`;
    nodes.set(key, old.get(key) ?? create(parent, child));
    patch(nodes.get(key), child);
  }
  for (const [key, node] of old) nodes.has(key) || node.remove();
  let place = parent.firstChild;
  for (const node of nodes.values()) {
    node === place ? place = node.nextSibling : parent.insertBefore(node, place);
  }
  return nodes;
}

/** Changes only what differs, so that focus, selected text and scrolling last. */
export function patch(node, next) {
  if (!next.tag) {
    if (node.data !== next) node.data = next;
    return;
  }
  const {description = element(next.tag), children = new Map()} = drawn.get(node) ?? {};
  if (description === next) return;
  patchEach(description.attributes, next.attributes, setAttribute.bind(null, node));
  patchEach(
      description.style, next.style, (name, value) => node.style.setProperty(name, value ?? ''));
  drawn.set(node, {description: next, children: patchChildren(node, children, next.children)});
  if (next.value !== undefined && node.value !== next.value) node.value = next.value;
}

/** Gives its last result again while its arguments stay the same. */
export function remembering(compute) {
  let last = null;
  return (...values) => {
    if (!last?.values.every((value, i) => value === values[i])) {
      last = {values, result: compute(...values)};
    }
    return last.result;
  };
}
