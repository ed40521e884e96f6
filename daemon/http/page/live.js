// Follows the daemon. One request is always open, which the daemon answers at the next change or
// else after a second. So silence means that it has stopped.

import {ask, beforeName, urlOf} from './api.js';
import {change, state} from './state.js';

const PATIENCE_MS = 4000;
/** Between requests: after an answer, after a failure, and in a hidden tab. */
const [REST_MS, RETRY_MS, HIDDEN_MS] = [50, 1000, 20000];

function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, signal.aborted ? 0 : milliseconds);
    signal.addEventListener('abort', resolve);
  });
}

async function listen(signal) {
  // Without `seen` the answer comes at once. A browser has only six connections to a host, so a
  // hidden tab must not hold one; it asks only to keep the daemon up.
  const seen = state.connection === 'open' && state.daemon.stamp;
  const daemon = await ask(
      urlOf('change', {before: beforeName, seen}),
      AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]));
  if (daemon.refusal !== undefined) throw new Error(daemon.refusal);
  if (document.hidden || signal.aborted) return;
  if (!seen || JSON.stringify(daemon) !== JSON.stringify(state.daemon)) {
    change({connection: 'open', daemon});
  }
}

export async function follow() {
  let turn = new AbortController();
  document.addEventListener('visibilitychange', () => {
    change({connection: document.hidden ? 'paused' : 'connecting'});
    turn.abort();
  });
  for (;; turn = new AbortController()) {
    let rest = REST_MS;
    try {
      await listen(turn.signal);
    } catch (failure) {
      if (turn.signal.aborted) continue;
      change({connection: failure.name === 'TimeoutError' ? 'silent' : 'lost'});
      rest = RETRY_MS;
    }
    await pause(document.hidden ? HIDDEN_MS : rest, turn.signal);
  }
}
