import { sql } from '../../db/sql.js';
import { LockSet } from '../../rules/lock-set.js';
import type { DeductionRecord } from '../../rules/records.js';
import { skuLookups, toRefs } from '../../store/finding/lookups.js';
import { readDeductions } from '../../store/queries.js';
import { keyOf } from '../../store/scan.js';
import type { Cells } from '../../store/tables.js';
import { oldRowsOf } from './old-rows.js';
import type { PruneRun } from './run.js';

const IDS_AT_ONCE = 1000;

/** A SKU's deductions are found through its ledger, so those that outlive their movements need rows of their own. */
export async function keepFindable(run: PruneRun, survivors: DeductionRecord[]): Promise<void> {
  const { flavor, tables } = run.context.store;
  // One at a time, so that every run writes the same keys.
  const rows = survivors.flatMap((deduction) => skuLookups([deduction]));
  if (rows.length > 0)
    await run.step(new LockSet(), (connection) => connection.run(flavor.claim(tables.lookups, rows)));
}

/** Takes the deductions that are gone out of the rows that list several. Their own rows went with them. */
export async function pruneLookups(run: PruneRun): Promise<void> {
  const { pools, store } = run.context;
  const { flavor, tables } = store;
  for (const kind of ['time', 'sku']) {
    for await (const rows of oldRowsOf(run, tables.lookups, 'created_ms', [sql`kind = ${kind}`])) {
      const living = new Map<string, number>();
      for (const ids = rows.flatMap(toRefs).map(({ id }) => id); ids.length > 0; ) {
        const found = await readDeductions(pools.reads, store, [...new Set(ids.splice(0, IDS_AT_ONCE))]);
        for (const { id, createdMs } of found) living.set(id, createdMs);
      }
      const [stale, shortened]: [Cells[], Cells[]] = [[], []];
      for (const row of rows) {
        const refs = toRefs(row);
        const kept = refs.filter(({ id, createdMs }) => living.get(id) === createdMs).map(({ id }) => id);
        if (kept.length === refs.length) continue;
        const key = keyOf(tables.lookups, row);
        stale.push(key);
        for (const id of kept) shortened.push([...key.slice(0, -1), id, null]);
      }
      if (stale.length === 0) continue;
      const claims = shortened.length > 0 ? flavor.claim(tables.lookups, shortened) : [];
      await run.step(new LockSet(), (connection) =>
        connection.run([...flavor.remove(tables.lookups, stale), ...claims]),
      );
    }
  }
}
