import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../../db/backoff.js';
import { DatabaseError, failedWith, isContention, isMisconfiguration, messageOf } from '../../db/failure.js';
import { CorruptError, LastunitError } from '../../rules/errors.js';
import type { ItemKey } from '../../rules/keys.js';
import type { DeductionRecord } from '../../rules/records.js';
import { LOCK_WAIT_SHORT_MS } from '../../store/flavors/flavor.js';
import { waitedForOtherRow } from '../../store/item-locks.js';
import { lockedItems } from '../../store/load.js';
import { readDeductions } from '../../store/queries.js';
import { Committer } from '../commit/committer.js';
import type { Deferral } from '../commit/deferral.js';
import { lacksFootprint } from '../commit/speculation.js';
import { lockSetOf } from '../commit/strategy.js';
import type { Context } from '../context.js';
import { GivingUp, type PendingCommand } from '../queue/call.js';
import type { Batch, Job } from '../queue/job.js';
import { Lane } from '../queue/lane.js';
import { HeldItems } from './held-items.js';

/** How the scheduler has holds expired. */
export interface Expiries {
  /** Gives the errors among the outcomes. */
  release(deductionIds: string[]): Promise<LastunitError[]>;
  /** A job that releases those of these holds that are due when it runs. It is in no lane yet. */
  jobFor(holds: DeductionRecord[]): Job;
}

const itemsOf = (entries: PendingCommand[]): ItemKey[] => [...lockSetOf(entries).items.values()];

/** The first failure may be only a connection that died while it was idle. */
const OUTAGES_MAX = 2;
/** Each try reads the rows anew, so no rival can make one command meet a duplicate key this often. */
const DUPLICATES_MAX = 10;
const PAUSE_MS_MAX = 1000;

/**
 * Keeps trouble away from the commands that have no part in it. Nearly everything runs in the main lane.
 * The commands on an item that is held from outside wait in another. Batches that fail for another reason go aside, to
 * be halved until the cause stands alone, or to be run again until their commit's outcome is known.
 */
export class Scheduler {
  readonly main: Lane = new Lane((lane, batch) => this.attempt(lane, batch));
  /** Why the last try failed, if it met no working database. */
  outage: unknown;
  private readonly retryLane: Lane = new Lane((lane, batch) => this.attempt(lane, batch));
  private readonly contendedLane: Lane = new Lane((lane, batch) => this.attempt(lane, batch));
  private readonly blocked = new HeldItems(
    this.contendedLane,
    (item) => new Lane((lane, batch) => this.attempt(lane, batch), item),
  );
  private readonly committer: Committer;
  private readonly duplicates = new WeakMap<PendingCommand, number>();

  constructor(
    private readonly context: Context,
    private readonly expiries: Expiries,
  ) {
    this.committer = new Committer(context);
  }

  get blockedItems(): number {
    return this.blocked.lanes.filter((lane) => lane.draining).length;
  }

  prune(): void {
    for (const lane of this.all()) lane.prune();
    this.blocked.prune();
  }

  async idle(): Promise<void> {
    await Promise.all(this.all().map((lane) => lane.draining));
  }

  private all(): Lane[] {
    return [...new Set([this.main, this.retryLane, this.contendedLane, ...this.blocked.lanes])];
  }

