// What the page shows is all in the address's fragment, so links, reloading and Back just work.
//
//   view     "" for the overview, "layers", "scope" or "slice"
//   select   the target or layer that the panel describes
//   side     "before" if that lies in the first graph of a diff
//   others   the parameters of that view's question

import {toQuery} from './api.js';

export function currentRoute() {
  const query = new URLSearchParams(location.hash.slice(1));
  const lists = {around: query.getAll('around'), unfold: query.getAll('unfold')};
  return {view: '', select: '', ...Object.fromEntries(query), ...lists};
}

export const linkTo = (route) => `#${toQuery(route)}`;
export const linkWith = (route, changes) => linkTo({...route, ...changes});

export const pictureRouteOf = ({select, side, ...route}) => route;
/** Pictures of one subject share their zoom and scrolling. */
export const subjectOf = ({view, scope, at, about, only, why, around}) =>
    linkTo({view, scope, at, about, only, why, around});

/** Whether it is a box that holds a picture of its own. */
export const opens = (box) => ['scope', 'layer', 'body'].includes(box.role);
/** What selects a box. */
export const nameOf = (box) => opens(box) ? box.scope : box.target;

/** The box that shows the selection, if any does. */
export function boxFor({select, side}, picture) {
  if (!select) return undefined;
  const boxes = picture?.boxes?.filter(
      (box) => (box.change === 'removed') === Boolean(side) &&
          (picture.kind === 'layers' || !opens(box)));
  const node = select.replace(/:\d+$/, '');
  return boxes?.find((box) => nameOf(box) === select) ??
      boxes?.find((box) => box.results.first.some(({target}) => target === select)) ??
      boxes?.find((box) => !opens(box) && box.target === node);
}

/** In a diff, the box that holds a node or weight which has none of its own. */
export function holderOf(name, picture) {
  if (!name || !picture?.diff) return undefined;
  return picture.boxes.find((box) => box.notes.first.some((note) => note.name === name)) ??
      picture.boxes.find((box) => opens(box) && name.startsWith(`${box.scope}/`));
}

export const linkToSelect = (route, select, side) => linkWith(route, {select, side});
export const linkToWhy = (target) => linkTo({view: 'slice', why: target, select: target});
export const linkToNeighbours = (target) =>
    linkTo({view: 'slice', around: [target], depth: 2, select: target});
export const linkToOpen = (box, picture) =>
    linkTo({view: picture.kind === 'layers' ? 'layers' : 'scope', scope: box.scope});

/** Adds more of a node's neighbours to a slice that has room for them. */
export function linkToUnfold(route, picture, target) {
  if (picture.kind !== 'slice' || picture.full) return linkToNeighbours(target);
  return linkWith(route, {unfold: [...route.unfold, target], select: target});
}
