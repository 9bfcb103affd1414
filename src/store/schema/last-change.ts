// Format 1 did not store when a deduction last changed. Without that, pruning would go by when it was made, and could
// remove an old order that was cancelled or returned yesterday.
import { type Connection, query, type Row } from '../../db/connection.js';
import { type StoredMovement, toMovements } from '../ledger.js';
import type { Store } from '../store.js';
import type { Table } from '../tables.js';
import { type Backfill, cellsOf } from './backfill.js';

/** A page of the ledger can name sixteen times as many deductions as it has rows. */
const DEDUCTIONS_AT_ONCE = 1000;
const LATER_KINDS = new Set(['confirm', 'cancel', 'expire', 'return']);

async function noteChanges(connection: Connection, store: Store, changes: [id: string, atMs: number][]): Promise<void> {
  const { flavor, tables } = store;
  const latest = new Map<string, number>();
  for (const [id, atMs] of changes) if (atMs > (latest.get(id) ?? 0)) latest.set(id, atMs);
  // The lines may be long, so they are neither read nor written.
  const times: Table = {
    ...tables.deductions,
    columns: ['id', 'changed_ms', 'created_ms', 'state', 'taken_lines'],
    types: ['name', 'integer', 'integer', 'word', 'text'],
    mutable: ['changed_ms'],
  };
  const keys = [...latest.keys()].map((id) => [id]);
  while (keys.length > 0) {
    const some = keys.splice(0, DEDUCTIONS_AT_ONCE);
    const { rows } = await query(connection, flavor.select({ ...times, columns: times.columns.slice(0, -1) }, some));
    const changed = rows.flatMap((row) => {
      const atMs = latest.get(String(row.id)) ?? 0;
      // An update may be sent as an insert that meets the stored row, so it needs a value for each NOT NULL column.
      return atMs > Number(row.changed_ms) ? [cellsOf(times, { ...row, changed_ms: atMs, taken_lines: '' })] : [];
    });
    if (changed.length > 0) await connection.run(flavor.update(times, changed));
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
  list: 'entries',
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
  list: 'returned',
  fill(connection, store, rows) {
    const changes = rows.map((row): [string, number] => [String(row.deduction_id), Number(row.created_ms)]);
    return noteChanges(connection, store, changes);
  },
};
