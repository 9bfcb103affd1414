import { createHash } from 'node:crypto';

/** A round's one stream of chance. It is a counter with a mixing function, since a run draws from it very often. */
export class Random {
  private counter: number;

  constructor(seed: string) {
    this.counter = createHash('sha256').update(seed).digest().readInt32BE();
  }

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    this.counter = (this.counter + 0x9e3779b9) | 0;
    let bits = Math.imul(this.counter ^ (this.counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** Both ends are included. */
  whole(low: number, high: number): number {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  /** Each order of magnitude between the ends is as likely as the next, as with real delays. */
  delay(lowMs: number, highMs: number): number {
    return lowMs * (highMs / lowMs) ** this.fraction();
  }

  pick<Choice>(choices: readonly Choice[]): Choice {
    return choices[this.whole(0, choices.length - 1)] as Choice;
  }

  /** From one to `most` different choices, in any order. */
  some<Choice>(choices: readonly Choice[], most: number): Choice[] {
    return [...new Set(Array.from({ length: this.whole(1, most) }, () => this.pick(choices)))];
  }
}
