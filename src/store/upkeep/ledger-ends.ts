// Where items' ledgers end, which is where their rows must stand.
import { type Connection, query, type Row } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import type { ItemKey } from '../../rules/keys.js';
import type { ItemRecord } from '../../rules/records.js';
import { toItemKey } from '../records.js';
import type { Store } from '../store.js';

export interface LedgerEnd {
  version: number;
  available: number;
  held: number;
}

function endOf(row: Row): LedgerEnd {
  let length = Number.NaN;
  try {
    length = JSON.parse(String(row.entries)).length;
  } catch {
    // No row is at this version, so the item counts as damaged.
  }
  return {
    version: Number(row.version) + length - 1,
    available: Number(row.available_after),
    held: Number(row.held_after),
  };
}

export const standsAt = ({ version, available, held }: ItemRecord, end: LedgerEnd): boolean =>
  version === end.version && available === end.available && held === end.held;

/** By item. It takes a statement for each, in one round trip. */
export async function readLedgerEnds(
  connection: Connection,
  { tables }: Store,
  itemKeys: readonly ItemKey[],
): Promise<Map<string, LedgerEnd>> {
  if (itemKeys.length === 0) return new Map();
  const results = await connection.run(
    itemKeys.map(({ sku, location }) =>
      sql`SELECT version, available_after, held_after, entries FROM ${tables.movements.id}
        WHERE sku = ${sku} AND location = ${location} ORDER BY version DESC LIMIT 1`.prepared(),
    ),
  );
  const ends = new Map<string, LedgerEnd>();
  for (const [index, { key }] of itemKeys.entries()) {
    const row = results[index]?.rows[0];
    if (row) ends.set(key, endOf(row));
  }
  return ends;
}

/**
 * Of many items, those that one statement cannot vouch for. Most items of a large set were last moved alone, so a ledger
 * row has their very version. If more rows follow it, the next write fails on their key.
 */
export async function withoutOwnLedgerRow(
  connection: Connection,
  { flavor, tables }: Store,
  items: readonly ItemRecord[],
): Promise<ItemRecord[]> {
  if (items.length === 0) return [];
  const keys = items.map(({ sku, location, version }) => [sku, location, version]);
  const { rows } = await query(connection, flavor.select(tables.movements, keys));
  const ends = new Map(rows.map((row) => [toItemKey(row).key, endOf(row)]));
  return items.filter((item) => {
    const end = ends.get(item.key);
    return !end || !standsAt(item, end);
  });
}
