import type { Evidence } from './evidence.js';
import type { Span } from './history.js';
import type { Movement } from './tables.js';

/** Bounds the moment of each movement of one item: after its command was first sent, and before it was acknowledged. */
export class Timeline {
  private readonly earliestMs: number[] = [];
  private readonly latestMs: number[];

  /** Reports a ledger whose order no such moments can explain. */
  constructor(
    evidence: Evidence,
    private readonly ledger: Movement[],
  ) {
    this.latestMs = ledger.map(({ command }) => evidence.acknowledgedMs(command));
    let last = { sentMs: -Infinity, command: '' };
    ledger.forEach(({ item, version, command }, index) => {
      const sentMs = Math.min(...evidence.causesOf(command).map(({ startMs }) => startMs));
      // An expiry has no request.
      if (sentMs > last.sentMs && sentMs < Infinity) last = { sentMs, command };
      this.earliestMs.push(last.sentMs);
      if ((this.latestMs[index] as number) < last.sentMs) {
        evidence.report('order', `${item} ${version}: ${command} follows ${last.command}, sent after its answer`);
      }
    });
    for (let index = ledger.length - 2; index >= 0; index--) {
      this.latestMs[index] = Math.min(this.latestMs[index] as number, this.latestMs[index + 1] as number);
    }
  }

  /** Every level that the item can have had at some moment of the span. */
  during({ startMs, endMs }: Span): Movement[] {
    return this.ledger.slice(Math.max(0, countBelow(this.latestMs, startMs) - 1), countBelow(this.earliestMs, endMs));
  }
}

function countBelow(ascending: number[], bound: number): number {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((ascending[middle] as number) < bound) low = middle + 1;
    else high = middle;
  }
  return low;
}
