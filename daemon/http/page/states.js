// How a state looks. Each has a colour, a symbol and a word, so colour never stands alone.

import {element} from './dom.js';

const RING = 'M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8z';
const SYMBOLS = {
  ready: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  replaced: 'M2.8 8.6l3.4 3.4 7-7.8',
  runnable: 'M4.8 3.2v9.6L12.6 8z',
  blocked: 'M3.6 7.2h8.8v6.4H3.6zM5.4 7V5a2.6 2.6 0 0 1 5.2 0v2',
  waiting: `${RING}M8 4.8V8l2.2 1.5`,
  stale: 'M13.2 9.2A5.3 5.3 0 1 1 12 4.5l1.3 1.4M13.5 2.4v3.7H9.8',
  error: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
  outside: `${RING}M5.3 8h5.4`,
  input: 'M2 8h8M7 5l3 3-3 3M13.5 3v10',
  output: 'M6 8h8M11 5l3 3-3 3M2.5 3v10',
  layer: 'M8 2.2l6 3.3-6 3.3-6-3.3zM2 9.8l6 3.4 6-3.4',
  body: 'M3 7.5V7a3 3 0 0 1 3-3h7M11 2l2 2-2 2M13 8.5V9a3 3 0 0 1-3 3H3M5 14l-2-2 2-2',
  open: 'M6 3.5L10.5 8 6 12.5',
  added: 'M8 3v10M3 8h10',
  removed: 'M3 8h10',
  changed: 'M2.5 9.5C4 5 6.5 5.5 8 8s4 3 5.5-1.5',
  scope: 'M2 3.5h4.2l1.5 1.8H14v7.5H2z',
  critical: 'M8 2.2L13.8 8 8 13.8 2.2 8z',
};

/** The class name that colours an item. */
export const lookOf = (item) => item.stale && item.state !== 'error' ? 'stale' : item.state;

/** The symbol of a box or a search hit. */
export const markOf = (item) => ['input', 'layer'].includes(item.role) ? item.role : lookOf(item);

export function symbol(name) {
  return element(
      `svg.symbol.${name}`, {viewBox: '0 0 16 16', 'aria-hidden': 'true'},
      element('path', {d: SYMBOLS[name]}));
}

export const wordsFor = (item) => item.stale ? `stale, ${item.state}` : item.state;

export function badge(item) {
  return element(`span.badge.${lookOf(item)}`, {}, symbol(lookOf(item)), wordsFor(item));
}

/** How many replacements of a column are in each state. */
export function tally({states: {replaced, runnable, blocked, error}}) {
  return {replaced, runnable, blocked, error};
}
