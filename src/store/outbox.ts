// Every transaction that writes inserts one outbox row, which says what it did. The feed is made from these rows.
import type { Sql } from '../db/sql.js';
import type { ItemRecord } from '../rules/records.js';
import { isLow, sellable } from '../rules/shared/levels.js';
import type { UnitOfWork } from '../rules/unit-of-work.js';
import type { Cells } from './flavors/flavor.js';
import type { Store } from './store.js';

/** Names one try at a commit. No two tries, of any process, have the same id. */
export interface CommitId {
  id: string;
  atMs: number;
}

/** An item as the transaction left it, and whether it was sellable and low before. */
export type OutboxItem = [
  sku: string,
  location: string,
  available: number,
  held: number,
  version: number,
  floor: number,
  lowAt: number | null,
  wasSellable: 0 | 1,
  wasLow: 0 | 1,
];

export type OutboxBody = [items: OutboxItem[], expiredDeductionIds: string[]];

function outboxItem(
  { sku, location, available, held, version, floor, lowAt }: ItemRecord,
  before: ItemRecord,
): OutboxItem {
  return [sku, location, available, held, version, floor, lowAt, sellable(before) > 0 ? 1 : 0, isLow(before) ? 1 : 0];
}

export function outboxBody(unit: UnitOfWork): OutboxBody {
  const [items, expired]: OutboxBody = [[], []];
  for (const [item, before] of unit.changedItems)
    if (item.version > before.version) items.push(outboxItem(item, before));
  for (const [{ id, state }, stored] of unit.changedDeductions) {
    if (state === 'expired' && stored?.state === 'held') expired.push(id);
  }
  return [items, expired];
}

export const outboxCells = ({ id, atMs }: CommitId, body: OutboxBody): Cells => [id, atMs, JSON.stringify(body)];

/**
 * Settles commits that are in doubt, by taking their outbox rows' keys. A commit that is still under way is waited for,
 * and one that has not reached its row yet will fail on it. So once this is committed, each has landed or never will.
 * The rows that it leaves have no body, and must outlive any statement that could still be on its way to the server.
 */
export function fenceStatements({ flavor, tables }: Store, commits: CommitId[]): Sql[] {
  return flavor.claim(
    tables.outbox,
    commits.map(({ id, atMs }) => [id, atMs, null]),
  );
}
