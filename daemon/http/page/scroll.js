// Where the picture is scrolled to. The browser holds that, so it is not in the state.

import {subjectOf} from './route.js';

/** By subject: where it was left, for Back. */
const places = new Map();
/** What was drawn last. */
let last = {};

const middleOf = (canvas) =>
    [(canvas.scrollLeft + canvas.clientWidth / 2) / canvas.scrollWidth,
     (canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight,
];

function scrollToStart(canvas, kind) {
  canvas.scrollTo(0, 0);
  const others = kind === 'phases' ? [] : ['.marked', ':is(.added, .removed, .changed)', ''];
  const boxes = ['.selected', ...others].map((look) => canvas.querySelector(`.box${look}`));
  boxes.find(Boolean)?.scrollIntoView({block: 'center', inline: 'center'});
}

/** Calls `draw()`, and then scrolls to where the user would expect to be. */
export function keepingScroll({picture, drawnRoute: route, zooms}, draw) {
  let canvas = document.getElementById('canvas');
  const middle = canvas && middleOf(canvas);
  if (last.subject) places.set(last.subject, [canvas.scrollLeft, canvas.scrollTop]);
  draw();
  canvas = document.getElementById('canvas');
  const subject = canvas.querySelector('.figure') && subjectOf(route);
  const now = {subject, zoom: zooms[subject], select: route.select, unfolded: route.unfold.length};
  if (subject && subject !== last.subject) {
    places.has(subject) ? canvas.scrollTo(...places.get(subject)) :
                          scrollToStart(canvas, picture.kind);
  } else if (now.zoom !== last.zoom) {
    canvas.scrollTo(
        middle[0] * canvas.scrollWidth - canvas.clientWidth / 2,
        middle[1] * canvas.scrollHeight - canvas.clientHeight / 2);
  } else if (now.select !== last.select || now.unfolded !== last.unfolded) {
    canvas.querySelector('.selected')?.scrollIntoView({block: 'nearest', inline: 'nearest'});
  }
  last = now;
}
