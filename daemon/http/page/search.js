// The search box, and the list of what it finds.

import {ask} from './api.js';
import {element, update} from './dom.js';
import {linkTo, linkToNeighbours} from './route.js';
import {markOf, symbol} from './states.js';

const TYPING_PAUSE_MS = 80;

/** `hasPhases()` tells whether the overview can show a feature by itself. */
export function startSearch(input, list, hasPhases) {
  let asking = new AbortController();
  let chosen = 0;

  const setOpen = (open) => {
    list.hidden = !open;
    input.setAttribute('aria-expanded', open);
  };
  const choose = (place) => {
    const options = list.querySelectorAll('a');
    chosen = (place + options.length) % options.length;
    options.forEach((option, i) => option.setAttribute('aria-selected', i === chosen));
  };
  const option = ({target, name, role, ...item}) => element(
      'a', {
        role: 'option',
        tabindex: -1,
        href: role !== 'node' && hasPhases() ? linkTo({about: target, select: target}) :
                                               linkToNeighbours(target),
      },
      symbol(markOf({role, ...item})), element('span.clip.from-end', {}, element('bdi', {}, name)),
      element('span.tag', {}, role));

  async function search(signal) {
    if (signal.aborted) return;
    let rows;
    try {
      const {hits} = await ask('search', {text: input.value.trim()}, signal);
      rows = hits.length > 0 ? hits.map(option) : element('p.quiet', {}, 'Nothing has that name.');
    } catch (failure) {
      if (signal.aborted) return;
      rows = element('p.quiet', {}, failure.message);
    }
    update(list, rows);
    choose(0);
    setOpen(document.activeElement === input);
  }

  const restart = () => {
    asking.abort();
    asking = new AbortController();
    if (input.value.trim() === '') return setOpen(false);
    setTimeout(search, TYPING_PAUSE_MS, asking.signal);
  };
  input.addEventListener('input', restart);
  input.addEventListener('focus', restart);
  input.addEventListener('blur', () => setOpen(false));
  input.addEventListener('keydown', (event) => {
    const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
    if (step) {
      event.preventDefault();
      choose(chosen + step);
    }
    if (event.key === 'Enter' && !list.hidden) list.querySelectorAll('a')[chosen]?.click();
    if (event.key === 'Escape') input.blur();
  });
  // The input keeps the focus, and so the list stays open, until the click has landed.
  list.addEventListener('mousedown', (event) => event.preventDefault());
  list.addEventListener('click', () => input.blur());
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === input) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
}
