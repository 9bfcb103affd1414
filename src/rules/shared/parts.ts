// Returns and shipments each name a part of a deduction.
import type { Amount } from '../keys.js';
import type { DeductionRecord, TakenLine } from '../records.js';
import type { QuantityLine } from '../requests.js';
import { bySkuInOrder, spread } from './allocation.js';
import { type CartLine, cartOf } from './cart.js';

export interface Parts {
  /** How much of each of the deduction's lines was named. */
  parts: Map<TakenLine, number>;
  /** The lines that ask for more than there is room for. */
  excess: { sku: string; location: string; requested: number; room: number }[];
}

/**
 * Under `from`, a line with no location means its SKU wherever that was taken. Each of `rooms` allows more of a line than
 * the one before, and is used up at every location before the next is tried.
 */
export function partsOf(
  { lines, details }: DeductionRecord,
  asked: readonly QuantityLine[],
  rooms: readonly ((line: TakenLine) => number)[],
  order: 'firstLocationFirst' | 'lastLocationFirst',
): Parts {
  const cart = cartOf(asked, details?.from !== undefined);
  const byKey = new Map(lines.map((line) => [line.key, line]));
  const bySku = details?.from && bySkuInOrder(lines, details.from);
  const sourcesOf = ({ key, sku, open }: CartLine): TakenLine[] => {
    const sources = open ? (bySku?.get(sku) ?? []) : [byKey.get(key) ?? []].flat();
    return order === 'lastLocationFirst' ? sources.toReversed() : sources;
  };
  const { parts, excess }: Parts = { parts: new Map(), excess: [] };
  for (const line of [...cart.filter(({ open }) => !open), ...cart.filter(({ open }) => open)]) {
    let placed = 0;
    for (const room of rooms) {
      const found = spread(
        line.quantity - placed,
        sourcesOf(line),
        (source) => room(source) - (parts.get(source) ?? 0),
      );
      for (const [source, quantity] of found.parts) {
        parts.set(source, (parts.get(source) ?? 0) + quantity);
        placed += quantity;
      }
    }
    if (placed < line.quantity)
      excess.push({ sku: line.sku, location: line.location, requested: line.quantity, room: placed });
  }
  return { parts, excess };
}

export const amountOf = ({ key, sku, location }: Amount, quantity: number): Amount => ({
  key,
  sku,
  location,
  quantity,
});

export const amountsOfParts = (parts: Map<TakenLine, number>): Amount[] =>
  Array.from(parts, ([line, quantity]) => amountOf(line, quantity));
