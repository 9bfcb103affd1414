// The difference between a deduction's lines and the whole new cart of an amendment.
import type { DeductionRecord, TakenLine } from '../records.js';
import { bySkuInOrder, spread } from './allocation.js';
import type { CartLine } from './cart.js';
import { shipsLater, stillOut } from './lifecycle.js';

export interface Difference {
  /** What is wanted beyond the lines. An open line still has to be allocated. */
  growth: CartLine[];
  cuts: Map<TakenLine, number>;
  /** The cuts that are deeper than their lines allow. */
  excess: { sku: string; location: string; requested: number; returnable: number }[];
}

export function differenceOf(deduction: DeductionRecord, cart: CartLine[]): Difference {
  const { lines, details } = deduction;
  const { growth, cuts, excess }: Difference = { growth: [], cuts: new Map(), excess: [] };
  // Shipped and returned units stay in a line's quantity for good.
  const cuttable = (line: TakenLine): number => (shipsLater(deduction) ? line.held : stillOut(line));
  const had = new Map(lines.map(({ key, quantity }) => [key, quantity]));
  const named = new Map(cart.filter(({ open }) => !open).map(({ key, quantity }) => [key, quantity]));
  const unnamed = ({ key, quantity }: TakenLine): number => Math.max(0, quantity - (named.get(key) ?? 0));
  const bySku = details?.from && bySkuInOrder(lines, details.from);
  const openSkus = new Set<string>();

  for (const wanted of cart) {
    // An open line stands for all of its SKU that the named lines do not.
    const pool = wanted.open ? (bySku?.get(wanted.sku) ?? []) : [];
    const has = wanted.open ? pool.reduce((sum, line) => sum + unnamed(line), 0) : (had.get(wanted.key) ?? 0);
    if (wanted.quantity > has) growth.push({ ...wanted, quantity: wanted.quantity - has });
    if (!wanted.open) continue;
    openSkus.add(wanted.sku);
    const requested = Math.max(0, has - wanted.quantity);
    const { parts, rest } = spread(requested, pool.toReversed(), (line) => Math.min(unnamed(line), cuttable(line)));
    for (const [line, quantity] of parts) cuts.set(line, quantity);
    if (rest > 0) excess.push({ sku: wanted.sku, location: '', requested, returnable: requested - rest });
  }
  for (const line of lines) {
    const requested = openSkus.has(line.sku) ? 0 : unnamed(line);
    if (requested > 0) cuts.set(line, requested);
    if (requested > cuttable(line)) {
      excess.push({ sku: line.sku, location: line.location, requested, returnable: cuttable(line) });
    }
  }
  return { growth, cuts, excess };
}
