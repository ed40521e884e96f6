// Follows a graph's changes. One open request waits for the next, and keeps the daemon up.

import {ask} from './api.js';

/** A graph that never stops changing spends only a small part of its time on the page. */
const REST_PER_WORK = 4;
const LEAST_REST_MS = 100;
const MOST_REST_MS = 2000;
const RETRY_MS = 2000;
const HIDDEN_PAUSE_MS = 20000;

/** Ends early if the tab is hidden or shown. */
function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : milliseconds);
    signal.addEventListener('abort', end);
  });
}

/** Awaits `refresh()` now and after each change, and calls `onLost(failure)` while it cannot. */
export async function follow(refresh, onLost) {
  let turn = new AbortController();
  document.addEventListener('visibilitychange', () => turn.abort());
  let restUntil = 0;
  for (let seen = '';;) {
    turn = new AbortController();
    const {signal} = turn;
    try {
      // A browser has only six connections to a host, so a hidden tab must not hold one.
      if (document.hidden && seen) {
        await ask('change', {}, signal);
        await pause(HIDDEN_PAUSE_MS, signal);
        continue;
      }
      const stamp = await ask('change', {seen}, signal);
      if (stamp === seen) continue;
      seen = stamp;
      await pause(restUntil - performance.now(), signal);
      const start = performance.now();
      await refresh();
      const rest = REST_PER_WORK * (performance.now() - start);
      restUntil = performance.now() + Math.min(Math.max(rest, LEAST_REST_MS), MOST_REST_MS);
    } catch (failure) {
      if (signal.aborted) continue;
      seen = '';
      onLost(failure);
      await pause(RETRY_MS, signal);
    }
  }
}
