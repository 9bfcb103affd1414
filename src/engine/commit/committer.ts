import { type Connection, ROLLBACK } from '../../db/connection.js';
import type { Database } from '../../db/database.js';
import { DatabaseError } from '../../db/failure.js';
import type { Waits } from '../../store/item-locks.js';
import type { Context } from '../context.js';
import type { Batch } from '../queue/job.js';
import { fenceCommitsInDoubt } from '../recovery/in-doubt.js';
import { CachedStrategy } from './cached.js';
import { decideBatch } from './decide-batch.js';
import { Deferral } from './deferral.js';
import { ItemCache } from './item-cache.js';
import { LockedStrategy } from './locked.js';
import { OptimisticStrategy } from './optimistic.js';
import { Plan } from './plan.js';
import { Speculation } from './speculation.js';
import { isOfLongCarts } from './stages.js';
import { allSucceeded, type CommitStrategy, type Transaction } from './strategy.js';
import { addWhereabouts, hasUnknownSku } from './whereabouts.js';

export interface RunOptions extends Waits {
  /** Gives the batch that will run next, if it is worth deciding while this one commits. */
  takeAhead?(mayHalve: boolean): Batch | undefined;
}

/** A batch starts again each time that it learns of rows to lock. This often, its deductions keep changing under it. */
const STARTS_MAX = 12;

/** The plan of the next batch, made from what the commit in flight will leave. */
interface PlanAhead {
  batch: Batch;
  connection: Connection;
  plan: Plan;
  /** It holds only if that commit succeeded, and nothing else has touched the remembered items. */
  generation: number;
}

/** The next batch, where it was sent right behind the commit in flight. */
interface SentAhead {
  batch: Batch;
  done: Promise<Deferral>;
}

/** The connection that a batch runs on, and the way to the next batch. */
interface Turn {
  database: Database;
  connection: Connection;
  takeAhead: RunOptions['takeAhead'];
}

/** Carries one batch through one transaction: lock, read, decide, write, commit, answer. */
export class Committer {
  private readonly speculation = new Speculation();
  private readonly itemCache: ItemCache;
  private upkeepWrites = 0;
  private readonly locked: LockedStrategy;
  private readonly optimistic: OptimisticStrategy;
  private ahead: PlanAhead | undefined;
  private sent: SentAhead | undefined;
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
  run(database: Database, batch: Batch, { takeAhead, ...waits }: RunOptions): Promise<Deferral> {
    const { sent } = this;
    if (sent?.batch !== batch) return this.inTurn(database, takeAhead, (turn) => this.carry(turn, batch, waits));
    this.sent = undefined;
    return sent.done;
  }

  /** Such a batch must be given to `run`, which tells how it ended. */
  hasSent(batch: Batch): boolean {
    return this.sent?.batch === batch;
  }

  private inTurn(
    database: Database,
    takeAhead: Turn['takeAhead'],
    work: (turn: Turn) => Promise<Deferral>,
  ): Promise<Deferral> {
    return database.session((connection) =>
      work({ database, connection, takeAhead }).catch((error: unknown) => {
        this.speculation.forget();
        this.itemCache.forget();
        this.ahead = undefined;
        throw error;
      }),
    );
  }

  private async carry(turn: Turn, batch: Batch, waits: Waits): Promise<Deferral> {
    const { connection } = turn;
    const { store } = this.context;
    const commit = (plan: Plan): Promise<void> =>
      this.land(
        turn,
        plan,
        plan.send(this.context, (statements) => connection.run(statements)),
      );
    if (this.upkeepWrites !== this.context.upkeepWrites) this.itemCache.forget();
    this.upkeepWrites = this.context.upkeepWrites;
    const ready = this.planMadeAhead(connection, batch);
    if (ready) {
      await commit(ready);
      return new Deferral(batch);
    }
    await fenceCommitsInDoubt(connection, store, batch.entries);
    for (let starts = 0; starts < STARTS_MAX; starts++) {
      const start = { ...waits, statements: starts === 0 ? store.dialect.begin : [ROLLBACK, ...store.dialect.begin] };
      let begun: Promise<Transaction> | undefined;
      // The shortcuts leave ids to the primary keys, whose waits are not always short.
      if (starts === 0 && !waits.wary)
        for (const way of this.shortcuts) begun ??= way.begin(connection, batch.entries, start);
      const transaction = await (begun ?? this.locked.begin(connection, batch.entries, start));
      const deferral = new Deferral(batch);
      const plan = await this.plan(connection, transaction, deferral);
      if (!plan || plan.isAbandoned) continue;
      await commit(plan);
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
      return statements && new Plan(transaction, unit, decided, commit, statements);
    }
  }

  private tryPlanAhead(turn: Turn, committing: Plan): void {
    try {
      this.planAhead(turn, committing);
    } catch {
      // The batch is planned again when its turn comes, and the same error then reaches recovery.
    }
  }

  private planAhead({ database, connection, takeAhead }: Turn, committing: Plan): void {
    const batch = takeAhead?.(!isOfLongCarts(committing.unit, committing.decided.length));
    if (!batch || batch.entries.some(({ unfenced }) => unfenced)) return;
    const { store, nextCommitId } = this.context;
    const transaction = this.optimistic.beginAfter(committing.unit, connection, batch.entries, {
      statements: store.dialect.begin,
    });
    if (!transaction) return;
    const unit = transaction.unit();
    const decided = decideBatch(unit, transaction.locks, batch.entries);
    // A refusal may need reads, and the connection is busy.
    if (!decided || !allSucceeded(decided) || !transaction.accepts(unit, decided)) return;
    const commit = nextCommitId(unit.nowMs);
    const plan = new Plan(transaction, unit, decided, commit, transaction.statements(unit, decided, commit));
    for (const statement of plan.statements) statement.encoded(store.dialect.encoder);
    // A batch that is sent must have the lane's one connection next, since its transaction may be left open.
    if (!connection.runBehind || database.isAwaited) {
      this.ahead = { batch, connection, plan, generation: this.itemCache.generation + 1 };
      return;
    }
    const committed = plan.send(this.context, connection.runBehind);
    const done = this.inTurn(database, takeAhead, (turn) =>
      this.land(turn, plan, committed).then(() => new Deferral(batch)),
    );
    // A failure is heard in the batch's turn.
    void Promise.allSettled([committed, done]);
    this.sent = { batch, done };
  }

  private planMadeAhead(connection: Connection, batch: Batch): Plan | undefined {
    const { ahead } = this;
    if (ahead?.batch !== batch) return undefined;
    this.ahead = undefined;
    const holds = ahead.connection === connection && ahead.generation === this.itemCache.generation;
    return holds && !ahead.plan.isAbandoned ? ahead.plan : undefined;
  }

  /** Waits for a plan's commit, and answers its callers. */
  private async land(turn: Turn, plan: Plan, committed: Promise<void>): Promise<void> {
    const { transaction, unit, decided } = plan;
    const { totals, verifier } = this.context;
    // By the next turn, the callers of the batch before have been answered, and have sent their next commands.
    const overlap = transaction.unverified && turn.takeAhead && setImmediate(() => this.tryPlanAhead(turn, plan));
    try {
      await committed;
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
