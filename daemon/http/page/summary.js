// The panel when nothing is selected: the graph as a whole.

import {drawChanges} from './changes.js';
import {element} from './dom.js';
import {bar, byteSize, code, counted, grouped, list, listSection, quiet, section} from './parts.js';
import {linkToNeighbours, linkToSelect} from './route.js';
import {lookOf, symbol, tally} from './states.js';

const figure = (number, words) => element('p.figure-line', {}, element('b', {}, number), words);

function progress({replacements, pending}, picture) {
  const replaced = replacements - pending;
  const states = picture?.kind === 'phases' ? tally(picture.all_phases) : {replaced, rest: pending};
  return section(
      'Progress',
      figure(grouped(replaced), ` of ${counted(replacements, 'analyzer result')} replaced`),
      bar(states));
}

function chain(picture, route) {
  const steps = picture.boxes.filter((box) => box.marked).sort((a, b) => a.column - b.column);
  const step = (box) => element(
      'li', {key: box.target},
      element(
          'a', {href: linkToSelect(route, box.target)}, symbol(lookOf(box)),
          element(
              'span', {}, element('b', {}, box.title), element('small.clip', {}, box.subtitle))));
  return steps.length > 0 &&
      section(
             'Critical chain',
             quiet('Each waits for the one before, so each takes a pass of its own over the data.'),
             element('ol.steps', {}, steps.map(step)),
             steps.length < picture.phases &&
                 quiet(`${grouped(steps.length)} of its ${
                     grouped(picture.phases)} steps are drawn here.`));
}

function weights({weights_unread: unread, weight_bytes: all, served_weight_bytes: served, layers}) {
  if (unread) return section('Weights', quiet(`Not known: ${unread}`));
  return all > 0 &&
      section(
             'Weights', figure(byteSize(all), layers > 0 && ` · ${counted(layers, 'layer')}`),
             served < all && quiet(`No signature reads ${byteSize(all - served)} of them.`));
}

function counts(summary) {
  const numbers = {...summary, inputs: summary.inputs.count, outputs: summary.outputs.count};
  const count = (noun, always) => (always || numbers[`${noun}s`] > 0) &&
      element('div', {}, element('b', {}, grouped(numbers[`${noun}s`])),
              numbers[`${noun}s`] === 1 ? noun : `${noun}s`);
  return section(
      summary.functions > 0 ? 'Top level' : 'Graph',
      element(
          'div.counts', {}, ['node', 'edge', 'input', 'output'].map((noun) => count(noun, true)),
          ['table', 'function', 'loop'].map((noun) => count(noun, false))));
}

/** A picture of phases has columns for these. */
function signature({summary, picture, route}) {
  const isDrawn = (target) => picture?.boxes?.some((box) => box.target === target);
  const row = ({name, target, type}) => element(
      'a', {href: isDrawn(target) ? linkToSelect(route, target) : linkToNeighbours(target)},
      element('span', {}, name), code(type));
  return [
    summary.signature_key &&
        section(
            'Signature', element('b', {}, summary.signature_key),
            summary.other_signatures.count > 0 &&
                [
                  quiet('View it with ', code('--signature-key'), ' for another:'),
                  list('names', summary.other_signatures, code),
                ]),
    listSection('Inputs', 'ports', summary.inputs, row),
    listSection('Outputs', 'ports', summary.outputs, row),
  ];
}

function unusedInputs(unused) {
  return unused?.count > 0 &&
      section(
             'Unused inputs', list('names.unused', unused, code),
             quiet(`No output or analyzer depends on ${unused.count === 1 ? 'it' : 'them'}.`));
}

function ops(title, {first, count}) {
  const row = ({op, nodes}) =>
      [element('span.clip', {title: op}, op),
       bar({share: nodes, none: first[0].nodes - nodes}),
       element('span.quiet', {}, grouped(nodes)),
  ];
  return listSection(title, 'ops', {first, count}, row);
}

export function drawSummary(view) {
  const {summary, picture, route, unused} = view;
  if (!summary || summary.refusal) return null;
  if (picture?.diff) return drawChanges(picture, route);
  const model = view.model?.refusal ? null : view.model;
  return [
    summary.replacements > 0 && progress(summary, picture),
    picture?.kind === 'phases' ? chain(picture, route) : signature(view),
    unusedInputs(unused),
    model && weights(model),
    model && summary.functions > 0 ? [ops('Served ops', model.ops), counts(summary)] :
                                     [counts(summary), ops('Commonest ops', summary.ops)],
  ];
}