  private async attempt(lane: Lane, batch: Batch): Promise<void> {
    const { pools, logger } = this.context;
    const startedMs = performance.now();
    const first = this.blocked.waitOf(lane, () => itemsOf(batch.entries));
    try {
      const mayDivert = lane === this.main && this.blocked.size > 0 && !this.committer.hasSent(batch);
      if (mayDivert && (await this.divert(lane, batch.jobs, this.blocked))) return;
      const wary = lane === this.retryLane;
      const patient = wary && batch.entries.length === 1;
      const deferral = await (lane === this.main
        ? this.committer.run(pools.main, batch, { takeAhead: (mayHalve) => lane.takeAhead(mayHalve) })
        : this.committer.run(pools.side, batch, { first, patient, wary }));
      if (this.outage) logger.info({ database: pools.main.label }, 'The database is back');
      [this.outage, lane.failures] = [undefined, 0];
      lane.pushFront(batch.jobs.filter((job) => !job.isDone && !deferral.jobs.has(job)));
      if (deferral.jobs.size > 0) void this.resumeAfter(deferral);
      first?.ended(false);
      if (first && performance.now() - startedMs < LOCK_WAIT_SHORT_MS) {
        this.blocked.release(lane);
        this.main.pushFront(lane.takeAll());
      }
    } catch (error) {
      this.context.totals.retries++;
      if (isContention(error)) first?.ended(true);
      await this.recover(lane, batch, error);
    }
  }

  private async resumeAfter({ jobs, deductionIds, escort }: Deferral): Promise<void> {
    if (escort) {
      const expiries = escort.size > 0 ? [this.expiries.jobFor([...escort.values()])] : [];
      return this.main.pushFront([...expiries, ...jobs.keys()]);
    }
    const errors = await this.expiries.release([...deductionIds]);
    // Where no hold can ever be released, the commands would only be deferred again until their deadlines.
    const lasting = errors.filter(({ code }) => code === 'corrupt' || code === 'misconfigured');
    if (lasting[0] && lasting.length >= deductionIds.size) {
      for (const entry of jobs.values()) if (entry.inDoubtCommits === 0) entry.settle(lasting[0]);
    }
    this.main.pushFront([...jobs.keys()]);
  }

  private async recover(lane: Lane, batch: Batch, error: unknown): Promise<void> {
    const { oneWriter } = this.context.store.flavor;
    if (isMisconfiguration(error)) return this.refuseAll(batch, error);
    if (failedWith(error, 'connection')) return this.weatherOutage(lane, batch.jobs, error);
    if (failedWith(error, 'lock_timeout') && !oneWriter) {
      if (waitedForOtherRow(error)) return batch.entries.length > 1 ? this.halve(batch) : this.pause(batch.jobs);
      return this.isolate(lane, batch).catch((cause: unknown) => this.weatherOutage(lane, batch.jobs, cause));
    }
    if (!failedWith(error, 'conflict', 'duplicate', 'lock_timeout')) return this.halve(batch, error);
    const [lone] = error.kind === 'duplicate' && batch.entries.length === 1 ? batch.entries : [];
    if (lone) {
      const times = (this.duplicates.get(lone) ?? 0) + 1;
      this.duplicates.set(lone, times);
      if (times >= DUPLICATES_MAX)
        return this.halve(batch, new CorruptError('database', `a row is in the way (${error.message})`));
    }
    // A clash that keeps coming back is one command's.
    if (++lane.failures > 8 && batch.entries.length > 1 && error.kind !== 'lock_timeout')
      return this.halve(batch, error);
    await backoff(lane.failures, 50);
    lane.pushFront(batch.jobs);
  }

  /** No command is at fault, and no retry would help. */
  private refuseAll({ jobs }: Batch, cause: DatabaseError): void {
    const { pools, health } = this.context;
    const error = pools.main.errorFor(cause);
    health.logOnce('A batch failed', error);
    const givingUp = new GivingUp(error.message, cause);
    for (const entry of jobs.flatMap((job) => job.open)) {
      entry.settle(entry.inDoubtCommits > 0 ? givingUp.errorFor(entry) : error);
    }
  }

  private async weatherOutage(lane: Lane, jobs: Job[], error: unknown): Promise<void> {
    const { pools, logger } = this.context;
    if (!this.outage) logger.warn({ database: pools.main.label, reason: messageOf(error) }, 'The database failed');
    this.outage = error;
    const givingUp = new GivingUp(pools.main.unavailable(error).message, error);
    const again: Job[] = [];
    for (const job of jobs) {
      if (job.open.some(({ inDoubtCommits }) => inDoubtCommits > 0)) this.retryLane.push(job);
      else if (++job.outages < OUTAGES_MAX) again.push(job);
      else for (const pending of job.open) pending.settle(givingUp.errorFor(pending));
    }
    lane.pushFront(again);
    await backoff(++lane.failures, lane === this.retryLane ? 250 : 20);
  }

