// Draws a picture: its boxes as links, over an SVG of its arrows.

import {graphName} from './api.js';
import {drawBox, drawHead, heightInColumn, sizeOf} from './boxes.js';
import {element, remembering} from './dom.js';
import {layOutColumns, layOutRows} from './layout.js';
import {counted, grouped} from './parts.js';
import {boxFor, holderOf} from './route.js';
import {drawZoomButtons, scaleOf, zoomByWheel} from './zoom.js';

/** The daemon names no more ports than this at one end of an arrow. */
const MOST_PORTS = 4;

const inPixels = (sizes) =>
    Object.fromEntries(Object.entries(sizes).map(([name, size]) => [name, `${size}px`]));

const layOut = remembering(
    (picture, room) => picture.kind === 'phases' ?
        layOutColumns(picture, room, heightInColumn) :
        layOutRows(picture, room, picture.boxes.map((box) => sizeOf(box, picture))));

function arrowheads() {
  const head = (id) => element(
      'marker', {
        id,
        viewBox: '0 0 8 8',
        refX: 5,
        refY: 4,
        orient: 'auto',
        markerWidth: 8,
        markerHeight: 8,
        markerUnits: 'userSpaceOnUse',
      },
      element('path', {d: 'M0 .8L7.5 4 0 7.2z'}));
  const looks = ['plain', 'marked', 'lit', 'added', 'removed'];
  return element('defs', {}, looks.map((look) => head(`${look}-head`)));
}

function drawArrow(arrow, {d}, looks) {
  const weight = arrow.line === 'gap' ? 0 : Math.log10(arrow.edges);
  return element(
      `path.arrow.${[arrow.line, ...looks].join('.')}`, {d, style: {'--weight': weight}},
      arrow.edges > 1 && element('title', {}, counted(arrow.edges, 'edge')));
}

/** The outputs that an arrow leaves, the inputs that it enters, and how long a gap is. */
function drawLabels({ports, slots, line, edges}, {tail, head}) {
  const label = (look, [x, y], text) => element(`text.${look}`, {x: x + 5, y}, text);
  const listed = (numbers) =>
      numbers.join(',') + (numbers.length === MOST_PORTS && edges > MOST_PORTS ? ',…' : '');
  return [
    ports.length > 0 && label('port', tail, `:${listed(ports)}`),
    slots.length > 0 && label('slot', head, listed(slots)),
    line === 'gap' && edges > 1 && label('port', tail, `${grouped(edges - 1)} more nodes`),
  ];
}

/** The boxes upstream and downstream of one. */
function relatives(start, arrows) {
  const reach = (near, far) => {
    const next = Map.groupBy(arrows, (arrow) => arrow[near]);
    const found = new Set([start]);
    for (const box of found) next.get(box)?.forEach((arrow) => found.add(arrow[far]));
    return found;
  };
  return [reach('to', 'from'), reach('from', 'to')];
}

/** A selection brings out what it depends on and what depends on it; else a filter, its state. */
function emphasis(picture, {only}, chosen) {
  if (picture.kind !== 'phases' || chosen < 0) {
    const matches = (item) => only === 'stale' ? item.stale : item.state === only;
    const isKept = (box) => box.role === 'analyzer' && [box, ...box.results.first].some(matches);
    return {box: (i) => only && !isKept(picture.boxes[i]) && 'dim', arrow: () => only && 'dim'};
  }
  const sides = relatives(chosen, picture.arrows);
  return {
    box: (i) => !sides.some((side) => side.has(i)) && 'dim',
    arrow: ({from, to}) => sides.some((side) => side.has(from) && side.has(to)) ? 'lit' : 'dim',
  };
}

const drawFigure = remembering((picture, layout, route) => {
  const chosen = picture.boxes.indexOf(boxFor(route, picture) ?? holderOf(route.select, picture));
  const looks = emphasis(picture, route, chosen);
  const arrows = picture.arrows.map((arrow, i) => {
    const changes = [arrow.from, arrow.to].map((end) => picture.boxes[end].change);
    const change = ['removed', 'added'].find((word) => changes.includes(word));
    const classes = [arrow.marked && 'marked', change, looks.arrow(arrow)].filter(Boolean);
    const rank = classes.includes('lit') + 2 * arrow.marked;
    return {rank, drawn: drawArrow(arrow, layout.paths[i], classes)};
  });
  // Tab goes through the boxes in this order: down each column, or along each row.
  const [major, minor] = picture.kind === 'phases' ? ['left', 'top'] : ['top', 'left'];
  const {frames} = layout;
  const order = [...frames.keys()].sort(
      (a, b) => frames[a][major] - frames[b][major] || frames[a][minor] - frames[b][minor]);
  return [
    element(
        'svg.arrows', {width: layout.width, height: layout.height, 'aria-hidden': 'true'},
        arrowheads(), arrows.sort((a, b) => a.rank - b.rank).map(({drawn}) => drawn),
        picture.arrows.map((arrow, i) => drawLabels(arrow, layout.paths[i]))),
    order.map((i) => drawBox(picture.boxes[i], picture, route, {
                frame: inPixels(frames[i]),
                looks: [i === chosen && 'selected', looks.box(i)],
              })),
  ];
});

function drawSheet({picture, drawnRoute}, layout, zoom) {
  const {width, height, bands} = layout;
  const heads = picture.columns.map(
      (column, i) => drawHead(column, inPixels({left: bands[i].start, width: bands[i].size})));
  return element(
      `div.sheet.${picture.kind}`, {},
      heads.length > 0 &&
          element('div.heads', {}, element('div', {style: inPixels({width})}, heads)),
      element(
          'div.figure', {style: {...inPixels({width, height}), zoom}},
          drawFigure(picture, layout, drawnRoute)));
}

/** A title and some words, if there is no picture to draw. */
function messageFor({connection, summary, picture, route}) {
  if (summary?.refusal)
    return ['No graph to show', graphName ? summary.refusal : 'Choose one above.'];
  if (!picture && ['lost', 'silent'].includes(connection)) {
    return ['Not connected', 'This view needs the daemon. Run “phasor view” again, or go back.'];
  }
  if (!picture || !summary) return ['', 'Loading…'];
  const back = element('a', {href: '#'}, 'Show everything');
  if (picture.refusal)
    return ['Nothing to draw', picture.refusal, element('br'), location.hash && back];
  if (picture.boxes.length > 0) return null;
  if (summary.nodes === 0) return ['No nodes yet', 'Edits show as they arrive.'];
  return route.only || route.about ? ['Nothing matches', back] :
                                     ['Nothing to draw', 'The signature runs no op.'];
}

/** Dragging the background pans. */
function pan({buttons, pointerType, target, currentTarget, movementX, movementY}) {
  if (buttons === 1 && pointerType === 'mouse' && target.closest('.sheet')) {
    currentTarget.scrollBy(-movementX, -movementY);
  }
}

export function drawCanvas(view) {
  const attributes = {id: 'canvas', tabindex: -1};
  const message = messageFor(view);
  if (message) {
    const [title, ...words] = message;
    return element(
        'main', attributes,
        element('div.message', {}, title && element('h2', {}, title), element('p', {}, words)));
  }
  const layout = layOut(view.picture, view.room.width);
  const zooms = view.picture.kind !== 'phases';
  const onwheel = zooms && ((event) => zoomByWheel(event, view, layout));
  return [
    element(
        'main', {...attributes, onpointermove: pan, onwheel},
        drawSheet(view, layout, zooms ? scaleOf(view, layout) : 1)),
    zooms && drawZoomButtons(view, layout),
  ];
}
