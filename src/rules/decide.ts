import { type Command, itemKeyOf } from './commands.js';
import { deduct } from './deduct.js';
import { adjust, count } from './levels.js';
import { cancel, confirm, expireIfOverdue, giveBack } from './lifecycle.js';
import type { ChangeResult, DeductionResult } from './results.js';
import type { UnitOfWork } from './unit-of-work.js';

export type Decision = ChangeResult | DeductionResult;

/** Applies one command to the unit of work. A refusal changes nothing, but for expiring a hold that was overdue. */
export function decide(unit: UnitOfWork, command: Command): Decision {
  switch (command.type) {
    case 'deduct':
      return deduct(unit, command);
    case 'adjust':
      return adjust(unit, command);
    case 'count':
      return count(unit, command);
    case 'confirm':
      return confirm(unit, command.deductionId);
    case 'cancel':
      return cancel(unit, command);
    case 'giveBack':
      return giveBack(unit, command);
    case 'expire': {
      const deduction = unit.deductions.get(command.deductionId);
      return { ok: true, replayed: !(deduction && expireIfOverdue(unit, deduction)) };
    }
    case 'fold':
      return { ok: true, replayed: false };
  }
}

/** Where to look for overdue holds: of these SKUs for anyone, and of those SKUs for those owners. */
export interface HoldSearch {
  skus: Set<string>;
  ownedSkus: Set<string>;
  owners: Set<string>;
}

export const emptySearch = (): HoldSearch => ({ skus: new Set(), ownedSkus: new Set(), owners: new Set() });

/** Whether releasing overdue holds could change this refusal. If so, adds where they would be to `search`. */
export function mayYieldToExpiry(unit: UnitOfWork, command: Command, decision: Decision, search: HoldSearch): boolean {
  if (decision.ok) return false;
  if (decision.code === 'owner_limit' && command.type === 'deduct' && command.owner !== null) {
    for (const { sku } of decision.limits) search.ownedSkus.add(sku);
    search.owners.add(command.owner);
    return true;
  }
  if (decision.code !== 'insufficient_stock') return false;
  // A later command of the batch may have released the hold since.
  const withHolds = decision.shortages.filter((line) => unit.everHeld(itemKeyOf(line)));
  for (const { sku } of withHolds) search.skus.add(sku);
  return withHolds.length > 0;
}
