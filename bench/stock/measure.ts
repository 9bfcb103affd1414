import type { openStock } from 'lastunit';

export interface Figures {
  perSecond: number;
  p50Ms: number;
  p99Ms: number;
}

export interface Load {
  callers: number;
  seconds: number;
  /** Another release's `openStock`, to measure in place of this one's. */
  open?: typeof openStock;
}

/** Half of a measurement's time goes before it, uncounted, to warm up. */
const WARM_SHARE = 0.5;
/** The warm-up starts with few callers, as traffic does. docs/performance.md says what V8 may make of a sudden start. */
const FIRST_CALLERS = 8;
const FIRST_SHARE = 0.1;

/** Each caller sends its next order when its last is answered. `send` gets a number that is new each time. */
export async function measure({ callers, seconds }: Load, send: (order: number) => Promise<unknown>): Promise<Figures> {
  const startMs = performance.now() + seconds * 1000 * WARM_SHARE;
  const endMs = startMs + seconds * 1000;
  const latencies: number[] = [];
  let next = 0;
  const caller = async (untilMs: number): Promise<void> => {
    for (let sentMs = performance.now(); sentMs < untilMs; ) {
      await send(next++);
      const answeredMs = performance.now();
      if (answeredMs >= startMs && answeredMs < endMs) latencies.push(answeredMs - sentMs);
      sentMs = answeredMs;
    }
  };
  const run = (length: number, untilMs: number): Promise<unknown> =>
    Promise.all(Array.from({ length }, () => caller(untilMs)));
  await run(Math.min(callers, FIRST_CALLERS), performance.now() + seconds * 1000 * FIRST_SHARE);
  await run(callers, endMs);
  const sorted = Float64Array.from(latencies).sort();
  const at = (share: number): number => sorted[Math.floor(sorted.length * share)] ?? Number.NaN;
  return { perSecond: sorted.length / seconds, p50Ms: at(0.5), p99Ms: at(0.99) };
}

export function median(values: number[]): number {
  return values.toSorted((first, second) => first - second)[values.length >> 1] ?? Number.NaN;
}

export function medians(rounds: Figures[]): Figures {
  const of = (field: keyof Figures): number => median(rounds.map((figures) => figures[field]));
  return { perSecond: of('perSecond'), p50Ms: of('p50Ms'), p99Ms: of('p99Ms') };
}
