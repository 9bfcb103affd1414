// Rows to records and back. Cells are in the column order of tables.ts.
import type { Row } from '../db/connection.js';
import type { JournalRecord } from '../rules/fold.js';
import { type Amount, type ItemKey, pairKey } from '../rules/keys.js';
import type {
  ChangeRecord,
  DeductionDetails,
  DeductionRecord,
  ItemRecord,
  ReturnedLine,
  ReturnRecord,
  SerialRun,
  StepLine,
  StepRecord,
  TakenLine,
} from '../rules/records.js';
import type { DeductionState } from '../rules/results.js';
import type { Cells } from './flavors/flavor.js';

/** MySQL gives a name as its bytes, which `String` reads as UTF-8. */
export const textOrNull = (cell: unknown): string | null => (cell === null ? null : String(cell));
export const numberOrNull = (cell: unknown): number | null => (cell === null ? null : Number(cell));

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
    heldToShip: Number(row.held_to_ship),
    floor: Number(row.floor_at),
    lowAt: numberOrNull(row.low_at),
    version: Number(row.version),
    issued: Number(row.issued),
    countedVersion: Number(row.last_count_version),
    prunedVersion: Number(row.pruned_version),
    latestMs: Number(row.latest_ms),
    epoch: textOrNull(row.epoch),
    stored: true,
  };
}

export function itemCells(item: ItemRecord): Cells {
  const { sku, location, available, held, version, issued, countedVersion, epoch } = item;
  const { heldToShip, floor, lowAt, prunedVersion, latestMs } = item;
  return [
    sku,
    location,
    available,
    held,
    version,
    issued,
    countedVersion,
    epoch,
    heldToShip,
    floor,
    lowAt,
    prunedVersion,
    latestMs,
  ];
}

/**
 * Trailing cells are left out where they say nothing. Without `shipLater` a line's held units follow from the state,
 * so that a confirm need not rewrite the lines.
 */
export type StoredLine = [
  sku: string,
  location: string,
  quantity: number,
  returned: number,
  serial: number,
  ownerLimit?: number | null,
  held?: number | null,
  shipped?: number,
  serials?: SerialRun[] | null,
];

export function toLines(stored: StoredLine[], state: DeductionState): TakenLine[] {
  // The audit reads every line there is, and indexes are much quicker than destructuring.
  return stored.map((line) => ({
    key: pairKey(line[0], line[1]),
    sku: line[0],
    location: line[1],
    quantity: line[2],
    ownerLimit: line[5] ?? null,
    returned: line[3],
    held: line[6] ?? (state === 'held' ? line[2] - line[3] : 0),
    shipped: line[7] ?? 0,
    serial: line[4],
    serials: line[8] ?? null,
  }));
}

export function toDeduction(row: Row): DeductionRecord {
  const state = String(row.state) as DeductionState;
  return {
    id: String(row.id),
    state,
    owner: textOrNull(row.owner),
    createdMs: Number(row.created_ms),
    expiresMs: numberOrNull(row.expires_ms),
    changedMs: numberOrNull(row.changed_ms),
    lines: toLines(JSON.parse(String(row.taken_lines)) as StoredLine[], state),
    details: row.details === null ? null : (JSON.parse(String(row.details)) as DeductionDetails),
  };
}

export function linesCell({ lines, details }: DeductionRecord): string {
  const stored = lines.map((line): StoredLine => {
    const { sku, location, quantity, returned, serial, ownerLimit, shipped, serials } = line;
    const held = details?.shipLater ? line.held : null;
    if (serials) return [sku, location, quantity, returned, serial, ownerLimit, held, shipped, serials];
    if (held !== null) return [sku, location, quantity, returned, serial, ownerLimit, held, shipped];
    if (ownerLimit !== null) return [sku, location, quantity, returned, serial, ownerLimit];
    return [sku, location, quantity, returned, serial];
  });
  return JSON.stringify(stored);
}

export function deductionCells(deduction: DeductionRecord): Cells {
  const { id, owner, createdMs, expiresMs, state, changedMs, details } = deduction;
  return [id, createdMs, owner, expiresMs, state, linesCell(deduction), changedMs, details && JSON.stringify(details)];
}

/** The rows by which an open hold is found when it falls due. */
export function holdCells({ id, state, owner, expiresMs, lines }: DeductionRecord): Cells[] {
  return state === 'held' ? lines.map(({ sku, location }) => [expiresMs, id, sku, location, owner]) : [];
}

/** A fourth cell holds the line's `extra` field, where that says something. */
function toAmounts(cell: unknown, extra: 'elsewhere' | 'cut'): Amount[] {
  return (JSON.parse(String(cell)) as [string, string, number, unknown?][]).map(([sku, location, quantity, more]) => {
    const amount = { key: pairKey(sku, location), sku, location, quantity };
    return more === undefined ? amount : { ...amount, [extra]: more };
  });
}

function amountsCell(lines: (ReturnedLine & StepLine)[]): string {
  return JSON.stringify(
    lines.map(({ sku, location, quantity, elsewhere, cut }) => {
      const more = elsewhere || cut;
      return more ? [sku, location, quantity, more] : [sku, location, quantity];
    }),
  );
}

export function toReturn(row: Row): ReturnRecord {
  return {
    deductionId: String(row.deduction_id),
    id: String(row.id),
    restock: row.restock === 1,
    createdMs: Number(row.created_ms),
    lines: toAmounts(row.returned, 'elsewhere'),
    to: textOrNull(row.to_location),
    digest: textOrNull(row.digest),
  };
}

export function returnCells({ deductionId, id, restock, createdMs, lines, to, digest }: ReturnRecord): Cells {
  return [deductionId, id, Number(restock), createdMs, amountsCell(lines), to, digest];
}

export function toStep(row: Row): StepRecord {
  return {
    deductionId: String(row.deduction_id),
    kind: String(row.kind) as StepRecord['kind'],
    id: String(row.id),
    position: Number(row.ordinal),
    digest: String(row.digest),
    createdMs: Number(row.created_ms),
    lines: toAmounts(row.moved, 'cut'),
    expiresMs: numberOrNull(row.expires_ms),
  };
}

export function stepCells({ deductionId, kind, id, position, digest, createdMs, lines, expiresMs }: StepRecord): Cells {
  return [deductionId, kind, id, position, digest, createdMs, amountsCell(lines), expiresMs];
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
  const sales = JSON.parse(String(row.sales));
  return { ...toItemKey(row), serial: Number(row.first_serial), atMs: Number(row.at_ms), sales };
}

export function journalCells({ sku, location, serial, atMs, sales }: JournalRecord): Cells {
  return [sku, location, serial, atMs, JSON.stringify(sales)];
}
