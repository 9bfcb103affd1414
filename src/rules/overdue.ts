// Nobody is refused for units that an overdue hold has, so some refusals stand only once those holds are released.
import type { Command, Decision } from './decide.js';
import { itemKeyOf } from './keys.js';
import type { UnitOfWork } from './unit-of-work.js';

/** Where to look for overdue holds: of these SKUs for anyone, and of those SKUs for those owners. */
export interface HoldSearch {
  skus: Set<string>;
  ownedSkus: Set<string>;
  owners: Set<string>;
}

export const emptySearch = (): HoldSearch => ({ skus: new Set(), ownedSkus: new Set(), owners: new Set() });

/** Whether releasing overdue holds could change this refusal. If so, adds where they would be to `search`. */
export function mayYieldToExpiry(unit: UnitOfWork, command: Command, decision: Decision, search: HoldSearch): boolean {
  if (decision.ok || (decision.code !== 'owner_limit' && decision.code !== 'insufficient_stock')) return false;
  const subject =
    command.type === 'deduct'
      ? command
      : command.type === 'amend'
        ? unit.deductions.get(command.deductionId)
        : undefined;
  if (decision.code === 'owner_limit') {
    for (const { sku } of decision.limits) search.ownedSkus.add(sku);
    if (subject?.owner) search.owners.add(subject.owner);
    return true;
  }
  const from = subject?.details?.from;
  // Where one location must serve the cart, a hold on any of its SKUs may be what rules a location out.
  const never = subject?.details?.split === 'never' && command.type === 'deduct';
  const suspects = never ? command.lines : decision.shortages;
  // A later command of the batch may have released the hold since, so it is enough that there ever was one.
  const withHolds = suspects.filter(({ sku, location }) =>
    [location, ...(from ?? [])].some((candidate) => unit.everHeld(itemKeyOf({ sku, location: candidate }))),
  );
  for (const { sku } of withHolds) search.skus.add(sku);
  return withHolds.length > 0;
}
