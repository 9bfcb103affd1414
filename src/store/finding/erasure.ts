import { type Connection, query } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import { readDeductions } from '../queries.js';
import type { Store } from '../store.js';

/** Some of the deductions that still have this owner. */
export async function readOwnersDeductions(
  connection: Connection,
  { tables }: Store,
  owner: string,
  limit: number,
): Promise<string[]> {
  const lookups = sql`SELECT tag FROM ${tables.lookups.id} WHERE kind = 'owner' AND name = ${owner} LIMIT ${sql.raw(String(limit))}`;
  return (await query(connection, lookups)).rows.map(({ tag }) => String(tag));
}

/** The SKUs of which an owner has a total. Those of pruned deductions are found only by reading the whole table. */
export async function readOwnedSkus(connection: Connection, { tables }: Store, owner: string): Promise<string[]> {
  const { rows } = await query(connection, sql`SELECT sku FROM ${tables.owners.id} WHERE owner = ${owner}`);
  return rows.map(({ sku }) => String(sku));
}

/** Removes an owner's totals, in a transaction. False, with nothing removed, if a new deduction of theirs counts in them. */
export async function removeTotals(
  connection: Connection,
  store: Store,
  owner: string,
  skus: string[],
): Promise<boolean> {
  const { flavor, tables } = store;
  const keys = skus.map((sku) => [sku, owner]);
  await connection.run([flavor.select(tables.owners, keys, { mode: 'exclusive' })]);
  if ((await readOwnersDeductions(connection, store, owner, 1)).length > 0) return false;
  await connection.run(flavor.remove(tables.owners, keys));
  return true;
}

/** Removes an owner's lookups of deductions that are gone, or are no longer theirs. */
export async function removeStaleLookups(
  connection: Connection,
  store: Store,
  owner: string,
  ids: string[],
): Promise<void> {
  const { flavor, tables } = store;
  const { rows } = await query(
    connection,
    sql`SELECT created_ms, tag FROM ${tables.lookups.id} WHERE kind = 'owner' AND name = ${owner} AND tag IN ${sql.tuples([ids])}`,
  );
  const theirs = new Set(
    (await readDeductions(connection, store, ids)).filter((one) => one.owner === owner).map(({ id }) => id),
  );
  const keys = rows
    .filter(({ tag }) => !theirs.has(String(tag)))
    .map((row) => ['owner', owner, Number(row.created_ms), String(row.tag)]);
  if (keys.length > 0) await connection.run(flavor.remove(tables.lookups, keys));
}
