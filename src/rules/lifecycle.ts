import { type Amount, type Cancel, type GiveBack, pairKey } from './commands.js';
import { QUANTITY_MAX } from './limits.js';
import { refuse, refuseItems } from './refusals.js';
import type { DeductionResult, Refusal } from './results.js';
import type { Cause, DeductionRecord, TakenLine, UnitOfWork } from './unit-of-work.js';
import { succeed } from './views.js';

export function isOverdue({ state, expiresMs }: DeductionRecord, nowMs: number): boolean {
  return state === 'held' && expiresMs !== null && expiresMs <= nowMs;
}

/** Whether it did. Every command on a deduction does this first, so none depends on when the sweep runs. */
export function expireIfOverdue(unit: UnitOfWork, deduction: DeductionRecord): boolean {
  if (!isOverdue(deduction, unit.nowMs)) return false;
  release(unit, deduction, 'expire');
  return true;
}

export function confirm(unit: UnitOfWork, id: string): DeductionResult {
  const deduction = unit.deductions.get(id);
  if (!deduction) return refuse({ code: 'unknown_deduction' });
  expireIfOverdue(unit, deduction);
  if (deduction.state === 'confirmed') return succeed(deduction, true);
  if (deduction.state !== 'held') return refuse({ code: deduction.state });
  const cause: Cause = { kind: 'confirm', ref: id, deductionId: id, atMs: unit.nowMs };
  for (const line of stillOut(deduction)) unit.move(unit.item(line), cause, 0, -line.quantity);
  deduction.state = 'confirmed';
  unit.changedDeductions.add(deduction);
  return succeed(deduction, false);
}

export function cancel(unit: UnitOfWork, { deductionId: id, ifHeld }: Cancel): DeductionResult {
  const deduction = unit.deductions.get(id);
  if (!deduction) return succeed(bar(unit, id), false);
  expireIfOverdue(unit, deduction);
  if (deduction.state === 'cancelled' || deduction.state === 'expired') return succeed(deduction, true);
  if (ifHeld && deduction.state === 'confirmed') return refuse({ code: 'confirmed' });
  const refusal = overflow(unit, deduction, stillOut(deduction));
  if (refusal) return refusal;
  release(unit, deduction, 'cancel');
  return succeed(deduction, false);
}

export function giveBack(unit: UnitOfWork, { deductionId, id, lines, restock }: GiveBack): DeductionResult {
  const deduction = unit.deductions.get(deductionId);
  if (!deduction) return refuse({ code: 'unknown_deduction' });
  expireIfOverdue(unit, deduction);
  const earlier = unit.returns.get(pairKey(deductionId, id));
  if (earlier) {
    const same = earlier.restock === restock && sameAmounts(earlier.lines, lines);
    return same ? succeed(deduction, true) : refuse({ code: 'id_reused' });
  }
  if (deduction.state === 'cancelled' || deduction.state === 'expired') return refuse({ code: deduction.state });
  const refusal = excess(deduction, lines) ?? (restock ? overflow(unit, deduction, lines) : undefined);
  if (refusal) return refusal;

  const taken = new Map(deduction.lines.map((line) => [line.key, line]));
  const cause: Cause = { kind: 'return', ref: id, deductionId, atMs: unit.nowMs };
  for (const line of lines) {
    (taken.get(line.key) as TakenLine).returned += line.quantity;
    putBack(unit, deduction, line, cause, restock);
  }
  const record = { deductionId, id, restock, createdMs: unit.nowMs, lines };
  unit.returns.set(pairKey(deductionId, id), record);
  unit.newReturns.push(record);
  unit.changedDeductions.add(deduction);
  return succeed(deduction, false);
}

/** The units that no return has covered. */
export function stillOut({ lines }: DeductionRecord): Amount[] {
  return lines
    .filter((line) => line.returned < line.quantity)
    .map(({ key, sku, location, quantity, returned }) => ({ key, sku, location, quantity: quantity - returned }));
}

const quantitiesOf = (lines: Amount[]): Map<string, number> => new Map(lines.map((line) => [line.key, line.quantity]));

function sameAmounts(first: Amount[], second: Amount[]): boolean {
  const quantities = quantitiesOf(first);
  return first.length === second.length && second.every((line) => quantities.get(line.key) === line.quantity);
}

function excess(deduction: DeductionRecord, asked: Amount[]): Refusal | undefined {
  const out = quantitiesOf(stillOut(deduction));
  const lines = asked
    .map(({ key, sku, location, quantity }) => ({ sku, location, requested: quantity, returnable: out.get(key) ?? 0 }))
    .filter(({ requested, returnable }) => requested > returnable);
  return lines.length > 0 ? refuse({ code: 'exceeds_deducted', lines }) : undefined;
}

function overflow(unit: UnitOfWork, deduction: DeductionRecord, lines: Amount[]): Refusal | undefined {
  // Held units are on hand already.
  if (deduction.state === 'held') return undefined;
  const full = lines.filter((line) => unit.item(line).available + unit.item(line).held + line.quantity > QUANTITY_MAX);
  return full.length > 0 ? refuseItems('overflow', full) : undefined;
}

function putBack(unit: UnitOfWork, deduction: DeductionRecord, line: Amount, cause: Cause, restock: boolean): void {
  unit.move(unit.item(line), cause, restock ? line.quantity : 0, deduction.state === 'held' ? -line.quantity : 0);
  unit.own(deduction.owner, line.sku, -line.quantity);
}

function release(unit: UnitOfWork, deduction: DeductionRecord, kind: 'cancel' | 'expire'): void {
  const cause: Cause = { kind, ref: deduction.id, deductionId: deduction.id, atMs: unit.nowMs };
  for (const line of stillOut(deduction)) putBack(unit, deduction, line, cause, true);
  deduction.state = kind === 'cancel' ? 'cancelled' : 'expired';
  unit.changedDeductions.add(deduction);
}

/** Takes the id, so that its deduction is refused if it arrives late. */
function bar(unit: UnitOfWork, id: string): DeductionRecord {
  const deduction: DeductionRecord = {
    id,
    state: 'cancelled',
    owner: null,
    createdMs: unit.nowMs,
    expiresMs: null,
    lines: [],
    storedState: null,
  };
  unit.deductions.set(id, deduction);
  unit.changedDeductions.add(deduction);
  return deduction;
}
