// The first half of a layered layout: which layer each box is in, and in what order.
// Pictures have a few hundred boxes at most, so simple methods are quick enough.

import {sum} from './parts.js';

const SWEEPS = 8;

/** Layers in which arrows point forward, but for those that close a cycle. */
export function assignLayers(count, arrows) {
  const after = Array.from({length: count}, () => []);
  for (const {from, to, line} of arrows)
    line === 'back' ? after[to].push(from) : after[from].push(to);

  const seen = new Set();
  const finished = [];
  const visit = (box) => {
    if (seen.has(box)) return;
    seen.add(box);
    after[box].forEach(visit);
    finished.push(box);
  };
  const reached = new Set(after.flat());
  const boxes = [...after.keys()];
  [...boxes.filter((box) => !reached.has(box)), ...boxes].forEach(visit);

  const rank = new Map(finished.map((box, place) => [box, place]));
  const forward = (box) => after[box].filter((to) => rank.get(to) < rank.get(box));
  const layers = new Array(count).fill(0);
  for (const box of finished.toReversed()) {
    for (const to of forward(box)) layers[to] = Math.max(layers[to], layers[box] + 1);
  }
  // Constants and the like then sink to just above their first reader.
  for (const box of finished) {
    const readers = forward(box);
    if (readers.length > 0) layers[box] = Math.min(...readers.map((to) => layers[to])) - 1;
  }
  return layers;
}

/**
 * A slot for each box, and one in each layer that an arrow passes through. Arrows from one box
 * share those. `routes` has each arrow's slots, from its earlier end to its later one.
 */
export function makeSlots(layers, arrows) {
  const slotIn = (layer, box) => ({layer, box, before: new Set(), after: new Set(), at: 0});
  const slots = layers.map(slotIn);
  const passes = new Map();
  const routes = arrows.map(({from, to}) => {
    const [first, last] = layers[from] <= layers[to] ? [from, to] : [to, from];
    const route = [slots[first]];
    for (let layer = layers[first] + 1; layer < layers[last]; ++layer) {
      const key = `${first} ${layer} ${first === from}`;
      if (!passes.has(key)) passes.set(key, slotIn(layer, null));
      route.push(passes.get(key));
    }
    route.push(slots[last]);
    for (let step = 1; step < route.length; ++step) {
      route[step - 1].after.add(route[step]);
      route[step].before.add(route[step - 1]);
    }
    return route;
  });
  return {slots, routes};
}

/** The connected parts, each as its slots by layer, in an order that few arrows cross. */
export function orderedParts(slots) {
  const seen = new Set();
  const parts = [];
  for (const start of slots) {
    if (seen.has(start)) continue;
    const rows = [];
    for (const stack = [start]; stack.length > 0;) {
      const slot = stack.pop();
      if (seen.has(slot)) continue;
      seen.add(slot);
      (rows[slot.layer] ??= []).push(slot);
      stack.push(...[...slot.before, ...slot.after].reverse());
    }
    parts.push(untangle(rows.filter(Boolean)));
  }
  return parts;
}

const number = (row) => row.forEach((slot, place) => slot.at = place);

function crossings(row) {
  const earlier = [];
  let count = 0;
  for (const slot of row) {
    const ends = [...slot.after].map((next) => next.at);
    for (const end of ends) count += earlier.filter((other) => other > end).length;
    earlier.push(...ends);
  }
  return count;
}

/** Sorts each row by the mean place of its neighbours, back and forth, and keeps the best. */
function untangle(rows) {
  rows.forEach(number);
  let best = {count: Infinity};
  for (let sweep = 0; sweep <= SWEEPS && best.count > 0; ++sweep) {
    const count = sum(rows.map(crossings));
    if (count < best.count) best = {count, rows: rows.map((row) => [...row])};
    const side = sweep % 2 === 0 ? 'before' : 'after';
    for (const row of side === 'before' ? rows : rows.toReversed()) {
      const mean = (slot) => sum([...slot[side]].map((next) => next.at)) / slot[side].size;
      // A slot with no neighbour on this side keeps its place.
      const sorted = row.filter((slot) => slot[side].size > 0).sort((a, b) => mean(a) - mean(b));
      row.forEach((slot, place) => row[place] = slot[side].size > 0 ? sorted.shift() : slot);
      number(row);
    }
  }
  return best.rows;
}
