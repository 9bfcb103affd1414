import { readFileSync } from 'node:fs';
import { LastunitError } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { abandon, buyNow, changeCart, pay, refund, reserve, sendParcel } from '../../examples/checkout.js';
import { buyTickets, claim, issueCoupons, reserveWithCoupon } from '../../examples/coupons.js';
import { DONE, lines, REPLAYED, refused } from '../behaviour/shop.js';
import { serverKinds, startProxy, until } from '../servers/index.js';
import { open, stocked } from '../stock/fixture.js';

function provider(answer: 'paid' | 'declined' = 'paid') {
  const refunds = new Set<string>();
  return { refunds, charge: async () => answer, refund: async (key: string) => void refunds.add(key) };
}

describe('the checkout example', () => {
  test('follows the table of its guide, from the cart to a return', async () => {
    const { stock, shop } = await stocked('sqlite', { mug: 10 });
    const steps = [
      async () => {},
      () => reserve(stock, 'o', lines({ mug: 2 })),
      () => changeCart(stock, 'o', 1, lines({ mug: 3 })),
      () => pay(stock, provider(), 'o'),
      () => sendParcel(stock, 'o', 'first', lines({ mug: 2 })),
      () => sendParcel(stock, 'o', 'second'),
      () => refund(stock, provider(), { orderId: 'o', id: 'r', lines: lines({ mug: 1 }) }),
    ];
    const levels = [];
    for (const step of steps) {
      await step();
      const { available, held, onHand } = await shop.item('mug');
      levels.push(`| ${available} | ${held} | ${onHand} |`);
    }
    expect(levels).toEqual(readFileSync('docs/checkout.md', 'utf8').match(/\| \d+ \| \d+ \| \d+ \|/g));
    expect(await changeCart(stock, 'o', 1, lines({ mug: 3 }))).toMatchObject(REPLAYED);
    expect(await changeCart(stock, 'o', 1, lines({ mug: 4 }))).toMatchObject(refused('id_reused'));
  });

  test('goes from cart to payment to refund, and refunds no unit twice', async () => {
    const { stock, shop } = await stocked('sqlite', { mug: 5 });
    const payments = provider();
    expect(await reserve(stock, 'o', lines({ mug: 2 }))).toMatchObject(DONE);
    expect(await shop.item('mug')).toMatchObject({ available: 3, held: 2 });
    expect([await pay(stock, payments, 'o'), await abandon(stock, 'o')]).toEqual(['sold', false]);
    await sendParcel(stock, 'o', 'parcel');
    const giveBack = (id: string, damaged = false) =>
      refund(stock, payments, { orderId: 'o', id, lines: lines({ mug: 1 }), damaged });
    const results = [await giveBack('a'), await giveBack('a'), await giveBack('b', true), await giveBack('c')];
    expect(results).toMatchObject([DONE, REPLAYED, DONE, refused('exceeds_deducted')]);
    expect([...payments.refunds]).toEqual(['return:o:a', 'return:o:b']);
    expect(await shop.item('mug')).toMatchObject({ available: 4, held: 0 });
  });

  test('frees a declined order, and pays back money that comes too late', async () => {
    const { stock, shop } = await stocked('sqlite', { mug: 5 });
    for (const id of ['a', 'b']) await reserve(stock, id, lines({ mug: 2 }));
    expect(await pay(stock, provider('declined'), 'a')).toBe('declined');
    const payments = provider();
    expect([await abandon(stock, 'b'), await pay(stock, payments, 'b')]).toEqual([true, 'cancelled']);
    expect([...payments.refunds]).toEqual(['late:b']);
    expect(await shop.available('mug')).toBe(5);
  });

  test.each(serverKinds.slice(0, 1))('sells once after a time-out whose order had landed, on %s', async (kind) => {
    const { url, shop } = await stocked(kind, { mug: 5 });
    const proxy = await startProxy(url);
    onTestFinished(() => proxy.close());
    const { stock } = await open(proxy.url);
    void proxy.once(/deduct\W+slow/, 'freezeAfter');
    const sold = buyNow(stock, 'slow', lines({ mug: 2 }));
    await until('the order to land', () => shop.getDeduction({ id: 'slow' }));
    await until('the first try to time out', () => stock.stats().waiting === 0);
    proxy.thaw();
    expect([await sold, await shop.available('mug')]).toEqual([true, 3]);
  });

  test('bars an order that was in doubt and then refused', async () => {
    const { stock, shop } = await stocked('sqlite', { mug: 1 });
    let tries = 0;
    const deduct = (request: any) =>
      tries++ === 0 ? Promise.reject(new LastunitError('outcome_unknown', 'Delayed')) : stock.deduct(request);
    expect(await buyNow({ ...stock, deduct }, 'o', lines({ mug: 2 }))).toBe(false);
    await shop.fill({ mug: 1 });
    expect(await shop.take('o', { mug: 2 })).toMatchObject(refused('cancelled'));
  });
});

describe('the coupon example', () => {
  test('gives each person one coupon, and frees it with the cart', async () => {
    const { stock, shop } = await stocked('sqlite', { mug: 1 });
    await issueCoupons(stock, 'TEN', 2);
    expect(
      await reserveWithCoupon(stock, { id: 'o', userId: 'p', cart: lines({ mug: 1 }), code: 'TEN' }),
    ).toMatchObject(DONE);
    const claims = [
      ['1', 'p'],
      ['2', 'q'],
      ['2', 'q'],
      ['3', 'r'],
    ].map(([id, user]) => claim(stock, id, user, 'TEN'));
    expect(await Promise.all(claims)).toEqual(['You have one already', 'It is yours', 'It is yours', 'None are left']);
    await shop.cancel({ id: 'o' });
    expect(await claim(stock, '4', 'p', 'TEN')).toBe('It is yours');
  });

  test('numbers tickets, and never gives a number again', async () => {
    const { stock, shop } = await stocked('sqlite', { concert: 5 });
    expect(await buyTickets(stock, 'a', 'p', 3)).toEqual([1, 2, 3]);
    expect(await buyTickets(stock, 'b', 'p', 2)).toEqual([]);
    await shop.cancel({ id: 'a' });
    expect(await buyTickets(stock, 'c', 'q', 4)).toEqual([4, 5, 6, 7]);
    await shop.change('c', 'fewer', { concert: 1 });
    await shop.change('c', 'more', { concert: 2 });
    expect(await buyTickets(stock, 'c', 'q', 4)).toEqual([4, 8]);
  });
});
