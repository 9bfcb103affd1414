import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import type { Timer } from './clock.js';
import type { World } from './world.js';

type Action = (...values: unknown[]) => void;

/** A turn of the event loop takes this long, so that a loop of turns cannot stop the clock. */
const TURN_MS = 0.02;

/** Gives this world every source of time and chance that the engine has. Gives the way to put Node's own back. */
export function virtualise({ clock, random }: World): () => void {
  const later = (action: Action, ms = 1, ...values: unknown[]): Timer =>
    clock.after(Math.max(1, ms), values.length > 0 ? () => action(...values) : action, clock.running);
  const soon = (action: Action): Timer => clock.after(TURN_MS, action, clock.running);
  const cancel = (timer?: Timer): void => timer?.cancel();
  const every = (action: Action, ms: number): Timer => {
    const tick = (): void => {
      if (!first.action) return;
      later(tick, ms);
      action();
    };
    const first = later(tick, ms);
    return first;
  };
  const replaced = [
    replace(globalThis, {
      setTimeout: later,
      setImmediate: soon,
      setInterval: every,
      clearTimeout: cancel,
      clearImmediate: cancel,
      clearInterval: cancel,
    }),
    replace(timers, {
      setTimeout: (ms: number, value: unknown) => new Promise((resolve) => later(() => resolve(value), ms)),
      setImmediate: () => new Promise((resolve) => soon(resolve)),
    }),
    replace(performance, { now: () => clock.nowMs }),
    replace(Date, { now: () => Math.floor(clock.nowMs) }),
    replace(Math, { random: () => random.fraction() }),
    replace(crypto, {
      randomUUID: () => String(random.fraction()),
      randomBytes: (size: number) => Buffer.from(Array.from({ length: size }, () => random.whole(0, 255))),
    }),
  ];
  syncBuiltinESMExports();
  return () => {
    for (const putBack of replaced) putBack();
    syncBuiltinESMExports();
  };
}

function replace(target: object, members: Record<string, unknown>): () => void {
  const originals = Object.fromEntries(Object.keys(members).map((name) => [name, Reflect.get(target, name)]));
  Object.assign(target, members);
  return () => void Object.assign(target, originals);
}
