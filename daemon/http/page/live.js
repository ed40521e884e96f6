// Follows a graph's changes. One open request waits for the next, and keeps the daemon up.

import {ask} from './api.js';

const LEAST_PAUSE_MS = 100;
/** A graph that never stops changing spends only a small part of its time on the page. */
const PAUSE_PER_WORK = 4;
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
      const start = performance.now();
      await refresh();
      await pause(Math.max(LEAST_PAUSE_MS, PAUSE_PER_WORK * (performance.now() - start)), signal);
    } catch (failure) {
      if (signal.aborted) continue;
      seen = '';
      onLost(failure);
      await pause(RETRY_MS, signal);
    }
  }
}
