// The model's commands on the units that an order has, and its door.
import { amend, blankOrder, deduct, linesOfSku } from './carts.js';
import { adjust, configure, count } from './changes.js';
import { isOpen } from './sourcing.js';
import {
  type Amounts,
  contentOf,
  isLive,
  itemOf,
  move,
  no,
  type Order,
  shortage,
  split,
  totals,
  type Unit,
  unitsAt,
  type World,
  yes,
} from './world.js';

/** Some of an order's units, by the item that they were taken from. */
type Picked = Map<string, Unit[]>;

const onShelf = (units: Unit[]) => units.filter(({ place }) => place === 'shelf');
const allHeld = (order: Order): Picked =>
  new Map(
    order.lines.map(({ item, units }) => [item, onShelf(units)] as const).filter(([, units]) => units.length > 0),
  );

/** Picks the units that a return or a shipment names: those in the first of `places` before those in the next. */
function pickUnits(order: Order, asked: Amounts, places: string[], lastLocationFirst: boolean) {
  const picked: Picked = new Map();
  const over: { sku: string; location: string; requested: number; found: number }[] = [];
  for (const [name, requested] of asked.toSorted(([a], [b]) => Number(isOpen(a)) - Number(isOpen(b)))) {
    const lines = isOpen(name) ? linesOfSku(order, name) : order.lines.filter(({ item }) => item === name);
    if (lastLocationFirst) lines.reverse();
    const free = places
      .flatMap((place) => lines.flatMap((line) => unitsAt(line, place).map((unit) => ({ item: line.item, unit }))))
      .filter(({ item, unit }) => !picked.get(item)?.includes(unit));
    if (free.length < requested) over.push({ ...split(name), requested, found: free.length });
    for (const { item, unit } of free.slice(0, requested)) picked.set(item, [...(picked.get(item) ?? []), unit]);
  }
  return { picked, over };
}

/** Held units can leave only if they are there. An order that ships later must also spare those of the other holds. */
function absent(world: World, order: Order, picked: Picked) {
  const spared = Object.values(world.orders).filter((other) => order.shipLater && !other.shipLater);
  const leaving = [...picked].map(([item, units]): Amounts[0] => [item, onShelf(units).length]);
  return shortage(
    leaving,
    (item) => itemOf(world, item).onHand - spared.flatMap((other) => allHeld(other).get(item) ?? []).length,
  );
}

function release(world: World, id: string, kind: string, state: string) {
  const order = world.orders[id];
  for (const line of order.lines) {
    const out = unitsAt(line, 'shelf', 'gone');
    if (out.length > 0) move(world, line.item, { kind, ref: id, available: out.length, held: -onShelf(out).length });
    for (const unit of out) unit.place = 'freed';
  }
  order.state = state;
  return yes(world, id, false);
}

function confirm(world: World, { id }: any) {
  const order = world.orders[id];
  if (!order) return no('unknown_deduction');
  if (!isLive(order)) return no(order.state);
  if (order.state === 'confirmed') return yes(world, id, true);
  const refusal = order.shipLater ? undefined : absent(world, order, allHeld(order));
  if (refusal) return refusal;
  for (const [item, units] of allHeld(order)) {
    const leaving = order.shipLater ? [] : units;
    move(world, item, { kind: 'confirm', ref: id, available: 0, held: -leaving.length });
    for (const unit of leaving) unit.place = 'gone';
  }
  order.state = 'confirmed';
  return yes(world, id, false);
}

function cancel(world: World, { id, ifHeld }: any) {
  world.orders[id] ??= blankOrder();
  const order = world.orders[id];
  if (!isLive(order)) return yes(world, id, true);
  if (ifHeld && order.state === 'confirmed') return no('confirmed');
  return Object.keys(order.shipments).length > 0 ? no('shipped') : release(world, id, 'cancel', 'cancelled');
}

function ship(world: World, { id, deductionId, lines }: any) {
  const order = world.orders[deductionId];
  if (!order) return no('unknown_deduction');
  const asked = totals(lines ?? [], 'quantity', order.from);
  if (order.shipments[id])
    return order.shipments[id] === contentOf(asked) ? yes(world, deductionId, true) : no('id_reused');
  if (!isLive(order)) return no(order.state);
  if (order.state === 'held') return no('not_confirmed');
  const { picked, over } = lines ? pickUnits(order, asked, ['shelf'], false) : { picked: allHeld(order), over: [] };
  if (over.length > 0 || picked.size === 0) {
    return no('exceeds_held', { lines: over.map(({ found, ...line }) => ({ ...line, held: found })) });
  }
  const refusal = absent(world, order, picked);
  if (refusal) return refusal;
  order.shipments[id] = contentOf(asked);
  for (const [item, units] of picked) {
    move(world, item, { kind: 'ship', ref: id, available: 0, held: -units.length });
    for (const unit of units) Object.assign(unit, { place: 'gone', shipped: true });
  }
  return yes(world, deductionId, false);
}

function giveBack(world: World, { id, deductionId, lines, restock = true, to }: any) {
  const order = world.orders[deductionId];
  if (!order) return no('unknown_deduction');
  const asked = totals(lines, 'quantity', order.from);
  const content = contentOf(asked, restock, to);
  if (order.returns[id]) return order.returns[id] === content ? yes(world, deductionId, true) : no('id_reused');
  if (!isLive(order)) return no(order.state);
  const { picked, over } = pickUnits(order, asked, ['gone', 'shelf'], true);
  if (over.length > 0) {
    return no('exceeds_deducted', { lines: over.map(({ found, ...line }) => ({ ...line, returnable: found })) });
  }
  const refusal = restock ? undefined : absent(world, order, picked);
  if (refusal) return refusal;
  order.returns[id] = content;
  for (const [item, units] of picked) {
    const target = (unit: Unit) => (unit.place === 'gone' && to !== undefined ? `${split(item).sku}@${to}` : item);
    for (const [shelf, arriving] of [...new Set(units.map(target))].map(
      (at) => [at, units.filter((unit) => target(unit) === at)] as const,
    )) {
      move(world, shelf, {
        kind: 'return',
        ref: id,
        available: restock ? arriving.length : 0,
        held: -onShelf(arriving).length,
      });
    }
    for (const unit of units) unit.place = 'returned';
  }
  return yes(world, deductionId, false);
}

const commands = { adjust, count, configure, deduct, amend, confirm, ship, cancel, giveBack };

export const apply = (world: World, command: any): object => commands[command.type](world, command);

export function expire(world: World, id: string): void {
  if (world.orders[id]?.state === 'held') release(world, id, 'expire', 'expired');
}
