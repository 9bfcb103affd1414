import type { Connection } from '../../db/connection.js';
import type { DeductionRecord } from '../../rules/records.js';
import { pagesOf } from '../../store/scan.js';
import type { Store } from '../../store/store.js';
import { ofKind, readHorizon } from '../../store/upkeep/checkpoints.js';

/**
 * Which deductions are compared with the ledger. One that began before the horizon of pruning may have lost movements,
 * and one that a repair has settled differs for good. Both still count in items' held units and in owners' totals.
 */
export class Scope {
  /** Those from before the horizon that have changed since. Only they have movements on both sides of it. */
  private readonly straddling = new Set<string>();

  private constructor(
    readonly horizonMs: number,
    private readonly settled: Set<string>,
  ) {}

  static async read(connection: Connection, store: Store): Promise<Scope> {
    const settled = new Set<string>();
    for await (const rows of pagesOf(connection, store, store.tables.changes, 2000, [ofKind('settled')])) {
      for (const { id } of rows) settled.add(String(id));
    }
    return new Scope(await readHorizon(connection, store), settled);
  }

  /** Every deduction must pass here before any movement is asked about. */
  admits({ id, createdMs, changedMs }: DeductionRecord): boolean {
    if (createdMs >= this.horizonMs) return !this.isSettled(id);
    if (changedMs !== null && changedMs >= this.horizonMs) this.straddling.add(id);
    return false;
  }

  /** Whether something that a deduction did at this time is compared. */
  covers(id: string, atMs: number): boolean {
    return atMs >= this.horizonMs && !this.isSettled(id) && !(this.straddling.size > 0 && this.straddling.has(id));
  }

  isSettled(id: string): boolean {
    return this.settled.size > 0 && this.settled.has(id);
  }
}
