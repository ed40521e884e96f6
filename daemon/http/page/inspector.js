// The panel for one target: how it stands, why it waits, and where it comes from.

import {attempt} from './api.js';
import {breakable, counted, element, grouped, update} from './dom.js';
import {linkToNeighbours, linkToWhy, linkWith} from './route.js';
import {badge, lookOf, symbol, wordsFor} from './states.js';
import {section} from './summary.js';

const quiet = (text) => element('p.quiet', {}, text);
const code = (text) => element('code', {}, text);

function itemRow(item) {
  return element(
      'li', {},
      element(
          'a', {href: linkWith({select: item.target}), title: wordsFor(item)}, symbol(lookOf(item)),
          element('span', {}, breakable(item.target))));
}

function heading(target, details) {
  return element(
      'div.heading', {}, element('h2', {}, breakable(target)),
      element('a.button', {href: linkWith({select: ''}), 'aria-label': 'Close'}, '✕'),
      details.state &&
          element('p', {}, badge(details), element('span.quiet', {}, timing(details))));
}

function timing({analyzer, phase, op}) {
  if (analyzer) return `analyzer in phase ${phase}`;
  return phase > 0 ? `${op}, after phase ${phase}` : op;
}

function actions(target, details) {
  return element(
      'p.actions', {},
      details.path.length > 0 && element('a.button', {href: linkToWhy(target)}, 'Show why'),
      element('a.button', {href: linkToNeighbours(target)}, 'Show neighbours'));
}

function reasons({problem, waits_for: waits, waits_for_count: count, path, skipped, stale, state}) {
  const steps = path.map(itemRow);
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
    count > 0 &&
        section(
            'Waits for', element('ul.items.waits', {}, waits.map(itemRow)),
            count > waits.length && quiet(`and ${grouped(count - waits.length)} more`)),
    steps.length > 0 && section('Path from the cause', element('ol.steps.path', {}, steps)),
  ];
}

/** What shares a box with the target: an analyzer's results, or nodes that are named alike. */
function siblings({role, results, nodes}) {
  return section(
      role === 'analyzer' ? 'Results' : 'In the same box',
      element('ul.items', {}, results.map(itemRow)),
      nodes > results.length &&
          quiet(`and ${grouped(nodes - results.length)} more, which a search finds`));
}

function features({names, count, only_fed: onlyFed}) {
  const rest = count > names.length && `and ${grouped(count - names.length)} more`;
  return [
    count === 0 ? quiet('None can affect it.') : element('p.names', {}, names.map(code), rest),
    onlyFed > 0 && quiet(`${counted(onlyFed, 'other')} must be fed, but cannot affect it.`),
  ];
}

/** Facts that may take long to find, in the order in which they are asked for. */
const LINEAGE = [
  {
    question: 'features',
    title: 'Inputs',
    show: features,
  },
  {question: 'fingerprint', title: 'Fingerprint', show: ({fingerprint}) => code(fingerprint)},
  {
    question: 'deadness',
    title: 'Live when',
    show: ({predicate}) => predicate === 'true' ? quiet('Always.') : code(predicate)
  },
];

export class Inspector {
  #panel;
  #target = '';
  /** The answers to LINEAGE. Old ones stay until new ones come, so that nothing flickers. */
  #lineage = {};
  #definitionOpen = false;

  constructor(panel) {
    this.#panel = panel;
    panel.addEventListener('toggle', (event) => this.#definitionOpen = event.target.open, true);
  }

  async show(target, picture, signal) {
    const details = await attempt('details', {target}, signal);
    if (target !== this.#target) {
      [this.#target, this.#lineage] = [target, {}];
      this.#panel.scrollTo(0, 0);
    }
    if (details.refusal) {
      return update(this.#panel, heading(target, details), section('Gone', quiet(details.refusal)));
    }
    const box = picture.boxes?.find(({results}) => results.some((item) => item.target === target));
    this.#render(details, box);
    for (const {question} of LINEAGE) {
      this.#lineage[question] = await attempt(question, {target}, signal);
      this.#render(details, box);
    }
  }

  #render(details, box) {
    const fact = ({question, title, show}) => {
      const answer = this.#lineage[question];
      return section(
          title, !answer || answer.refusal ? quiet(answer?.refusal ?? '…') : show(answer));
    };
    update(
        this.#panel, heading(this.#target, details), actions(this.#target, details),
        details.value && section('Value', code(details.value)), reasons(details),
        details.analyzer && section('Computes', code(details.analyzer)),
        box?.results.length > 1 && siblings(box), LINEAGE.map(fact),
        details.definition &&
            element(
                'details', {open: this.#definitionOpen && 'open'},
                element('summary', {}, 'Definition'), element('pre', {}, details.definition)));
  }
}
