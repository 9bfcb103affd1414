import { invalid } from '../check.js';
import * as field from '../fields.js';
import { closed, optional } from '../fields.js';
import { digestOf } from '../keys.js';
import type { DeductionRecord, StepLine, TakenLine } from '../records.js';
import { refuse } from '../refusals.js';
import type { DeductionResult, Refusal } from '../results.js';
import { type Allocation, allocate } from '../shared/allocation.js';
import {
  type CartLine,
  candidatesOf,
  cartOf,
  checkSpread,
  contentOf,
  type DeductLine,
  refusalIfHoarded,
  refusalIfOverLimit,
  refusalIfTooMany,
  refusalIfUnknown,
  requestDigestOf,
} from '../shared/cart.js';
import { differenceOf } from '../shared/difference.js';
import { takeable } from '../shared/levels.js';
import {
  causeOf,
  currentDeduction,
  recordStep,
  refusalIfEnded,
  refusalIfFull,
  repeatedStep,
  shipsLater,
} from '../shared/lifecycle.js';
import { amountOf, amountsOfParts } from '../shared/parts.js';
import { addUnits, cutUnits } from '../shared/serials.js';
import type { UnitOfWork } from '../unit-of-work.js';
import type { CommandDefinition } from './definition.js';

export interface AmendRequest {
  id: string;
  deductionId: string;
  /** The whole new cart, with shipped and returned units. Only the difference is checked and moved. */
  lines?: readonly DeductLine[];
  /** Restart the hold from now. */
  holdSeconds?: number;
  /** Refuse, with `revision_mismatch`, if the deduction is at another revision. */
  ifRevision?: number;
}

export interface Amend {
  type: 'amend';
  deductionId: string;
  id: string;
  asked: DeductLine[] | undefined;
  holdSeconds: number | null;
  ifRevision: number | null;
}

/** A change of lines that has passed every check. */
interface Plan extends Allocation {
  cuts: Map<TakenLine, number>;
  /** The owner's limit for each SKU that has one. */
  limits: Map<string, number>;
}

export const amend: CommandDefinition<AmendRequest, Amend, DeductionResult> = {
  summary: "Change a deduction's lines or restart its hold, all or nothing",
  role: 'write',
  route: {
    path: '/v1/deductions/{deductionId}/amendments',
    pathField: 'deductionId',
    creates: true,
    example: { id: 'change-1', lines: [{ sku: 'mug', quantity: 3 }], holdSeconds: 600 },
  },
  answer: 'DeductionSuccess',
  schema: closed<AmendRequest>({
    id: field.name,
    deductionId: field.name,
    lines: optional(field.linesOf<DeductLine>({ quantity: field.quantity, ownerLimit: optional(field.whole(0)) })),
    holdSeconds: optional(field.holdSeconds),
    ifRevision: optional(field.whole(1)),
  }),

  parse({ id, deductionId, lines, holdSeconds = null, ifRevision = null }) {
    if (!lines && holdSeconds === null) throw invalid('lines', 'is required where there is no holdSeconds');
    // The cart's form depends on the deduction, but limits that contradict one another can be refused now.
    if (lines) cartOf(lines, false);
    return { type: 'amend', deductionId, id, asked: lines?.map((line) => ({ ...line })), holdSeconds, ifRevision };
  },

  lock: ({ deductionId, id }, locks) => locks.addStep(deductionId, 'amend', id),

  footprint({ asked = [] }, { lines, owner, details }) {
    const cart = cartOf(asked, details?.from !== undefined);
    checkSpread(cart, details?.from);
    return { lines: [...lines, ...candidatesOf(cart, details?.from)], owner };
  },

  decide(unit, command) {
    const { type, deductionId, id, asked, holdSeconds, ifRevision } = command;
    const deduction = currentDeduction(unit, deductionId);
    if (!deduction) return refuse({ code: 'unknown_deduction' });
    const cart = asked && cartOf(asked, deduction.details?.from !== undefined);
    const step = { type, id, digest: digestOf([...contentOf(cart ?? []), [{ holdSeconds, ifRevision }]]) };
    const answer = repeatedStep(unit, deduction, step) ?? refusalIfEnded(deduction);
    if (answer) return answer;
    const revision = deduction.details?.revision ?? 1;
    if (holdSeconds !== null && deduction.state === 'confirmed') return refuse({ code: 'confirmed' });
    if (ifRevision !== null && ifRevision !== revision) return refuse({ code: 'revision_mismatch', revision });
    const plan = cart && planOf(unit, deduction, cart);
    if (plan && 'ok' in plan) return plan;

    unit.edit(deduction);
    deduction.details = { ...deduction.details, digest: requestDigestOf(deduction), revision: revision + 1 };
    const expiresMs = holdSeconds === null ? null : unit.nowMs + holdSeconds * 1000;
    deduction.expiresMs = expiresMs ?? deduction.expiresMs;
    return recordStep(unit, deduction, step, { lines: plan ? apply(unit, deduction, id, plan) : [], expiresMs });
  },
};

