// Rows to records and back. Cells are in the column order of tables.ts.
import type { Row } from '../db/connection.js';
import { type ItemKey, pairKey } from '../rules/commands.js';
import type { JournalRecord } from '../rules/fold.js';
import type { DeductionState } from '../rules/results.js';
import type { ChangeRecord, DeductionRecord, ItemRecord, ReturnRecord } from '../rules/unit-of-work.js';
import type { Cells } from './flavors/flavor.js';

/** MySQL gives a name as its bytes, which `String` reads as UTF-8. */
export const textOrNull = (cell: unknown): string | null => (cell === null ? null : String(cell));

export function toItemKey(row: Row): ItemKey {
  const [sku, location] = [String(row.sku), String(row.location)];
  return { key: pairKey(sku, location), sku, location };
}

export const itemKeyCells = ({ sku, location }: ItemKey): Cells => [sku, location];

export function toItem(row: Row): ItemRecord {
  const { key, sku, location } = toItemKey(row);
  return {
    key,
    sku,
    location,
    available: Number(row.available),
    held: Number(row.held),
    version: Number(row.version),
    issued: Number(row.issued),
    countedVersion: Number(row.counted_version),
    epoch: textOrNull(row.epoch),
    stored: true,
  };
}

export function itemCells({
  sku,
  location,
  available,
  held,
  version,
  issued,
  countedVersion,
  epoch,
}: ItemRecord): Cells {
  return [sku, location, available, held, version, issued, countedVersion, epoch];
}

type StoredLine = [sku: string, location: string, quantity: number, returned: number, serial: number, limit?: number];

export function toDeduction(row: Row): DeductionRecord {
  const state = String(row.state) as DeductionState;
  const stored = JSON.parse(String(row.taken)) as StoredLine[];
  return {
    id: String(row.id),
    state,
    owner: textOrNull(row.owner),
    createdMs: Number(row.created_ms),
    expiresMs: row.expires_ms === null ? null : Number(row.expires_ms),
    lines: stored.map(([sku, location, quantity, returned, serial, ownerLimit = null]) => {
      return { key: pairKey(sku, location), sku, location, quantity, ownerLimit, returned, serial };
    }),
    storedState: state,
  };
}

export function deductionCells({ id, owner, createdMs, expiresMs, state, lines }: DeductionRecord): Cells {
  const stored = lines.map(
    ({ sku, location, quantity, returned, serial, ownerLimit }): StoredLine =>
      ownerLimit === null
        ? [sku, location, quantity, returned, serial]
        : [sku, location, quantity, returned, serial, ownerLimit],
  );
  return [id, owner, createdMs, expiresMs, state, JSON.stringify(stored)];
}

export function holdCells({ id, owner, expiresMs, lines }: DeductionRecord): Cells[] {
  return lines.map(({ sku, location }) => [expiresMs, id, sku, location, owner]);
}

export function toReturn(row: Row): ReturnRecord {
  const stored = JSON.parse(String(row.returned)) as [string, string, number][];
  return {
    deductionId: String(row.deduction_id),
    id: String(row.id),
    restock: row.restock === 1,
    createdMs: Number(row.created_ms),
    lines: stored.map(([sku, location, quantity]) => ({ key: pairKey(sku, location), sku, location, quantity })),
  };
}

export function returnCells({ deductionId, id, restock, createdMs, lines }: ReturnRecord): Cells {
  const stored = lines.map(({ sku, location, quantity }) => [sku, location, quantity]);
  return [deductionId, id, Number(restock), createdMs, JSON.stringify(stored)];
}

export function toChange(row: Row): ChangeRecord {
  return {
    kind: String(row.kind) as ChangeRecord['kind'],
    id: String(row.id),
    digest: String(row.digest),
    reason: textOrNull(row.reason),
    createdMs: Number(row.created_ms),
  };
}

export function changeCells({ kind, id, digest, reason, createdMs }: ChangeRecord): Cells {
  return [kind, id, digest, reason, createdMs];
}

export function toJournal(row: Row): JournalRecord {
  return {
    ...toItemKey(row),
    serial: Number(row.serial),
    atMs: Number(row.at_ms),
    sales: JSON.parse(String(row.sales)),
  };
}

export function journalCells({ sku, location, serial, atMs, sales }: JournalRecord): Cells {
  return [sku, location, serial, atMs, JSON.stringify(sales)];
}
