import { expect } from 'vitest';
import { atOnce, LATER, lines, outcome, refused, tally } from '../shop.js';
import type { Check } from '../stage.js';

/** Which of two engines comes first is chance, so each race is run this often. */
const ROUNDS = 8;

export function races(check: Check): void {
  const race: Check = (name, body) =>
    check(name, async (scene) => {
      for (let round = 0; round < ROUNDS; round++) await body(scene.another());
    });

  race('of two who want the last unit, exactly one gets it', async ({ shop, either }) => {
    await shop.fill({ X: 1 });
    expect(tally(await atOnce(2, (n) => either(n).take(`o${n}`, { X: 1 })))).toEqual({
      done: 1,
      insufficient_stock: 1,
    });
  });

  race('one order sent twice at once is taken once, and both succeed', async ({ shop, either }) => {
    await shop.fill({ X: 10 });
    expect(tally(await atOnce(2, (n) => either(n).take('o', { X: 2 })))).toEqual({ done: 1, replayed: 1 });
    expect(await shop.available('X')).toBe(8);
  });

  race('one id sent at once for different items is taken once', async ({ shop, either }) => {
    await shop.fill({ X0: 1, X1: 1 });
    expect(tally(await atOnce(2, (n) => either(n).take('o', { [`X${n}`]: 1 })))).toEqual({ done: 1, id_reused: 1 });
    expect([await shop.available('X0'), await shop.available('X1')].sort()).toEqual([0, 1]);
  });

  race('two deliveries that create one item both count', async ({ shop, either }) => {
    await atOnce(2, (n) => either(n).fill({ X: 2 + n }));
    expect(await shop.item('X')).toMatchObject({ available: 5, version: 2 });
  });

  race('three cancels of an unseen order succeed, and the order is then refused', async ({ shop, either }) => {
    await shop.fill({ X: 5 });
    expect(tally(await atOnce(3, (n) => either(n).cancel({ id: 'o' })))).toEqual({ done: 1, replayed: 2 });
    expect(await shop.take('o', { X: 1 })).toMatchObject(refused('cancelled'));
    expect(await shop.available('X')).toBe(5);
  });

  race('an order that races its cancel ends with nothing out', async ({ shop, rival }) => {
    await shop.fill({ X: 5 });
    const [order, cancel] = await Promise.all([rival.take('o', { X: 2 }), shop.cancel({ id: 'o' })]);
    expect([outcome(order), outcome(cancel)]).toEqual([expect.stringMatching(/^(done|cancelled)$/), 'done']);
    expect(await shop.available('X')).toBe(5);
  });

  race('returns at once never add up to more than was taken', async ({ shop, either }) => {
    await shop.fill({ X: 5 });
    await shop.take('o', { X: 3 });
    expect(tally(await atOnce(6, (n) => either(n).give('o', `r${n}`, { X: 1 })))).toEqual({
      done: 3,
      exceeds_deducted: 3,
    });
    expect(await shop.available('X')).toBe(5);
  });

  race('of a payment and its time-out job, exactly one wins', async ({ shop, rival }) => {
    await shop.fill({ X: 1 });
    await shop.hold('o', { X: 1 });
    const results = await Promise.all([rival.confirm({ id: 'o' }), shop.cancel({ id: 'o', ifHeld: true })]);
    const end = [...results.map(outcome), await shop.available('X')].join();
    expect(['done,confirmed,0', 'cancelled,done,1']).toContain(end);
  });

  race('of two stocktakes from one version, exactly one applies', async ({ shop, either }) => {
    await shop.fill({ X: 10 });
    const counts = atOnce(2, (n) => either(n).count({ id: `c${n}`, lines: [{ sku: 'X', onHand: 8, asOfVersion: 1 }] }));
    expect(tally(await counts)).toEqual({ done: 1, version_mismatch: 1 });
    expect(await shop.available('X')).toBe(8);
  });

  race('two carts that each add the item of the other both succeed', async ({ shop, either }) => {
    await shop.fill({ X0: 2, X1: 2 });
    await atOnce(2, (n) => shop.hold(`o${n}`, { [`X${n}`]: 1 }));
    expect(tally(await atOnce(2, (n) => either(n).change(`o${n}`, 'a', { X0: 1, X1: 1 })))).toEqual({ done: 2 });
    expect([await shop.available('X0'), await shop.available('X1')]).toEqual([0, 0]);
  });

  check('orders that prefer opposite locations take every unit down to the floors', async ({ shop, either }) => {
    await shop.fill({ 'X@a': 10, 'X@b': 10 });
    await shop.floor({ 'X@a': 3, 'X@b': -5 });
    const order = (n: number) => either(n).take(`o${n}`, { X: 2 }, { from: n % 2 ? ['a', 'b'] : ['b', 'a'], ...LATER });
    expect(tally(await atOnce(16, order))).toEqual({ done: 11, insufficient_stock: 5 });
    expect([await shop.available('X@a'), await shop.available('X@b')]).toEqual([3, -5]);
  });

  check('no deadlock reaches orders and returns that name items in opposite orders', async ({ shop, either }) => {
    await shop.fill({ X: 50, Y: 50 });
    const results = await atOnce(40, async (n) => {
      const cart = lines(n % 2 ? { X: 1, Y: 1 } : { Y: 1, X: 1 });
      const taken = await either(n).deduct({ id: `o${n}`, lines: cart });
      return n % 4 < 2
        ? [taken]
        : [taken, await either(n + 1).giveBack({ id: 'r', deductionId: `o${n}`, lines: cart })];
    });
    expect(tally(results.flat())).toEqual({ done: 60 });
    expect([await shop.available('X'), await shop.available('Y')]).toEqual([30, 30]);
  });
}
