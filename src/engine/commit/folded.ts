import { fold, type JournalRecord } from '../../rules/fold.js';
import type { UnitOfWork } from '../../rules/unit-of-work.js';
import { type Loaded, unitOf } from '../../store/load.js';
import type { Context } from '../context.js';

/** A unit of work of exact balances: whatever the cache tier sold is folded in first. */
export function foldedUnit(loaded: Loaded, journals: Map<string, JournalRecord[]>): UnitOfWork {
  const unit = unitOf(loaded);
  for (const [key, journal] of journals) {
    const item = unit.items.get(key);
    if (item) fold(unit, item, journal);
  }
  return unit;
}

/** Raises the alarm for a saved unit of work in which the cache tier had sold more than there was. */
export function reportShortfalls({ logger, totals }: Context, unit: UnitOfWork): void {
  for (const { kind, item, ref, availableBefore, availableAfter } of unit.movements) {
    if (kind !== 'shortfall') continue;
    const units = availableAfter - availableBefore;
    totals.cacheShortfall += units;
    logger.error(
      { sku: item.sku, location: item.location, deductionId: ref, units },
      'The cache tier sold units that were not there. Was its Redis entry or the item edited by hand?',
    );
  }
}
