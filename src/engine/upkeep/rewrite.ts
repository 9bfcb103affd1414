import { backoff } from '../../db/backoff.js';
import type { Connection } from '../../db/connection.js';
import { failedWith } from '../../db/failure.js';
import type { LockSet } from '../../rules/lock-set.js';
import { type Loaded, load } from '../../store/load.js';
import type { Context } from '../context.js';

/**
 * One transaction of pruning or repair. It takes its locks in the order in which commands do, and waits only briefly
 * for each, so that it never keeps one item from its sales while it waits for another.
 */
export async function rewrite<Outcome>(
  context: Context,
  locks: LockSet,
  work: (connection: Connection, loaded: Loaded) => Promise<Outcome>,
): Promise<Outcome> {
  const { pools, store, deadlineMs } = context;
  const giveUpMs = performance.now() + deadlineMs;
  for (let tries = 1; ; tries++) {
    try {
      return await pools.side.transaction(async (connection) => {
        context.upkeepWrites++;
        return work(connection, await load(connection, store, [], locks, { mode: 'exclusive', queue: true }));
      });
    } catch (error) {
      if (!failedWith(error, 'conflict', 'lock_timeout') || performance.now() > giveUpMs) throw error;
      await backoff(tries, 200);
    }
  }
}
