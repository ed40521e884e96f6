// The second half of a layered layout: where each box and arrow goes.
// Layers follow each other "along" the picture, and a layer's boxes lie "across" it.

import {assignLayers, makeSlots, orderedParts} from './layers.js';
import {sum} from './parts.js';

const ROUNDS = 12;
const MARGIN = 24;
const ARROWHEAD = 3;
/** How far a label is from its arrow's end, and two ends from each other. */
const [LABEL, END_SPACING] = [8, 26];

/** Puts a row's slots as near to where they want to be as their order and sizes allow. */
function settle(row, wanted, distance) {
  const blocks = [];
  let offset = 0;
  row.forEach((slot, place) => {
    if (place > 0) offset += distance(row[place - 1], slot);
    let block = {members: [[slot, offset]], total: wanted(slot) - offset};
    const start = ({members, total}) => total / members.length;
    while (blocks.length > 0 && start(blocks.at(-1)) > start(block)) {
      const {members, total} = blocks.pop();
      block = {members: [...members, ...block.members], total: total + block.total};
    }
    blocks.push(block);
  });
  for (const {members, total} of blocks) {
    for (const [slot, offset] of members) slot.at = total / members.length + offset;
  }
}

function median(slots) {
  const places = [...slots].map((slot) => slot.at).sort((a, b) => a - b);
  return (places[(places.length - 1) >> 1] + places[places.length >> 1]) / 2;
}

/** Places one connected part from `start` on, and answers where it ends. */
function placePart(rows, start, sizeOf, spacing) {
  const distance = (a, b) =>
      (sizeOf(a) + sizeOf(b)) / 2 + (a.box === null && b.box === null ? spacing / 2 : spacing);
  // Where all branches meet or part, the picture returns to its axis, or a deep model would drift.
  const isWaist = ([slot, ...others]) =>
      others.length === 0 && slot.before.size + slot.after.size > 2;
  const pinned = new Set(rows.filter(isWaist).flat());
  for (const row of rows) settle(row, () => 0, distance);
  for (let round = 0; round < ROUNDS; ++round) {
    const [side, other] = round % 2 === 0 ? ['before', 'after'] : ['after', 'before'];
    const wanted = (slot) => pinned.has(slot) ?
        0 :
        median([slot[side], slot[other], new Set([slot])].find((s) => s.size));
    for (const row of side === 'before' ? rows : rows.toReversed()) settle(row, wanted, distance);
  }
  const slots = rows.flat();
  const shift = start - Math.min(...slots.map((slot) => slot.at - sizeOf(slot) / 2));
  for (const slot of slots) slot.at = Math.round(slot.at + shift);
  return Math.max(...slots.map((slot) => slot.at + sizeOf(slot) / 2));
}

/** The points, `[along, across]`, at which a route leaves and enters each layer. */
function stopsOf(route, bands) {
  const through =
      ({layer, at}) => [[bands[layer].start, at], [bands[layer].start + bands[layer].size, at]];
  return route.flatMap(through).slice(1, -1);
}

/** Its SVG data, and places for labels at its ends. `point(along, across)` gives `[x, y]`. */
function pathOf(stops, point) {
  const [first, last] = [stops[0], stops.at(-1)];
  const forward = Math.sign(last[0] - first[0]);
  last[0] -= forward * ARROWHEAD;
  const pieces = stops.map(([along, across], step) => {
    if (step === 0) return `M${point(along, across)}`;
    const [lastAlong, lastAcross] = stops[step - 1];
    const middle = (along + lastAlong) / 2;
    return `C${point(middle, lastAcross)} ${point(middle, across)} ${point(along, across)}`;
  });
  return {
    d: pieces.join(''),
    tail: point(first[0] + forward * LABEL, first[1]),
    head: point(last[0] - forward * LABEL, last[1]),
  };
}

/** The arrows on one side of a box meet it side by side, in the order of where they go. */
function spreadEnds(routes, stops, sizes) {
  for (const [end, next] of [[0, 1], [-1, -2]]) {
    for (const [box, arrows] of Map.groupBy(routes.keys(), (i) => routes[i].at(end).box)) {
      const step = Math.min(END_SPACING, sizes[box].width / 2 / arrows.length);
      arrows.sort((a, b) => routes[a].at(next).at - routes[b].at(next).at);
      arrows.forEach((i, place) => stops[i].at(end)[1] += step * (place - (arrows.length - 1) / 2));
    }
  }
}

