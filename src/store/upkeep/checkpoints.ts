// What the audit starts from, once history has been pruned or repaired.
import { type Connection, query, type Row } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { ItemKey } from '../../rules/keys.js';
import { itemKeyCells, toItemKey } from '../records.js';
import type { Store } from '../store.js';

/** An item as it stood at a version. The audit follows its ledger from there. */
export interface Checkpoint extends ItemKey {
  version: number;
  available: number;
  held: number;
  issued: number;
  countedVersion: number;
}

/**
 * Upkeep's own kinds of row in the table of changes.
 * - `prune`: its time is the horizon, before which movements and deductions may be gone.
 * - `repair`: one transaction of a repair, with a `correction` for each thing that it reported.
 * - `settled`: a deduction whose differences from the ledger a repair has made up for.
 */
export type UpkeepKind = 'prune' | 'repair' | 'correction' | 'settled';

export function toCheckpoint(row: Row): Checkpoint {
  const { key, sku, location } = toItemKey(row);
  return {
    key,
    sku,
    location,
    version: Number(row.version),
    available: Number(row.available),
    held: Number(row.held),
    issued: Number(row.issued),
    countedVersion: Number(row.last_count_version),
  };
}

export async function readCheckpoints(
  connection: Connection,
  { flavor, tables }: Store,
  itemKeys: readonly ItemKey[],
): Promise<Map<string, Checkpoint>> {
  if (itemKeys.length === 0) return new Map();
  const { rows } = await query(connection, flavor.select(tables.checkpoints, itemKeys.map(itemKeyCells)));
  return new Map(rows.map(toCheckpoint).map((checkpoint) => [checkpoint.key, checkpoint]));
}

/** The items must be locked. */
export function checkpointStatements({ flavor, tables }: Store, checkpoints: readonly Checkpoint[]): Sql[] {
  if (checkpoints.length === 0) return [];
  const rows = checkpoints.map((at) => [
    at.sku,
    at.location,
    at.version,
    at.available,
    at.held,
    at.issued,
    at.countedVersion,
  ]);
  return [
    ...flavor.remove(tables.checkpoints, checkpoints.map(itemKeyCells)),
    ...flavor.insert(tables.checkpoints, rows),
  ];
}

export const ofKind = (kind: UpkeepKind): Sql => sql`kind = ${kind}`;

/** 0 if nothing was ever pruned. */
export async function readHorizon(connection: Connection, { tables }: Store): Promise<number> {
  const { rows } = await query(connection, sql`SELECT created_ms FROM ${tables.changes.id} WHERE ${ofKind('prune')}`);
  return rows.reduce((latest, row) => Math.max(latest, Number(row.created_ms)), 0);
}
