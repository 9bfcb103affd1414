// One hot SKU, sold by the rules that a plain deduction skips.
import type { DeductRequest, Stock } from 'lastunit';
import { type Order, PLENTY } from './workloads.js';

export interface Sourcing {
  /** Runs on a stock that has plenty of the SKU at no location. */
  prepare(stock: Stock): Promise<unknown>;
  request(order: Order): DeductRequest;
}

const FROM = ['north', 'south', 'west'];

const stocking =
  (levels: number[]): Sourcing['prepare'] =>
  (stock) =>
    stock.count({
      id: 'locations',
      lines: FROM.map((location, at) => ({ sku: 'hot', location, onHand: levels[at] ?? 0 })),
    });

export const SOURCINGS: Record<string, Sourcing> = {
  // The first two are empty, so every order looks at all three.
  'three locations': { prepare: stocking([0, 0, PLENTY]), request: ({ id, lines }) => ({ id, lines, from: FROM }) },
  'with a floor': {
    prepare: (stock) => stock.configure({ id: 'floor', lines: [{ sku: 'hot', floor: 100 }] }),
    request: (order) => order,
  },
};
