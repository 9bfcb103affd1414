import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../db/connection.js';
import type { LockSet } from '../../rules/lock-set.js';
import type { Loaded } from '../../store/load.js';
import type { Context } from '../context.js';
import type { ArchiveRecord, PruneReport, PruneRequest } from '../stock.js';
import { rewrite } from '../upkeep/rewrite.js';

/** The most rows of one table that a transaction removes. */
export const STEP_ROWS = 250;

/** What the stages of one pruning share. */
export class PruneRun {
  readonly removed: Pick<PruneReport, 'movements' | 'changes' | 'deductions'> = {
    movements: 0,
    changes: 0,
    deductions: 0,
  };

  constructor(
    readonly context: Context,
    readonly horizonMs: number,
    readonly request: PruneRequest,
    /** Throws if the run must stop. */
    readonly checkStop: () => void,
  ) {}

  /** Resolves once the records are safe, which must be before their rows are removed. */
  async archive(records: () => ArchiveRecord[] | Promise<ArchiveRecord[]>): Promise<void> {
    const due = this.request.archive ? await records() : [];
    if (due.length > 0) await this.request.archive?.(due);
  }

  /** One small transaction. A pause as long as it took follows, which leaves the locks to the sales half of the time. */
  async step<Outcome>(
    locks: LockSet,
    work: (connection: Connection, loaded: Loaded) => Promise<Outcome>,
  ): Promise<Outcome> {
    const startedMs = performance.now();
    const outcome = await rewrite(this.context, locks, work);
    await sleep(Math.min(performance.now() - startedMs, 1000));
    return outcome;
  }
}
