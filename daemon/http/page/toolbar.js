// The strip above the picture: which view this is, and what narrows it.

import {counted, element, grouped, update} from './dom.js';
import {linkTo, linkWith} from './route.js';
import {phasesOf, symbol, tally} from './states.js';

const note = (...text) => element('span.note.clip', {}, text);
const spacer = () => element('span.spacer');

function tabs(route, summary) {
  const tab = (title, href, current) =>
      element('a', {href, 'aria-current': current && 'page'}, title);
  const overviews = summary.replacements === 0 ? tab('Overview', '#', route.view !== 'slice') : [
    tab('Phases', '#', !route.view),
    tab('Scopes', linkTo({view: 'scope'}), route.view === 'scope'),
  ];
  return element(
      'span.tabs', {}, overviews, route.view === 'slice' && tab('Nodes', linkWith({}), true));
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

/** A small button, which is disabled unless it has `changes` to make to the route. */
const stepper = (text, label, changes) =>
    element('a.button', {href: changes && linkWith(changes), 'aria-label': label}, text);

/** Pages differ in length, so the route remembers where the earlier ones began. */
function pager(route, {lanes, next_lane: next, complete}) {
  const first = Number(route.lane ?? 0);
  if (first === 0 && complete) return null;
  const earlier = route.earlier?.split('.') ?? [];
  const backward = {lane: earlier.at(-1), earlier: earlier.slice(0, -1).join('.')};
  const forward = {lane: next, earlier: [...earlier, first].join('.')};
  return [
    note(`${grouped(Math.min(first + 1, next))}–${grouped(next)} of ${grouped(lanes)}`),
    stepper('‹', 'Previous', first > 0 && backward),
    stepper('›', 'Next', !complete && forward),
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
  const notes = [
    picture.boxes.some((box) => box.title.includes('*')) && '* stands for any number',
    !picture.complete && 'the smallest parts are left out',
  ];
  return [
    segments.length > 0 &&
        element(
            'span.crumbs', {}, crumb('Top', 0),
            segments.map((name, i) => ['/', crumb(name, i + 1)])),
    spacer(),
    note(notes.filter(Boolean).join(' · ')),
  ];
}

function sliceTools(route, picture) {
  const depth = Number(route.depth ?? 0);
  const depthTools = [
    stepper('−', 'Less depth', depth > 1 && {depth: depth - 1}),
    note(`depth ${depth}`),
    stepper('+', 'More depth', {depth: depth + 1}),
  ];
  return [
    note(route.why ? 'Why ' : 'Around ', element('b', {}, route.why ?? route.around[0])),
    spacer(),
    note(counted(picture.boxes.length, 'node')),
    route.around.length > 0 && depthTools,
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
