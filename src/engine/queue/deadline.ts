import type { CallOptions } from '../../rules/api.js';
import { invalid } from '../../rules/validate.js';

const TIMER_MS_MAX = 2 ** 31 - 1;

export function checkOptions({ deadlineMs, signal }: CallOptions): void {
  if (deadlineMs !== undefined && !(typeof deadlineMs === 'number' && deadlineMs >= 0)) {
    throw invalid('deadlineMs', 'must be a number of milliseconds, 0 or more');
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw invalid('signal', 'must be an AbortSignal');
}

export const LATE = 'The deadline passed';
export const ABORTED = 'The call was aborted';

/** One listener serves all the calls that share a signal, which would otherwise warn of a leak. */
const listeners = new WeakMap<AbortSignal, Set<() => void>>();

function listenersOf(signal: AbortSignal): Set<() => void> {
  const known = listeners.get(signal);
  if (known) return known;
  const calls = new Set<() => void>();
  listeners.set(signal, calls);
  signal.addEventListener('abort', () => {
    for (const call of calls) call();
  });
  return calls;
}

/** Calls `giveUp` at the deadline or on the signal, whichever the options have. Gives the way to stop watching. */
export function watch({ deadlineMs, signal }: CallOptions, giveUp: (why: string) => void): () => void {
  const timer = deadlineMs === undefined ? undefined : setTimeout(giveUp, Math.min(deadlineMs, TIMER_MS_MAX), LATE);
  const abort = (): void => giveUp(ABORTED);
  const calls = signal && listenersOf(signal).add(abort);
  return () => {
    clearTimeout(timer);
    calls?.delete(abort);
  };
}
