// Starts the page. There is one state (state.js), and draw() shows it, whatever has changed.

import {beforeName, graphName} from './api.js';
import {element, patch} from './dom.js';
import {drawCanvas} from './drawing.js';
import {drawHeader} from './header.js';
import {drawInspector} from './inspector.js';
import {follow} from './live.js';
import {askWhatIsMissing, viewOf} from './questions.js';
import {currentRoute, linkToSelect, linkWith} from './route.js';
import {keepingScroll} from './scroll.js';
import {openEnteredHit} from './search.js';
import {change, onChange, state} from './state.js';
import {drawSummary} from './summary.js';
import {drawToolbar} from './toolbar.js';

function draw(view) {
  const panel = view.route.select ? drawInspector(view) : drawSummary(view);
  const page = element(
      `body.${view.connection}`, {}, drawHeader(view), drawToolbar(view), drawCanvas(view),
      // Another key gives another element, which is scrolled to its top.
      element(
          'aside', {id: 'panel', 'aria-label': 'Details'},
          element('div', {key: view.route.select, tabindex: -1}, panel)));
  const focused = document.activeElement;
  keepingScroll(view, () => patch(document.body, page));
  // An element loses the focus by being moved. If it is gone, Tab goes on from the picture.
  if (focused !== document.activeElement) {
    (focused.isConnected ? focused : document.getElementById('canvas')).focus({
      preventScroll: true
    });
  }
}

/** A scope that holds nothing but another is not worth a look. */
function passThroughLoneScope({route, picture, pending}) {
  if (pending.has('picture') || route.view !== 'scope' || !picture?.boxes) return;
  const inside = picture.boxes.filter(({role}) => role !== 'entering' && role !== 'leaving');
  if (inside.length === 1 && inside[0].role === 'scope') {
    location.replace(linkWith(route, {scope: inside[0].scope}));
  }
}

onChange((state) => {
  const view = viewOf(state);
  askWhatIsMissing(view);
  draw(view);
  openEnteredHit(view);
  passThroughLoneScope(view);
});

document.title =
    [[beforeName, graphName].filter(Boolean).join(' → '), 'Phasor'].filter(Boolean).join(' · ');
draw(viewOf(state));
new ResizeObserver(([{target}]) => change({
                     room: {width: target.clientWidth, height: target.clientHeight},
                   }))
    .observe(document.getElementById('canvas'));
addEventListener('hashchange', () => change({route: currentRoute()}));
addEventListener('keydown', (event) => {
  if (event.target.matches('input')) return;
  if (event.key === 'Escape' && state.route.select) location.assign(linkToSelect(state.route, ''));
  if (event.key === '/') {
    event.preventDefault();
    document.getElementById('search').select();
    document.getElementById('search').focus();
  }
});
follow();