const staysOnShelf = (deduction: DeductionRecord): boolean => deduction.state === 'held' || shipsLater(deduction);

function planOf(unit: UnitOfWork, deduction: DeductionRecord, cart: CartLine[]): Plan | Refusal {
  const { owner, details } = deduction;
  if (owner === null && !details?.ownerForgotten && cart.some(({ ownerLimit }) => ownerLimit !== null)) {
    throw invalid('lines', 'cannot have an ownerLimit, since the deduction has no owner');
  }
  const limits = new Map<string, number>();
  for (const { sku, ownerLimit } of [...deduction.lines, ...cart]) if (ownerLimit !== null) limits.set(sku, ownerLimit);
  const { growth, cuts, excess } = differenceOf(deduction, cart);
  const [cut, shipLater] = [amountsOfParts(cuts), shipsLater(deduction)];
  const from = details?.chosen === undefined ? details?.from : [details.chosen];
  const split = details?.split === 'never' ? 'never' : 'allow';
  const allocation = allocate(unit.items, growth, { from, split, shipLater });
  const { lines, shortages } = allocation;
  const claims = [...growth, ...cut.map((line) => amountOf(line, -line.quantity))].map((line) => ({
    ...line,
    ownerLimit: limits.get(line.sku) ?? null,
  }));
  return (
    refusalIfUnknown(unit, growth, details?.from) ??
    (excess.length > 0 ? refuse({ code: 'exceeds_deducted', lines: excess }) : undefined) ??
    refusalIfOverLimit(unit, owner, claims) ??
    refusalIfTooMany(unit, lines, (line) => line.quantity <= takeable(unit.item(line), shipLater)) ??
    refusalIfFull(unit, staysOnShelf(deduction) ? [] : cut) ??
    (shortages.length > 0 ? refuse({ code: 'insufficient_stock', shortages }) : undefined) ??
    refusalIfHoarded(unit, owner, claims) ?? { ...allocation, cuts, limits }
  );
}

/** Moves the difference, and gives it. */
function apply(unit: UnitOfWork, deduction: DeductionRecord, id: string, plan: Plan): StepLine[] {
  const cause = causeOf(unit, deduction, 'amend', id);
  const byKey = new Map(deduction.lines.map((line) => [line.key, line]));
  const changes: StepLine[] = [];
  const change = (line: TakenLine, delta: number, serial: number | null): void => {
    const heldDelta = staysOnShelf(deduction) ? delta : 0;
    unit.move(unit.item(line), cause, -delta, heldDelta, serial);
    unit.own(deduction.owner, line.sku, delta);
    line.held += heldDelta;
  };
  for (const [line, quantity] of plan.cuts) {
    changes.push({ ...amountOf(line, -quantity), cut: cutUnits(line, quantity) });
    change(line, -quantity, null);
  }
  for (const added of plan.lines) {
    const serial = unit.item(added).issued + 1;
    const empty = { ...amountOf(added, 0), ownerLimit: null, returned: 0, held: 0, shipped: 0, serial, serials: null };
    const line = byKey.get(added.key) ?? empty;
    byKey.set(line.key, line);
    addUnits(line, serial, added.quantity);
    changes.push(amountOf(line, added.quantity));
    change(line, added.quantity, serial);
  }
  deduction.lines = [...byKey.values()].filter(({ quantity }) => quantity > 0);
  for (const line of deduction.lines) line.ownerLimit = plan.limits.get(line.sku) ?? null;
  if (plan.chosen !== undefined) deduction.details = { ...deduction.details, chosen: plan.chosen };
  return changes;
}
