import type { Amount, Deduct, Wanted } from './commands.js';
import { expireIfOverdue } from './lifecycle.js';
import { QUANTITY_MAX } from './limits.js';
import { refuse, refuseItems, shortage } from './refusals.js';
import type { DeductionResult, Refusal, Shortage } from './results.js';
import type { Cause, DeductionRecord, UnitOfWork } from './unit-of-work.js';
import { succeed } from './views.js';

export function deduct(unit: UnitOfWork, command: Deduct): DeductionResult {
  const earlier = unit.deductions.get(command.deductionId);
  if (earlier) return repeat(unit, command, earlier);
  return refusal(unit, command) ?? succeed(take(unit, command), false);
}

export function shortagesOf(lines: Amount[], availableOf: (line: Amount) => number): Shortage[] {
  return lines
    .filter((line) => line.quantity > availableOf(line))
    .map((line) => shortage(line, line.quantity, availableOf(line)));
}

function repeat(unit: UnitOfWork, command: Deduct, earlier: DeductionRecord): DeductionResult {
  if (earlier.lines.length > 0 && !sameContent(command, earlier)) return refuse({ code: 'id_reused' });
  expireIfOverdue(unit, earlier);
  const { state } = earlier;
  return state === 'cancelled' || state === 'expired' ? refuse({ code: state }) : succeed(earlier, true);
}

function sameContent(command: Deduct, earlier: DeductionRecord): boolean {
  const holdSeconds = earlier.expiresMs === null ? null : (earlier.expiresMs - earlier.createdMs) / 1000;
  const taken = new Map(earlier.lines.map((line) => [line.key, line]));
  const matches = ({ key, quantity, ownerLimit }: Wanted): boolean =>
    taken.get(key)?.quantity === quantity && taken.get(key)?.ownerLimit === ownerLimit;
  return (
    command.owner === earlier.owner &&
    command.holdSeconds === holdSeconds &&
    command.lines.length === taken.size &&
    command.lines.every(matches)
  );
}

function refusal(unit: UnitOfWork, { lines, owner }: Deduct): Refusal | undefined {
  const unknown = lines.filter((line) => !unit.items.has(line.key));
  if (unknown.length > 0) return refuseItems('unknown_sku', unknown);

  const claims = owner === null ? [] : claimsOf(unit, owner, lines);
  const limits = claims.filter(({ limit, owned, requested }) => owned + requested > limit);
  if (limits.length > 0) return refuse({ code: 'owner_limit', limits });

  const excess = lines.filter((line) => {
    const { available, issued } = unit.item(line);
    if (line.quantity > available) return line.quantity > QUANTITY_MAX;
    return issued + line.quantity > QUANTITY_MAX;
  });
  if (excess.length > 0) return refuseItems('overflow', excess);

  const shortages = shortagesOf(lines, (line) => unit.item(line).available);
  if (shortages.length > 0) return refuse({ code: 'insufficient_stock', shortages });

  // An owner's total spans locations, so it can overflow where no item does.
  const hoard = claims.find(({ owned, requested }) => owned + requested > QUANTITY_MAX);
  return (
    hoard &&
    refuseItems(
      'overflow',
      lines.filter((line) => line.sku === hoard.sku),
    )
  );
}

interface Claim {
  sku: string;
  limit: number;
  owned: number;
  requested: number;
}

function claimsOf(unit: UnitOfWork, owner: string, lines: Wanted[]): Claim[] {
  const claims = new Map<string, Claim>();
  for (const { sku, quantity, ownerLimit } of lines) {
    const requested = (claims.get(sku)?.requested ?? 0) + quantity;
    claims.set(sku, { sku, limit: ownerLimit ?? Number.POSITIVE_INFINITY, owned: unit.ownedBy(owner, sku), requested });
  }
  return [...claims.values()];
}

function take(unit: UnitOfWork, { deductionId: id, lines, owner, holdSeconds }: Deduct): DeductionRecord {
  const held = holdSeconds !== null;
  const cause: Cause = { kind: held ? 'hold' : 'deduct', ref: id, deductionId: id, atMs: unit.nowMs };
  const deduction: DeductionRecord = {
    id,
    state: held ? 'held' : 'confirmed',
    owner,
    createdMs: unit.nowMs,
    expiresMs: held ? unit.nowMs + holdSeconds * 1000 : null,
    lines: lines.map((line) => {
      const { key, sku, location, quantity, ownerLimit } = line;
      const item = unit.item(line);
      const serial = item.issued + 1;
      item.issued += quantity;
      unit.move(item, cause, -quantity, held ? quantity : 0, serial);
      unit.own(owner, sku, quantity);
      return { key, sku, location, quantity, ownerLimit, returned: 0, serial };
    }),
    storedState: null,
  };
  unit.deductions.set(id, deduction);
  unit.changedDeductions.add(deduction);
  return deduction;
}
