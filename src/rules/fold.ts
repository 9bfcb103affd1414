import type { ItemKey } from './keys.js';
import type { ItemRecord } from './records.js';
import type { UnitOfWork } from './unit-of-work.js';

/** One transaction's deductions of one item through the cache tier. Their units are numbered on from `serial`. */
export interface JournalRecord extends ItemKey {
  serial: number;
  atMs: number;
  sales: [deductionId: string, quantity: number][];
}

/**
 * Writes an item's journal into its balance and its ledger, and ends its epoch.
 * Units that were sold and were not there enter as a `shortfall`, which keeps the item usable.
 */
export function fold(unit: UnitOfWork, item: ItemRecord, journal: JournalRecord[]): void {
  for (const { serial, atMs, sales } of journal.toSorted((first, second) => first.serial - second.serial)) {
    let last = serial - 1;
    for (const [id, quantity] of sales) {
      const missing = quantity - item.available;
      if (missing > 0) {
        unit.move(item, { kind: 'shortfall', ref: id, deductionId: null, atMs }, missing, 0);
      }
      unit.move(item, { kind: 'deduct', ref: id, deductionId: id, atMs }, -quantity, 0, last + 1);
      last += quantity;
    }
  }
  unit.touch(item);
  item.epoch = null;
}
