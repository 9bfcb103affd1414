import type { Connection } from '../../db/connection.js';
import { COMMIT, type Database, ROLLBACK } from '../../db/database.js';
import { DatabaseError, isContention } from '../../db/failure.js';
import type { Sql } from '../../db/sql.js';
import type { ItemKey } from '../../rules/commands.js';
import { decide, emptySearch, mayYieldToExpiry } from '../../rules/decide.js';
import type { LockSet } from '../../rules/lock-set.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { deductionView } from '../../rules/views.js';
import { flushStatements } from '../../store/heartbeat.js';
import { type Loaded, loadJournals, unitOf } from '../../store/load.js';
import { readOverdue } from '../../store/queries.js';
import { appendStatements, saveStatements } from '../../store/save.js';
import type { Context } from '../context.js';
import type { PendingCommand } from '../queue/call.js';
import type { Batch, Job } from '../queue/job.js';
import { foldedUnit, reportShortfalls } from './folded.js';
import { ItemCache } from './item-cache.js';
import { type Decided, Speculation } from './speculation.js';

export interface Waits {
  first?: ItemKey;
  patient?: boolean;
}

/** Jobs that were cut short at a refusal which releasing these overdue holds may change. */
export interface Deferral {
  jobs: Map<Job, PendingCommand>;
  deductionIds: Set<string>;
}

/** A batch starts again when it learns of items to lock. This often, an item must have been deleted by hand. */
const STARTS_MAX = 12;

/** Carries one batch through one transaction: lock, read, decide, write, commit, answer. */
export class Committer {
  private readonly speculation = new Speculation();
  private readonly itemCache: ItemCache;

  constructor(private readonly context: Context) {
    this.itemCache = new ItemCache(context.store);
  }

  /** Settles the batch's tickets, but for those that it defers. Throws, with none settled, if the database fails. */
  run(database: Database, batch: Batch, waits: Waits): Promise<Deferral | undefined> {
    return database.session((connection) =>
      this.carry(connection, batch, waits).catch((error: unknown) => {
        this.speculation.forget();
        this.itemCache.forget();
        throw error;
      }),
    );
  }

  private async carry(connection: Connection, batch: Batch, waits: Waits): Promise<Deferral | undefined> {
    const { store, cache, epochsSeen } = this.context;
    let shared = cache?.admits(batch.entries.map(({ command }) => command)) ?? false;
    let { speculative } = this.speculation;
    const queue = epochsSeen || cache !== undefined || waits.first !== undefined;
    for (let starts = 0; starts < STARTS_MAX; starts++) {
      const locks = this.speculation.lockSetOf(batch.entries, speculative);
      const start = starts === 0 ? store.dialect.begin : [ROLLBACK, ...store.dialect.begin];
      const locking = { ...waits, mode: shared ? 'shared' : 'exclusive', queue } as const;
      const loaded = await this.itemCache.load(connection, start, locks, locking);
      const end = await (shared
        ? this.append(connection, batch, loaded, locks)
        : this.update(connection, batch, loaded, locks, speculative));
      if (end !== 'again') return end;
      [shared, speculative] = [false, false];
    }
    throw new Error('A deduction names an item that is missing. Run an audit');
  }

  /** The ordinary path, under exclusive locks. */
  private async update(
    connection: Connection,
    batch: Batch,
    loaded: Loaded,
    locks: LockSet,
    speculative: boolean,
  ): Promise<Deferral | undefined | 'again'> {
    const { store, cache } = this.context;
    const journals = await loadJournals(connection, store, loaded);
    let deferral: Deferral | undefined;
    for (;;) {
      const unit = foldedUnit(loaded, journals);
      if (learnsMore(batch, unit, locks)) return 'again';
      const decided = decideBatch(batch, unit, deferral);
      if (!this.speculation.learn(unit, decided) && speculative) return 'again';

      const search = emptySearch();
      const doubtful = decided.filter(([{ command }, decision]) => mayYieldToExpiry(unit, command, decision, search));
      const overdue = doubtful.length > 0 && (await readOverdue(connection, store, { nowMs: unit.nowMs, search }));
      if (overdue && overdue.deductionIds.length > 0) {
        deferral = defer(batch, doubtful, overdue.deductionIds, deferral);
        continue;
      }
      if (cache) await cache.seed(unit);
      const writes = saveStatements(store, unit, [...journals.values()].flat());
      if (!(await this.commit(connection, [...(loaded.unsent ?? []), ...writes], decided))) continue;
      this.itemCache.keep(connection, unit);
      if (journals.size > 0) reportShortfalls(this.context, unit);
      for (const { state, storedState } of unit.changedDeductions) {
        if (state === 'expired' && storedState === 'held') this.context.totals.holdsReleased++;
      }
      return deferral;
    }
  }

