// Chooses the locations that fill a cart. It only reads, so `check` can ask what `deduct` would do.
import { type Amount, addQuantity, merged, pairKey } from '../keys.js';
import type { ItemRecord } from '../records.js';
import { shortage } from '../refusals.js';
import type { Split } from '../requests.js';
import type { Shortage } from '../results.js';
import type { CartLine } from './cart.js';
import { takeable } from './levels.js';

export interface Sourcing {
  from?: readonly string[];
  split?: Split;
  shipLater?: boolean;
}

export interface Allocation {
  /** At real locations, one for each item. They mean nothing if there are shortages. */
  lines: CartLine[];
  shortages: Shortage[];
  /** The one location that serves all the open lines, if one was chosen. */
  chosen?: string;
}

/** What an item can still give a SKU, with or without a backorder. */
type Supply = (sku: string, location: string, backorder: boolean) => number;

export function allocate(items: ReadonlyMap<string, ItemRecord>, cart: CartLine[], sourcing: Sourcing): Allocation {
  const shortages: Shortage[] = [];
  for (const line of cart) {
    const there = line.open ? Infinity : supplyOf(items.get(line.key), sourcing.shipLater);
    if (line.quantity > there) shortages.push(shortage(line, line.quantity, there));
  }
  return cart.some(isOpen) ? fillOpenLines(items, cart, sourcing, shortages) : { lines: cart, shortages };
}

const isOpen = ({ open }: CartLine): boolean => open;
const supplyOf = (item: ItemRecord | undefined, backorder = false): number => (item ? takeable(item, backorder) : 0);

/** Serves the lines that name no location from what the others leave, and adds to their shortages. */
function fillOpenLines(
  items: ReadonlyMap<string, ItemRecord>,
  cart: CartLine[],
  { from = [], split, shipLater = false }: Sourcing,
  shortages: Shortage[],
): Allocation {
  const promised = new Map<string, number>();
  for (const { key, quantity, open } of cart) if (!open) promised.set(key, quantity);
  const supply: Supply = (sku, location, backorder) => {
    const key = pairKey(sku, location);
    return Math.max(0, supplyOf(items.get(key), backorder && shipLater) - (promised.get(key) ?? 0));
  };
  const open = cart.filter(isOpen);
  const servesAll = (backorder: boolean): string | undefined =>
    from.find((location) => open.every(({ sku, quantity }) => quantity <= supply(sku, location, backorder)));
  let chosen = split === 'avoid' || split === 'never' ? servesAll(false) : undefined;
  if (split === 'never') chosen ??= servesAll(true) ?? from[0];

  const lines: CartLine[] = [];
  for (const line of cart) {
    const parts = line.open ? fill(line, chosen === undefined ? from : [chosen], supply) : [{ ...line }];
    const given = parts.reduce((sum, { quantity }) => sum + quantity, 0);
    if (given < line.quantity) shortages.push(shortage({ ...line, location: chosen ?? '' }, line.quantity, given));
    lines.push(...parts);
  }
  return { lines: merged(lines, addQuantity), shortages, chosen };
}

/** Takes what is there at each location in order, and only then backorders, in the same order. */
function fill({ sku, quantity, ownerLimit }: CartLine, from: readonly string[], supply: Supply): CartLine[] {
  const taken = from.map(() => 0);
  let missing = quantity;
  for (const backorder of [false, true]) {
    for (let index = 0; index < from.length && missing > 0; index++) {
      const soFar = taken[index] as number;
      const more = Math.min(missing, supply(sku, from[index] as string, backorder) - soFar);
      taken[index] = soFar + more;
      missing -= more;
    }
  }
  const parts: CartLine[] = [];
  from.forEach((location, index) => {
    const part = taken[index] as number;
    if (part > 0) parts.push({ key: pairKey(sku, location), sku, location, quantity: part, ownerLimit, open: false });
  });
  return parts;
}

/**
 * Spreads a SKU's quantity over a deduction's own lines of it, in the order given, each up to `room`.
 * Gives the parts, and what found no room.
 */
export function spread<Line extends Amount>(
  quantity: number,
  lines: readonly Line[],
  room: (line: Line) => number,
): { parts: [line: Line, quantity: number][]; rest: number } {
  const parts: [Line, number][] = [];
  let rest = quantity;
  for (const line of lines) {
    const part = Math.min(rest, room(line));
    if (part > 0) parts.push([line, part]);
    rest -= Math.max(0, part);
  }
  return { parts, rest };
}

/** Each SKU's lines, in the order of `from`. Those at other locations come last. */
export function bySkuInOrder<Line extends Amount>(
  lines: readonly Line[],
  from: readonly string[],
): Map<string, Line[]> {
  const rank = ({ location }: Line): number => (from.includes(location) ? from.indexOf(location) : from.length);
  const groups = new Map<string, Line[]>();
  for (const line of lines.toSorted((first, second) => rank(first) - rank(second))) {
    if (!groups.get(line.sku)?.push(line)) groups.set(line.sku, [line]);
  }
  return groups;
}
