import type { Context } from '../context.js';
import type { AuditReport } from '../stock.js';
import { Pass, PROBLEMS_MAX } from './pass.js';
import { Scope } from './scope.js';
import { Checksums, Differences, describe } from './tally.js';

/**
 * Every table says what it takes to be true of items, deductions and owners, and the tables must cancel out.
 * The first pass keeps only checksums. If any is off, a second pass over the same snapshot names the differences.
 */
export function audit({ pools, store }: Context): Promise<AuditReport> {
  return pools.reads.transaction(async (connection) => {
    const scope = await Scope.read(connection, store);
    const checksums = new Checksums();
    const { problems, counts } = await new Pass(connection, store, scope, checksums).run();
    const unbalanced = checksums.unbalanced();
    if (unbalanced.length > 0) {
      const differences = new Differences(new Set(unbalanced.slice(0, PROBLEMS_MAX)));
      await new Pass(connection, store, scope, differences).run();
      problems.push(
        ...differences
          .found()
          .slice(0, PROBLEMS_MAX - problems.length)
          .map(describe),
      );
    }
    return { ok: problems.length === 0 && unbalanced.length === 0, ...counts, problems };
  }, store.dialect.beginSnapshot);
}