  /** The cache tier's fast path, under shared locks. It never refuses: the ordinary path does that exactly. */
  private async append(
    connection: Connection,
    batch: Batch,
    loaded: Loaded,
    locks: LockSet,
  ): Promise<undefined | 'again'> {
    const { store, cache, totals } = this.context;
    const unit = unitOf(loaded);
    if (learnsMore(batch, unit, locks)) return 'again';
    const decided = decideBatch(batch, unit);
    this.speculation.learn(unit, decided);
    const journal = decided.every(([, decision]) => decision.ok) && (await cache?.take(unit));
    if (!journal) return 'again';
    for (const [, decision] of decided) {
      const renumbered = 'deduction' in decision && unit.deductions.get(decision.deduction.id);
      if (renumbered) decision.deduction = deductionView(renumbered);
    }
    if (!(await this.commit(connection, appendStatements(store, unit, journal), decided))) return 'again';
    totals.cacheDeductions += unit.changedDeductions.size;
    return undefined;
  }

  /** False, with nothing sent, if a caller has been told meanwhile that nothing was done. */
  private async commit(connection: Connection, writes: Sql[], decided: Decided): Promise<boolean> {
    if (decided.some(([pending]) => pending.outcome)) return false;
    const { store, totals } = this.context;
    const replays = decided.some(([{ command }, { ok }]) => ok && command.type !== 'fold' && command.type !== 'expire');
    const statements = writes.length === 0 && replays ? flushStatements(store) : writes;
    for (const [pending] of decided) pending.inDoubtCommits++;
    try {
      await connection.run([...statements, COMMIT]);
    } catch (error) {
      const beforeCommit = error instanceof DatabaseError && (error.statementsRun ?? Infinity) < statements.length;
      if (beforeCommit || isContention(error) || writes.length === 0)
        for (const [pending] of decided) pending.inDoubtCommits--;
      throw error;
    }
    totals.transactions++;
    totals.commands += decided.length;
    for (const [pending, decision] of decided) pending.settle(decision);
    return true;
  }
}

/** Whether a command turned out to touch rows that are not locked. Its ticket then remembers them. */
function learnsMore({ entries }: Batch, unit: UnitOfWork, locks: LockSet): boolean {
  if (unit.deductions.size === 0) return false;
  let learned = false;
  for (const pending of entries) {
    const footprint = locks.unmetBy(unit, pending.command);
    if (footprint) [pending.footprint, learned] = [footprint, true];
  }
  return learned;
}

function decideBatch({ entries, jobOf }: Batch, unit: UnitOfWork, deferral?: Deferral): Decided {
  const decided: Decided = [];
  let cut: Job | undefined;
  entries.forEach((pending, index) => {
    const job = jobOf[index] as Job;
    if (deferral?.jobs.get(job) === pending) cut = job;
    if (job !== cut && !pending.outcome) decided.push([pending, decide(unit, pending.command)]);
  });
  return decided;
}

function defer({ entries, jobOf }: Batch, doubtful: Decided, deductionIds: string[], earlier?: Deferral): Deferral {
  const deferral = earlier ?? { jobs: new Map(), deductionIds: new Set() };
  const refused = new Set(doubtful.map(([pending]) => pending));
  // Backwards, so that each job is cut at its first such refusal.
  for (let index = entries.length - 1; index >= 0; index--) {
    if (refused.has(entries[index] as PendingCommand)) deferral.jobs.set(jobOf[index], entries[index]);
  }
  for (const id of deductionIds) deferral.deductionIds.add(id);
  return deferral;
}
