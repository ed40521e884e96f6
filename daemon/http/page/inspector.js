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

function reasons({problem, waits_for: waits, waits_for_count: count, path, skipped, stale}) {
  const steps = path.map(itemRow);
  if (skipped > 0) {
    steps.splice(path.length / 2, 0, element('li.quiet', {}, counted(skipped, 'more node')));
  }
  return [
    problem && section('Error', element('p.problem', {}, problem.message)),
    stale && section('Stale', quiet('It was replaced, but what it reads has changed since.')),
    count > 0 &&
        section(
            'Waits for', element('ul.items.waits', {}, waits.map(itemRow)),
            count > waits.length && quiet(`and ${grouped(count - waits.length)} more`)),
    steps.length > 0 && section('Path from the cause', element('ol.steps.path', {}, steps)),
  ];
}

/** Facts that may take long to find, in the order in which they are asked for. */
const LINEAGE = [
  {
    question: 'features',
    title: 'Inputs',
    show: ({names, count}) => count === 0 ?
        quiet('It reads none.') :
        element(
            'p.names', {}, names.map(code),
            count > names.length && `and ${grouped(count - names.length)} more`),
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
    const results = picture.boxes?.map((box) => box.results)
                        .find((items) => items.some((item) => item.target === target));
    this.#render(details, results ?? []);
    for (const {question} of LINEAGE) {
      this.#lineage[question] = await attempt(question, {target}, signal);
      this.#render(details, results ?? []);
    }
  }

  #render(details, results) {
    const fact = ({question, title, show}) => {
      const answer = this.#lineage[question];
      return section(
          title, !answer || answer.refusal ? quiet(answer?.refusal ?? '…') : show(answer));
    };
    update(
        this.#panel, heading(this.#target, details), actions(this.#target, details),
        details.value && section('Value', code(details.value)), reasons(details),
        details.analyzer && section('Computes', code(details.analyzer)),
        results.length > 1 && section('Results', element('ul.items', {}, results.map(itemRow))),
        LINEAGE.map(fact),
        details.definition &&
            element(
                'details', {open: this.#definitionOpen && 'open'},
                element('summary', {}, 'Definition'), element('pre', {}, details.definition)));
  }
}