  /** A command cannot wait for an id or an owner's total without its items. So it tries briefly, and ever more seldom. */
  private pause(jobs: Job[]): void {
    for (const job of jobs) {
      void sleep(Math.min(PAUSE_MS_MAX, LOCK_WAIT_SHORT_MS * 2 ** job.pauses++)).then(() => {
        if (!job.isDone) this.retryLane.push(job);
      });
    }
  }

  /** After a lock time-out: finds the items that are held, and moves their commands out of the way. */
  private async isolate(lane: Lane, batch: Batch): Promise<void> {
    const { pools, store } = this.context;
    const itemKeys = itemsOf(batch.entries);
    const held =
      itemKeys.length === 0
        ? []
        : await pools.reads
            .transaction((connection) => lockedItems(connection, store, itemKeys))
            // An engine that cannot skip locked rows gives no hint, and halving finds the command instead.
            .catch((): ItemKey[] => []);
    this.blocked.add(held);
    const keys = new Set(held.map(({ key }) => key).filter((key) => this.blocked.has(key)));
    if (await this.divert(lane, batch.jobs, keys)) return;
    // The wait has just ended, or the items are merely busy, or it was not for an item after all.
    if (batch.entries.length > 1) this.halve(batch);
    else for (const job of batch.jobs) this.retryLane.push(job);
  }

  /** Sends the commands on held items to those items' lanes, and the rest back to theirs. False if there are none. */
  private async divert(lane: Lane, jobs: Job[], held: { has(key: string): boolean }): Promise<boolean> {
    await this.learnFootprints(jobs);
    const heldIn = (job: Job): ItemKey[] => itemsOf(job.open).filter(({ key }) => held.has(key));
    if (!jobs.some((job) => heldIn(job).length > 0)) return false;
    const free: Job[] = [];
    for (const job of jobs.flatMap((whole) => (heldIn(whole).length > 0 ? whole.split() : [whole]))) {
      const next = this.blocked.laneOf(heldIn(job));
      if (next && next !== lane) next.push(job);
      else free.push(job);
    }
    lane.pushFront(free);
    return true;
  }

  /** Looks up the items of commands that name only a deduction. */
  private async learnFootprints(jobs: Job[]): Promise<void> {
    const unknown = jobs
      .flatMap((job) => job.open)
      .filter(lacksFootprint)
      .map((pending) => ({ pending, id: 'deductionId' in pending.command ? pending.command.deductionId : '' }));
    if (unknown.length === 0) return;
    const found = await readDeductions(this.context.pools.reads, this.context.store, [
      ...new Set(unknown.map(({ id }) => id)),
    ]);
    const deductions = new Map(found.map((deduction) => [deduction.id, deduction]));
    for (const { pending, id } of unknown) pending.footprint = deductions.get(id);
  }

  private halve({ jobs, entries }: Batch, error?: unknown): void {
    const [lone] = entries.length === 1 ? entries : [];
    if (lone) {
      const { pools, logger } = this.context;
      logger.error({ command: lone.command.type, reason: messageOf(error) }, 'A command failed');
      const why = `The command failed on the database at ${pools.main.label}: ${messageOf(error)}`;
      const mendable = error instanceof DatabaseError && error.remedy && lone.inDoubtCommits === 0;
      if (error instanceof LastunitError && error.code === 'corrupt' && lone.inDoubtCommits === 0) lone.settle(error);
      else lone.settle(mendable ? pools.main.errorFor(error) : new GivingUp(why, error).errorFor(lone));
    } else this.retryLane.entriesMax = Math.ceil(entries.length / 2);
    this.retryLane.pushFront(jobs);
  }
}
