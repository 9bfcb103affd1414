// Format 1 did not store when a deduction last changed. Without that, pruning would go by when it was made, and could
// remove an old order that was cancelled or returned yesterday.
import { type Connection, query, type Row } from '../../db/connection.js';
import { type StoredMovement, toMovements } from '../ledger.js';
import type { Store } from '../store.js';
import { type Backfill, cellsOf } from './backfill.js';

/** A page of the ledger can name sixteen times as many deductions as it has rows. */
const DEDUCTIONS_AT_ONCE = 1000;
const LATER_KINDS = new Set(['confirm', 'cancel', 'expire', 'return']);

async function noteChanges(connection: Connection, store: Store, changes: [id: string, atMs: number][]): Promise<void> {
  const { flavor, tables } = store;
  const latest = new Map<string, number>();
  for (const [id, atMs] of changes) if (atMs > (latest.get(id) ?? 0)) latest.set(id, atMs);
  const keys = [...latest.keys()].map((id) => [id]);
  while (keys.length > 0) {
    const { rows } = await query(connection, flavor.select(tables.deductions, keys.splice(0, DEDUCTIONS_AT_ONCE)));
    const changed = rows.flatMap((row) => {
      const atMs = latest.get(String(row.id)) ?? 0;
      return atMs > Number(row.changed_ms) ? [cellsOf(tables.deductions, { ...row, changed_ms: atMs })] : [];
    });
    if (changed.length > 0) await connection.run(flavor.update(tables.deductions, changed));
  }
}

function readableMovements(row: Row): StoredMovement[] {
  try {
    return toMovements(row);
  } catch {
    // The audit reports such a row, and it cannot run until the upgrade is over.
    return [];
  }
}

export const lastChangeFromLedger: Backfill = {
  name: 'last changes, from the ledger',
  source: 'movements',
  fill(connection, store, rows) {
    const later = rows.flatMap((row) => readableMovements(row).filter(({ kind }) => LATER_KINDS.has(kind)));
    const changes = later.map(({ deductionId, atMs }): [string, number] => [String(deductionId), atMs]);
    return noteChanges(connection, store, changes);
  },
};

/** A return that restocks nothing may leave no movement. */
export const lastChangeFromReturns: Backfill = {
  name: 'last changes, from returns',
  source: 'returns',
  fill(connection, store, rows) {
    const changes = rows.map((row): [string, number] => [String(row.deduction_id), Number(row.created_ms)]);
    return noteChanges(connection, store, changes);
  },
};
