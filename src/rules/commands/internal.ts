// The commands that only the engine sends.
import type { ItemKey } from '../keys.js';
import { expireIfOverdue } from '../shared/lifecycle.js';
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

export const INTERNAL_COMMANDS = { expire, fold };
