import { expect } from 'vitest';
import { DONE, LATER, lines, outcome, REPLAYED, refused, short } from '../../shop.js';
import type { Check } from '../../stage.js';

export function floors(check: Check): void {
  check('safety stock is kept from sale, and a shortage says what could be had', async ({ shop }) => {
    await shop.fill({ X: 5 });
    await shop.floor({ X: 2 });
    expect(await shop.item('X')).toMatchObject({ available: 5, sellable: 3, floor: 2, lowAt: null });
    expect(await shop.take('o', { X: 4 })).toMatchObject(short('X', 4, 3));
    expect(await shop.take('o', { X: 4 }, LATER)).toMatchObject(short('X', 4, 3));
    expect(await shop.take('o', { X: 3 })).toMatchObject(DONE);
    expect(await shop.change('o', 'a', { X: 4 })).toMatchObject(short('X', 1, 0));
    expect(await shop.item('X')).toMatchObject({ available: 2, sellable: 0 });
  });

  check('a floor set in the middle of a rush stops it at the floor', async ({ shop, either }) => {
    await shop.fill({ X: 10 });
    for (let n = 0; n < 4; n++) await shop.take(`before${n}`, { X: 1 });
    await either(1).floor({ X: 4 });
    const outcomes = [];
    for (let n = 0; n < 3; n++) outcomes.push(outcome(await shop.take(`after${n}`, { X: 1 })));
    expect(outcomes).toEqual(['done', 'done', 'insufficient_stock']);
  });

  check('a floor above the stock stops sales, and restrains no adjustment or confirm', async ({ shop }) => {
    await shop.fill({ X: 5 });
    await shop.hold('cart', { X: 1 });
    await shop.floor({ X: 9 });
    expect(await shop.take('o', { X: 1 })).toMatchObject(short('X', 1, 0));
    expect(await shop.confirm({ id: 'cart' })).toMatchObject(DONE);
    await shop.fill({ X: -4 });
    await shop.fill({ X: 10 });
    expect(await shop.item('X')).toMatchObject({ available: 10, sellable: 1 });
  });

  check('configure creates an item, leaves what it omits, and clears lowAt with null', async ({ shop }) => {
    const set = (id: string, fields: object, more = {}) =>
      shop.configure({ id, lines: [{ sku: 'X', ...fields }], ...more });
    expect(await set('a', { floor: -3, lowAt: 4 }, { reason: 'launch' })).toEqual(DONE);
    expect(await shop.item('X')).toMatchObject({ available: 0, sellable: 0, floor: -3, lowAt: 4, version: 1 });
    await set('b', { floor: 1 });
    expect(await shop.item('X')).toMatchObject({ floor: 1, lowAt: 4 });
    await set('c', { lowAt: null });
    expect(await set('a', { floor: -3, lowAt: 4 })).toEqual(REPLAYED);
    expect(await set('c', {})).toMatchObject(refused('id_reused'));
    expect(await set('same', { floor: 1 })).toEqual(DONE);
    expect(await shop.item('X')).toMatchObject({ floor: 1, lowAt: null, version: 3 });
    expect((await shop.ledger('X'))[0]).toMatchObject({ kind: 'configure', ref: 'a', reason: 'launch' });
    expect(await shop.adjust({ id: 'a', lines: lines({ X: 1 }, 'delta') })).toEqual(DONE);
  });

  check('pre-orders stop at the floor, and a delivery goes to them before any walk-in', async ({ shop }) => {
    await shop.floor({ X: -200 });
    const order = (n: number) => ({ type: 'deduct', id: `o${n}`, lines: lines({ X: 1 }), shipLater: true });
    const send = async (count: number, command: (n: number) => object) =>
      (await shop.batch({ commands: Array.from({ length: count }, (_, n) => command(n)) })).results.map(outcome);
    const upTo = (done: number, all: number) => [
      ...Array(done).fill('done'),
      ...Array(all - done).fill('insufficient_stock'),
    ];
    expect(await send(250, order)).toEqual(upTo(200, 250));
    await shop.fill({ X: 50 });
    expect(await shop.item('X')).toMatchObject({ available: -150, held: 200, onHand: 50, sellable: 0 });
    expect(await shop.take('walk-in', { X: 1 })).toMatchObject(short('X', 1, 0));
    expect(await send(60, (n) => ({ type: 'ship', id: 's', deductionId: `o${n}` }))).toEqual(upTo(50, 60));
    expect(await shop.item('X')).toMatchObject({ available: -150, held: 150, onHand: 0 });
  });

  check('only a deduction that ships later may take a backorder', async ({ shop }) => {
    await shop.fill({ X: 1 });
    await shop.floor({ X: -10 });
    expect(await shop.take('o', { X: 2 })).toMatchObject(short('X', 2, 1));
    expect(await shop.hold('o', { X: 2 })).toMatchObject(short('X', 2, 1));
    expect(await shop.take('o', { X: 12 }, LATER)).toMatchObject(short('X', 12, 11));
    expect(await shop.take('o', { X: 2 }, { ...LATER, holdSeconds: 600 })).toMatchObject(DONE);
    expect(await shop.confirm({ id: 'o' })).toMatchObject(DONE);
    expect(await shop.change('o', 'a', { X: 12 })).toMatchObject(short('X', 10, 9));
    expect(await shop.cancel({ id: 'o' })).toMatchObject(DONE);
    expect(await shop.item('X')).toMatchObject({ available: 1, held: 0 });
  });

  check('while units are owed, a count or an adjustment may raise the level but not lower it', async ({ shop }) => {
    await shop.floor({ X: -10 });
    await shop.take('o', { X: 5 }, LATER);
    const count = (id: string, onHand: number) => shop.count({ id, lines: [{ sku: 'X', onHand }] });
    expect([await count('a', 2), await count('b', 2)]).toEqual([DONE, DONE]);
    expect(await count('c', 1)).toMatchObject(short('X', 1, 0));
    expect(await shop.adjust({ id: 'd', lines: lines({ X: -1 }, 'delta') })).toMatchObject(short('X', 1, 0));
    expect(await shop.item('X')).toMatchObject({ available: -3, onHand: 2 });
  });

  check('allowShort records a shelf with less than is held, and a confirm then waits for units', async ({ shop }) => {
    await shop.fill({ X: 10 });
    await shop.hold('o', { X: 6 });
    const count = { id: 'c', lines: [{ sku: 'X', onHand: 4 }] };
    const message = expect.stringMatching(/^6 of the 10 units of ".*X" are held, so the count cannot be 4\./);
    expect(await shop.count(count)).toMatchObject({ ...short('X', 6, 4), message });
    expect(await shop.count({ ...count, allowShort: true })).toEqual(DONE);
    expect(await shop.count(count)).toMatchObject(refused('id_reused'));
    expect(await shop.item('X')).toMatchObject({ available: -2, held: 6, onHand: 4, sellable: 0 });
    const loss = { id: 'a', lines: lines({ X: -5 }, 'delta'), allowShort: true };
    expect(await shop.adjust(loss)).toMatchObject(short('X', 5, 4));
    expect(await shop.confirm({ id: 'o' })).toMatchObject(short('X', 6, 4));
    expect(await shop.give('o', 'r', { X: 5 }, { restock: false })).toMatchObject(short('X', 5, 4));
    expect(await shop.getDeduction({ id: 'o' })).toMatchObject({ state: 'held' });
    await shop.change('o', 'a', { X: 4 });
    expect(await shop.confirm({ id: 'o' })).toMatchObject(DONE);
    expect(await shop.item('X')).toMatchObject({ available: 0, held: 0 });
  });
}
