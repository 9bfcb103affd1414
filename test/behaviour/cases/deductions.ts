import { expect } from 'vitest';
import { DONE, lines, REPLAYED, refused } from '../shop.js';
import type { Check } from '../stage.js';

const MAX = Number.MAX_SAFE_INTEGER;
const X = (quantity: number) => ({ sku: 'X', quantity });

export function deductions(check: Check): void {
  check('a deduction takes many SKUs, and answers with its lines in the order given', async ({ shop }) => {
    await shop.fill({ X: 5, 'Y@north': 7 });
    expect(await shop.take('o', { 'Y@north': 3, X: 5 })).toEqual({
      ...DONE,
      deduction: {
        id: 'o',
        state: 'confirmed',
        owner: null,
        createdAt: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/),
        expiresAt: null,
        revision: 1,
        shipLater: false,
        metadata: {},
        lines: [
          { sku: 'Y', location: 'north', quantity: 3, returned: 0, held: 0, shipped: 0, serial: 1 },
          { sku: 'X', location: '', quantity: 5, returned: 0, held: 0, shipped: 0, serial: 1 },
        ],
      },
    });
    expect([await shop.available('X'), await shop.available('Y@north')]).toEqual([0, 4]);
  });

  check('stock never goes negative, whatever the quantity', async ({ shop }) => {
    await shop.fill({ X: 5 });
    for (const requested of [6, 2 ** 31, 2 ** 32 + 1, MAX]) {
      const shortages = [{ sku: 'X', location: '', requested, available: 5 }];
      expect(await shop.take('o', { X: requested })).toMatchObject(refused('insufficient_stock', { shortages }));
    }
    expect(await shop.item('X')).toMatchObject({ available: 5, version: 1 });
  });

  check('short lines are all named, and leave every line untouched', async ({ shop }) => {
    await shop.fill({ X: 5, Y: 1, Z: 0 });
    expect((await shop.take('o', { X: 1, Y: 2, Z: 1 })).shortages).toEqual([
      { sku: 'Y', location: '', requested: 2, available: 1 },
      { sku: 'Z', location: '', requested: 1, available: 0 },
    ]);
    expect(await shop.item('X')).toMatchObject({ available: 5, version: 1 });
  });

  check('lines of one item are summed before any check', async ({ shop }) => {
    await shop.fill({ X: 5 });
    const shortages = [{ requested: 6, available: 5 }];
    expect(await shop.deduct({ id: 'a', lines: [X(3), X(3)] })).toMatchObject({ shortages });
    const { deduction } = await shop.deduct({ id: 'b', lines: [X(3), { ...X(2), location: '' }] });
    expect(deduction.lines).toMatchObject([X(5)]);
  });

  check('an unknown item is refused before a shortage is', async ({ shop }) => {
    await shop.fill({ X: 1 });
    const items = [{ sku: 'X', location: 'north' }];
    expect(await shop.take('o', { X: 2, 'X@north': 1 })).toMatchObject(refused('unknown_sku', { items }));
    expect(await shop.item('X@north')).toBeUndefined();
  });

  check('a refusal stores nothing and leaves the id free', async ({ shop }) => {
    await shop.fill({ X: 1 });
    expect(await shop.take('o', { X: 2 })).toMatchObject(refused('insufficient_stock'));
    expect(await shop.getDeduction({ id: 'o' })).toBeUndefined();
    expect(await shop.take('o', { X: 1 })).toMatchObject(DONE);
  });

  check('repeating the order that took the last unit is a replay, not a shortage', async ({ shop, rival }) => {
    await shop.fill({ X: 1 });
    const first = await shop.take('o', { X: 1 });
    expect(await shop.take('o', { X: 1 })).toEqual({ ...first, ...REPLAYED });
    expect(await rival.take('o', { X: 1 })).toEqual({ ...first, ...REPLAYED });
    expect(await shop.kinds('X')).toEqual(['adjust', 'deduct']);
  });

  check('the order and the splitting of lines are not content', async ({ shop }) => {
    await shop.fill({ X: 9, Y: 9 });
    await shop.take('o', { X: 3, Y: 1 });
    expect(await shop.deduct({ id: 'o', lines: [...lines({ Y: 1 }), X(1), X(2)] })).toMatchObject(REPLAYED);
  });

  check('any other content under a used id is id_reused', async ({ shop }) => {
    await shop.fill({ X: 9, Y: 9, 'X@north': 9 });
    const order = { id: 'o', owner: 'p', lines: [X(1)] };
    await shop.deduct(order);
    const changes = [
      { lines: [X(2)] },
      { lines: lines({ X: 1, Y: 1 }) },
      { lines: lines({ 'X@north': 1 }) },
      { lines: lines({ unknown: 1 }) },
      { lines: [{ ...X(1), ownerLimit: 5 }] },
      { owner: 'q' },
      { owner: undefined },
      { holdSeconds: 60 },
    ];
    for (const change of changes)
      expect(await shop.deduct({ ...order, ...change })).toMatchObject(refused('id_reused'));
    expect(await shop.available('X')).toBe(8);
  });

  check('each kind of command has its own ids', async ({ shop }) => {
    expect(await shop.adjust({ id: 'same', lines: lines({ X: 5 }, 'delta') })).toEqual(DONE);
    expect(await shop.count({ id: 'same', lines: lines({ X: 7 }, 'onHand') })).toEqual(DONE);
    expect(await shop.take('same', { X: 2 })).toMatchObject(DONE);
    expect(await shop.give('same', 'same', { X: 1 })).toMatchObject(DONE);
    expect(await shop.available('X')).toBe(6);
  });

  check('quantities are exact up to 2^53-1, and a total past it is an overflow', async ({ shop }) => {
    await shop.fill({ X: MAX });
    expect(await shop.adjust({ id: 'a', lines: lines({ X: 1 }, 'delta') })).toMatchObject(refused('overflow'));
    expect(await shop.deduct({ id: 'o', lines: [X(MAX), X(1)] })).toMatchObject(refused('overflow'));
    expect(await shop.take('o', { X: 2 })).toMatchObject(DONE);
    expect(await shop.available('X')).toBe(MAX - 2);
    await shop.fill({ X: 2 });
    expect(await shop.give('o', 'r', { X: 1 })).toMatchObject(refused('overflow'));
    expect(await shop.cancel({ id: 'o' })).toMatchObject(refused('overflow'));
    // There is stock for this, but its last ticket number would not be exact.
    expect(await shop.take('all', { X: MAX })).toMatchObject(refused('overflow'));
    expect(await shop.available('X')).toBe(MAX);
  });

  check('a deduction may have 5,000 lines', async ({ shop }) => {
    const cart = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`s${index}`, 1]));
    await shop.fill(cart);
    expect((await shop.take('o', cart)).deduction.lines).toHaveLength(5000);
    expect((await shop.check({ lines: lines(cart) })).shortages).toHaveLength(5000);
  });
}
