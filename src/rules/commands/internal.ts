// The commands that only the engine sends.
import type { ItemKey } from '../keys.js';
import { currentDeduction, expireIfOverdue, isOpen, stillOut } from '../shared/lifecycle.js';
import type { Behaviour } from './definition.js';

/** Releases a hold if it is overdue. */
const expire: Behaviour<{ type: 'expire'; deductionId: string }> = {
  lock: ({ deductionId }, locks) => void locks.deductionIds.add(deductionId),
  decide(unit, { deductionId }) {
    const deduction = unit.deductions.get(deductionId);
    return { ok: true, replayed: !(deduction && expireIfOverdue(unit, deduction)) };
  },
};

/** Only locks items, which folds whatever the cache tier has sold of them into their rows. */
const fold: Behaviour<{ type: 'fold'; lines: readonly ItemKey[] }> = {
  lock: ({ lines }, locks) => locks.addLines(lines),
  decide: () => ({ ok: true, replayed: false }),
};

/** Takes an owner's name and the metadata off one deduction, which then no longer counts in the owner's totals. */
const forget: Behaviour<{ type: 'forget'; deductionId: string; owner: string }> = {
  lock: ({ deductionId }, locks) => void locks.deductionIds.add(deductionId),
  footprint: (_command, { lines, owner }) => ({ lines, owner }),
  decide(unit, { deductionId, owner }) {
    const deduction = currentDeduction(unit, deductionId);
    if (deduction?.owner !== owner) return { ok: true, replayed: true };
    unit.edit(deduction);
    if (isOpen(deduction)) for (const line of deduction.lines) unit.own(owner, line.sku, -stillOut(line));
    deduction.owner = null;
    deduction.details = { ...deduction.details, metadata: undefined, ownerForgotten: true };
    return { ok: true, replayed: false };
  },
};

export const INTERNAL_COMMANDS = { expire, fold, forget };
