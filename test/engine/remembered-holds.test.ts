// A process that is the one writer settles its own holds from memory. Each test then makes that memory wrong.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { atOnce, DONE, outcome, refused, tally } from '../behaviour/shop.js';
import { databaseKinds, runSql, serverKinds, startProxy } from '../servers/index.js';
import { expectSound, freshUrl, open } from '../stock/fixture.js';

async function calm(shop) {
  for (let n = 0; n < 20; n++) await shop.take(`calm-${n}`, { X: 1, Y: 1 });
}

describe.each(databaseKinds)('a remembered hold on %s', (kind) => {
  async function site() {
    const url = await freshUrl(kind);
    const [own, rival] = [await open(url), await open(url)];
    await own.shop.fill({ X: 1000, Y: 1000 });
    await calm(own.shop);
    return { ...own, rival };
  }

  test.each(['confirm', 'cancel'])('answers %s with what is stored, whatever its kind', async (verb) => {
    const { stock, shop, rival } = await site();
    const kinds = [{ shipLater: true }, { from: ['north', ''], split: 'never' }, { metadata: { note: 'é\n"' } }];
    for (const [n, more] of kinds.entries()) {
      const id = `it's é ${n}`;
      const held = await shop.take(id, { X: 2, Y: 1 }, { holdSeconds: 3600, ...more });
      held.deduction.lines[0].quantity = 99;
      const { deduction } = await shop[verb]({ id });
      expect(deduction.lines).toMatchObject([{ quantity: 2 }, { quantity: 1 }]);
      expect(await rival.shop.getDeduction({ id })).toMatchObject(deduction);
    }
    expect(stock.stats().retries).toBe(0);
    await expectSound(stock);
  });

  test.each(['another process', 'the same process'])('is confirmed as %s has extended it', async (who) => {
    const { url, stock, shop, rival } = await site();
    await shop.hold('cart', { X: 1 });
    const extender = who === 'another process' ? rival.shop : shop;
    const { deduction } = await extender.amend({ deductionId: 'cart', id: 'longer', holdSeconds: 7200 });
    expect(await shop.confirm({ id: 'cart' })).toMatchObject({
      ...DONE,
      deduction: { revision: 2, expiresAt: deduction.expiresAt },
    });
    expect(await runSql(url, 'SELECT * FROM lastunit_holds')).toEqual([]);
    await expectSound(stock);
  });

  test('is not confirmed after another process has cancelled it', async () => {
    const { stock, shop, rival } = await site();
    await shop.hold('cart', { X: 1 });
    await rival.shop.cancel({ id: 'cart' });
    expect(await shop.confirm({ id: 'cart' })).toMatchObject(refused('cancelled'));
    await expectSound(stock);
  });

  test("gives its owner's total back when it is cancelled", async () => {
    const { stock, shop } = await site();
    const cart = { owner: 'buyer', holdSeconds: 3600, lines: [{ sku: 'X', quantity: 1, ownerLimit: 1 }] };
    await shop.deduct({ id: 'first', ...cart });
    expect(await shop.cancel({ id: 'first' })).toMatchObject(DONE);
    expect(await shop.deduct({ id: 'second', ...cart })).toMatchObject(DONE);
    await expectSound(stock);
  });

  test('is settled once when its confirmation and its cancellation are in batches that overlap', async () => {
    const { stock, shop } = await site();
    await atOnce(50, (n) => shop.hold(`cart-${n}`, { X: 1 }));
    await atOnce(50, (n) => shop.hold(`other-${n}`, { X: 1 }));
    const results = await atOnce(100, (n) =>
      n < 50 ? shop.confirm({ id: `cart-${n}` }) : shop.cancel({ id: `cart-${n - 50}`, ifHeld: true }),
    );
    expect(tally(results)).toEqual({ done: 50, confirmed: 50 });
    expect(await shop.item('X')).toMatchObject({ available: 880, held: 50 });
    await expectSound(stock);
  });
});

describe.each(serverKinds)('a remembered hold on %s, seen on the wire', (kind) => {
  test('is confirmed or cancelled in one round trip', async () => {
    const proxy = await startProxy(await freshUrl(kind));
    onTestFinished(() => proxy.close());
    const { stock, shop } = await open(proxy.url);
    await shop.fill({ X: 1000, Y: 1000 });
    await calm(shop);
    let requests = 0;
    proxy.onRequest = () => requests++;
    for (const verb of ['confirm', 'cancel']) {
      // Background work, and a new reading of the clock, add requests now and then.
      let fewest = Infinity;
      for (let n = 0; n < 20 && fewest > 1; n++) {
        await shop.hold(`${verb}-${n}`, { X: 1, Y: 2 });
        requests = 0;
        expect(await shop[verb]({ id: `${verb}-${n}` })).toMatchObject(DONE);
        fewest = Math.min(fewest, requests);
      }
      expect(fewest).toBe(1);
    }
    expect(await shop.item('Y')).toMatchObject({ held: 0 });
    await expectSound(stock);
  });

  test("expires by the database's clock, though the last reading of it came late", async () => {
    const proxy = await startProxy(await freshUrl(kind));
    onTestFinished(() => proxy.close());
    const { shop } = await open(proxy.url);
    await shop.fill({ X: 1000, Y: 1000 });
    await calm(shop);
    const { deduction } = await shop.hold('cart', { X: 1 }, 1);
    const dueMs = Date.parse(deduction.expiresAt);
    await sleep(dueMs - 300 - Date.now());
    // The process stalls between asking for the clock and hearing it, until the hold is overdue.
    proxy.onRequest = () => {
      proxy.onRequest = undefined;
      setImmediate(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, dueMs + 50 - Date.now()));
    };
    await shop.fill({ X: 1 });
    expect(outcome(await shop.confirm({ id: 'cart' }))).toBe('expired');
  });
});
