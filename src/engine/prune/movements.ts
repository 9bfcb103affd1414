import type { Connection, Row } from '../../db/connection.js';
import type { ItemKey } from '../../rules/keys.js';
import { LockSet } from '../../rules/lock-set.js';
import type { ItemRecord } from '../../rules/records.js';
import { movementViews, type StoredMovement, toMovements } from '../../store/ledger.js';
import { itemCells, toItemKey } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import type { Cells } from '../../store/tables.js';
import { type Checkpoint, checkpointStatements, readCheckpoints } from '../../store/upkeep/checkpoints.js';
import { advance, originOf } from '../audit/chain.js';
import { oldRowsOf } from './old-rows.js';
import type { PruneRun } from './run.js';

/** One row of the ledger. */
interface Run {
  itemKey: ItemKey;
  version: number;
  movements: StoredMovement[];
}

function toRuns(row: Row): Run[] {
  try {
    return [{ itemKey: toItemKey(row), version: Number(row.version), movements: toMovements(row) }];
  } catch {
    // The row stays for the audit to report, and so does all that follows it.
    return [];
  }
}

/** Removes each item's oldest movements, and moves its checkpoint past them. */
export async function pruneMovements(run: PruneRun): Promise<void> {
  const { pools, store } = run.context;
  for await (const rows of oldRowsOf(run, store.tables.movements, 'at_ms')) {
    const runs = rows.flatMap(toRuns);
    if (run.request.dryRun) {
      for (const { movements } of runs) run.removed.movements += movements.length;
      continue;
    }
    await run.archive(async () => {
      const movements = runs.flatMap(({ itemKey, movements }) =>
        movements.map((one) => ({ sku: itemKey.sku, location: itemKey.location, ...one })),
      );
      return (await movementViews(pools.reads, store, movements)).map((movement) => ({
        type: 'movement',
        ...movement,
      }));
    });
    const locks = new LockSet();
    locks.addLines(runs.map(({ itemKey }) => itemKey));
    run.removed.movements += await run.step(locks, (connection, { items }) => remove(connection, store, items, runs));
  }
}

/** Only a flawless chain is replaced by a checkpoint, so that pruning hides no damage. Gives how many movements went. */
async function remove(connection: Connection, store: Store, locked: ItemRecord[], runs: Run[]): Promise<number> {
  const { flavor, tables } = store;
  const items = new Map(locked.map((item) => [item.key, item]));
  const checkpoints = await readCheckpoints(connection, store, locked);
  const [pruned, keys] = [new Map<ItemRecord, Checkpoint>(), [] as Cells[]];
  let removed = 0;
  for (const { itemKey, version, movements } of runs) {
    const item = items.get(itemKey.key);
    const lastVersion = version + movements.length - 1;
    if (!item || lastVersion > item.version) continue;
    const start = pruned.get(item) ?? checkpoints.get(item.key) ?? originOf(item);
    const at = { ...start };
    if (movements.some((movement) => movement.version > start.version && advance(at, movement))) continue;
    pruned.set(item, at);
    keys.push([item.sku, item.location, version]);
    if (lastVersion > item.prunedVersion) removed += movements.length;
    item.prunedVersion = Math.max(item.prunedVersion, lastVersion);
  }
  if (keys.length === 0) return 0;
  await connection.run([
    ...checkpointStatements(store, [...pruned.values()]),
    ...flavor.update(tables.items, [...pruned.keys()].map(itemCells)),
    ...flavor.remove(tables.movements, keys),
  ]);
  return removed;
}
