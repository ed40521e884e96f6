// Draws a picture: its boxes as links, over an SVG of its arrows.

import {makeBox, makeHead} from './boxes.js';
import {counted, element, shape} from './dom.js';
import {layOutColumns, layOutRows} from './layout.js';

/** About how wide a letter of a title is, and one of a subtitle. */
const [TITLE_LETTER, SMALL_LETTER] = [7.4, 6.2];

/** A box is as wide as its text needs, within reason. */
function sizeOf(box, picture) {
  const scopes = picture.kind === 'scope';
  const path = scopes ? '' : box.scope;
  const text = Math.max(
      20 + box.title.length * TITLE_LETTER,
      Math.max(box.subtitle.length, path.length) * SMALL_LETTER);
  const least = box.nodes > 1 ? 164 : 104;
  return {
    width: Math.round(Math.min(Math.max(24 + text, least), 232)),
    height: box.nodes > 1 ? 68 :
        path              ? 60 :
                            46,
  };
}

function place(node, frame) {
  for (const [name, pixels] of Object.entries(frame)) node.style[name] = `${pixels}px`;
  return node;
}

function arrowheads() {
  const head = (id) => shape(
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
      shape('path', {d: 'M0 .8L7.5 4 0 7.2z'}));
  return shape('defs', {}, ['head', 'marked-head', 'lit-head'].map(head));
}

function makeArrow(arrow, d) {
  const path = shape(
      'path', {d, class: `arrow ${arrow.line}${arrow.marked ? ' marked' : ''}`},
      arrow.edges > 1 && shape('title', {}, counted(arrow.edges, 'edge')));
  if (arrow.line !== 'gap') path.style.setProperty('--weight', Math.log10(arrow.edges));
  return path;
}

/** The boxes upstream and downstream of one. */
function relatives(start, arrows) {
  const reach = (near, far) => {
    const found = new Set([start]);
    for (const box of found) {
      for (const arrow of arrows) {
        if (arrow[near] === box) found.add(arrow[far]);
      }
    }
    return found;
  };
  return [reach('to', 'from'), reach('from', 'to')];
}

const isSelected = (box, target) =>
    box.role !== 'scope' && [box, ...box.results].some((item) => item.target === target);

export class Drawing {
  #canvas;
  #zoom;
  #last = null;

  constructor(canvas, zoom) {
    [this.#canvas, this.#zoom] = [canvas, zoom];
    // Dragging the background pans.
    canvas.addEventListener('pointermove', (event) => {
      if (event.buttons === 1 && event.pointerType === 'mouse' && event.target.closest('.sheet')) {
        canvas.scrollBy(-event.movementX, -event.movementY);
      }
    });
    addEventListener('resize', () => this.#last && this.show(...this.#last.parameters));
  }

  showMessage(title, ...text) {
    this.#last = null;
    this.#zoom.attach(null);
    this.#canvas.replaceChildren(
        element('div.message', {}, element('h2', {}, title), element('p', {}, text)));
  }

  /** `subject` names what the picture is of. While it stays the same, so does the scrolling. */
  show(picture, subject, selected) {
    const room = this.#canvas.clientWidth;
    const key = JSON.stringify([{...picture, revision: 0}, subject, selected, room]);
    if (key === this.#last?.key) return;
    const before = this.#last;
    const same = before?.parameters[1] === subject;
    this.#last = {key, parameters: [picture, subject, selected]};

    const layout = picture.kind === 'phases' ?
        layOutColumns(picture, room) :
        layOutRows(picture, room, picture.boxes.map((box) => sizeOf(box, picture)));
    const boxes = picture.boxes.map((box, i) => place(makeBox(box, picture), layout.frames[i]));
    const arrows = picture.arrows.map((arrow, i) => makeArrow(arrow, layout.paths[i]));
    const chosen = picture.boxes.findIndex((box) => isSelected(box, selected));
    boxes[chosen]?.classList.add('selected');
    if (same) this.#flashChanges(boxes);
    if (chosen >= 0 && picture.kind === 'phases') this.#light(chosen, picture, boxes, arrows);

    const focused = document.activeElement?.closest('.box')?.dataset.target;
    const sheet = this.#compose(picture, layout, boxes, arrows);
    this.#zoom.attach(picture.kind === 'phases' ? null : sheet.lastChild, same);
    this.#canvas.replaceChildren(sheet);
    boxes.find((box) => box.dataset.target === focused)?.firstChild.focus({preventScroll: true});
    if (!same) this.#scrollToStart(picture, boxes, chosen);
    if (same && before.parameters[2] !== selected) {
      boxes[chosen]?.scrollIntoView({block: 'nearest', inline: 'nearest'});
    }
  }

  #scrollToStart(picture, boxes, chosen) {
    const spare = this.#canvas.scrollWidth - this.#canvas.clientWidth;
    this.#canvas.scrollTo(picture.kind === 'phases' ? 0 : spare / 2, 0);
    const central = boxes[chosen] ?? (picture.kind === 'slice' ? boxes[0] : null);
    central?.scrollIntoView({block: 'center', inline: 'center'});
  }

  #compose(picture, {width, height, bands}, boxes, arrows) {
    const rank = (arrow) => arrow.matches('.lit') + 2 * arrow.matches('.marked');
    const lines = shape(
        'svg', {class: 'arrows', width, height}, arrowheads(),
        arrows.toSorted((a, b) => rank(a) - rank(b)));
    const heads = picture.columns.map(
        (column, i) => place(makeHead(column), {left: bands[i].start, width: bands[i].size}));
    const figure = place(element('div.figure', {}, lines, boxes), {width, height});
    return element(
        `div.sheet.${picture.kind}`, {},
        heads.length > 0 && element('div.heads', {}, place(element('div', {}, heads), {width})),
        figure);
  }

  /** Brings out what the chosen box depends on, and what depends on it. */
  #light(chosen, picture, boxes, arrows) {
    const sides = relatives(chosen, picture.arrows);
    boxes.forEach((box, i) => box.classList.toggle('dim', !sides.some((side) => side.has(i))));
    picture.arrows.forEach(({from, to}, i) => {
      arrows[i].classList.add(sides.some((side) => side.has(from) && side.has(to)) ? 'lit' : 'dim');
    });
  }

  #flashChanges(boxes) {
    const shown = [...this.#canvas.querySelectorAll('.box')];
    const states = new Map(shown.map(({dataset}) => [dataset.target, dataset.state]));
    for (const box of boxes) {
      box.classList.toggle('changed', states.get(box.dataset.target) !== box.dataset.state);
    }
  }
}
