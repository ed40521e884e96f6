// Words, numbers and small elements that the whole page shares.

import {element} from './dom.js';
import {change, state} from './state.js';

const COPIED_MS = 1500;

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const grouped = (number) => number.toLocaleString('en-US');
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? '' : 's'}`;

export function byteSize(bytes) {
  if (bytes < 1000) return counted(bytes, 'byte');
  const units = ['kB', 'MB', 'GB', 'TB'];
  const fits = units.findIndex((unit, i) => bytes < 999.95 * 1000 ** (i + 1));
  const step = fits < 0 ? units.length - 1 : fits;
  return `${(bytes / 1000 ** (step + 1)).toFixed(1)} ${units[step]}`;
}

export const quiet = (...text) => element('p.quiet', {}, text);
export const code = (text) => element('code', {}, text);
export const section = (title, ...children) =>
    element('section', {key: title}, element('h3', {}, title), children);

/** A name that breaks after its slashes, if it must. */
export const breakable = (name) => name.split(/(?<=\/)/).map((part) => [part, element('wbr')]);

/** The end of a long name tells more than its start. */
export const clippedAtStart = (name, look = '') =>
    element(`span.clip.from-end.${look}`, {}, element('bdi', {}, name));

/** A list that the daemon may have cut short: the `first` of `count`. `row` fills one item. */
export function list(look, {first, count}, row) {
  const rest = count > first.length && `and ${grouped(count - first.length)} more`;
  return element(
      `ul.${look}`, {},
      first.map((item) => element('li', {key: item.target ?? item.name}, row(item))),
      rest && element('li.quiet', {}, rest));
}

/** A section for such a list, unless it is empty. */
export const listSection = (title, look, items, row) =>
    items?.count > 0 && section(title, list(look, items, row));

/** A bar whose parts have these sizes, by class name. */
export function bar(parts) {
  const pieces = Object.entries(parts).filter(([, size]) => size > 0);
  return element(
      'span.bar', {'aria-hidden': 'true'},
      pieces.map(([name, size]) => element(`i.${name}`, {style: {'flex-grow': size}})));
}

async function copy(text) {
  const done = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  const copied = {text, done};
  change({copied});
  setTimeout(() => state.copied === copied && change({copied: null}), COPIED_MS);
}

/** `what` completes "Copy …" for those who do not see what the button stands beside. */
export function copyButton({copied}, text, what) {
  const outcome = copied?.text === text && (copied.done ? 'Copied' : 'Not allowed');
  return element(
      'button.button.copy', {'aria-label': `Copy ${what}`, onclick: () => copy(text)},
      outcome || 'Copy');
}
