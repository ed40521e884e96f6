// All that the page knows. Whatever happens calls change(), and the page is drawn from the result.

import {currentRoute} from './route.js';

export let state = {
  /** What the address asks for; see route.js. */
  route: currentRoute(),
  /** "connecting", "open", "paused" in a hidden tab, "silent" or "lost". Set by live.js. */
  connection: 'connecting',
  /** The daemon's last word: the `stamp` of the graph's state, all `graphs`, and this `file`. */
  daemon: {stamp: '', graphs: [], file: null},
  /** The last answer to each question, with the stamp that it was asked at; see questions.js. */
  answers: {},
  /** `entered` is true from Enter until the hits for `text` have come. */
  search: {text: '', open: false, chosen: 0, most: 0, entered: false},
  /** The scale that the user chose for each picture. */
  zooms: {},
  /** The size of the canvas. */
  room: {width: 0, height: 0},
  /** The text that was just copied, and whether the browser let it be. */
  copied: null,
  /** Where the user says that a named graph's file is. */
  modelPath: '',
  /** The target whose commands were asked for, where they take too long to work out unasked. */
  commandsFor: '',
};

let listener = null;
let scheduled = false;

/** Changes that come together are heard of once. */
export function change(changes) {
  state = {...state, ...changes};
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    listener(state);
  });
}

export function onChange(callback) {
  listener = callback;
}
