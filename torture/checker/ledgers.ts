import type { Evidence } from './evidence.js';
import { floorOf, onHandOf, shippableOf, sum } from './levels.js';
import type { Balance, Movement } from './tables.js';

const EMPTY: Balance = { available: 0, held: 0, version: 0, floor: 0, lowAt: null, toShip: 0 };

export const show = ({ available, held, version, floor, lowAt }: Omit<Balance, 'toShip'>): string =>
  `${available}+${held} at version ${version} (floor ${floor}, low at ${lowAt})`;

/** Each ledger runs unbroken from nothing to its item's row, and gives away no unit that it may not. */
export function checkChains(evidence: Evidence): void {
  const { items, ledgers, unbalanced } = evidence.tables;
  for (const row of unbalanced) evidence.report('chain', `${row} does not add up`);
  for (const item of new Set([...items.keys(), ...ledgers.keys()])) {
    let last = EMPTY;
    let serialNext = 1;
    for (const movement of ledgers.get(item) ?? []) {
      const { available, held, version, availableDelta, heldDelta, serial, command } = movement;
      const before = { ...last, available: available - availableDelta, held: held - heldDelta, version: version - 1 };
      if (show(before) !== show(last)) {
        evidence.report('chain', `${item}: ${command} starts from ${show(before)}, not ${show(last)}`);
      }
      if (available < lowestOf(evidence, movement) || held < 0 || onHandOf(movement) < 0) {
        evidence.report('oversold', `${item}: ${command} left ${show(movement)}`);
      }
      if (movement.kind === 'ship' && -heldDelta > shippableOf(last)) {
        evidence.report('over-shipped', `${item}: ${command} took ${-heldDelta} of ${shippableOf(last)}`);
      }
      if (serial !== undefined) {
        if (serial < serialNext) evidence.report('oversold', `${item}: ${command} got the used number ${serial}`);
        serialNext = serial - availableDelta;
      }
      last = movement;
    }
    const [row, end] = [items.get(item) ?? EMPTY, last].map((one) => `${show(one)} with ${one.toShip} to ship`);
    if (row !== end) evidence.report('chain', `${item} has ${row}, and its ledger ends with ${end}`);
  }
}

/** The least that a movement may leave available. */
function lowestOf(evidence: Evidence, movement: Movement): number {
  const { kind, command, deductionId, availableDelta } = movement;
  // The cache tier records a sale beyond the stock in this way.
  if (kind === 'shortfall') return Infinity;
  if (availableDelta >= 0) return -Infinity;
  if (deductionId !== undefined) return floorOf(movement, evidence.shipsLater(deductionId));
  const asked = evidence.asked(command);
  return asked && 'allowShort' in asked && asked.allowShort ? -Infinity : 0;
}

/** An owner's carts have one line, always of the same item, so one ledger orders all that an owner does. */
export function checkOwners(evidence: Evidence): void {
  const { ledgers, deductions } = evidence.tables;
  const owned = new Map<string, number>();
  for (const { sku, command, deductionId = '', availableDelta } of [...ledgers.values()].flat()) {
    const owner = deductions.get(deductionId)?.owner;
    if (owner === undefined) continue;
    const asked = evidence.asked(command);
    const gain = asked?.type === 'giveBack' ? -sum(asked.lines.map(({ quantity }) => quantity)) : -availableDelta;
    const holder = `${sku} ${owner}`;
    const total = (owned.get(holder) ?? 0) + gain;
    owned.set(holder, total);
    const limit = evidence.saleOf(deductionId)?.lines[0]?.ownerLimit ?? Infinity;
    if (gain > 0 && total > limit) evidence.report('oversold', `${command} took ${holder} to ${total}`);
  }
  for (const holder of new Set([...owned.keys(), ...evidence.tables.owned.keys()])) {
    const [stored, due] = [evidence.tables.owned.get(holder) ?? 0, owned.get(holder) ?? 0];
    if (stored !== due) evidence.report('chain', `${holder} has a total of ${stored}, and ${due} in the ledger`);
  }
}
