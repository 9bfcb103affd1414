// The model's commands that take units: a deduction, and an amendment, which gives some back too.
import { isOpen, source } from './sourcing.js';
import {
  type Amounts,
  contentOf,
  isLive,
  type Line,
  ledgerOf,
  move,
  no,
  type Order,
  revisionOf,
  split,
  sum,
  totals,
  unitsAt,
  type World,
  yes,
} from './world.js';

export const blankOrder = (): Order => ({
  state: 'held',
  owner: null,
  shipLater: false,
  metadata: {},
  limits: {},
  lines: [],
  returns: {},
  amendments: {},
  shipments: {},
});

/** A SKU's lines in the order of `from`, and after them those at locations that it does not list. */
export function linesOfSku({ lines, from = [] }: Order, sku: string): Line[] {
  const own = lines.filter(({ item }) => split(item).sku === sku);
  return [...new Set([...from.flatMap((location) => own.filter(({ item }) => item === `${sku}@${location}`)), ...own])];
}

const limitsOf = (lines: any[]): Record<string, number> =>
  Object.fromEntries(lines.filter((line) => line.ownerLimit !== undefined).map((line) => [line.sku, line.ownerLimit]));

const ofSku = (amounts: Amounts, sku: string) => sum(amounts.map(([item, n]) => (split(item).sku === sku ? n : 0)));

function unknown(world: World, wanted: Amounts, from: string[] = []) {
  const exists = (name: string) =>
    isOpen(name) ? from.some((at) => world.ledgers[`${name}@${at}`]) : world.ledgers[name];
  const items = wanted.filter(([name]) => !exists(name)).map(([name]) => split(name));
  return items.length > 0 ? no('unknown_sku', { items }) : undefined;
}

function overLimit(world: World, owner: string | null, allowed: Record<string, number>, deltas: Amounts) {
  const theirs = Object.values(world.orders).flatMap((order) => (order.owner === owner ? order.lines : []));
  const out = theirs.map((line): Amounts[0] => [line.item, unitsAt(line, 'shelf', 'gone').length]);
  const limits = Object.entries(allowed)
    .map(([sku, limit]) => ({ sku, limit, owned: ofSku(out, sku), requested: ofSku(deltas, sku) }))
    .filter(({ limit, owned, requested }) => requested > 0 && owned + requested > limit);
  return limits.length > 0 ? no('owner_limit', { limits }) : undefined;
}

const lacking = (shortages: object[]) => (shortages.length > 0 ? no('insufficient_stock', { shortages }) : undefined);
const placeOfNew = (order: Order) => (order.state === 'held' || order.shipLater ? 'shelf' : 'gone');

function take(world: World, order: Order, taken: Amounts, kind: string, ref: string): void {
  const place = placeOfNew(order);
  for (const [item, quantity] of taken) {
    if (!order.lines.some((line) => line.item === item)) order.lines.push({ item, units: [], numbers: [] });
    const line = order.lines.find((one) => one.item === item) as Line;
    const given = sum(ledgerOf(world, item).map(({ numbered = 0 }) => numbered));
    for (let n = 1; n <= quantity; n++) {
      line.units.push({ place, shipped: false });
      line.numbers.push(given + n);
    }
    move(world, item, { kind, ref, available: -quantity, held: place === 'shelf' ? quantity : 0, numbered: quantity });
  }
}

export function deduct(world: World, command: any) {
  const {
    id,
    lines,
    owner = null,
    holdSeconds,
    from,
    split: policy = 'allow',
    shipLater = false,
    metadata = {},
  } = command;
  const [wanted, limits] = [totals(lines, 'quantity', from), limitsOf(lines)];
  const content = contentOf(
    [...wanted, ...Object.entries(limits).map((limit) => ['limit', limit])],
    owner,
    holdSeconds,
    from,
    policy,
    shipLater,
  );
  const before = world.orders[id];
  if (before?.content && before.content !== content) return no('id_reused');
  if (before) return isLive(before) ? yes(world, id, true) : no(before.state);

  const { taken, shortages, chosen } = source(world, wanted, command);
  const refusal = unknown(world, wanted, from) ?? overLimit(world, owner, limits, wanted) ?? lacking(shortages);
  if (refusal) return refusal;
  const state = holdSeconds ? 'held' : 'confirmed';
  const order = { ...blankOrder(), content, state, owner, shipLater, metadata, from, split: policy, limits };
  world.orders[id] = policy === 'never' ? { ...order, chosen } : order;
  take(world, world.orders[id], taken, holdSeconds ? 'hold' : 'deduct', id);
  return yes(world, id, false);
}

