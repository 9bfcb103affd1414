// One order, from cart to payment to parcels to refund. `stock` is from `openStock`, or from `connect` of 'lastunit/client'.
import { setTimeout as sleep } from 'node:timers/promises';
import { type DeductionResult, LastunitError, type QuantityLine, type StockApi } from 'lastunit';

/** Your payment provider. Each call must be safe to repeat with the same key. */
export interface Payments {
  charge(key: string): Promise<'paid' | 'declined'>;
  /** With no lines, the whole charge. */
  refund(key: string, orderId: string, lines?: QuantityLine[]): Promise<void>;
}

const PASSING_FAULTS = ['overloaded', 'unavailable', 'outcome_unknown'];

/** Sends one command until it is answered. That is safe because its id stays the same. */
async function insist<Answer>(send: () => Promise<Answer>, triesMax = 5): Promise<Answer> {
  for (let tries = 1; ; tries++) {
    try {
      return await send();
    } catch (error) {
      const passing = error instanceof LastunitError && PASSING_FAULTS.includes(error.code);
      if (!passing || tries === triesMax) throw error;
      await sleep(Math.random() * 100 * 2 ** tries);
    }
  }
}

export function reserve(stock: StockApi, orderId: string, cart: QuantityLine[]): Promise<DeductionResult> {
  return insist(() => stock.deduct({ id: orderId, lines: cart, holdSeconds: 900, shipLater: true }));
}

/** `revision` is that of the deduction which the customer was looking at. */
export function changeCart(
  stock: StockApi,
  orderId: string,
  revision: number,
  cart: QuantityLine[],
): Promise<DeductionResult> {
  const change = { id: `after-${revision}`, deductionId: orderId, ifRevision: revision };
  return insist(() => stock.amend({ ...change, lines: cart, holdSeconds: 900 }));
}

export async function pay(stock: StockApi, payments: Payments, orderId: string): Promise<string> {
  if ((await payments.charge(orderId)) === 'declined') {
    await abandon(stock, orderId);
    return 'declined';
  }
  const result = await insist(() => stock.confirm({ id: orderId }));
  if (result.ok) return 'sold';
  // The hold ended before the money came, and its units may be someone else's by now.
  await payments.refund(`late:${orderId}`, orderId);
  return result.code;
}

/** False if the order turns out to be paid. */
export async function abandon(stock: StockApi, orderId: string): Promise<boolean> {
  return (await insist(() => stock.cancel({ id: orderId, ifHeld: true }))).ok;
}

/** With no lines, the parcel has all that is left. */
export function sendParcel(
  stock: StockApi,
  orderId: string,
  parcelId: string,
  lines?: QuantityLine[],
): Promise<DeductionResult> {
  return insist(() => stock.ship({ id: parcelId, deductionId: orderId, lines }));
}

export async function refund(
  stock: StockApi,
  payments: Payments,
  { orderId, id, lines, damaged }: { orderId: string; id: string; lines: QuantityLine[]; damaged?: boolean },
): Promise<DeductionResult> {
  const result = await insist(() => stock.giveBack({ id, deductionId: orderId, lines, restock: !damaged }));
  // A replay pays too: the first try may have died between these two lines.
  if (result.ok) await payments.refund(`return:${orderId}:${id}`, orderId, lines);
  return result;
}

/** A sale with no hold, so nothing would ever free the units of an order that its caller gave up. */
export async function buyNow(stock: StockApi, orderId: string, cart: QuantityLine[]): Promise<boolean> {
  let inDoubt = false;
  try {
    const result = await insist(() =>
      stock.deduct({ id: orderId, lines: cart }, { deadlineMs: 2000 }).catch((error: LastunitError) => {
        inDoubt ||= error.code === 'outcome_unknown';
        throw error;
      }),
    );
    if (result.ok) return true;
  } catch (error) {
    if (!inDoubt) throw error;
  }
  // This undoes a try that landed, and bars one that is still on its way.
  if (inDoubt) await insist(() => stock.cancel({ id: orderId }));
  return false;
}
