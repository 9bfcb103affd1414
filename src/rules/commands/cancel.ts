import { closed, flag, name, optional } from '../fields.js';
import type { DeductionRecord } from '../records.js';
import { refuse } from '../refusals.js';
import type { DeductionResult } from '../results.js';
import { currentDeduction, isOpen, refusalIfFull, release, stillOut } from '../shared/lifecycle.js';
import { amountOf } from '../shared/parts.js';
import type { UnitOfWork } from '../unit-of-work.js';
import { succeed } from '../views.js';
import type { CommandDefinition } from './definition.js';

export interface CancelRequest {
  id: string;
  /** Refuse, with `confirmed`, if the deduction is confirmed. */
  ifHeld?: boolean;
}

export interface Cancel {
  type: 'cancel';
  deductionId: string;
  ifHeld: boolean;
}

export const cancel: CommandDefinition<CancelRequest, Cancel, DeductionResult> = {
  summary: 'Give back all that is still out, and refuse the deduction if it arrives later',
  role: 'write',
  route: { path: '/v1/deductions/{id}/cancel', pathField: 'id' },
  answer: 'DeductionSuccess',
  schema: closed<CancelRequest>({ id: name, ifHeld: optional(flag) }),

  parse: ({ id, ifHeld = false }) => ({ type: 'cancel', deductionId: id, ifHeld }),
  lock: ({ deductionId }, locks) => void locks.deductionIds.add(deductionId),
  footprint: (_command, { lines, owner }) => ({ lines, owner }),

  decide(unit, { deductionId, ifHeld }) {
    const deduction = currentDeduction(unit, deductionId);
    if (!deduction) return succeed(tombstone(unit, deductionId), false);
    if (!isOpen(deduction)) return succeed(deduction, true);
    if (ifHeld && deduction.state === 'confirmed') return refuse({ code: 'confirmed' });
    if (deduction.lines.some(({ shipped }) => shipped > 0)) return refuse({ code: 'shipped' });
    // Held units are on hand already.
    const arriving = deduction.lines.map((line) => amountOf(line, stillOut(line) - line.held));
    const refusal = refusalIfFull(unit, arriving);
    if (refusal) return refusal;
    release(unit, deduction, 'cancel');
    return succeed(deduction, false);
  },
};

/** Takes the id, so that its deduction is refused if it arrives late. */
function tombstone(unit: UnitOfWork, id: string): DeductionRecord {
  const deduction: DeductionRecord = {
    id,
    state: 'cancelled',
    owner: null,
    createdMs: unit.nowMs,
    expiresMs: null,
    changedMs: null,
    lines: [],
    details: null,
  };
  unit.add(deduction);
  return deduction;
}
