import type { Connection } from '../../db/connection.js';
import type { LockSet } from '../../rules/lock-set.js';
import { loadJournals } from '../../store/journal.js';
import { atOnce, saveStages } from '../../store/save.js';
import type { Context } from '../context.js';
import { foldedUnit, reportShortfalls } from './folded.js';
import type { ItemCache } from './item-cache.js';
import type { Speculation } from './speculation.js';
import { isWorthStages, writeInStages } from './stages.js';
import { type CommitStrategy, type Entry, lockSetOf, type Start, type Transaction } from './strategy.js';

/** The way that suits every batch: lock the items, read the rest, decide, write. It takes two round trips. */
export class LockedStrategy implements CommitStrategy {
  constructor(
    private readonly context: Context,
    private readonly itemCache: ItemCache,
    private readonly speculation: Speculation,
  ) {}

  begin(connection: Connection, entries: readonly Entry[], start: Start): Promise<Transaction> {
    return this.lock(connection, this.speculation.withLikelyItems(lockSetOf(entries), entries), start);
  }

  async lock(connection: Connection, locks: LockSet, { statements, ...waits }: Start): Promise<Transaction> {
    const { context, itemCache, speculation } = this;
    const { store, cache, epochsSeen } = context;
    const queue = epochsSeen || cache !== undefined || waits.first !== undefined;
    const loaded = await itemCache.load(connection, statements, locks, { mode: 'exclusive', queue, ...waits });
    await context.verifier.screen(connection, loaded, locks);
    if (loaded.damage) itemCache.forget();
    const journals = await loadJournals(connection, store, loaded.items);
    return {
      locks,
      unit: () => foldedUnit(loaded, journals),
      accepts(unit, decided) {
        speculation.learn(unit, decided);
        return true;
      },
      async statements(unit, _decided, commit) {
        if (cache) await cache.seed(unit);
        const stages = saveStages(store, unit, commit, [...journals.values()].flat());
        return isWorthStages(store, unit.changedItems.size) ? writeInStages(connection, store, stages) : atOnce(stages);
      },
      committed(unit) {
        itemCache.keep(connection, unit);
        if (journals.size > 0) reportShortfalls(context, unit);
      },
    };
  }
}
