import { readOverdue } from '../../store/queries.js';
import type { Context } from '../context.js';
import { dropAllOldEvents } from '../feed/retention.js';
import type { Intake } from '../queue/intake.js';

/** Takes the place of the database's clock in users' tests, and stands still until it is moved. */
export class ManualClock {
  /** The engine sets this when it starts. */
  onMove: () => Promise<void> = async () => {};

  constructor(public nowMs: number) {}

  moveTo(nowMs: number): Promise<void> {
    this.nowMs = nowMs;
    return this.onMove();
  }
}

/** Does at once, and to the end, what background work would do soon after the clock has moved. */
export async function catchUp(context: Context, intake: Intake, nowMs: number, eventDays?: number): Promise<void> {
  await dropAllOldEvents(context, nowMs, eventDays);
  for (;;) {
    const { deductionIds } = await readOverdue(context.pools.reads, context.store, { nowMs });
    if (deductionIds.length === 0) return;
    const [error] = await intake.release(deductionIds);
    if (error) throw error;
  }
}
