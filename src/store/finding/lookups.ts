// The rows by which deductions are found. They are only hints: a reader checks each against the deduction itself.
//
// A rush must not pay for an index entry per filter. So one packed row lists a whole transaction's deductions by time,
// a SKU's deductions are found in its ledger, and open holds in their own table. Only owners and the rarer states get a
// row for each deduction.
import type { Row } from '../../db/connection.js';
import { digestOf } from '../../rules/keys.js';
import type { DeductionRecord } from '../../rules/records.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import type { Cells } from '../tables.js';
import { packIds, unpackIds } from './id-list.js';

export type LookupKind = 'time' | 'sku' | 'owner' | 'state';

/** A deduction's place in a listing. */
export interface DeductionRef {
  createdMs: number;
  id: string;
}

export const isUnshipped = ({ state, lines }: DeductionRecord): boolean =>
  state === 'confirmed' && lines.some(({ held }) => held > 0);

const stateName = (deduction: DeductionRecord): string | null => {
  const { state } = deduction;
  return state === 'cancelled' || state === 'expired' ? state : isUnshipped(deduction) ? 'unshipped' : null;
};

/** The rows that are a deduction's alone. Each has the id as its tag, and no list. */
export function ownLookups(deduction: DeductionRecord): Cells[] {
  const { id, owner, createdMs } = deduction;
  const state = stateName(deduction);
  const rows: Cells[] = [];
  if (owner !== null) rows.push(['owner', owner, createdMs, id, null]);
  if (state !== null) rows.push(['state', state, createdMs, id, null]);
  return rows;
}

/** Gathers ids into one row for each name and millisecond. */
export class PackedLookups {
  private readonly groups = new Map<string, Map<number, string[]>>();

  constructor(private readonly kind: 'time' | 'sku') {}

  add(name: string, createdMs: number, id: string): void {
    let byTime = this.groups.get(name);
    if (!byTime) {
      byTime = new Map();
      this.groups.set(name, byTime);
    }
    if (!byTime.get(createdMs)?.push(id)) byTime.set(createdMs, [id]);
  }

  /** Rows with the same key have the same content, so writing one again may be skipped. */
  rows(): Cells[] {
    return [...this.groups].flatMap(([name, byTime]) =>
      Array.from(byTime, ([createdMs, ids]): Cells => {
        if (ids.length === 1) return [this.kind, name, createdMs, ids[0] as string, null];
        // A deduction is in one row by time, but may be in several of a SKU. No id starts with a space.
        const tag = this.kind === 'time' ? (ids[0] as string) : ` ${digestOf([ids])}`;
        return [this.kind, name, createdMs, tag, packIds(ids)];
      }),
    );
  }
}

export function toRefs(row: Row): DeductionRef[] {
  const ids = row.ids === null ? [String(row.tag)] : unpackIds(String(row.ids));
  return ids.map((id) => ({ createdMs: Number(row.created_ms), id }));
}

const missingFrom = (others: Cells[], rows: Cells[]): Cells[] =>
  rows.filter((row) => !others.some(([kind, name]) => kind === row[0] && name === row[1]));

/**
 * What a unit of work adds to the lookups, and removes from them. A row that is `added` may be there already. A `fresh`
 * one belongs to a deduction made just now, so it can go in by a plain insert, which costs PostgreSQL far less.
 */
export function changedLookups(unit: UnitOfWork): Record<'fresh' | 'added' | 'removed', Cells[]> {
  const [fresh, added, removed]: [Cells[], Cells[], Cells[]] = [[], [], []];
  const byTime = new PackedLookups('time');
  for (const [deduction, stored] of unit.changedDeductions) {
    if (!stored) byTime.add('', deduction.createdMs, deduction.id);
    if (deduction.owner === (stored?.owner ?? null) && stateName(deduction) === (stored && stateName(stored))) continue;
    if (!stored && deduction.createdMs === unit.nowMs) {
      fresh.push(...ownLookups(deduction));
      continue;
    }
    const [now, before] = [ownLookups(deduction), stored ? ownLookups(stored) : []];
    added.push(...missingFrom(before, now));
    removed.push(...missingFrom(now, before));
  }
  return { fresh, added: added.concat(byTime.rows()), removed };
}

/**
 * A SKU's deductions that its ledger does not give in the order of their creation: those that an amendment brought to
 * it, and those that reached it after a later one, through the cache tier or a clock that was set back.
 */
export function outOfOrderLookups(unit: UnitOfWork): Cells[] {
  const bySku = new PackedLookups('sku');
  for (const { kind, item, serial, deductionId, atMs, orderMs } of unit.movements) {
    if (serial === null || deductionId === null || (kind !== 'amend' && orderMs === atMs)) continue;
    bySku.add(item.sku, unit.deductions.get(deductionId)?.createdMs ?? atMs, deductionId);
  }
  return bySku.rows();
}

/** Finds these deductions by SKU without the ledger: for those of format 1, and those that outlive their movements. */
export function skuLookups(deductions: readonly DeductionRecord[]): Cells[] {
  const bySku = new PackedLookups('sku');
  for (const { id, createdMs, lines } of deductions) {
    for (const sku of new Set(lines.map((line) => line.sku))) bySku.add(sku, createdMs, id);
  }
  return bySku.rows();
}

/** All the lookups of deductions that format 1 stored. Writing them again with `claim` changes nothing. */
export function backfillLookups(deductions: readonly DeductionRecord[]): Cells[] {
  const byTime = new PackedLookups('time');
  for (const { id, createdMs } of deductions) byTime.add('', createdMs, id);
  return [...byTime.rows(), ...skuLookups(deductions), ...deductions.flatMap(ownLookups)];
}
