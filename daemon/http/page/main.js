// Starts the page, and redraws it whenever the address or the graph changes.

import {ask, attempt, graphName, pageOf, Refusal} from './api.js';
import {element, grouped, update} from './dom.js';
import {Drawing} from './drawing.js';
import {Inspector} from './inspector.js';
import {follow} from './live.js';
import {currentRoute, linkTo, linkWith} from './route.js';
import {startSearch} from './search.js';
import {showSummary} from './summary.js';
import {showToolbar} from './toolbar.js';
import {Zoom} from './zoom.js';

const [graphs, status, toolbar, canvas, zoom, panel] = [
  'graphs', 'status', 'toolbar', 'canvas', 'zoom', 'panel'
].map((id) => document.getElementById(id));
const drawing = new Drawing(canvas, new Zoom(canvas, zoom));
const inspector = new Inspector(panel);

/** Answers at the graph's present state. A change of address asks again only if it must. */
let summary = null;
let latest = null;
let rendering = new AbortController();

function showStatus(look, text) {
  status.className = look;
  status.textContent = text;
}

function showPicture(picture, subject, route) {
  if (picture.refusal) return drawing.showMessage('Nothing to draw', picture.refusal);
  if (picture.boxes.length > 0) return drawing.show(picture, subject, route.select);
  if (summary.nodes === 0) return drawing.showMessage('No nodes yet', 'Edits show as they arrive.');
  drawing.showMessage('Nothing matches', element('a', {href: '#'}, 'Show everything'));
}

async function render(signal) {
  const route = currentRoute();
  const {view, select, ...parameters} = route;
  const subject = linkTo({view, ...parameters});
  const question = ['scope', 'slice'].includes(view) ? view : 'overview';
  const [whole, picture] = await Promise.all([
    summary ?? attempt('summary', {}, signal),
    latest?.subject === subject ? latest.picture : attempt(question, parameters, signal),
  ]);
  signal.throwIfAborted();
  [summary, latest] = [whole, {subject, picture}];
  if (summary.refusal) {
    showStatus('', 'Waiting');
    [toolbar, panel].forEach((part) => update(part));
    return drawing.showMessage(
        'No graph to show', graphName ? summary.refusal : 'Choose one above.');
  }
  // A scope that holds nothing but another is not worth a look.
  if (view === 'scope' && picture.boxes?.length === 1 && picture.boxes[0].role === 'scope') {
    return location.replace(linkWith({scope: picture.boxes[0].scope}));
  }
  showStatus('live', `Live · revision ${grouped(summary.revision)}`);
  showToolbar(toolbar, route, picture, summary);
  showPicture(picture, subject, route);
  await (select ? inspector.show(select, picture, signal) : showSummary(panel, summary, picture));
}

/** A later call takes over from an earlier one. */
async function redraw() {
  rendering.abort();
  const {signal} = rendering = new AbortController();
  try {
    await render(signal);
  } catch (failure) {
    if (!signal.aborted) throw failure;
  }
}

function showLost(failure) {
  // fetch() fails with a TypeError when nothing answers.
  if (!(failure instanceof Refusal || failure instanceof TypeError)) reportError(failure);
  showStatus('lost', 'Disconnected · run “phasor view” again');
}

async function listGraphs() {
  const names = new Set([graphName, ...await ask('graphs')]);
  const shortened = (name) => name.split('/').filter(Boolean).slice(-2).join('/');
  update(graphs, [...names].map((name) => element('option', {value: name}, shortened(name))));
  graphs.value = graphName;
}

document.title = graphName ? `${graphName} · Phasor` : 'Phasor';
graphs.addEventListener('change', () => location.assign(pageOf(graphs.value)));
addEventListener('hashchange', () => redraw().catch(showLost));
addEventListener('keydown', (event) => {
  if (event.key === 'Escape' && !event.target.matches('input')) {
    location.assign(linkWith({select: ''}));
  }
});
startSearch(
    document.getElementById('search'), document.getElementById('hits'),
    () => summary?.replacements > 0);
listGraphs().catch(showLost);
follow(() => {
  summary = latest = null;
  return redraw();
}, showLost);
