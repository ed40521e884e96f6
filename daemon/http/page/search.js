// The search box, and the list of what it finds.

import {element} from './dom.js';
import {clippedAtStart, grouped, quiet} from './parts.js';
import {linkTo, linkToNeighbours} from './route.js';
import {change, state} from './state.js';
import {markOf, symbol} from './states.js';

/** The daemon lists no more than this. */
const MOST_HITS = 1000;
const MORE_HITS = 100;

const changeSearch = (changes) => change({search: {...state.search, ...changes}});
const leave = () => document.getElementById('search').blur();

function linkToHit({target, role}, {summary, picture}) {
  const inPhases = role !== 'node' && summary?.replacements > 0;
  const prefersLayers = picture?.kind === 'layers' || (summary?.quick && !summary.whole);
  if (role === 'layer' || (['input', 'output'].includes(role) && !inPhases && prefersLayers)) {
    return linkTo({view: 'layers', about: target, select: target});
  }
  return inPhases ? linkTo({about: target, select: target}) : linkToNeighbours(target);
}

/** Enter may come before the hits for what was typed, and then waits for them. */
export function openEnteredHit(view) {
  const {search, hits, pending, connection} = view;
  if (!search.entered || (pending.has('hits') && connection === 'open')) return;
  changeSearch({entered: false});
  const hit = hits?.first?.[search.chosen];
  if (!hit) return;
  leave();
  location.assign(linkToHit(hit, view));
}

const showMore = ({first}) => changeSearch({most: first.length + MORE_HITS});
const hasMore = ({first, count}) => count > first.length && first.length < MOST_HITS;

function onKey(event, {search, hits}) {
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (step && hits?.first?.length > 0) {
    event.preventDefault();
    const chosen = Math.min(Math.max(search.chosen + step, 0), hits.first.length - 1);
    changeSearch({chosen});
    if (chosen === hits.first.length - 1 && hasMore(hits)) showMore(hits);
    document.getElementById(`hit-${chosen}`).scrollIntoView({block: 'nearest'});
  }
  if (event.key === 'Enter' && !event.isComposing) changeSearch({entered: true});
  if (event.key === 'Escape' && !event.isComposing) {
    // Else the browser may empty the field without telling.
    event.preventDefault();
    changeSearch({text: '', chosen: 0, most: 0});
    leave();
  }
}

function drawHits(view) {
  const {search, hits, connection} = view;
  if (!hits) return quiet(connection === 'open' ? 'Searching…' : 'The daemon is needed to search.');
  if (hits.refusal) return quiet(hits.refusal);
  if (hits.count === 0) return quiet('Nothing has that name.');
  const option = (hit, place) => element(
      'a', {
        id: `hit-${place}`,
        role: 'option',
        tabindex: -1,
        href: linkToHit(hit, view),
        title: hit.name,
        'aria-selected': String(place === search.chosen),
        onclick: leave,
      },
      symbol(markOf(hit)), clippedAtStart(hit.label || hit.name),
      element('span.tag', {}, hit.role));
  return [
    element('div', {id: 'options', role: 'listbox', 'aria-label': 'Hits'}, hits.first.map(option)),
    hits.count > hits.first.length &&
        quiet(
            `${grouped(hits.first.length)} of ${grouped(hits.count)}`,
            hasMore(hits) ?
                element(
                    'button.button', {tabindex: -1, onclick: () => showMore(hits)}, 'Show more') :
                '. Type more of the name.'),
  ];
}

export function drawSearch(view) {
  const {text, chosen} = view.search;
  const open = view.urls.has('hits');
  const input = element('input', {
    id: 'search',
    type: 'search',
    value: text,
    placeholder: 'Find a feature, layer or node',
    autocomplete: 'off',
    spellcheck: 'false',
    role: 'combobox',
    'aria-label': 'Find a feature, layer or node',
    'aria-controls': 'options',
    'aria-expanded': String(open),
    'aria-activedescendant': open && view.hits?.count > 0 && `hit-${chosen}`,
    oninput: ({target}) =>
        changeSearch({text: target.value, open: true, chosen: 0, most: 0, entered: false}),
    onfocus: () => changeSearch({open: true}),
    onblur: () => changeSearch({open: false, entered: false}),
    onkeydown: (event) => onKey(event, view),
  });
  // The input keeps the focus, and so the list stays open, until a click has landed.
  const onmousedown = (event) => event.preventDefault();
  return element(
      'div.search', {}, input, element('kbd', {}, '/'),
      open && element('div', {id: 'hits', onmousedown}, drawHits(view)));
}
