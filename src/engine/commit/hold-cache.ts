import type { DeductionRecord } from '../../rules/records.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';

const LINES_MAX = 16_000;

/** Remembers the holds that this process made, until they first change, so that confirming them needs no read. */
export class HoldCache {
  private readonly holds = new Map<string, DeductionRecord>();
  private lines = 0;

  /** The holds with these ids, if all are remembered and a commit in flight has a hand in none. */
  recall(ids: Iterable<string>, committing?: UnitOfWork): DeductionRecord[] | undefined {
    const holds: DeductionRecord[] = [];
    for (const id of ids) {
      const hold = this.holds.get(id);
      if (!hold || committing?.deductions.has(id)) return undefined;
      holds.push(hold);
    }
    return holds;
  }

  /** Takes in a unit of work that has been committed. */
  keep({ changedDeductions }: UnitOfWork): void {
    if (this.lines > LINES_MAX) this.forget();
    for (const [deduction, stored] of changedDeductions) {
      if (stored) {
        if (this.holds.delete(stored.id)) this.lines -= stored.lines.length;
      } else if (deduction.state === 'held' && deduction.changedMs === null) {
        this.holds.set(deduction.id, deduction);
        this.lines += deduction.lines.length;
      }
    }
  }

  forget(): void {
    this.holds.clear();
    this.lines = 0;
  }
}
