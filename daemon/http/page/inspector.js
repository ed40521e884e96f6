// The panel for one target or layer: how it stands, what it gives and reads, and where it comes
// from.

import {changesOf} from './changes.js';
import {drawCommands} from './commands.js';
import {element} from './dom.js';
import {breakable, byteSize, code, copyButton, counted, list, listSection, quiet, section} from './parts.js';
import {linkToNeighbours, linkToOpen, linkToSelect, linkToWhy, opens} from './route.js';
import {badge, lookOf, symbol, wordsFor} from './states.js';

const itemRow = (route) => (item) => element(
    'a', {
      href: linkToSelect(route, item.target, route.side),
      title: `${item.target}\n${wordsFor(item)}`
    },
    symbol(lookOf(item)), element('span', {}, item.label || breakable(item.target)));

const tensorRow = (view) => ({name, type, bytes}) => {
  const target = name.replace(/^\^/, '');
  const words = [type || 'control input', bytes > 0 && byteSize(bytes)].filter(Boolean);
  return [
    element(
        'a', {href: linkToSelect(view.route, target, view.route.side)}, breakable(name),
        element('small', {}, words.join(' · '))),
    copyButton(view, target, target),
  ];
};

const WIRING = {
  Merge: 'loop variable',
  NextIteration: 'next value of a loop variable'
};

function kindOf(box, {analyzer, phase, op, wiring}) {
  if (box && opens(box))
    return `${box.role === 'body' ? box.subtitle : box.role} of ${counted(box.nodes, 'op')}`;
  if (wiring) return WIRING[op] ?? 'arguments';
  if (analyzer) return `analyzer in phase ${phase}`;
  return phase > 0 ? `${op}, after phase ${phase}` : op;
}

function heading({route, box, details}) {
  const label = !(box && opens(box)) && details?.label;
  return element(
      'div.heading', {}, element('h2', {}, label || breakable(route.select)),
      element('a.button', {href: linkToSelect(route, ''), 'aria-label': 'Close'}, '✕'),
      label && quiet(route.select),
      details?.state &&
          element(
              'p', {}, badge(details), element('span.quiet', {}, kindOf(box, details)),
              route.side && element('span.quiet', {}, 'in the first graph')));
}

function actions(view) {
  const {route, box, picture, details} = view;
  const link = (href, text) => element('a.button', {key: text, href}, text);
  const isLayer = box && opens(box);
  const target = isLayer ? box.target : route.select;
  return element(
      'p.actions', {}, isLayer && link(linkToOpen(box, picture), 'Open'),
      !route.side &&
          [
            details.path.length > 0 && link(linkToWhy(target), 'Show why'),
            link(linkToNeighbours(target), 'Show neighbours'),
          ],
      copyButton(view, route.select, 'the name'));
}

function reasons({problem, waits_for: waits, path, skipped, stale, state}, route) {
  const steps = path.map((item) => element('li', {key: item.target}, itemRow(route)(item)));
  if (skipped > 0) {
    steps.splice(path.length / 2, 0, element('li.quiet', {}, counted(skipped, 'more node')));
  }
  return [
    state === 'outside' ?
        section(
            'Outside the signature',
            quiet('No output or analyzer needs it, and the inputs are not enough to compute it:'),
            quiet(problem.message)) :
        problem && section('Error', element('p.problem', {}, problem.message)),
    stale && section('Stale', quiet('It was replaced, but what it reads has changed since.')),
    listSection('Waits for', 'items.waits', waits, itemRow(route)),
    steps.length > 0 && section('Path from the cause', element('ol.steps.path', {}, steps)),
  ];
}

function features({names, only_fed: onlyFed}) {
  return [
    names.count === 0 ? quiet('None can affect it.') : list('names', names, code),
    onlyFed > 0 && quiet(`${counted(onlyFed, 'other')} must be fed, but cannot affect it.`),
  ];
}

/** Facts that may take long to find. */
function lineage(view) {
  const fact = (title, answer, show) =>
      section(title, !answer || answer.refusal ? quiet(answer?.refusal ?? '…') : show(answer));
  return [
    fact('Inputs', view.features, features),
    fact('Fingerprint', view.fingerprint, ({fingerprint}) => code(fingerprint)),
    fact(
        'Live when', view.deadness,
        ({predicate}) => predicate === 'true' ? quiet('Always.') : code(predicate)),
  ];
}

function definition({definition, shortened, node}) {
  return definition &&
      element(
             'details', {}, element('summary', {}, 'Definition'), element('pre', {}, definition),
             shortened &&
                 quiet(
                     'Long lists and values are shortened. ', code('phasor node'),
                     ` prints all of ${node}.`));
}

export function drawInspector(view) {
  const {route, box, details, connection} = view;
  if (!details) {
    const isAway = connection === 'lost' || connection === 'silent';
    return [
      heading(view), isAway && section('Not connected', quiet('The details need the daemon.'))
    ];
  }
  if (details.refusal)
    return [heading(view), changesOf(view), section('Not in the graph', quiet(details.refusal))];
  const isLayer = box && opens(box);
  const tensors = (title, items) => listSection(title, 'tensors', items, tensorRow(view));
  return [
    heading(view),
    actions(view),
    changesOf(view),
    !isLayer && details.wiring &&
        section(
            'Not a node',
            quiet(
                'The file has no such node. It stands for what is passed to a body, ',
                'so it cannot be kept or cut at.')),
    details.value && section('Value', code(details.value)),
    reasons(details, route),
    details.analyzer && section('Computes', code(details.analyzer)),
    box?.results.count > 1 &&
        listSection(
            box.role === 'analyzer' ? 'Results' : 'In the same box', 'items', box.results,
            itemRow(route)),
    tensors('Gives', isLayer && box.outputs.count > 0 ? box.outputs : details.tensors),
    tensors('Weights', box?.weights),
    drawCommands(view),
    !isLayer && !route.select.startsWith('@') && tensors('Reads', details.reads),
    lineage(view),
    (!isLayer || box.role === 'body') && definition(details),
  ];
}
