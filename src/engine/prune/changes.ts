import { query, type Row } from '../../db/connection.js';
import { LockSet } from '../../rules/lock-set.js';
import { timeOf } from '../../rules/views.js';
import { toChange } from '../../store/records.js';
import { keyOf, pagesOf } from '../../store/scan.js';
import { type PruneRun, STEP_ROWS } from './run.js';

/** The rest are upkeep's own notes, which go unannounced. */
const isReported = ({ kind }: Row): boolean => !['prune', 'repair', 'settled'].includes(String(kind));

/** Frees the ids of old adjustments, counts and configurations. */
export async function pruneChanges(run: PruneRun): Promise<void> {
  const { pools, store } = run.context;
  const { changes } = store.tables;
  const isOld = (row: Row): boolean => Number(row.created_ms) < run.horizonMs;
  for await (const rows of pagesOf(pools.reads, store, changes, STEP_ROWS)) {
    run.checkStop();
    const old = rows.filter(isOld);
    if (run.request.dryRun) run.removed.changes += old.filter(isReported).length;
    if (run.request.dryRun || old.length === 0) continue;
    await run.archive(() =>
      old
        .filter(isReported)
        .map(toChange)
        .map(({ kind, id, reason, createdMs }) => ({ type: 'change', kind, id, reason, at: timeOf(createdMs) })),
    );
    run.removed.changes += await run.step(new LockSet(), async (connection) => {
      // Another pruning may have freed an id, which somebody has used again.
      const keys = old.map((row) => keyOf(changes, row));
      const gone = (await query(connection, store.flavor.select(changes, keys, { mode: 'exclusive' }))).rows.filter(
        isOld,
      );
      if (gone.length > 0)
        await connection.run(
          store.flavor.remove(
            changes,
            gone.map((row) => keyOf(changes, row)),
          ),
        );
      return gone.filter(isReported).length;
    });
  }
}
