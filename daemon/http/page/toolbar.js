// The strip above the picture: which view this is, and what narrows it.

import {counted, element, grouped, update} from './dom.js';
import {linkTo, linkWith} from './route.js';
import {phasesOf, symbol, tally} from './states.js';

const note = (...text) => element('span.note.clip', {}, text);
const spacer = () => element('span.spacer');

function tabs(route, summary) {
  const tab = (title, href, current) =>
      element('a', {href, 'aria-current': current && 'page'}, title);
  return element(
      'span.tabs', {}, tab(summary.replacements > 0 ? 'Phases' : 'Overview', '#', !route.view),
      tab('Scopes', linkTo({view: 'scope'}), route.view === 'scope'),
      route.view === 'slice' && tab('Nodes', linkWith({}), true));
}

function filters(route, picture) {
  const {states, stale} = tally(phasesOf(picture));
  const {error, ...usual} = states;
  return Object.entries({...usual, stale, ...(error > 0 && {error})}).map(([state, count]) => {
    const chosen = route.only === state;
    return element(
        `a.chip.${state}${count === 0 ? '.none' : ''}`, {
          href: linkTo({only: !chosen && state}),
          'aria-current': chosen && 'true',
          title: chosen ? 'Show everything' : `Show only what is ${state}`,
        },
        symbol(state), element('b', {}, grouped(count)), ` ${state}`);
  });
}

function pager(route, {lanes, next_lane: next, complete}) {
  const first = Number(route.lane ?? 0);
  if (first === 0 && complete) return null;
  const button = (text, label, lane) => element(
      'a.button', {href: lane !== null && linkWith({lane, select: ''}), 'aria-label': label}, text);
  return [
    note(`${grouped(Math.min(first + 1, next))}–${grouped(next)} of ${grouped(lanes)}`),
    button('‹', 'Previous', first > 0 ? Math.max(0, first - Math.max(next - first, 1)) : null),
    button('›', 'Next', complete ? null : next),
  ];
}

function phaseTools(route, picture) {
  const critical = picture.boxes.some((box) => box.marked);
  return [
    filters(route, picture),
    route.about && element('a.chip', {href: '#', 'aria-current': 'true'}, note(route.about), ' ✕'),
    spacer(),
    critical && element('span.key', {}, symbol('critical'), 'critical chain'),
    pager(route, picture),
  ];
}

function scopeTools(route, picture) {
  const segments = route.scope ? route.scope.split('/') : [];
  const crumb = (title, depth) => element(
      'a.clip', {href: linkTo({view: 'scope', scope: segments.slice(0, depth).join('/')})}, title);
  return [
    element(
        'span.crumbs', {}, crumb('Top', 0), segments.map((name, i) => ['/', crumb(name, i + 1)])),
    spacer(),
    picture.boxes.some((box) => box.title.includes('*')) && note('* stands for any number'),
    !picture.complete && note('The smallest parts are left out'),
  ];
}

function sliceTools(route, picture) {
  const depth = Number(route.depth ?? 1);
  const button = (text, label, to) =>
      element('a.button', {href: to > 0 && linkWith({depth: to}), 'aria-label': label}, text);
  return [
    note(route.why ? 'Why ' : 'Around ', element('b', {}, route.why ?? route.around[0])),
    spacer(),
    note(counted(picture.boxes.length, 'node')),
    route.around.length > 0 &&
        [
          button('−', 'Less depth', depth - 1), note(`depth ${depth}`),
          button('+', 'More depth', depth + 1)
        ],
  ];
}

const TOOLS = {
  phases: phaseTools,
  scope: scopeTools,
  slice: sliceTools
};

export function showToolbar(toolbar, route, picture, summary) {
  update(toolbar, tabs(route, summary), TOOLS[picture.kind]?.(route, picture));
}
