/**
 * What the documentation promises, in the plainest code that can say it. It shares nothing with src/, and unlike
 * the engine it keeps no running totals: balances, ticket numbers and what an owner has are worked out each time.
 */
export interface World {
  /** By `sku@location`. */
  ledgers: Record<string, Entry[]>;
  orders: Record<string, Order>;
  /** The content of each adjustment and count, by type and id. */
  changes: Record<string, string>;
}

interface Entry {
  kind: string;
  ref: string;
  available: number;
  held: number;
}

interface Order {
  content?: string;
  state: string;
  owner: string | null;
  lines: { item: string; quantity: number; serial: number }[];
  returns: Record<string, { content: string; amounts: Record<string, number> }>;
}

export const emptyWorld = (): World => ({ ledgers: {}, orders: {}, changes: {} });

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const nameOf = (line: any) => `${line.sku}@${line.location ?? ''}`;
export const split = (item: string) => ({ sku: item.split('@')[0], location: item.split('@')[1] });
const no = (code: string, details = {}) => ({ ok: false, code, ...details });
const ledgerOf = (world: World, item: string) => world.ledgers[item] ?? [];

export function balance(world: World, item: string, version?: number) {
  const entries = ledgerOf(world, item).slice(0, version);
  return { available: sum(entries.map((entry) => entry.available)), held: sum(entries.map((entry) => entry.held)) };
}

function move(world: World, item: string, entry: Entry): void {
  world.ledgers[item] = [...ledgerOf(world, item), entry];
}

function totals(lines: any[], field: string): [string, number][] {
  const items = [...new Set(lines.map(nameOf))];
  return items.map((item) => [item, sum(lines.filter((line) => nameOf(line) === item).map((line) => line[field]))]);
}

const contentOf = (amounts: unknown[], ...rest: unknown[]) => JSON.stringify([amounts.map(String).sort(), rest]);
const returnedOf = (order: Order, item: string) => sum(Object.values(order.returns).map((r) => r.amounts[item] ?? 0));
const isLive = (order: Order) => order.state === 'held' || order.state === 'confirmed';

function stillOut(order: Order, item: string): number {
  return (order.lines.find((line) => line.item === item)?.quantity ?? 0) - returnedOf(order, item);
}

export function deductionOf(world: World, id: string) {
  const order = world.orders[id];
  if (!order) return undefined;
  const lines = order.lines.map(({ item, ...line }) => ({
    ...split(item),
    ...line,
    returned: returnedOf(order, item),
    held: order.state === 'held' ? stillOut(order, item) : 0,
    shipped: 0,
  }));
  return { id, state: order.state, owner: order.owner, revision: 1, shipLater: false, metadata: {}, lines };
}

const yes = (world: World, id: string, replayed: boolean) => ({
  ok: true,
  replayed,
  deduction: deductionOf(world, id),
});

function shortage(world: World, wanted: [string, number][]) {
  const shortages = wanted
    .map(([item, requested]) => ({ ...split(item), requested, available: balance(world, item).available }))
    .filter(({ requested, available }) => requested > available);
  return shortages.length > 0 ? no('insufficient_stock', { shortages }) : undefined;
}

function change(world: World, { type, id }: any, content: string, deltas: [string, number][], refusal?: object) {
  const before = world.changes[`${type} ${id}`];
  if (before) return before === content ? { ok: true, replayed: true } : no('id_reused');
  const taken = deltas.map(([item, delta]): [string, number] => [item, -delta]);
  const refused = refusal ?? shortage(world, taken);
  if (refused) return refused;
  world.changes[`${type} ${id}`] = content;
  for (const [item, available] of deltas) {
    if (available !== 0 || !world.ledgers[item]) move(world, item, { kind: type, ref: id, available, held: 0 });
  }
  return { ok: true, replayed: false };
}

function adjust(world: World, command: any) {
  const deltas = totals(command.lines, 'delta');
  return change(world, command, contentOf(deltas), deltas);
}

function count(world: World, command: any) {
  const lines: any[] = command.lines;
  const items = lines
    .filter(({ ifVersion, asOfVersion, ...line }) => {
      const ledger = ledgerOf(world, nameOf(line));
      if (ifVersion !== undefined) return ifVersion !== ledger.length;
      if (asOfVersion === undefined) return false;
      return asOfVersion > ledger.length || ledger.slice(asOfVersion).some(({ kind }) => kind === 'count');
    })
    .map((line) => ({ ...split(nameOf(line)), version: ledgerOf(world, nameOf(line)).length }));
  const deltas = lines.map((line): [string, number] => {
    const { available, held } = balance(world, nameOf(line), line.asOfVersion);
    return [nameOf(line), line.onHand - available - held];
  });
  const content = contentOf(lines.map((line) => [nameOf(line), line.onHand, line.ifVersion, line.asOfVersion]));
  return change(world, command, content, deltas, items.length > 0 ? no('version_mismatch', { items }) : undefined);
}