/** What the new cart adds, which lines lose a unit (once for each unit), and the cuts that cannot be made. */
function difference(order: Order, cart: Amounts) {
  const asked = (name: string) => cart.find(([other]) => other === name)?.[1];
  const spare = (line: Line) => Math.max(0, line.units.length - (asked(line.item) ?? 0));
  const cuttable = (line: Line) =>
    Array<Line>(Math.min(spare(line), unitsAt(line, placeOfNew(order)).length)).fill(line);
  const [growth, cuts, over]: [Amounts, Line[], object[]] = [[], [], []];
  const cut = (name: string, requested: number, candidates: Line[]) => {
    if (requested > candidates.length) over.push({ ...split(name), requested, returnable: candidates.length });
    cuts.push(...candidates.slice(0, requested));
  };
  for (const [name, quantity] of cart) {
    const pool = isOpen(name) ? linesOfSku(order, name) : order.lines.filter(({ item }) => item === name);
    const has = sum(pool.map((line) => (isOpen(name) ? spare(line) : line.units.length)));
    if (quantity > has) growth.push([name, quantity - has]);
    else if (isOpen(name)) cut(name, has - quantity, pool.toReversed().flatMap(cuttable));
  }
  for (const line of order.lines) if (!asked(split(line.item).sku)) cut(line.item, spare(line), cuttable(line));
  return { growth, cuts, over };
}

function replaceCart(world: World, order: Order, id: string, lines: any[]) {
  const { growth, cuts, over } = difference(order, totals(lines, 'quantity', order.from));
  const limits = { ...order.limits, ...limitsOf(lines) };
  const from = order.chosen === undefined ? order.from : [order.chosen];
  const policy = order.split === 'never' ? 'never' : 'allow';
  const { taken, shortages, chosen } = source(world, growth, { from, split: policy, shipLater: order.shipLater });
  const refusal =
    unknown(world, growth, order.from) ??
    (over.length > 0 ? no('exceeds_deducted', { lines: over }) : undefined) ??
    overLimit(world, order.owner, limits, [...growth, ...cuts.map(({ item }): Amounts[0] => [item, -1])]) ??
    lacking(shortages);
  if (refusal) return refusal;

  for (const line of new Set(cuts)) {
    const dropped = unitsAt(line, placeOfNew(order)).slice(0, cuts.filter((other) => other === line).length);
    line.units = line.units.filter((unit) => !dropped.includes(unit));
    line.numbers.length = line.units.length;
    const held = -dropped.filter(({ place }) => place === 'shelf').length;
    move(world, line.item, { kind: 'amend', ref: id, available: dropped.length, held });
  }
  take(world, order, taken, 'amend', id);
  order.lines = order.lines.filter(({ units }) => units.length > 0);
  order.limits = Object.fromEntries(Object.entries(limits).filter(([sku]) => linesOfSku(order, sku).length > 0));
  order.chosen ??= chosen;
  return undefined;
}

export function amend(world: World, { id, deductionId, lines, holdSeconds, ifRevision }: any) {
  const order = world.orders[deductionId];
  if (!order) return no('unknown_deduction');
  const content = contentOf(
    totals(lines ?? [], 'quantity', order.from),
    limitsOf(lines ?? []),
    holdSeconds,
    ifRevision,
  );
  if (order.amendments[id]) return order.amendments[id] === content ? yes(world, deductionId, true) : no('id_reused');
  if (!isLive(order)) return no(order.state);
  if (holdSeconds && order.state === 'confirmed') return no('confirmed');
  if (ifRevision && ifRevision !== revisionOf(order)) return no('revision_mismatch', { revision: revisionOf(order) });
  const refusal = lines && replaceCart(world, order, id, lines);
  if (refusal) return refusal;
  order.amendments[id] = content;
  return yes(world, deductionId, false);
}
