// What must be true of every unit of work. They are checked before it is written, so a bug in a rule stores nothing.
import { LastunitError } from './errors.js';
import { QUANTITY_MAX } from './limits.js';
import type { DeductionRecord, ItemRecord } from './records.js';
import { isOpen, shipsLater } from './shared/lifecycle.js';
import type { UnitOfWork } from './unit-of-work.js';

function assert(holds: boolean, invariant: string, name: string): void {
  if (holds) return;
  const broken = `The command would break the rule that ${invariant}, for ${JSON.stringify(name)}`;
  throw new LastunitError('corrupt', `${broken}. Nothing was done. Run: lastunit audit --repair`);
}

export function assertInvariants(unit: UnitOfWork): void {
  const sums = new Map<string, Sums>();
  for (const [item, before] of unit.changedItems) {
    assertItem(item);
    const { available, held, heldToShip, version } = before;
    sums.set(item.key, { available, held, version, heldByLines: held, heldToShip });
  }
  for (const {
    item,
    kind,
    version,
    serial,
    availableBefore,
    heldBefore,
    availableAfter,
    heldAfter,
  } of unit.movements) {
    const sum = sums.get(item.key) as Sums;
    const follows = version === ++sum.version && availableBefore === sum.available && heldBefore === sum.held;
    assert(follows, 'each movement starts where the last one ended', item.sku);
    assert(heldAfter >= 0 && availableAfter + heldAfter >= 0, 'on hand and held are never below 0', item.sku);
    const unbacked = serial !== null && heldAfter === heldBefore && availableAfter < 0;
    assert(!unbacked, `a ${kind} takes only units that are there`, item.sku);
    [sum.available, sum.held] = [availableAfter, heldAfter];
  }
  for (const [deduction, stored] of unit.changedDeductions) {
    assertLines(deduction);
    // The old lines go first, so that no sum passes 2^53 on the way.
    if (stored) addHeld(sums, stored, -1);
  }
  for (const deduction of unit.changedDeductions.keys()) addHeld(sums, deduction, 1);
  for (const item of unit.changedItems.keys()) {
    const { available, held, version, heldByLines, heldToShip } = sums.get(item.key) as Sums;
    const ledgerAgrees = available === item.available && held === item.held && version === item.version;
    assert(ledgerAgrees, 'an item ends where its ledger does', item.sku);
    assert(heldByLines === held && heldToShip === item.heldToShip, 'every held unit is in one deduction', item.sku);
  }
}

interface Sums {
  available: number;
  held: number;
  version: number;
  heldByLines: number;
  heldToShip: number;
}

function assertItem({ sku, available, held, heldToShip, issued }: ItemRecord): void {
  const fits = Number.isSafeInteger(available) && available + held <= QUANTITY_MAX && issued <= QUANTITY_MAX;
  assert(fits && heldToShip >= 0 && heldToShip <= held, "an item's totals are whole numbers within their bounds", sku);
}

function assertLines(deduction: DeductionRecord): void {
  for (const { quantity, returned, held, shipped } of deduction.lines) {
    const addsUp = returned >= 0 && held >= 0 && returned + held <= quantity && shipped + held <= quantity;
    assert(addsUp && (held === 0 || isOpen(deduction)), "a line's parts fit in its quantity", deduction.id);
  }
}

function addHeld(sums: Map<string, Sums>, deduction: DeductionRecord, sign: 1 | -1): void {
  for (const { key, held } of deduction.lines) {
    // An item that did not move keeps its held units, in the old lines and the new alike.
    const sum = held > 0 ? sums.get(key) : undefined;
    if (!sum) continue;
    sum.heldByLines += sign * held;
    if (shipsLater(deduction)) sum.heldToShip += sign * held;
  }
}
