// The panel of a diff: what differs in the outputs, the weights, the nodes and the rest.

import {element} from './dom.js';
import {breakable, counted, grouped, list, listSection, quiet, section} from './parts.js';
import {linkToSelect} from './route.js';
import {symbol} from './states.js';

const plainRow = (mark, ...text) =>
    element('span.entry', {}, symbol(mark), element('span', {}, text));

/** A row for a node or weight that differs. */
export const noteRow = (route) => ({change, name, detail}) => element(
    'a', {href: linkToSelect(route, name, change === 'removed' && 'before'), title: change},
    symbol(change), element('span', {}, breakable(name), detail && element('small', {}, detail)));

function verdict(diff) {
  const lists = [diff.nodes, diff.renamed, diff.weights, diff.assets, diff.other];
  let words = 'There is no difference.';
  if (lists.some(({count}) => count > 0))
    words = 'They differ only in names, or in what is not served.';
  if (diff.served_differs) words = 'What they run differs.';
  if (diff.changed_outputs.count > 0) words = 'They compute different things.';
  const [before, after] = diff.phases;
  return section(
      'Diff', element('p.verdict', {}, words),
      before !== after && quiet(`Passes over the data: ${before} → ${after}`));
}

function survivors(title, kept, changed, labels, route) {
  const because = ({first, count}) => count > 0 &&
      element('small', {}, `because of ${first.join(', ')}`,
              count > first.length && ` and ${grouped(count - first.length)} more`);
  const row = (mark, target, words) => element(
      'a', {href: linkToSelect(route, target)}, symbol(mark),
      element('span', {}, Object.hasOwn(labels, target) ? labels[target] : target, words));
  return kept.count + changed.count > 0 &&
      section(
             title, quiet(`${grouped(changed.count)} changed, ${grouped(kept.count)} kept`),
             list('items', changed, ({target, causes}) => row('changed', target, because(causes))),
             list('items', kept, (target) => row('ready', target)));
}

function signatureRow({key, added, dropped, kept, changed}) {
  if (added || dropped) return plainRow(added ? 'added' : 'removed', key);
  const words = `${counted(changed, 'output')} changed, ${grouped(kept)} kept`;
  return plainRow(changed > 0 ? 'changed' : 'ready', key, element('small', {}, words));
}

export function drawChanges(diff, route) {
  const changedRow = (name) => plainRow('changed', breakable(name));
  const counts = ['added', 'removed', 'changed'].map((word) => `${grouped(diff[word])} ${word}`);
  return [
    verdict(diff),
    survivors('Outputs', diff.kept_outputs, diff.changed_outputs, diff.labels, route),
    survivors('Analyzers', diff.kept_analyzers, diff.changed_analyzers, diff.labels, route),
    listSection('Weights', 'items', diff.weights, changedRow),
    listSection('Assets', 'items', diff.assets, changedRow),
    diff.nodes.count > 0 &&
        section('Nodes', quiet(counts.join(', ')), list('items', diff.nodes, noteRow(route))),
    listSection('Signatures', 'items', diff.signatures, signatureRow),
    listSection(
        'Renamed', 'items', diff.renamed,
        ({from, to}) => element(
            'span.entry', {},
            element('span', {}, breakable(to), element('small', {}, 'was ', breakable(from))))),
    listSection('Besides the nodes', 'items', diff.other, (words) => plainRow('changed', words)),
  ];
}
