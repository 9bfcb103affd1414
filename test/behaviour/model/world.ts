// What the documentation promises, in the plainest code that can say it. The model shares nothing with src/. Unlike the
// engine it follows each unit singly, and keeps no running totals: balances and what an owner has are worked out each time.
export interface World {
  /** By `sku@location`. */
  ledgers: Record<string, Entry[]>;
  settings: Record<string, { floor: number; lowAt: number | null }>;
  orders: Record<string, Order>;
  /** The content of each adjustment, count and configuration, by type and id. */
  changes: Record<string, string>;
}

export interface Entry {
  kind: string;
  ref: string;
  available: number;
  held: number;
  /** How many unit numbers it gave out. */
  numbered?: number;
}

/** A unit is in exactly one place. `gone` has left the shelf, and `freed` went back by a cancel or an expiry. */
export interface Unit {
  place: 'shelf' | 'gone' | 'returned' | 'freed';
  shipped: boolean;
}

export interface Line {
  item: string;
  units: Unit[];
  numbers: number[];
}

export interface Order {
  content?: string;
  state: string;
  owner: string | null;
  shipLater: boolean;
  metadata: object;
  from?: string[];
  split?: string;
  /** Where `split: 'never'` sent it. */
  chosen?: string;
  /** By SKU. */
  limits: Record<string, number>;
  lines: Line[];
  /** The content of each, by id. */
  returns: Record<string, string>;
  amendments: Record<string, string>;
  shipments: Record<string, string>;
}

export const emptyWorld = (): World => ({ ledgers: {}, settings: {}, orders: {}, changes: {} });

export const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
export const nameOf = (line: any) => `${line.sku}@${line.location ?? ''}`;
/** The name of a line that leaves its location to `from` has no `@`. */
export const split = (item: string) => ({ sku: item.split('@')[0], location: item.split('@')[1] ?? '' });
export const no = (code: string, details = {}) => ({ ok: false, code, ...details });
export const ledgerOf = (world: World, item: string) => world.ledgers[item] ?? [];
export const settingsOf = (world: World, item: string) => world.settings[item] ?? { floor: 0, lowAt: null };
export const isLive = (order: Order) => order.state === 'held' || order.state === 'confirmed';
export const unitsAt = (line: Line, ...places: string[]) => line.units.filter(({ place }) => places.includes(place));
export const contentOf = (amounts: unknown[], ...rest: unknown[]) => JSON.stringify([amounts.map(String).sort(), rest]);

export function balance(world: World, item: string, version?: number) {
  const entries = ledgerOf(world, item).slice(0, version);
  return { available: sum(entries.map((entry) => entry.available)), held: sum(entries.map((entry) => entry.held)) };
}

export function itemOf(world: World, item: string) {
  const [{ available, held }, { floor, lowAt }] = [balance(world, item), settingsOf(world, item)];
  const sellable = Math.max(0, Math.min(available, available - floor));
  const version = ledgerOf(world, item).length;
  return { ...split(item), available, held, onHand: available + held, sellable, floor, lowAt, version };
}

export function move(world: World, item: string, entry: Entry): void {
  world.ledgers[item] = [...ledgerOf(world, item), entry];
}

export type Amounts = [item: string, quantity: number][];

export function totals(lines: any[], field: string, from?: string[]): Amounts {
  const name = (line: any) => (from && line.location === undefined ? line.sku : nameOf(line));
  const items = [...new Set(lines.map(name))];
  return items.map((item) => [item, sum(lines.filter((line) => name(line) === item).map((line) => line[field]))]);
}

/** Refuses the amounts that are more than `most` allows. */
export function shortage(wanted: Amounts, most: (item: string) => number) {
  const shortages = wanted
    .map(([item, requested]) => ({ ...split(item), requested, available: Math.max(0, most(item)) }))
    .filter(({ requested, available }) => requested > available);
  return shortages.length > 0 ? no('insufficient_stock', { shortages }) : undefined;
}

function lineOf(line: Line) {
  const { item, units, numbers } = line;
  const firsts = numbers.filter((number) => !numbers.includes(number - 1));
  const lasts = numbers.filter((number) => !numbers.includes(number + 1));
  return {
    ...split(item),
    quantity: units.length,
    returned: unitsAt(line, 'returned').length,
    held: unitsAt(line, 'shelf').length,
    shipped: units.filter(({ shipped }) => shipped).length,
    serial: numbers[0],
    serials: firsts.length > 1 ? firsts.map((first, run) => [first, lasts[run] - first + 1]) : undefined,
  };
}

export const revisionOf = (order: Order) => 1 + Object.keys(order.amendments).length;

export function deductionOf(world: World, id: string) {
  const order = world.orders[id];
  const { state, owner, shipLater, metadata, lines } = order;
  return { id, state, owner, revision: revisionOf(order), shipLater, metadata, lines: lines.map(lineOf) };
}

export const yes = (world: World, id: string, replayed: boolean) => ({
  ok: true,
  replayed,
  deduction: deductionOf(world, id),
});
