// Common needs that take no command of their own.
import type { ChangeResult, DeductionResult, QuantityLine, StockApi } from 'lastunit';

const WAREHOUSES = ['north', 'south'];

export function sellFromNearest(stock: StockApi, id: string, cart: QuantityLine[]): Promise<DeductionResult> {
  return stock.deduct({ id, lines: cart, from: WAREHOUSES, split: 'avoid', shipLater: true });
}

export async function forSale(stock: StockApi, sku: string): Promise<number> {
  return (await stock.total({ sku, locations: WAREHOUSES }))?.sellable ?? 0;
}

const TEA_SET = { pot: 1, cup: 4 };

const partsOf = (sets: number): QuantityLine[] =>
  Object.entries(TEA_SET).map(([sku, each]) => ({ sku, quantity: each * sets }));

export function sellTeaSets(stock: StockApi, id: string, sets: number): Promise<DeductionResult> {
  return stock.deduct({ id, lines: partsOf(sets) });
}

export function sellTickets(stock: StockApi, id: string, kind: string, quantity: number): Promise<DeductionResult> {
  const lines = [`ticket:${kind}`, 'hall'].map((sku) => ({ sku, quantity }));
  return stock.deduct({ id, lines });
}

/** `leg` keeps apart the ids of one transfer's two adjustments. */
function carry(stock: StockApi, leg: string, goods: QuantityLine[], from: string, to: string): Promise<ChangeResult> {
  const lines = goods.flatMap(({ sku, quantity }) => [
    { sku, location: from, delta: -quantity },
    { sku, location: to, delta: quantity },
  ]);
  return stock.adjust({ id: leg, lines });
}

export function dispatch(stock: StockApi, transferId: string, goods: QuantityLine[]): Promise<ChangeResult> {
  return carry(stock, `${transferId}:out`, goods, 'north', 'in-transit');
}

export function receive(stock: StockApi, transferId: string, goods: QuantityLine[]): Promise<ChangeResult> {
  return carry(stock, `${transferId}:in`, goods, 'in-transit', 'south');
}

export function keepTwoBack(stock: StockApi, id: string, sku: string): Promise<ChangeResult> {
  return stock.configure({ id, lines: [{ sku, floor: 2, lowAt: 5 }] });
}

export function openPreOrders(stock: StockApi, sku: string, most: number): Promise<ChangeResult> {
  return stock.configure({ id: `pre-orders:${sku}:${most}`, lines: [{ sku, floor: -most }] });
}

export function preOrder(stock: StockApi, id: string, sku: string): Promise<DeductionResult> {
  return stock.deduct({ id, lines: [{ sku, quantity: 1 }], shipLater: true });
}
