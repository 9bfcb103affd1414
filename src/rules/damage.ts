// Rows that contradict one another, or that no whole command writes. Release 394b163 could leave both behind, when a
// caller's transaction ended in the middle of `within`.
import { CorruptError, CorruptItemError } from './errors.js';
import { pairKey } from './keys.js';
import type { LockSet } from './lock-set.js';
import type { DeductionRecord } from './records.js';
import { shipsLater } from './shared/lifecycle.js';
import type { UnitOfWork } from './unit-of-work.js';

const quoted = JSON.stringify;
const LEFT_OVER = 'its row is a placeholder that an interrupted command left';

export const isPlaceholder = ({ createdMs }: { createdMs: number }): boolean => createdMs === -1;

/** A placeholder that was cancelled later does the work of any other cancelled id. */
export const isPlaceholderDeduction = (deduction: DeductionRecord): boolean =>
  isPlaceholder(deduction) && deduction.lines.length === 0 && deduction.state !== 'cancelled';

export function hasPossibleState({ state, expiresMs, lines }: DeductionRecord): boolean {
  if (lines.length === 0) return state === 'cancelled';
  const wasHold = expiresMs !== null;
  return state === 'confirmed' || state === 'cancelled' || (wasHold && (state === 'held' || state === 'expired'));
}

export const unreadableDeduction = (id: string): CorruptError =>
  new CorruptError(`deduction ${quoted(id)}`, 'one of its rows cannot be read');

export function damageOfDeduction(deduction: DeductionRecord): CorruptError | undefined {
  if (hasPossibleState(deduction)) return undefined;
  const damage = isPlaceholder(deduction) ? LEFT_OVER : `it cannot be in the state ${quoted(deduction.state)}`;
  return new CorruptError(`deduction ${quoted(deduction.id)}`, damage);
}

/** Whether any row of a unit of work is damaged. Only then is each of its commands looked at. */
export function hasDamage(unit: UnitOfWork): boolean {
  if (unit.damagedItems || unit.unreadable) return true;
  for (const deduction of unit.deductions.values()) if (!hasPossibleState(deduction)) return true;
  for (const { quantity } of unit.owned.values()) if (quantity < 0) return true;
  return [...unit.returns.values(), ...unit.changes.values()].some(isPlaceholder);
}

/** The first damage among the rows that one command needs. */
export function damageAmong(unit: UnitOfWork, locks: LockSet): CorruptError | undefined {
  for (const key of locks.items.keys()) if (unit.damagedItems?.has(key)) return unit.damagedItems.get(key);
  for (const id of locks.deductionIds) {
    const deduction = unit.deductions.get(id);
    const damage = unit.unreadable?.get(id) ?? (deduction && damageOfDeduction(deduction));
    if (damage) return damage;
  }
  for (const [sku, owner] of locks.owned.values()) {
    if (unit.ownedBy(owner, sku) < 0) return new CorruptError(`owner's total of ${quoted(sku)}`, 'it is below 0');
  }
  for (const [deductionId, id] of locks.returns.values()) {
    const earlier = unit.returns.get(pairKey(deductionId, id));
    if (earlier && isPlaceholder(earlier)) return new CorruptError(`return ${quoted(id)}`, LEFT_OVER);
  }
  for (const [kind, id] of locks.changes.values()) {
    const earlier = unit.changes.get(pairKey(kind, id));
    if (earlier && isPlaceholder(earlier)) return new CorruptError(`${kind} ${quoted(id)}`, LEFT_OVER);
  }
  return undefined;
}

/** Throws unless a deduction's items exist, and hold the units that it says they do. */
export function checkItemsOf(unit: UnitOfWork, deduction: DeductionRecord): void {
  for (const line of deduction.lines) {
    const { held, heldToShip } = unit.item(line);
    const room = shipsLater(deduction) ? heldToShip : held - heldToShip;
    if (line.held > room) {
      throw new CorruptItemError(
        line,
        `deduction ${quoted(deduction.id)} holds ${line.held} of it, but its row has ${room} held`,
      );
    }
  }
}
