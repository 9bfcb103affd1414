import type { Connection, Row } from '../db/connection.js';
import type { LockSet } from '../rules/lock-set.js';
import type { Cells } from './flavors/flavor.js';
import { loadPastOnHand } from './ledger.js';
import { keysOf, LOADED_TABLES, type Loaded, type LoadedTable } from './load.js';
import { readClock } from './queries.js';
import { toItem } from './records.js';
import type { Store } from './store.js';
import { keyColumns } from './tables.js';

interface Placeholder {
  /** The cells after the key. */
  rest: Cells;
  is(row: Row): boolean;
}

const PLACEHOLDERS: Record<LoadedTable, Placeholder> = {
  items: { rest: [0, 0, 0, 0, 0, null], is: (row) => row.version === 0 },
  owners: { rest: [-1], is: (row) => row.quantity === -1 },
  deductions: { rest: [null, -1, null, '', '[]'], is: (row) => row.created_ms === -1 },
  returns: { rest: [0, -1, '[]'], is: (row) => row.created_ms === -1 },
  changes: { rest: ['', null, -1], is: (row) => row.created_ms === -1 },
};

const bytesOf = (key: Cells): Buffer => Buffer.from(key.join('\0'));

/**
 * Loads rows inside a caller's transaction, whose snapshot may be old.
 *
 * A plain read could miss a newer row, and on MySQL a locking read of an absent key locks its gap and deadlocks
 * strangers. So each key is first claimed with a placeholder row, which finds any newer row or fails the transaction.
 * The locking read then always has a row to lock, and the placeholders are removed at once.
 */
export async function loadWithin(connection: Connection, store: Store, locks: LockSet): Promise<Loaded> {
  const { flavor, tables } = store;
  const rowsOf: Partial<Record<LoadedTable, Row[]>> = {};
  for (const role of LOADED_TABLES) {
    const [table, placeholder] = [tables[role], PLACEHOLDERS[role]];
    const keys = keysOf(locks, role);
    if (keys.length === 0) continue;
    keys.sort((first, second) => Buffer.compare(bytesOf(first), bytesOf(second)));
    const claims = keys.map((key) => [...key, ...placeholder.rest]);
    const results = await connection.run([
      ...(role === 'items' ? flavor.queueFor(table, keys, 'exclusive') : []),
      ...flavor.claim(table, claims),
      flavor.select(table, keys, { mode: 'exclusive' }),
    ]);
    const rows = results.at(-1)?.rows ?? [];
    const absent = rows
      .filter((row) => placeholder.is(row))
      .map((row) => keyColumns(table).map((column) => String(row[column])));
    if (absent.length > 0) await connection.run(flavor.remove(table, absent));
    rowsOf[role] = rows.filter((row) => !placeholder.is(row));
  }
  const items = rowsOf.items?.map(toItem) ?? [];
  const pastOnHand = await loadPastOnHand(connection, store, locks, items, store.dialect.forUpdate);
  return { items, rows: rowsOf, pastOnHand, nowMs: await readClock(connection, store) };
}
