// Which questions a state needs answered, and asking those whose answers are missing or old.

import {ask, beforeName, graphName, urlOf} from './api.js';
import {boxFor, opens, pictureRouteOf} from './route.js';
import {change, state} from './state.js';

/** A graph that never stops changing spends only a small part of its time on the page. */
const REST_PER_WORK = 4;
const MOST_REST_MS = 2000;
/** The others may each walk the whole graph, so they are asked later, and one at a time. */
const QUICK = ['summary', 'picture', 'details', 'hits'];
/** So that nothing flickers, these stay on the page while another of their kind is on its way. */
const LINGERING = ['picture', 'hits'];

function pictureUrl(route) {
  const {view, ...values} = pictureRouteOf(route);
  if (view === 'scope' || view === 'slice') return urlOf(view, values);
  if (beforeName) return urlOf('diff', {before: beforeName, ...values});
  return urlOf(view === 'layers' ? 'layers' : 'overview', values);
}

function wantForSelection(view, want) {
  const {route, picture, summary} = view;
  view.box = boxFor(route, picture);
  // A loop or branch is described by its node, and a layer by the first tensor that leaves it.
  const whole = view.box && opens(view.box) && view.box;
  const target = whole ? (whole.results.first[0] ?? whole).target : route.select;
  const graph = route.side === 'before' ? beforeName : graphName;
  const details = want('details', urlOf('details', {graph, target}));
  if (!details || details.refusal) return;

  const named = whole ? whole.target : target;
  view.tensor = /^@|:\d+$/.test(named) ? named : details.tensors.first[0]?.name;
  view.offersCommands = Boolean(view.tensor) && !route.side && view.box?.role !== 'input' &&
      !details.wiring && !details.signature;
  view.wantsCommands = view.offersCommands && (summary.quick || view.commandsFor === route.select);
  if (view.wantsCommands) {
    want('keep', urlOf('keep', {target: view.tensor}));
    if (!target.startsWith('@')) want('cut', urlOf('cut', {target: view.tensor}));
  }
  for (const name of ['features', 'fingerprint', 'deadness']) {
    want(name, urlOf(name, {graph, target}));
  }
}

/**
 * The state, with the answer to each question that it needs under the question's name, if that has
 * come. `pending` names those that have not, and `old` those that are from before the last change.
 */
export function viewOf(state) {
  const view = {...state, urls: new Map(), pending: new Set(), old: new Set()};
  const want = (name, url) => {
    const answer = state.answers[name];
    view.urls.set(name, url);
    if (answer?.url !== url) view.pending.add(name);
    const lingers = LINGERING.includes(name) && state.connection === 'open';
    if (!answer || (answer.url !== url && !lingers)) return undefined;
    if (answer.stamp !== state.daemon.stamp) view.old.add(name);
    return view[name] = answer.value;
  };
  const summary = want('summary', urlOf('summary'));
  const picture = want('picture', pictureUrl(state.route));
  /** The route that the picture was drawn for. */
  view.drawnRoute =
      picture && view.pending.has('picture') ? state.answers.picture.route : state.route;
  const {text, open, most} = state.search;
  if (open && text.trim()) want('hits', urlOf('search', {text: text.trim(), most}));
  if (!summary || summary.refusal || view.pending.has('picture')) return view;

  if (state.route.select) {
    wantForSelection(view, want);
  } else if (!picture.diff) {
    if (picture.kind === 'layers' || summary.quick) {
      want('model', urlOf('model'));
    }
    want('unused', urlOf('unused'));
  }
  return view;
}

/** By name: the `url`, and what cancels it. */
const running = new Map();
let alarm = 0;

async function start(name, url, {daemon: {stamp}, route}) {
  const request = {url, controller: new AbortController()};
  running.set(name, request);
  const began = performance.now();
  const value = await ask(url, request.controller.signal).catch(() => null);
  if (running.get(name) !== request) return;
  running.delete(name);
  if (!value) return change({connection: 'lost'});
  const now = performance.now();
  const restUntil = now + Math.min(REST_PER_WORK * (now - began), MOST_REST_MS);
  change({answers: {...state.answers, [name]: {url, stamp, route, value, restUntil}}});
}

export function askWhatIsMissing(view) {
  for (const [name, {url, controller}] of running) {
    if (view.urls.get(name) === url) continue;
    running.delete(name);
    controller.abort();
  }
  clearTimeout(alarm);
  if (view.connection !== 'open') return;

  const waitOf = (name) =>
      view.pending.has(name) ? 0 : view.answers[name].restUntil - performance.now();
  const waits = [];
  for (const name of new Set([...view.pending, ...view.old])) {
    const isSlow = (other) => !QUICK.includes(other);
    if (running.has(name) || (isSlow(name) && [...running.keys()].some(isSlow))) continue;
    const wait = waitOf(name);
    wait > 0 ? waits.push(wait) : start(name, view.urls.get(name), view);
  }
  if (waits.length > 0) alarm = setTimeout(change, Math.min(...waits), {});
}
