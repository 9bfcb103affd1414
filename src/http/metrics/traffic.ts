/** Upper bounds of the latency buckets. One more bucket holds what is slower. */
export const LATENCY_BOUNDS_MS: readonly number[] = [
  0.5, 1, 2, 3, 5, 7.5, 10, 15, 25, 50, 75, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000,
];
const SECONDS_KEPT = 120;
const FAULTS = new Set(['overloaded', 'unavailable', 'outcome_unknown', 'internal']);

/** The commands that this process answered in one second. */
export interface TrafficSecond {
  /** When the second ended, in milliseconds since 1970. */
  at: number;
  /** Successes, replays included. */
  accepted: number;
  /** Refusals and invalid commands. */
  refused: number;
  /** Faults, such as `overloaded`. */
  failed: number;
  /** Refusals and faults by code. */
  codes: Record<string, number>;
  /** Estimated from buckets. Null in a second with no commands. */
  p50Ms: number | null;
  p99Ms: number | null;
}

export type Outcome = { ok: true; replayed?: boolean } | { ok: false; code: string };

/** Totals since the start, for one library call. */
export class Tally {
  /** By `ok`, `replayed` or a code. */
  readonly outcomes = new Map<string, { count: number }>();
  readonly buckets = new Float64Array(LATENCY_BOUNDS_MS.length + 1);
  totalMs = 0;

  record(result: Outcome, elapsedMs: number): void {
    const outcome = result.ok ? (result.replayed ? 'replayed' : 'ok') : result.code;
    const counter = this.outcomes.get(outcome);
    if (counter) counter.count++;
    else this.outcomes.set(outcome, { count: 1 });
    let bucket = 0;
    while (bucket < LATENCY_BOUNDS_MS.length && elapsedMs > (LATENCY_BOUNDS_MS[bucket] as number)) bucket++;
    (this.buckets[bucket] as number)++;
    this.totalMs += elapsedMs;
  }
}

interface Totals {
  outcomes: Map<string, number>;
  buckets: number[];
}

/** Counts calls with a few additions each, for `/metrics` and for the console's live view. */
export class Traffic {
  readonly commands = new Map<string, Tally>();
  readonly reads = new Map<string, Tally>();
  /** Batch requests as wholes. Their commands are among `commands`. */
  readonly batches = new Tally();
  readonly #seconds: TrafficSecond[] = [];
  #before = this.#totals();
  readonly #timer = setInterval(() => this.#closeSecond(), 1000).unref();

  /** The tally of a type of command. Code that calls the stock directly records into it, to be counted too. */
  command(type: string): Tally {
    return tallyIn(this.commands, type);
  }

  read(call: string): Tally {
    return tallyIn(this.reads, call);
  }

  /** The last two minutes, oldest first. */
  recent(): readonly TrafficSecond[] {
    return this.#seconds;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #totals(): Totals {
    const outcomes = new Map<string, number>();
    let buckets: number[] = [];
    for (const tally of this.commands.values()) {
      for (const [outcome, { count }] of tally.outcomes) outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + count);
      buckets = Array.from(tally.buckets, (count, bucket) => count + (buckets[bucket] ?? 0));
    }
    return { outcomes, buckets };
  }

  #closeSecond(): void {
    const [before, now] = [this.#before, this.#totals()];
    this.#before = now;
    const buckets = now.buckets.map((count, bucket) => count - (before.buckets[bucket] ?? 0));
    const [p50Ms, p99Ms] = [quantileMs(buckets, 0.5), quantileMs(buckets, 0.99)];
    const second: TrafficSecond = { at: Date.now(), accepted: 0, refused: 0, failed: 0, codes: {}, p50Ms, p99Ms };
    for (const [outcome, total] of now.outcomes) {
      const count = total - (before.outcomes.get(outcome) ?? 0);
      if (outcome === 'ok' || outcome === 'replayed') second.accepted += count;
      else if (count > 0) {
        second[FAULTS.has(outcome) ? 'failed' : 'refused'] += count;
        second.codes[outcome] = count;
      }
    }
    if (this.#seconds.push(second) > SECONDS_KEPT) this.#seconds.shift();
  }
}

function tallyIn(tallies: Map<string, Tally>, name: string): Tally {
  const tally = tallies.get(name) ?? new Tally();
  tallies.set(name, tally);
  return tally;
}

function quantileMs(buckets: number[], quantile: number): number | null {
  let rank = quantile * buckets.reduce((sum, count) => sum + count, 0);
  for (const [bucket, count] of buckets.entries()) {
    const low = LATENCY_BOUNDS_MS[bucket - 1] ?? 0;
    if (count > 0 && rank <= count) return low + (((LATENCY_BOUNDS_MS[bucket] ?? low) - low) * rank) / count;
    rank -= count;
  }
  return null;
}
