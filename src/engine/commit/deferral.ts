import type { Connection } from '../../db/connection.js';
import { isOverdue } from '../../rules/shared/lifecycle.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { OVERDUE_PAGE_LINES, readDeductions, readOverdue } from '../../store/queries.js';
import type { Store } from '../../store/store.js';
import type { PendingCommand } from '../queue/call.js';
import type { Batch, Job } from '../queue/job.js';
import { yieldingRefusals } from './decide-batch.js';
import type { Decided } from './strategy.js';

const DOUBLINGS_MAX = 7;

/** The part of a batch that must wait: jobs cut short at a refusal which releasing some overdue holds may change. */
export class Deferral {
  /** Each job that is cut, with its first command that waits. */
  readonly jobs = new Map<Job, PendingCommand>();
  readonly deductionIds = new Set<string>();

  constructor(private readonly batch: Batch) {}

  /** The batch's commands that are still to be decided now. */
  undeferred(): PendingCommand[] {
    const { entries, jobOf } = this.batch;
    let cut: Job | undefined;
    return entries.filter((entry, index) => {
      const job = jobOf[index] as Job;
      if (this.jobs.size > 0 && this.jobs.get(job) === entry) cut = job;
      return job !== cut && !entry.outcome;
    });
  }

  /** Whether it deferred any more. The rest of the batch must then be decided again without them. */
  async deferForOverdueHolds(
    connection: Connection,
    store: Store,
    unit: UnitOfWork,
    decided: Decided<PendingCommand>,
  ): Promise<boolean> {
    const { entries: refused, search } = yieldingRefusals(unit, decided);
    if (refused.length === 0) return false;
    // Each search walks over the remains of the holds released before it, so a command that needs many asks for more.
    const deferrals = refused.reduce((most, entry) => Math.max(most, entry.deferrals), 0);
    const limit = OVERDUE_PAGE_LINES * 2 ** Math.min(deferrals, DOUBLINGS_MAX);
    let { deductionIds } = await readOverdue(connection, store, { nowMs: unit.nowMs, search, limit });
    // In a damaged database a hold's row can outlive its hold, and no release would ever remove it.
    if (deferrals > 0 && deductionIds.length > 0) {
      const deductions = await readDeductions(connection, store, deductionIds);
      deductionIds = deductions.filter((deduction) => isOverdue(deduction, unit.nowMs)).map(({ id }) => id);
    }
    if (deductionIds.length === 0) return false;
    for (const id of deductionIds) this.deductionIds.add(id);
    for (const entry of refused) entry.deferrals++;
    const { entries, jobOf } = this.batch;
    const waiting = new Set(refused);
    // Backwards, so that each job is cut at its first such refusal.
    for (let index = entries.length - 1; index >= 0; index--) {
      const entry = entries[index] as PendingCommand;
      if (waiting.has(entry)) this.jobs.set(jobOf[index] as Job, entry);
    }
    return true;
  }
}
