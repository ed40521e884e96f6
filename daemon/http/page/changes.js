// The panel of a diff: what differs in the outputs, the weights, the nodes and the rest.

import {element} from './dom.js';
import {breakable, counted, grouped, list, listSection, quiet, section} from './parts.js';
import {holderOf, linkToSelect, nameOf} from './route.js';
import {symbol} from './states.js';

const plainRow = (mark, ...text) =>
    element('span.entry', {}, symbol(mark), element('span', {}, text));

const linkedRow = (href, mark, ...text) =>
    href ? element('a', {href}, symbol(mark), element('span', {}, text)) : plainRow(mark, text);

/** A row for a node or weight that differs. */
const noteRow = (route) => ({change, name, detail}) => element(
    'a', {href: linkToSelect(route, name, change === 'removed' && 'before'), title: change},
    symbol(change), element('span', {}, breakable(name), detail && element('small', {}, detail)));

function verdict(diff) {
  const lists = [diff.nodes, diff.renamed, diff.weights, diff.assets, diff.other];
  let words = 'There is no difference.';
  if (lists.some(({count}) => count > 0))
    words = 'They differ only in names, or in what is not served.';
  if (diff.served_differs) words = 'What they run differs.';
  if ([diff.outputs, ...diff.signatures.first].some(({changed}) => changed.count > 0))
    words = 'They compute different things.';
  const [before, after] = diff.phases;
  return section(
      'Diff', element('p.verdict', {}, words),
      before !== after && quiet(`Passes over the data: ${before} → ${after}`));
}

/** `link(target, change)` gives the address for a row, if it has one. */
function survivors(kept, changed, labels, link) {
  const because = ({first, count}) => count > 0 &&
      element('small', {}, `because of ${first.join(', ')}`,
              count > first.length && ` and ${grouped(count - first.length)} more`);
  const row = (mark, target, words) => linkedRow(
      link(target, mark), mark, Object.hasOwn(labels, target) ? labels[target] : target, words);
  const changedRow = ({target, causes, change = 'changed'}) =>
      row(change, target, change === 'changed' ? because(causes) : element('small', {}, change));
  return [
    quiet(`${grouped(changed.count)} changed, ${grouped(kept.count)} kept`),
    list('items', changed, changedRow),
    list('items', kept, (target) => row('ready', target)),
  ];
}

/** Signatures with the same verdict are listed together. */
function outputs({outputs: inForce, signatures, labels}, route) {
  const verdictOf = ({key, ...verdict}) => JSON.stringify(verdict);
  const own = signatures.first.find(({key}) => key === inForce.key);
  const isListed = own && own.changed.count >= inForce.changed.count;
  const lists = [...signatures.first];
  if (!isListed && inForce.kept.count + inForce.changed.count > 0) {
    lists.unshift(
        {...inForce, key: signatures.count > 0 ? 'The signature in force' : '', own: true});
  }
  const group = (alike) => {
    const [{change, kept, changed}] = alike;
    // Only the outputs that are drawn can be selected.
    const isDrawn = alike.some((each) => each.own || each === own);
    const link = (target, mark) =>
        isDrawn && linkToSelect(route, target, mark === 'removed' && 'before');
    const keys = alike.map(({key}) => key).join(', ');
    const presence = ['added', 'removed'].includes(change) && ` (${change})`;
    return element(
        'div.signature', {}, keys && element('b', {}, keys, presence),
        survivors(kept, changed, labels, link));
  };
  const rest = signatures.count - signatures.first.length;
  return lists.length > 0 &&
      section(
             'Outputs', [...Map.groupBy(lists, verdictOf).values()].map(group),
             rest > 0 && quiet(`and ${counted(rest, 'more signature')}`));
}

/** How the selection differs, whether it has a box or lies in one. */
export function changesOf({route, box, picture}) {
  if (!picture?.diff) return null;
  const all = [picture.diff.nodes, ...picture.boxes.map(({notes}) => notes)];
  const note = all.flatMap(({first}) => first).find(({name}) => name === route.select);
  const notes = box?.notes.count > 0 ? box.notes : note && {first: [note], count: 1};
  return listSection('Changes', 'items', notes, noteRow(route));
}

export function drawChanges(picture, route) {
  const {diff} = picture;
  const {kept_analyzers: kept, changed_analyzers: changed} = diff;
  const changedRow = (name) => plainRow('changed', breakable(name));
  const weightRow = (name) => {
    const box = holderOf(name, picture);
    const href = box && linkToSelect(route, nameOf(box), box.change === 'removed' && 'before');
    return linkedRow(href, 'changed', breakable(name));
  };
  const counts = ['added', 'removed', 'changed'].map((word) => `${grouped(diff[word])} ${word}`);
  return [
    verdict(diff),
    outputs(diff, route),
    kept.count + changed.count > 0 &&
        section(
            'Analyzers',
            survivors(kept, changed, diff.labels, (target) => linkToSelect(route, target))),
    listSection('Weights', 'items', diff.weights, weightRow),
    listSection('Assets', 'items', diff.assets, changedRow),
    diff.nodes.count > 0 &&
        section('Nodes', quiet(counts.join(', ')), list('items', diff.nodes, noteRow(route))),
    listSection(
        'Renamed', 'items', diff.renamed,
        ({from, to}) => element(
            'span.entry', {},
            element('span', {}, breakable(to), element('small', {}, 'was ', breakable(from))))),
    listSection('Besides the nodes', 'items', diff.other, (words) => plainRow('changed', words)),
  ];
}
