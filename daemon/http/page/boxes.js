// What is written on a box and on the head of a column, and how much room that takes.

import {element} from './dom.js';
import {bar, byteSize, clippedAtStart, counted, grouped, sum} from './parts.js';
import {linkToOpen, linkToSelect, linkToUnfold, nameOf, opens} from './route.js';
import {badge, lookOf, markOf, symbol, tally, wordsFor} from './states.js';

/** As in drawing.css. */
const [LINE, PADDING, SYMBOL, OPENER] = [16, 12, 20, 24];
const [LEAST_WIDTH, MOST_WIDTH] = [104, 300];
const FONTS = {
  title: '600 12.5px Inter, system-ui, sans-serif',
  small: '11px Inter, system-ui, sans-serif',
};
const ruler = new OffscreenCanvas(1, 1).getContext('2d');

function widthOf(text, font) {
  if (ruler.font !== FONTS[font]) ruler.font = FONTS[font];
  return Math.ceil(ruler.measureText(text).width);
}

const line = (name, ...children) => element(`span.${name}`, {}, children);
const hasOpener = (box, picture) => picture.kind === 'layers' && opens(box);
const isEnd = (box) => box.role === 'entering' || box.role === 'leaving';

// Outside the phases, a box is a few rows. Each has its `contents`, and the `width` that they need.

function titleRow(box, picture) {
  const plain = ['ready', 'outside'].includes(box.state);
  let mark = markOf(box);
  if (plain && (opens(box) || (box.role === 'output' && picture.kind === 'layers')))
    mark = box.role;
  if (isEnd(box) || (mark === 'ready' && picture.kind === 'layers')) mark = '';
  mark = box.change || mark;
  const tag = box.change || box.function;
  const title = picture.kind === 'layers' ? clippedAtStart(box.title, 'title') :
                                            line('clip.title', box.title);
  return {
    contents: [mark && symbol(mark), title, tag && line('tag', tag)],
    width:
        (mark ? SYMBOL : 0) + widthOf(box.title, 'title') + (tag ? 12 + widthOf(tag, 'small') : 0),
  };
}

function textRow(contents, text, tag = '') {
  return Boolean(text || tag) && {
    contents: [contents, tag && line('tag', tag)],
    width: widthOf(text, 'small') + (tag ? 14 + widthOf(tag, 'small') : 0),
  };
}

function typeText({first, count}) {
  return count > 1 ? `${first[0].type} +${grouped(count - 1)}` : first[0]?.type ?? '';
}

function rowsOf(box, picture) {
  const type = typeText(box.outputs);
  const path = ['slice', 'whole'].includes(picture.kind) ? box.scope : '';
  const total = picture.kind === 'scope' && box.nodes > 1 && sum(picture.boxes.map((b) => b.nodes));
  const share = total && bar({share: box.nodes, rest: total - box.nodes});
  return [
    titleRow(box, picture),
    textRow(line('clip.subtitle', box.subtitle), box.subtitle),
    textRow(line('clip.type', type), type, box.bytes > 0 ? byteSize(box.bytes) : ''),
    textRow(clippedAtStart(path, 'faint'), path),
    share && textRow(share, 'a bar this long', counted(box.nodes, 'node')),
  ].filter(Boolean);
}

export function sizeOf(box, picture) {
  const rows = rowsOf(box, picture);
  const width = 2 * PADDING + Math.max(...rows.map((row) => row.width));
  return {
    width:
        Math.min(Math.max(width, LEAST_WIDTH), MOST_WIDTH) + (hasOpener(box, picture) ? OPENER : 0),
    height: LINE * rows.length + PADDING,
  };
}

/** In a column of phases. No other box may tell of an unused input, so its name is never cut. */
export function heightInColumn(box, width) {
  if (box.role === 'analyzer') return 66;
  if (!box.subtitle) return 32;
  const room = width - 2 * PADDING - SYMBOL - widthOf('W', 'title');
  return LINE * (2 + Math.ceil(widthOf(box.title, 'title') / room));
}

function phaseContents(box) {
  if (box.role !== 'analyzer') {
    const title = line(box.subtitle ? 'title.whole' : 'clip.title', box.title);
    return [line('row', symbol(markOf(box)), title), box.subtitle && line('unused', box.subtitle)];
  }
  const [, action, parameters] = box.subtitle.match(/^([^(]*)(.*)$/s);
  const {count} = box.results;
  return [
    line('row', line('clip.title', box.title), box.marked && symbol('critical')),
    line('clip.subtitle', action, line('faint', parameters)),
    line('row', badge(box), count > 1 && line('tag', `×${grouped(count)}`)),
  ];
}

/** The small link beside a box's words: it opens the box, or unfolds its neighbours. */
function sideLink(box, picture, route) {
  const link = (look, href, title, text) =>
      element(`a.${look}`, {href, title, 'aria-label': title}, text);
  if (hasOpener(box, picture)) {
    return link(
        'opener', linkToOpen(box, picture), `Open ${box.scope}: ${counted(box.nodes, 'op')}`,
        symbol('open'));
  }
  return box.hidden > 0 &&
      link('more', linkToUnfold(route, picture, box.target),
           `Unfold ${counted(box.hidden, 'more edge')}`, `+${grouped(box.hidden)}`);
}

/** A box is a link: to its scope in a picture of scopes, and otherwise to its details. */
export function drawBox(box, picture, route, {frame, looks}) {
  const name = nameOf(box);
  const side = box.change === 'removed' && 'before';
  const open = opens(box) && linkToOpen(box, picture);
  const face = element(
      'a.face', {
        href: name && (open && picture.kind === 'scope' ? open : linkToSelect(route, name, side)),
        title: [name, box.subtitle, box.change || wordsFor(box)].filter(Boolean).join('\n'),
        draggable: 'false',
        ondblclick: open && (() => location.assign(open)),
      },
      picture.kind === 'phases' ? phaseContents(box) :
                                  rowsOf(box, picture).map((row) => line('row', row.contents)));
  const classes = [
    box.role, lookOf(box), box.change, box.marked && 'marked', box.bytes > 0 && 'weighty', ...looks
  ];
  return element(
      `div.box.${classes.filter(Boolean).join('.')}`,
      {key: `${box.role} ${name}`, style: frame, 'data-target': name}, face,
      sideLink(box, picture, route));
}

function progressOf(column) {
  const {ready, replaced, waiting, error} = column.states;
  const total = grouped(sum(Object.values(column.states)));
  if (column.title === 'Inputs') return [total, {rest: 1}];
  if (column.title === 'Outputs') {
    return [`${grouped(ready)}/${total} ready`, {ready, waiting, error}];
  }
  return [`${grouped(replaced)}/${total} replaced`, tally(column)];
}

export function drawHead(column, style) {
  const [note, parts] = progressOf(column);
  return element(
      'div.head', {style}, line('row', element('h2', {}, column.title), line('clip.note', note)),
      bar(parts));
}
