import type { Connection, Row } from '../db/connection.js';
import { DatabaseError } from '../db/failure.js';
import { sql } from '../db/sql.js';
import type { LockSet } from '../rules/lock-set.js';
import type { Cells } from './flavors/flavor.js';
import { loadPastOnHand } from './ledger.js';
import { clockQuery, keysOf, LOADED_TABLES, type Loaded, type LoadedTable } from './load.js';
import { toItem } from './records.js';
import type { Store } from './store.js';
import { keyColumns, type Table } from './tables.js';

export interface LoadedWithin extends Loaded {
  /** The caller's plain reads may be from an old snapshot, and miss what others have committed since. */
  oldSnapshot: boolean;
}

/** The caller's transaction, and a connection outside it that sees all that is committed. */
export interface Views {
  inside: Connection;
  outside: Connection;
}

const keyOf = (table: Table, row: Row): Cells => keyColumns(table).map((column) => String(row[column]));
const textOf = (key: Cells): string => key.join('\0');

/**
 * Loads rows inside a caller's transaction, whose snapshot may be old.
 *
 * Only a locking read sees the newest row, but on MySQL a locking read of an absent key locks its gap, and makes
 * strangers wait. So plain reads first tell which keys exist, and only those are locked. With `thorough`, a key that
 * the caller cannot see is also looked for from outside. Without it, such a key is taken to be absent, which is safe
 * only for an outcome that inserts it.
 */
export async function loadWithin(views: Views, store: Store, locks: LockSet, thorough: boolean): Promise<LoadedWithin> {
  const { inside, outside } = views;
  const { flavor, tables } = store;
  const wanted = keysOf(locks, 'items');
  const itemKeys = thorough && flavor.locksGaps ? await existing(views, store, wanted) : wanted;
  const roles = LOADED_TABLES.filter((role) => role !== 'items' && keysOf(locks, role).length > 0);
  const lockItems = itemKeys.length > 0 ? flavor.select(tables.items, itemKeys, { mode: 'exclusive' }) : undefined;
  const start = [
    // The caller's BEGIN may not have taken SQLite's write lock. A write that changes nothing does.
    ...(flavor.oneWriter ? [sql`DELETE FROM ${tables.items.id} WHERE 0`] : []),
    ...(lockItems ? [...flavor.queueFor(tables.items, itemKeys, 'exclusive'), lockItems] : []),
  ];
  const results = await inside.run([
    ...start,
    ...roles.map((role) => flavor.select(tables[role], keysOf(locks, role))),
    clockQuery(store),
    ...(flavor.frozenSnapshot ? [flavor.frozenSnapshot] : []),
  ]);
  const [clock, frozen] = results.slice(start.length + roles.length);
  const oldSnapshot = flavor.locksGaps === true || (frozen?.rows.length ?? 0) > 0;
  const rows: Loaded['rows'] = { items: lockItems ? results[start.length - 1]?.rows : [] };
  for (const [index, role] of roles.entries()) rows[role] = results[start.length + index]?.rows;

  const toLock: [LoadedTable, Cells[]][] = [];
  for (const role of flavor.oneWriter ? [] : (['items', ...roles] as const)) {
    const seen = rows[role] ?? [];
    const unseen =
      thorough && oldSnapshot ? await foundOutside(outside, store, tables[role], keysOf(locks, role), seen) : [];
    if (role === 'items' && unseen.length === 0) continue;
    const keys = [...seen.map((row) => keyOf(tables[role], row)), ...unseen];
    if (keys.length > 0) toLock.push([role, keys]);
  }
  const selects = toLock.map(([role, keys]) => flavor.select(tables[role], keys, { mode: 'exclusive' }));
  const locked = selects.length > 0 ? await inside.run(selects) : [];
  for (const [index, [role, keys]] of toLock.entries()) {
    rows[role] = locked[index]?.rows ?? [];
    if (rows[role].length < keys.length) throw new DatabaseError('conflict', 'a row is newer than its snapshot');
  }

  const items = rows.items?.map(toItem) ?? [];
  const pastOnHand = await loadPastOnHand(inside, store, locks, items);
  if (oldSnapshot && pastOnHand.size < locks.versions.size) {
    for (const [key, onHand] of await loadPastOnHand(outside, store, locks, items)) pastOnHand.set(key, onHand);
  }
  return { items, rows, pastOnHand, nowMs: Number(clock?.rows[0]?.now_ms), oldSnapshot };
}

async function existing({ inside, outside }: Views, store: Store, keys: Cells[]): Promise<Cells[]> {
  if (keys.length === 0) return [];
  const { items } = store.tables;
  const seen = (await inside.run([store.flavor.select(items, keys)]))[0]?.rows ?? [];
  return [...seen.map((row) => keyOf(items, row)), ...(await foundOutside(outside, store, items, keys, seen))];
}

/** Of the keys that the caller did not see, those that are committed. */
async function foundOutside(
  outside: Connection,
  store: Store,
  table: Table,
  keys: Cells[],
  seen: Row[],
): Promise<Cells[]> {
  const known = new Set(seen.map((row) => textOf(keyOf(table, row))));
  const missing = keys.filter((key) => !known.has(textOf(key)));
  if (missing.length === 0) return [];
  const [found] = await outside.run([store.flavor.select(table, missing)]);
  return found?.rows.map((row) => keyOf(table, row)) ?? [];
}
