import { closed, linesOf, name, optional, quantity } from '../fields.js';
import { digestOf } from '../keys.js';
import type { DeductionRecord } from '../records.js';
import { refuse } from '../refusals.js';
import type { QuantityLine } from '../requests.js';
import type { DeductionResult } from '../results.js';
import { cartOf, contentOf } from '../shared/cart.js';
import { shippable } from '../shared/levels.js';
import {
  causeOf,
  currentDeduction,
  recordStep,
  refusalIfAbsent,
  refusalIfEnded,
  repeatedStep,
} from '../shared/lifecycle.js';
import { amountsOfParts, type Parts, partsOf } from '../shared/parts.js';
import type { CommandDefinition } from './definition.js';

export interface ShipRequest {
  id: string;
  deductionId: string;
  /** Without lines, all that is held is shipped. */
  lines?: readonly QuantityLine[];
}

export interface Ship {
  type: 'ship';
  deductionId: string;
  id: string;
  asked: QuantityLine[] | undefined;
}

export const ship: CommandDefinition<ShipRequest, Ship, DeductionResult> = {
  summary: 'Take held units of a shipLater deduction off the shelf',
  role: 'write',
  route: {
    path: '/v1/deductions/{deductionId}/shipments',
    pathField: 'deductionId',
    creates: true,
    example: { id: 'parcel-1', lines: [{ sku: 'mug', quantity: 1 }] },
  },
  answer: 'DeductionSuccess',
  schema: closed<ShipRequest>({ id: name, deductionId: name, lines: optional(linesOf<QuantityLine>({ quantity })) }),

  parse: ({ id, deductionId, lines }) => ({
    type: 'ship',
    deductionId,
    id,
    asked: lines?.map((line) => ({ ...line })),
  }),
  lock: ({ deductionId, id }, locks) => locks.addStep(deductionId, 'ship', id),
  footprint: (_command, { lines }) => ({ lines, owner: null }),

  decide(unit, { type, deductionId, id, asked }) {
    const deduction = currentDeduction(unit, deductionId);
    if (!deduction) return refuse({ code: 'unknown_deduction' });
    const step = { type, id, digest: digestOf(contentOf(cartOf(asked ?? [], deduction.details?.from !== undefined))) };
    const answer = repeatedStep(unit, deduction, step) ?? refusalIfEnded(deduction);
    if (answer) return answer;
    if (deduction.state === 'held') return refuse({ code: 'not_confirmed' });

    const { parts, excess } = asked
      ? partsOf(deduction, asked, [({ held }) => held], 'firstLocationFirst')
      : all(deduction);
    if (excess.length > 0 || parts.size === 0) {
      const lines = excess.map(({ room, ...line }) => ({ ...line, held: room }));
      return refuse({ code: 'exceeds_held', lines }, asked ? undefined : 'The deduction holds nothing to ship');
    }
    const lines = amountsOfParts(parts);
    const refusal = refusalIfAbsent(unit, lines, shippable);
    if (refusal) return refusal;

    const cause = causeOf(unit, deduction, 'ship', id);
    unit.edit(deduction);
    for (const [line, quantity] of parts) {
      unit.move(unit.item(line), cause, 0, -quantity);
      line.held -= quantity;
      line.shipped += quantity;
    }
    return recordStep(unit, deduction, step, { lines, expiresMs: null });
  },
};

function all({ lines }: DeductionRecord): Parts {
  return { parts: new Map(lines.filter(({ held }) => held > 0).map((line) => [line, line.held])), excess: [] };
}
