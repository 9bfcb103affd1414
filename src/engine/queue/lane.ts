import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ItemKey } from '../../rules/keys.js';
import { BATCH_ENTRIES_MAX, type Batch, type Job, takeBatch } from './job.js';
import { OverlapTuner } from './overlap-tuner.js';

/** A batch of fewer jobs than this is decided too quickly for any overlap with a commit to matter. */
const OVERLAP_JOBS_MIN = 24;

/** A queue of jobs with one batch in flight. Whatever arrives meanwhile is the next batch: there is no timer. */
export class Lane {
  /** Failed tries in a row. */
  failures = 0;
  /** Lowered for the next batch after a failure, to find the command that causes it. */
  entriesMax = BATCH_ENTRIES_MAX;
  /** Set while it has work. */
  draining: Promise<void> | undefined;
  private queue: Job[] = [];
  /** The next batch, where it was taken while the last one was committing. */
  private ahead: Batch | undefined;
  /** The last batch's commit offered to decide the next half meanwhile. */
  private overlaps = false;
  private readonly tuner = new OverlapTuner();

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

  /** Takes the next batch early, if enough has arrived. It runs as soon as the one in flight ends, however that ends. */
  takeAhead(mayHalve: boolean): Batch | undefined {
    this.overlaps = mayHalve;
    const pays = (mayHalve && this.tuner.halves) || this.queue.length >= BATCH_ENTRIES_MAX;
    if (this.ahead || this.queue.length < OVERLAP_JOBS_MIN || !pays) return undefined;
    this.ahead = takeBatch(this.queue, BATCH_ENTRIES_MAX);
    return this.ahead;
  }

  /** Forgets the jobs whose callers have given up, which a stalled lane would otherwise pile up. */
  prune(): void {
    this.queue = this.queue.filter((job) => !job.isDone);
  }

  private async drain(): Promise<void> {
    do {
      // The callers that were just answered, and the requests that are already here, join this batch.
      if (!this.ahead) await nextTurn();
      const batch = this.ahead ?? takeBatch(this.queue, this.sizeOfNext());
      [this.ahead, this.overlaps, this.entriesMax] = [undefined, false, BATCH_ENTRIES_MAX];
      if (batch.entries.length > 0) await this.attempt(this, batch);
      if (this.overlaps) this.tuner.record(batch.entries.length);
    } while (this.queue.length > 0 || this.ahead);
    this.draining = undefined;
  }

  /** Callers who each wait for an answer come back all together. Half are held back, to be decided during the commit. */
  private sizeOfNext(): number {
    const halve = this.overlaps && this.tuner.halves && this.queue.length >= 2 * OVERLAP_JOBS_MIN;
    return halve ? Math.min(this.entriesMax, Math.ceil(this.queue.length / 2)) : this.entriesMax;
  }
}
