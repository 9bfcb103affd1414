import { Clock } from './clock.js';
import { Random } from './random.js';

/** The names of docs/guarantees.md. `simulator` is for what it cannot play. */
export type Rule =
  | 'lost'
  | 'twice'
  | 'unasked'
  | 'chain'
  | 'oversold'
  | 'over-returned'
  | 'over-shipped'
  | 'false shortage'
  | 'false answer'
  | 'service'
  | 'feed'
  | 'simulator';

export interface Violation {
  rule: Rule;
  detail: string;
  atMs: number;
}

export class Counts extends Map<string, number> {
  add(name: string): void {
    this.set(name, (this.get(name) ?? 0) + 1);
  }

  get total(): number {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }
}

/** What all the rounds of a run add to. */
export class Tally {
  readonly faults = new Counts();
  readonly paths = new Counts();
  readonly answers = new Counts();
  rounds = 0;
  virtualMs = 0;
  /** Of every statement, fault and answer, with its time. */
  hash = 0;
}

/** What the parts of one round share. */
export class World {
  readonly clock = new Clock();
  readonly random: Random;
  /** The first one ends the round. */
  violation: Violation | undefined;

  constructor(
    seed: string,
    readonly tally: Tally,
    readonly print?: (line: string) => void,
  ) {
    this.random = new Random(seed);
  }

  /** Adds to the trace. The detail is worked out only if the trace is printed. */
  note(who: string, what: string, detail?: () => unknown): void {
    const { tally, clock } = this;
    let hash = tally.hash ^ (clock.nowMs * 1000);
    for (let at = 0; at < who.length; at++) hash = Math.imul(hash ^ who.charCodeAt(at), 0x01000193);
    for (let at = 0; at < what.length; at++) hash = Math.imul(hash ^ what.charCodeAt(at), 0x01000193);
    tally.hash = hash ^ (hash >>> 15);
    this.print?.(`${clock.nowMs.toFixed(2).padStart(9)} ${who} ${what} ${JSON.stringify(detail?.()) ?? ''}`);
  }

  fault(who: string, name: string): void {
    this.tally.faults.add(name);
    this.note(who, name, () => 'FAULT');
  }

  fail(rule: Rule, detail: string): void {
    this.violation ??= { rule, detail, atMs: this.clock.nowMs };
  }
}
