import type { Connection } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';
import { addLocks } from '../../rules/decide.js';
import { LockSet } from '../../rules/lock-set.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { unitOf } from '../../store/load.js';
import { saveStages, saveStatements } from '../../store/save.js';
import type { Context } from '../context.js';
import type { ItemCache } from './item-cache.js';
import type { LockedStrategy } from './locked.js';
import type { Speculation } from './speculation.js';
import { isWorthStages, writeInStages } from './stages.js';
import {
  allSucceeded,
  asStale,
  type CommitStrategy,
  type Decided,
  type Entry,
  type Start,
  type Transaction,
} from './strategy.js';

/** It has nothing to wait for before its statements are known. */
type UnreadTransaction = Omit<Transaction, 'statements'> & {
  /** Begins it, and checks the remembered rows. Its statements start with these. */
  opening: Sql[];
  statements(...given: Parameters<Transaction['statements']>): Sql[];
};

/**
 * The way of a rush. It assumes that each deduction's id and owner are new, and lets the primary keys check that.
 * If it also remembers every item, it reads nothing: one round trip checks the rows, writes and commits.
 */
export class OptimisticStrategy implements CommitStrategy {
  constructor(
    private readonly context: Context,
    private readonly itemCache: ItemCache,
    private readonly speculation: Speculation,
    private readonly locked: LockedStrategy,
  ) {}

  begin(connection: Connection, entries: readonly Entry[], start: Start): Promise<Transaction> | undefined {
    if (!this.speculation.expectsNewIds) return undefined;
    const locks = this.lockSetOf(entries);
    const unread = this.beginUnread(connection, locks, start);
    if (unread) {
      return Promise.resolve(
        isWorthStages(this.context.store, locks.items.size) ? this.inStages(connection, unread) : unread,
      );
    }
    return this.locked.lock(connection, locks, start).then((transaction) => ({
      ...transaction,
      accepts: (unit, decided) => transaction.accepts(unit, decided) && stands(decided),
    }));
  }

  /** Starts from the items as a commit that is in flight will leave them. It must not land unless they are so. */
  beginAfter(
    committing: UnitOfWork,
    connection: Connection,
    entries: readonly Entry[],
    start: Start,
  ): UnreadTransaction | undefined {
    if (!this.speculation.expectsNewIds) return undefined;
    return this.beginUnread(connection, this.lockSetOf(entries), start, committing);
  }

  private inStages(connection: Connection, unread: UnreadTransaction): Transaction {
    const { store } = this.context;
    const checked = connection.run(unread.opening).catch((error: unknown) => Promise.reject(asStale(error)));
    // If the batch starts again, nobody asks how the check went.
    checked.catch(() => {});
    return {
      ...unread,
      statements: (unit, _decided, commit) =>
        writeInStages(connection, store, saveStages(store, unit, commit), checked),
    };
  }

  private lockSetOf(entries: readonly Entry[]): LockSet {
    const locks = new LockSet();
    for (const { command, footprint } of entries) {
      if (command.type === 'deduct' && !footprint) locks.addLines(command.candidates);
      else addLocks(locks, command, footprint);
    }
    return this.speculation.withLikelyItems(locks, entries);
  }

  private beginUnread(
    connection: Connection,
    locks: LockSet,
    start: Start,
    committing?: UnitOfWork,
  ): UnreadTransaction | undefined {
    const { itemCache, speculation } = this;
    const { store, cache, epochsSeen } = this.context;
    if (epochsSeen || start.first) return undefined;
    const remembered = itemCache.recall(connection, locks, committing);
    if (!remembered) return undefined;
    const opening = [...start.statements, ...remembered.check];
    return {
      locks,
      opening,
      unverified: true,
      unit: () => unitOf(remembered.loaded),
      accepts(unit, decided) {
        speculation.learn(unit, decided);
        return stands(decided);
      },
      statements: (unit, _decided, commit) => [...opening, ...saveStatements(store, unit, commit)],
      committed(unit) {
        itemCache.keep(connection, unit);
        cache?.noteOwnSales(unit);
      },
    };
  }
}

/** A refusal writes nothing, so no primary key would check the assumption that it rests on. */
const stands = (decided: Decided): boolean =>
  allSucceeded(decided) || !decided.some(([{ command }]) => command.type === 'deduct');
