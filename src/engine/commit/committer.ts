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

export interface RunOptions extends Omit<Start, 'statements'> {
  /** Gives the batch that will run next, if it is worth deciding while this one commits. */
  takeAhead?(): Batch | undefined;
}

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

/** The plan of the next batch, made from what the commit in flight will leave. */
interface PlanAhead {
  batch: Batch;
  connection: Connection;
  plan: Plan;
  /** It holds only if that commit succeeded, and nothing else has touched the remembered items. */
  generation: number;
}

/** Carries one batch through one transaction: lock, read, decide, write, commit, answer. */
export class Committer {
  private readonly speculation = new Speculation();
  private readonly itemCache: ItemCache;
  private upkeepWrites = 0;
  private readonly locked: LockedStrategy;
  private readonly optimistic: OptimisticStrategy;
  private ahead: PlanAhead | undefined;
  /** The faster ways, in the order in which they are offered a batch. */
  private readonly shortcuts: CommitStrategy[];

  constructor(private readonly context: Context) {
    const { speculation } = this;
    this.itemCache = new ItemCache(context.store);
    this.locked = new LockedStrategy(context, this.itemCache, speculation);
    this.optimistic = new OptimisticStrategy(context, this.itemCache, speculation, this.locked);
    this.shortcuts = [
      ...(context.cache ? [new CachedStrategy(context, context.cache, speculation)] : []),
      this.optimistic,
    ];
  }

  /** Settles the batch's commands, but for those that must wait. Throws, with none settled, if the database fails. */
  run(database: Database, batch: Batch, options: RunOptions): Promise<Deferral> {
    return database.session((connection) =>
      this.carry(connection, batch, options).catch((error: unknown) => {
        this.speculation.forget();
        this.itemCache.forget();
        this.ahead = undefined;
        throw error;
      }),
    );
  }

  private async carry(connection: Connection, batch: Batch, { takeAhead, ...waits }: RunOptions): Promise<Deferral> {
    const { store } = this.context;
    if (this.upkeepWrites !== this.context.upkeepWrites) this.itemCache.forget();
    this.upkeepWrites = this.context.upkeepWrites;
    const ready = this.planMadeAhead(connection, batch);
    if (ready) {
      await this.commit(connection, ready, takeAhead);
      return new Deferral(batch);
    }
    await fenceCommitsInDoubt(connection, store, batch.entries);
    for (let starts = 0; starts < STARTS_MAX; starts++) {
      const start = { ...waits, statements: starts === 0 ? store.dialect.begin : [ROLLBACK, ...store.dialect.begin] };
      let begun: Promise<Transaction> | undefined;
      if (starts === 0) for (const way of this.shortcuts) begun ??= way.begin(connection, batch.entries, start);
      const transaction = await (begun ?? this.locked.begin(connection, batch.entries, start));
      const deferral = new Deferral(batch);
      const plan = await this.plan(connection, transaction, deferral);
      if (!plan || isAbandoned(plan)) continue;
      await this.commit(connection, plan, takeAhead);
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

  private tryPlanAhead(connection: Connection, committing: UnitOfWork, batch: Batch | undefined): void {
    try {
      this.planAhead(connection, committing, batch);
    } catch {
      // The batch is planned again when its turn comes, and the same error then reaches recovery.
    }
  }

  private planAhead(connection: Connection, committing: UnitOfWork, batch: Batch | undefined): void {
    if (!batch || batch.entries.some(({ unfenced }) => unfenced)) return;
    const { store, nextCommitId } = this.context;
    const transaction = this.optimistic.beginAfter(committing, connection, batch.entries, {
      statements: store.dialect.begin,
    });
    if (!transaction) return;
    const unit = transaction.unit();
    const decided = decideBatch(unit, transaction.locks, batch.entries);
    // A refusal may need reads, and the connection is busy.
    if (!decided?.every(([, outcome]) => 'ok' in outcome && outcome.ok) || !transaction.accepts(unit, decided)) return;
    const commit = nextCommitId(unit.nowMs);
    const plan = { transaction, unit, decided, commit, statements: transaction.statements(unit, decided, commit) };
    for (const statement of plan.statements) statement.encoded(store.dialect.encoder);
    this.ahead = { batch, connection, plan, generation: this.itemCache.generation + 1 };
  }

  private planMadeAhead(connection: Connection, batch: Batch): Plan | undefined {
    const { ahead } = this;
    if (ahead?.batch !== batch) return undefined;
    this.ahead = undefined;
    const holds = ahead.connection === connection && ahead.generation === this.itemCache.generation;
    return holds && !isAbandoned(ahead.plan) ? ahead.plan : undefined;
  }

  private async commit(connection: Connection, plan: Plan, takeAhead: RunOptions['takeAhead']): Promise<void> {
    const { transaction, unit, decided, commit } = plan;
    const { store, totals, verifier } = this.context;
    const writes = plan.statements.length > 0;
    const statements = !writes && decided.some(isReplay) ? flushStatements(store) : plan.statements;
    for (const [entry] of decided) entry.committing(commit);
    // By the next turn, the callers of the batch before have been answered, and have sent their next commands.
    const overlap =
      transaction.unverified && takeAhead && setImmediate(() => this.tryPlanAhead(connection, unit, takeAhead()));
    try {
      await connection.run([...statements, COMMIT]);
    } catch (error) {
      const beforeCommit = error instanceof DatabaseError && (error.statementsRun ?? Infinity) < statements.length;
      if (beforeCommit || isContention(error) || !writes) for (const [entry] of decided) entry.notCommitted();
      if (failedWith(error, 'duplicate')) verifier.doubt(transaction.locks);
      // The check of remembered rows has no error of its own. If the cause was another, the next try will meet it.
      const stale = transaction.unverified && beforeCommit && failedWith(error, 'bad_value', 'other');
      throw stale ? new DatabaseError('conflict', 'another writer has changed an item') : error;
    } finally {
      if (overlap) clearImmediate(overlap);
    }
    totals.transactions++;
    totals.commands += decided.length;
    transaction.committed?.(unit);
    verifier.committed(unit.changedItems.keys());
    for (const [{ state }, stored] of unit.changedDeductions) {
      if (state === 'expired' && stored?.state === 'held') totals.holdsReleased++;
    }
    const answered = decided.filter(([entry, outcome]) => entry.decide(outcome));
    const answer = (): void => {
      for (const [{ call }] of answered) call.settled();
    };
    // The next commit goes out first, so that the database works while these callers do.
    if (this.ahead) setImmediate(answer);
    else answer();
  }
}

/** A caller who has been told meanwhile that nothing was done must not be proved wrong. */
const isAbandoned = ({ decided }: Plan): boolean => decided.some(([entry]) => entry.outcome);

/** A user's command that succeeds with no write rests on an earlier commit, which may not be on disk yet. */
function isReplay([{ command }, outcome]: Decided[number]): boolean {
  return 'ok' in outcome && outcome.ok && command.type !== 'fold' && command.type !== 'expire';
}