function deduct(world: World, { id, lines, owner = null, holdSeconds }: any) {
  const wanted = totals(lines, 'quantity');
  const limited = [...new Map<string, number>(lines.map((line: any) => [line.sku, line.ownerLimit]))].filter(
    ([, limit]) => limit !== undefined,
  );
  const content = contentOf([...wanted, ...limited], owner, holdSeconds);
  const before = world.orders[id];
  if (before?.content && before.content !== content) return no('id_reused');
  if (before) return isLive(before) ? yes(world, id, true) : no(before.state);

  const unknown = wanted.filter(([item]) => !world.ledgers[item]).map(([item]) => split(item));
  if (unknown.length > 0) return no('unknown_sku', { items: unknown });
  const orders = Object.values(world.orders);
  const owners = orders.filter((order) => order.owner === owner && isLive(order));
  const limits = limited
    .map(([sku, limit]) => {
      const items = Object.keys(world.ledgers).filter((item) => split(item).sku === sku);
      const owned = sum(owners.flatMap((order) => items.map((item) => stillOut(order, item))));
      return { sku, limit, owned, requested: sum(wanted.filter(([item]) => items.includes(item)).map(([, n]) => n)) };
    })
    .filter(({ limit, owned, requested }) => owned + requested > limit);
  if (limits.length > 0) return no('owner_limit', { limits });
  const short = shortage(world, wanted);
  if (short) return short;

  const everTaken = orders.flatMap((order) => order.lines);
  const numbered = wanted.map(([item, quantity]) => {
    const kind = holdSeconds ? 'hold' : 'deduct';
    move(world, item, { kind, ref: id, available: -quantity, held: holdSeconds ? quantity : 0 });
    return { item, quantity, serial: 1 + sum(everTaken.filter((l) => l.item === item).map((l) => l.quantity)) };
  });
  world.orders[id] = { content, state: holdSeconds ? 'held' : 'confirmed', owner, lines: numbered, returns: {} };
  return yes(world, id, false);
}

function settle(world: World, id: string, kind: string, state: string) {
  const order = world.orders[id] as Order;
  for (const { item } of order.lines) {
    const out = stillOut(order, item);
    const available = kind === 'confirm' ? 0 : out;
    if (out > 0) move(world, item, { kind, ref: id, available, held: order.state === 'held' ? -out : 0 });
  }
  order.state = state;
  return yes(world, id, false);
}

function confirm(world: World, { id }: any) {
  const order = world.orders[id];
  if (!order) return no('unknown_deduction');
  if (!isLive(order)) return no(order.state);
  return order.state === 'held' ? settle(world, id, 'confirm', 'confirmed') : yes(world, id, true);
}

function cancel(world: World, { id, ifHeld }: any) {
  world.orders[id] ??= { state: 'held', owner: null, lines: [], returns: {} };
  const order = world.orders[id];
  if (!isLive(order)) return yes(world, id, true);
  return ifHeld && order.state === 'confirmed' ? no('confirmed') : settle(world, id, 'cancel', 'cancelled');
}

function giveBack(world: World, { id, deductionId, lines, restock = true }: any) {
  const order = world.orders[deductionId];
  if (!order) return no('unknown_deduction');
  const given = totals(lines, 'quantity');
  const content = contentOf(given, restock);
  const before = order.returns[id];
  if (before) return before.content === content ? yes(world, deductionId, true) : no('id_reused');
  if (!isLive(order)) return no(order.state);
  const over = given
    .map(([item, requested]) => ({ ...split(item), requested, returnable: stillOut(order, item) }))
    .filter(({ requested, returnable }) => requested > returnable);
  if (over.length > 0) return no('exceeds_deducted', { lines: over });
  order.returns[id] = { content, amounts: Object.fromEntries(given) };
  for (const [item, quantity] of given) {
    const held = order.state === 'held' ? -quantity : 0;
    move(world, item, { kind: 'return', ref: id, available: restock ? quantity : 0, held });
  }
  return yes(world, deductionId, false);
}

const commands: Record<string, (world: World, command: any) => object> = {
  adjust,
  count,
  deduct,
  confirm,
  cancel,
  giveBack,
};

export const apply = (world: World, command: any) => commands[command.type]?.(world, command);

export function expire(world: World, id: string): void {
  if (world.orders[id]?.state === 'held') settle(world, id, 'expire', 'expired');
}
