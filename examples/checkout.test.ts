// Tests of checkout.ts. docs/testing.md explains them.
import { LastunitError } from 'lastunit';
import { openTestStock, type TestStock } from 'lastunit/testing';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { buyNow, pay, reserve } from './checkout.js';

const cart = [{ sku: 'mug', quantity: 1 }];
let stock: TestStock;

beforeEach(async () => {
  stock = await openTestStock();
  await stock.adjust({ id: 'delivery', lines: [{ sku: 'mug', delta: 1 }] });
});
afterEach(() => stock.close());

test('an abandoned cart frees its mug after 15 minutes', async () => {
  await reserve(stock, 'order-1', cart);
  await stock.advance(899);
  expect(await reserve(stock, 'order-2', cart)).toMatchObject({ code: 'insufficient_stock' });
  await stock.advance(1);
  expect(await reserve(stock, 'order-2', cart)).toMatchObject({ ok: true });
});

test('money that comes after the hold has run out is paid back', async () => {
  const slowPayments = {
    charge: () => stock.advance(1000).then(() => 'paid' as const),
    refund: vi.fn(async () => {}),
  };
  await reserve(stock, 'order-1', cart);
  expect(await pay(stock, slowPayments, 'order-1')).toBe('expired');
  expect(slowPayments.refund).toHaveBeenCalledTimes(1);
});

test('of a hundred buyers at once, one gets the last mug', async () => {
  const sold = await Promise.all(Array.from({ length: 100 }, (_, n) => buyNow(stock, `order-${n}`, cart)));
  expect(sold.filter(Boolean)).toHaveLength(1);
});

test('a sale whose answer is lost is made once', async () => {
  const { deduct } = stock;
  vi.spyOn(stock, 'deduct').mockImplementationOnce(async (request) => {
    await deduct(request);
    throw new LastunitError('outcome_unknown', 'The answer was lost');
  });
  expect(await buyNow(stock, 'order-1', cart)).toBe(true);
  expect(await stock.get({ sku: 'mug' })).toMatchObject({ available: 0 });
});

test('an expiry is told as an event', async () => {
  await reserve(stock, 'order-1', cart);
  const { next: cursor } = await stock.events({ cursor: 'now' });
  await stock.advance(900);
  const { items } = await stock.events({ cursor });
  expect(items).toContainEqual(expect.objectContaining({ type: 'deduction.expired', deductionId: 'order-1' }));
});
