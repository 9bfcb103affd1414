import type { Connection } from '../../db/connection.js';
import { COMMIT, type Database, ROLLBACK } from '../../db/database.js';
import { DatabaseError, failedWith, isContention } from '../../db/failure.js';
import type { Sql } from '../../db/sql.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { flushStatements } from '../../store/heartbeat.js';
import type { CommitId } from '../../store/outbox.js';
import type { Context } from '../context.js';
import type { PendingCommand } from '../queue/call.js';
import type { Batch } from '../queue/job.js';
import { fenceCommitsInDoubt } from '../recovery/in-doubt.js';
import { CachedStrategy } from './cached.js';
import { decideBatch } from './decide-batch.js';
import { Deferral } from './deferral.js';
import { ItemCache } from './item-cache.js';
import { LockedStrategy } from './locked.js';
import { OptimisticStrategy } from './optimistic.js';
import { Speculation } from './speculation.js';
import type { CommitStrategy, Decided, Start, Transaction } from './strategy.js';
import { addWhereabouts, hasUnknownSku } from './whereabouts.js';

export type Waits = Omit<Start, 'statements'>;

/** A batch starts again each time that it learns of rows to lock. This often, its deductions keep changing under it. */
const STARTS_MAX = 12;

/** A batch that is decided, and ready to be committed. */
interface Plan {
  transaction: Transaction;
  unit: UnitOfWork;
  decided: Decided<PendingCommand>;
  commit: CommitId;
  statements: Sql[];
}

/** Carries one batch through one transaction: lock, read, decide, write, commit, answer. */
export class Committer {
  private readonly speculation = new Speculation();
  private readonly itemCache: ItemCache;
  private readonly locked: LockedStrategy;
  /** The faster ways, in the order in which they are offered a batch. */
  private readonly shortcuts: CommitStrategy[];

  constructor(private readonly context: Context) {
    const { speculation } = this;
    this.itemCache = new ItemCache(context.store);
    this.locked = new LockedStrategy(context, this.itemCache, speculation);
    this.shortcuts = [
      ...(context.cache ? [new CachedStrategy(context, context.cache, speculation)] : []),
      new OptimisticStrategy(context, this.itemCache, speculation, this.locked),
    ];
  }

  /** Settles the batch's commands, but for those that must wait. Throws, with none settled, if the database fails. */
  run(database: Database, batch: Batch, waits: Waits): Promise<Deferral> {
    return database.session((connection) =>
      this.carry(connection, batch, waits).catch((error: unknown) => {
        this.speculation.forget();
        this.itemCache.forget();
        throw error;
      }),
    );
  }

  private async carry(connection: Connection, batch: Batch, waits: Waits): Promise<Deferral> {
    const { store } = this.context;
    await fenceCommitsInDoubt(connection, store, batch.entries);
    for (let starts = 0; starts < STARTS_MAX; starts++) {
      const start = { ...waits, statements: starts === 0 ? store.dialect.begin : [ROLLBACK, ...store.dialect.begin] };
      let begun: Promise<Transaction> | undefined;
      if (starts === 0) for (const way of this.shortcuts) begun ??= way.begin(connection, batch.entries, start);
      const transaction = await (begun ?? this.locked.begin(connection, batch.entries, start));
      const deferral = new Deferral(batch);
      const plan = await this.plan(connection, transaction, deferral);
      // A caller who has been told meanwhile that nothing was done must not be proved wrong.
      if (!plan || plan.decided.some(([entry]) => entry.outcome)) continue;
      await this.commit(connection, plan);
      return deferral;
    }
    throw new DatabaseError('conflict', 'the rows that the batch must lock kept changing');
  }

  /** Undefined if the batch must start again. */
  private async plan(connection: Connection, transaction: Transaction, deferral: Deferral): Promise<Plan | undefined> {
    const { store, nextCommitId } = this.context;
    for (;;) {
      const unit = transaction.unit();
      const decided = decideBatch(unit, transaction.locks, deferral.undeferred());
      if (!decided || !transaction.accepts(unit, decided)) return undefined;
      if (await deferral.deferForOverdueHolds(connection, store, unit, decided)) continue;
      if (hasUnknownSku(decided)) await addWhereabouts(connection, store, decided);
      const commit = nextCommitId(unit.nowMs);
      const statements = await transaction.statements(unit, decided, commit);
      return statements && { transaction, unit, decided, commit, statements };
    }
  }

  private async commit(connection: Connection, { transaction, unit, decided, commit, ...plan }: Plan): Promise<void> {
    const { store, totals } = this.context;
    const writes = plan.statements.length > 0;
    const statements = !writes && decided.some(isReplay) ? flushStatements(store) : plan.statements;
    for (const [entry] of decided) entry.committing(commit);
    try {
      await connection.run([...statements, COMMIT]);
    } catch (error) {
      const beforeCommit = error instanceof DatabaseError && (error.statementsRun ?? Infinity) < statements.length;
      if (beforeCommit || isContention(error) || !writes) for (const [entry] of decided) entry.notCommitted();
      // The check of remembered rows has no error of its own. If the cause was another, the next try will meet it.
      const stale = transaction.unverified && beforeCommit && failedWith(error, 'bad_value', 'other');
      throw stale ? new DatabaseError('conflict', 'another writer has changed an item') : error;
    }
    totals.transactions++;
    totals.commands += decided.length;
    transaction.committed?.(unit);
    for (const [{ state }, stored] of unit.changedDeductions) {
      if (state === 'expired' && stored?.state === 'held') totals.holdsReleased++;
    }
    for (const [entry, outcome] of decided) entry.settle(outcome);
  }
}

/** A user's command that succeeds with no write rests on an earlier commit, which may not be on disk yet. */
function isReplay([{ command }, outcome]: Decided[number]): boolean {
  return 'ok' in outcome && outcome.ok && command.type !== 'fold' && command.type !== 'expire';
}