function bandsOf(sizes, gap) {
  return sizes.map((size, i) => ({start: MARGIN + sum(sizes.slice(0, i)) + i * gap, size}));
}

const endOf = (bands) => bands.at(-1).start + bands.at(-1).size + MARGIN;
const clamp = (value, least, most) => Math.round(Math.min(Math.max(value, least), most));

/** Columns from left to right, as wide as `room` allows. */
export function layOutColumns({boxes, arrows, columns}, room, heightOf) {
  const shares = columns.map((column) => column.title.startsWith('Phase') ? 4 : 3.25);
  const unit = clamp((room - 2 * MARGIN) / (sum(shares) + columns.length - 1) - 0.5, 40, 62);
  const widths = shares.map((share) => share * unit);
  const gap = clamp((room - 2 * MARGIN - sum(widths)) / (columns.length - 1) - 0.5, unit, 150);
  const bands = bandsOf(widths, gap);

  const heights = boxes.map((box) => heightOf(box, widths[box.column]));
  const sizeOf = (slot) => heights[slot.box] ?? 0;
  const {slots, routes} = makeSlots(boxes.map((box) => box.column), arrows);
  let end = 0;
  for (const rows of orderedParts(slots)) end = placePart(rows, end + 16, sizeOf, 12);
  return {
    width: endOf(bands),
    height: end + MARGIN,
    bands,
    frames: slots.map(({layer, at, box}) => ({
                        left: bands[layer].start,
                        top: at - heights[box] / 2,
                        width: bands[layer].size,
                        height: heights[box],
                      })),
    paths: routes.map((route) => pathOf(stopsOf(route, bands), (x, y) => [x, y])),
  };
}

/** Rows from top to bottom. Boxes without arrows fill rows of their own, within `room`. */
export function layOutRows({boxes, arrows}, room, sizes) {
  const spacing = 16;
  // Many arrows need more room to be told apart.
  const gap = arrows.length > boxes.length * 1.2 ? 52 : 34;
  const layers = assignLayers(boxes.length, arrows);
  const {slots, routes} = makeSlots(layers, arrows);
  const parts = orderedParts(slots);
  const sizeOf = (slot) => sizes[slot.box]?.width ?? 0;
  let end = MARGIN - spacing;
  for (const rows of parts.filter((part) => part.length > 1)) {
    end = placePart(rows, end + spacing, sizeOf, spacing);
  }
  const loose = parts.filter((part) => part.length === 1).flat(2);
  let layer = arrows.length > 0 ? Math.max(...layers) + 1 : 0;
  let left = MARGIN;
  for (const slot of loose) {
    if (left > MARGIN && left + sizeOf(slot) > room - MARGIN) [layer, left] = [layer + 1, MARGIN];
    Object.assign(slot, {layer, at: left + sizeOf(slot) / 2});
    end = Math.max(end, left + sizeOf(slot));
    left += sizeOf(slot) + spacing;
  }

  const heights = [];
  for (const {layer, box} of slots)
    heights[layer] = Math.max(heights[layer] ?? 0, sizes[box].height);
  const bands = bandsOf(Array.from(heights, (height) => height ?? 0), gap);
  const frames = slots.map(({at, layer, box}) => ({
                             left: Math.round(at - sizes[box].width / 2),
                             top: bands[layer].start,
                             ...sizes[box],
                           }));
  const stops = routes.map((route) => stopsOf(route, bands));
  spreadEnds(routes, stops, sizes);
  const paths = routes.map(([{box, layer}], i) => {
    // A box may be shorter than its row.
    if (sizes[box].height < bands[layer].size) {
      stops[i].unshift([frames[box].top + sizes[box].height, stops[i][0][1]]);
    }
    return pathOf(box === arrows[i].from ? stops[i] : stops[i].reverse(), (y, x) => [x, y]);
  });
  return {width: end + MARGIN, height: endOf(bands), frames, paths};
}
