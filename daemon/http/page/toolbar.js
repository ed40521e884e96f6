// The strip above the picture: which view this is, what narrows it, and what it leaves out.

import {beforeName} from './api.js';
import {element} from './dom.js';
import {counted, grouped, sum} from './parts.js';
import {linkTo, linkWith} from './route.js';
import {symbol, tally} from './states.js';

/** A slice grows by this many nodes at a time, up to the most that the daemon draws. */
const [MORE_NODES, MOST_NODES] = [200, 1000];

const note = (...text) => element('span.note', {}, text);
const spacer = () => element('span.spacer');

/** A small button, which is disabled unless it has a place to lead to. */
const stepper = (text, label, href) => element(
    'a.button', {key: label, href, role: 'link', 'aria-label': label, 'aria-disabled': !href},
    text);

function tabs({drawnRoute: route, picture, summary}) {
  const shown = picture?.kind ?? route.view;
  const tab = (kind, title, href) =>
      element('a', {key: kind, href, 'aria-current': kind === shown && 'page'}, title);
  return element(
      'span.tabs', {}, !beforeName && summary.replacements > 0 && tab('phases', 'Phases', '#'),
      !beforeName && summary.whole && tab('whole', 'Graph', '#'),
      tab('layers', beforeName ? 'Diff' : 'Layers', linkTo({view: 'layers'})),
      tab('scope', 'Scopes', linkTo({view: 'scope'})),
      shown === 'slice' && tab('slice', 'Nodes', linkTo(route)));
}

function pager(route, {page: {first, next, count}}) {
  const to = (at) => linkWith(route, {at, about: route.view === 'layers' ? '' : route.about});
  return (first > 0 || next < count) && [
    note(`${grouped(first + 1)}–${grouped(next)} of ${grouped(count)}`),
    // Any place on a page leads to that page.
    stepper('‹', 'Previous', first > 0 && to(first - 1)),
    stepper('›', 'Next', next < count && to(next)),
  ];
}

function filters(route, {all_phases: all}) {
  const {error, ...usual} = tally(all);
  const counts = {...usual, stale: all.stale, ...(error > 0 && {error})};
  return Object.entries(counts).map(([state, count]) => {
    const chosen = route.only === state;
    return element(
        `a.chip.${state}${count === 0 ? '.none' : ''}`, {
          key: state,
          href: linkTo({only: !chosen && state}),
          'aria-current': chosen && 'true',
          title: chosen ? 'Show everything' : `Show only what is ${state}`,
        },
        symbol(state), element('b', {}, grouped(count)), ` ${state}`);
  });
}

function phaseTools(route, picture) {
  const drawn = picture.columns.filter(({title}) => title.startsWith('Phase')).length;
  return [
    filters(route, picture),
    route.about &&
        element(
            'a.chip', {href: '#', 'aria-current': 'true'}, element('span.clip', {}, route.about),
            ' ✕'),
    spacer(),
    drawn < picture.phases && note(`${grouped(drawn)} of ${counted(picture.phases, 'phase')} here`),
    picture.boxes.some((box) => box.marked) &&
        element('span.key', {}, symbol('critical'), 'critical chain'),
    pager(route, picture),
  ];
}

/** A link to each scope around this one. */
function crumbs(route, top) {
  const parts = route.scope ? route.scope.split('/') : [];
  const crumb = (title, depth) => element(
      'a.clip', {href: linkTo({view: route.view, scope: parts.slice(0, depth).join('/')})}, title);
  return parts.length > 0 &&
      element('span.crumbs', {}, crumb(top, 0), parts.map((name, i) => ['/', crumb(name, i + 1)]));
}

const arrowsLeftOut = ({arrows_left_out: count}) =>
    count > 0 && note(`the ${counted(count, 'thinnest arrow')} left out`);

function scopeTools(route, picture) {
  return [
    crumbs(route, 'Top'),
    spacer(),
    picture.boxes.some((box) => box.title.includes('*')) && note('* stands for any number'),
    !picture.complete && note('the smallest parts share a box'),
    arrowsLeftOut(picture),
  ];
}

function layerTools(route, picture) {
  const key = (change) => {
    const count = picture.boxes.filter((box) => box.change === change).length;
    return element(`span.key.${change}`, {}, symbol(change), `${grouped(count)} ${change}`);
  };
  const differing = picture.diff?.signatures.first.filter(({change}) => change) ?? [];
  return [
    crumbs(route, 'Model'),
    spacer(),
    differing.length > 0 && !picture.diff.outputs.change &&
        note(`Outputs differ in ${counted(differing.length, 'other signature')}.`),
    picture.diff && [note('Boxes:'), ['added', 'removed', 'changed'].map(key)],
    arrowsLeftOut(picture),
    pager(route, picture),
  ];
}

function sliceTools(route, {boxes, full}) {
  const depth = Number(route.depth ?? 0);
  const hidden = sum(boxes.map((box) => box.hidden));
  const most = Math.min(boxes.length + MORE_NODES, MOST_NODES);
  return [
    element(
        'span.note.clip', {}, route.why ? 'Why ' : 'Around ',
        element('b', {}, route.why ?? route.around[0])),
    spacer(),
    note(
        full && 'stopped at ', counted(boxes.length, 'node'),
        hidden > 0 && ` · ${counted(hidden, 'more edge')} behind +`),
    full && most > boxes.length && stepper('Show more', 'Show more', linkWith(route, {most})),
    route.around.length > 0 &&
        [
          stepper('−', 'Less depth', depth > 1 && linkWith(route, {depth: depth - 1})),
          note(`depth ${depth}`),
          stepper('+', 'More depth', linkWith(route, {depth: depth + 1})),
        ],
  ];
}

const TOOLS = {
  phases: phaseTools,
  layers: layerTools,
  scope: scopeTools,
  slice: sliceTools,
};

export function drawToolbar(view) {
  const {summary, picture, drawnRoute} = view;
  return element(
      'nav', {id: 'toolbar', 'aria-label': 'View'},
      summary && !summary.refusal && [tabs(view), TOOLS[picture?.kind]?.(drawnRoute, picture)]);
}
