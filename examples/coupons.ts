// Coupons with a limit for each person, and numbered tickets.
import type { DeductionResult, QuantityLine, StockApi } from 'lastunit';

export async function issueCoupons(stock: StockApi, code: string, count: number): Promise<void> {
  const result = await stock.adjust({ id: `issue:${code}`, lines: [{ sku: `coupon:${code}`, delta: count }] });
  if (!result.ok) throw new Error(result.message);
}

export async function claim(stock: StockApi, requestId: string, userId: string, code: string): Promise<string> {
  const result = await stock.deduct({
    id: requestId,
    owner: userId,
    lines: [{ sku: `coupon:${code}`, quantity: 1, ownerLimit: 1 }],
  });
  if (result.ok) return 'It is yours';
  if (result.code === 'owner_limit') return 'You have one already';
  if (result.code === 'insufficient_stock') return 'None are left';
  return result.message;
}

export function reserveWithCoupon(
  stock: StockApi,
  order: { id: string; userId: string; cart: QuantityLine[]; code: string },
): Promise<DeductionResult> {
  return stock.deduct({
    id: order.id,
    owner: order.userId,
    lines: [...order.cart, { sku: `coupon:${order.code}`, quantity: 1, ownerLimit: 1 }],
    holdSeconds: 900,
  });
}

/** The numbers of the tickets, or none if the order is refused. */
export async function buyTickets(stock: StockApi, id: string, userId: string, quantity: number): Promise<number[]> {
  const result = await stock.deduct({ id, owner: userId, lines: [{ sku: 'concert', quantity, ownerLimit: 4 }] });
  if (!result.ok) return [];
  const runs = result.deduction.lines.flatMap((line) => line.serials ?? [[line.serial, line.quantity] as const]);
  return runs.flatMap(([first, count]) => Array.from({ length: count }, (_, n) => first + n));
}
