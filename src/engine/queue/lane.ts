import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ItemKey } from '../../rules/keys.js';
import { BATCH_ENTRIES_MAX, type Batch, type Job, takeBatch } from './job.js';

/** A queue of jobs with one batch in flight. Whatever arrives meanwhile is the next batch: there is no timer. */
export class Lane {
  /** Failed tries in a row. */
  failures = 0;
  /** Lowered for the next batch after a failure, to find the command that causes it. */
  entriesMax = BATCH_ENTRIES_MAX;
  /** Set while it has work. */
  draining: Promise<void> | undefined;
  private queue: Job[] = [];

  constructor(
    /** Tries a batch once, and puts whatever is not done back into some lane. Never throws. */
    private readonly attempt: (lane: Lane, batch: Batch) => Promise<void>,
    /** The item that is held from outside, for a lane of its own. */
    readonly item?: ItemKey,
  ) {}

  push(job: Job): void {
    this.queue.push(job);
    this.draining ??= this.drain();
  }

  pushFront(jobs: Job[]): void {
    if (jobs.length === 0) return;
    this.queue = jobs.concat(this.queue);
    this.draining ??= this.drain();
  }

  takeAll(): Job[] {
    return this.queue.splice(0);
  }

  /** Forgets the jobs whose callers have given up, which a stalled lane would otherwise pile up. */
  prune(): void {
    this.queue = this.queue.filter((job) => !job.isDone);
  }

  private async drain(): Promise<void> {
    do {
      // The callers that were just answered, and the requests that are already here, join this batch.
      await nextTurn();
      const batch = takeBatch(this.queue, this.entriesMax);
      this.entriesMax = BATCH_ENTRIES_MAX;
      if (batch.entries.length > 0) await this.attempt(this, batch);
    } while (this.queue.length > 0);
    this.draining = undefined;
  }
}
