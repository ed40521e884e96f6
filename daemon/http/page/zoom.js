// The scale of a picture, and the buttons that change it.

import {element} from './dom.js';
import {subjectOf} from './route.js';
import {change} from './state.js';

/** Unasked, a wide picture shrinks to fit only as far as its text stays legible. */
const LEAST_LEGIBLE = 0.72;
/** And a small one grows a little. */
const MOST_UNASKED = 1.25;
const LEAST = 0.02;
const MOST = 2;
const STEP = 1.25;
const WHEEL_PIXELS_PER_STEP = 100;

/** The scales at which a layout's width, and its height, just fit. */
const fits = ({room}, {width, height}) => [(room.width - 1) / width, (room.height - 1) / height];

export function scaleOf(view, layout) {
  const [across, down] = fits(view, layout);
  const wanted = Math.min(across, down >= LEAST_LEGIBLE ? down : 1, MOST_UNASKED);
  return view.zooms[subjectOf(view.drawnRoute)] ?? Math.max(LEAST_LEGIBLE, wanted);
}

function choose({zooms, drawnRoute}, scale) {
  change({zooms: {...zooms, [subjectOf(drawnRoute)]: Math.min(MOST, Math.max(LEAST, scale))}});
}

/** A pinch on a touchpad arrives as this too. */
export function zoomByWheel(event, view, layout) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  choose(view, scaleOf(view, layout) * STEP ** (-event.deltaY / WHEEL_PIXELS_PER_STEP));
}

export function drawZoomButtons(view, layout) {
  const button = (text, label, scale) =>
      element('button.button', {'aria-label': label, onclick: () => choose(view, scale)}, text);
  const scale = scaleOf(view, layout);
  return element(
      'div', {id: 'zoom'}, button('−', 'Zoom out', scale / STEP),
      button('Fit', 'Fit', Math.min(MOST_UNASKED, ...fits(view, layout))),
      button('+', 'Zoom in', scale * STEP));
}
