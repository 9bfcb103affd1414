import { closed, name } from '../fields.js';
import { refuse } from '../refusals.js';
import type { DeductionResult } from '../results.js';
import { onHand } from '../shared/levels.js';
import { causeOf, currentDeduction, refusalIfAbsent, refusalIfEnded, shipsLater } from '../shared/lifecycle.js';
import { amountOf } from '../shared/parts.js';
import { succeed } from '../views.js';
import type { CommandDefinition } from './definition.js';

export interface ConfirmRequest {
  id: string;
}

export interface Confirm {
  type: 'confirm';
  deductionId: string;
}

export const confirm: CommandDefinition<ConfirmRequest, Confirm, DeductionResult> = {
  summary: 'Turn a hold into a sale',
  role: 'write',
  route: { path: '/v1/deductions/{id}/confirm', pathField: 'id' },
  answer: 'DeductionSuccess',
  schema: closed<ConfirmRequest>({ id: name }),

  parse: ({ id }) => ({ type: 'confirm', deductionId: id }),
  lock: ({ deductionId }, locks) => void locks.deductionIds.add(deductionId),
  footprint: (_command, { state, lines }) => (state === 'held' ? { lines, owner: null } : undefined),

  decide(unit, { deductionId }) {
    const deduction = currentDeduction(unit, deductionId);
    if (!deduction) return refuse({ code: 'unknown_deduction' });
    if (deduction.state === 'confirmed') return succeed(deduction, true);
    const held = deduction.lines.filter((line) => line.held > 0);
    const staysHeld = shipsLater(deduction);
    const leaving = staysHeld ? [] : held.map((line) => amountOf(line, line.held));
    const refusal = refusalIfEnded(deduction) ?? refusalIfAbsent(unit, leaving, onHand);
    if (refusal) return refusal;

    const cause = causeOf(unit, deduction, 'confirm', deductionId);
    unit.edit(deduction);
    for (const line of held) {
      unit.move(unit.item(line), cause, 0, staysHeld ? 0 : -line.held);
      if (!staysHeld) line.held = 0;
    }
    deduction.state = 'confirmed';
    return succeed(deduction, false);
  },
};
