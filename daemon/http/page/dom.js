// Makes elements. Strings only ever become text or attribute values, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value || value === 0) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** `element('a.link.quiet', {href}, 'text')`. Absent attributes and children are left out. */
export function element(description, attributes = {}, ...children) {
  const [tag, ...classes] = description.split('.');
  return fill(document.createElement(tag), {class: classes.join(' '), ...attributes}, children);
}

export function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Replaces what `parent` holds, but only if that differs, so that clicks and selections last. */
export function update(parent, ...children) {
  const next = fill(parent.cloneNode(), {}, children);
  if (!next.isEqualNode(parent)) parent.replaceChildren(...next.childNodes);
}

export const grouped = (number) => number.toLocaleString('en-US');
export const counted = (number, noun, plural = `${noun}s`) =>
    `${grouped(number)} ${number === 1 ? noun : plural}`;
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** A bar whose parts have these sizes, by class name. */
export function bar(parts) {
  const pieces = Object.entries(parts).filter(([, size]) => size > 0).map(([name, size]) => {
    const piece = element(`i.${name}`);
    piece.style.flexGrow = size;
    return piece;
  });
  return element('span.bar', {'aria-hidden': 'true'}, pieces);
}

/** A name that breaks after its slashes, if it must. */
export const breakable = (name) => name.split(/(?<=\/)/).map((part) => [part, element('wbr')]);
