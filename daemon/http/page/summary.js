// The panel when nothing is selected: the graph as a whole.

import {bar, counted, element, grouped, update} from './dom.js';
import {linkToNeighbours, linkWith} from './route.js';
import {lookOf, phasesOf, symbol, tally} from './states.js';

export const section = (title, ...children) =>
    element('section', {}, element('h3', {}, title), children);

function progress({replacements, pending}, picture) {
  const replaced = replacements - pending;
  const phases = picture.kind === 'phases' ? phasesOf(picture) : [];
  const states = {...tally(phases).states, replaced};
  const known = states.runnable + states.blocked + states.error;
  return section(
      'Progress',
      element(
          'p.figure-line', {}, element('b', {}, grouped(replaced)),
          ` of ${counted(replacements, 'analyzer result')} replaced`),
      bar({...states, rest: pending - known}));
}

function chain(picture) {
  const steps = picture.boxes.filter((box) => box.marked).sort((a, b) => a.column - b.column);
  const step = (box) => element(
      'li', {},
      element(
          'a', {href: linkWith({select: box.target})}, symbol(lookOf(box)),
          element(
              'span', {}, element('b', {}, box.title), element('small.clip', {}, box.subtitle))));
  return steps.length > 0 &&
      section(
             'Critical chain',
             element(
                 'p.quiet', {},
                 'Each waits for the one before, so each takes a pass of its own over the data.'),
             element('ol.steps', {}, steps.map(step)));
}

function counts(summary) {
  const count = (noun, always) => (always || summary[`${noun}s`] > 0) &&
      element('div', {}, element('b', {}, grouped(summary[`${noun}s`])),
              summary[`${noun}s`] === 1 ? noun : `${noun}s`);
  return section(
      'Graph',
      element(
          'div.counts', {}, ['node', 'edge', 'input', 'output'].map((noun) => count(noun, true)),
          ['table', 'function', 'loop'].map((noun) => count(noun, false))));
}

/** `listed` are the first of `count` inputs or outputs. */
function ports(title, listed, count) {
  const row = ({name, target, type}) => element(
      'li', {},
      element(
          'a', {href: linkToNeighbours(target), title: `${name}\n${type}`},
          element('span.clip', {}, name), element('code.clip', {}, type)));
  const rest = count > listed.length &&
      element('li.quiet', {}, `and ${grouped(count - listed.length)} more`);
  return count > 0 && section(title, element('ul.ports', {}, listed.map(row), rest));
}

/** A picture of phases has columns for these. */
function signature(summary) {
  const of = summary.signature_key && [' of ', element('span.verbatim', {}, summary.signature_key)];
  return [
    ports(['Inputs', of], summary.input_ports, summary.inputs),
    ports('Outputs', summary.output_ports, summary.outputs),
  ];
}

function ops({ops}) {
  const row = ({op, nodes}) =>
      [element('span.clip', {title: op}, op),
       bar({share: nodes, none: ops[0].nodes - nodes}),
       element('span.quiet', {}, grouped(nodes)),
  ];
  return ops.length > 0 && section('Commonest ops', element('div.ops', {}, ops.map(row)));
}

export function showSummary(panel, summary, picture) {
  update(
      panel, summary.replacements > 0 && progress(summary, picture),
      picture.kind === 'phases' && chain(picture), counts(summary),
      picture.kind !== 'phases' && signature(summary), ops(summary));
}
