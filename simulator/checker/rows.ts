// Compares what a commit has left in the tables with the model. It reads the rows by their columns alone.
import type { Row } from '../../dist/db/connection.js';
import type { Storage, Transaction } from '../database/storage.js';
import { agrees } from './model.js';
import { itemOf, type Level, type Levels, levelAt, type Timeline } from './timeline.js';

const nameOf = ({ sku, location }: Row): string => `${sku}@${location}`;
const show = JSON.stringify;

export function itemProblem(storage: Storage, levels: Levels): string | undefined {
  const rows = storage.committed('items');
  if (rows.size !== levels.size) return `There are ${rows.size} items, and should be ${levels.size}`;
  for (const row of rows.values()) {
    const level = levels.get(nameOf(row));
    const stored = {
      version: row.version,
      available: row.available,
      held: row.held,
      floor: row.floor_at,
      lowAt: row.low_at,
    };
    if (!level || !agrees(itemOf(level), stored))
      return `${nameOf(row)} is stored as ${show(stored)}, and should be ${show(level && itemOf(level))}`;
  }
  return undefined;
}

/** The transaction's ledger rows must be exactly the movements between two states. */
export function ledgerProblem({ writes }: Transaction, before: Levels, after: Levels): string | undefined {
  let missing = 0;
  for (const [item, { version }] of after) missing += version - (before.get(item)?.version ?? 0);
  for (const row of writes.get('movements')?.values() ?? []) {
    if (!row) return 'A ledger row was deleted';
    const entries: [kind: string, ref: string, available: number, held: number][] = JSON.parse(String(row.entries));
    const last = Number(row.version) + entries.length - 1;
    let level: Level | undefined = levelAt(after.get(nameOf(row)), last);
    let fits = level?.version === last && level.available === row.available_after && level.held === row.held_after;
    for (const [kind, ref, available, held] of entries.reverse()) {
      const entry = level?.entry;
      fits &&= entry?.kind === kind && entry.ref === ref && entry.available === available && entry.held === held;
      level = level?.before;
    }
    fits &&= (level?.available ?? 0) === row.available_before && (level?.held ?? 0) === row.held_before;
    if (!fits) return `This ledger row is not what its commands asked for: ${show(row)}`;
    missing -= entries.length;
  }
  return missing === 0 ? undefined : `The ledger is ${missing} movements short of its commands`;
}

export function deductionProblem(storage: Storage, timeline: Timeline, id: string): string | undefined {
  const [row, order] = [storage.committed('deductions').get(id), timeline.orderAt(id)?.order];
  const taken: [sku: string, location: string, quantity: number, returned: number][] = JSON.parse(
    String(row?.taken_lines ?? '[]'),
  );
  const stored = [
    row?.state,
    ...taken.map(([sku, at, quantity, returned]) => `${sku}@${at} ${quantity}-${returned}`),
  ].join();
  const lines = (order?.lines ?? []).map(
    ({ item, units }) => `${item} ${units.length}-${units.filter(({ place }) => place === 'returned').length}`,
  );
  const expected = [order?.state, ...lines].join();
  return stored === expected ? undefined : `${id} is stored as ${stored}, and should be ${expected}`;
}
