// What the page shows is all in the address's fragment, so links, reloading and Back just work.
//
//   view     "" for the overview, "scope" or "slice"
//   select   the target that the panel describes
//   others   the parameters of that view's question

import {toQuery} from './api.js';

export function currentRoute() {
  const query = new URLSearchParams(location.hash.slice(1));
  return {view: '', select: '', ...Object.fromEntries(query), around: query.getAll('around')};
}

export const linkTo = (route) => `#${toQuery(route)}`;
export const linkWith = (changes) => linkTo({...currentRoute(), ...changes});

export const linkToWhy = (target) => linkTo({view: 'slice', why: target, select: target});
export const linkToNeighbours = (target) =>
    linkTo({view: 'slice', around: [target], depth: 2, select: target});

/** Adds a node's neighbours to the slice that is shown. */
export function linkToUnfold(target) {
  const {view, around, depth} = currentRoute();
  if (view !== 'slice') return linkToNeighbours(target);
  const others = around.filter((other) => other !== target);
  return linkWith({around: [...others, target], depth: depth ?? 1, select: target});
}
