// What is written on a box, and on the head of a column.

import {bar, counted, element, grouped, sum} from './dom.js';
import {linkTo, linkToUnfold, linkWith} from './route.js';
import {badge, lookOf, markOf, symbol, tally, wordsFor} from './states.js';

const line = (name, ...children) => element(`span.${name}`, {}, children);
const clipped = (name, text) => text && element(`span.clip.${name}`, {}, text);

function phaseContents(box) {
  if (box.role !== 'analyzer') {
    const mark = symbol(markOf(box));
    return line(
        'row', mark, clipped('title', box.title), box.subtitle && line('tag', box.subtitle));
  }
  const [, action, parameters] = box.subtitle.match(/^([^(]*)(.*)$/s);
  return [
    line('row', clipped('title', box.title), box.marked && symbol('critical')),
    line('clip.subtitle', action, line('faint', parameters)),
    line('row', badge(box), box.results.length > 1 && line('tag', `×${box.results.length}`)),
  ];
}

function scopeContents(box, picture) {
  const total = sum(picture.boxes.map((other) => other.nodes));
  const plain = ['ready', 'outside'].includes(box.state);
  const mark = box.role === 'scope' && plain ? 'scope' : markOf(box);
  return [
    line('row', symbol(mark), clipped('title', box.title)),
    clipped('subtitle', box.subtitle),
    box.nodes > 1 &&
        line(
            'row', bar({share: box.nodes, rest: total - box.nodes}),
            line('tag', counted(box.nodes, 'node'))),
  ];
}

function nodeContents(box) {
  return [
    line('row', symbol(markOf(box)), clipped('title', box.title)),
    clipped('subtitle', box.subtitle),
    box.scope && element('span.clip.faint.from-end', {}, element('bdi', {}, box.scope)),
  ];
}

/** A box is a link: to its scope if it is one, and otherwise to its details. */
export function makeBox(box, picture) {
  const contents = {phases: phaseContents, scope: scopeContents}[picture.kind] ?? nodeContents;
  const opens = box.role === 'scope';
  const link = element(
      'a.face', {
        href: opens ? linkTo({view: 'scope', scope: box.scope}) : linkWith({select: box.target}),
        title: [opens ? box.scope : box.target, box.subtitle, wordsFor(box)].join('\n').trim(),
        draggable: 'false',
      },
      contents(box, picture));
  const more = box.hidden > 0 && picture.kind !== 'scope' &&
      element('a.more', {href: linkToUnfold(box.target), title: 'Unfold its neighbours'},
              `+${grouped(box.hidden)}`);
  return element(
      `div.box.${box.role}.${lookOf(box)}${box.marked ? '.marked' : ''}`,
      {'data-target': box.target, 'data-state': wordsFor(box)}, link, more);
}

function progressOf(column) {
  const {ready, replaced, waiting, error} = column.states;
  const total = grouped(sum(Object.values(column.states)));
  if (column.title === 'Inputs') return [total, {rest: 1}];
  if (column.title === 'Outputs')
    return [`${grouped(ready)}/${total} ready`, {ready, waiting, error}];
  return [`${grouped(replaced)}/${total} replaced`, tally([column]).states];
}

export function makeHead(column) {
  const [note, parts] = progressOf(column);
  return element(
      'div.head', {}, line('row', element('h2', {}, column.title), clipped('note', note)),
      bar(parts));
}
