import { expect } from 'vitest';
import { DONE, LATER, REPLAYED, refused, short, taken } from '../../shop.js';
import type { Check } from '../../stage.js';

export function shipping(check: Check): void {
  check('a shelf count does not put paid goods on sale again', async ({ shop }) => {
    await shop.fill({ X: 100 });
    const deduction = { state: 'confirmed', shipLater: true, expiresAt: null, lines: [{ held: 20, shipped: 0 }] };
    expect(await shop.take('o', { X: 20 }, LATER)).toMatchObject({ ...DONE, deduction });
    await shop.count({ id: 'c', lines: [{ sku: 'X', onHand: 100 }] });
    expect(await shop.item('X')).toMatchObject({ available: 80, held: 20, onHand: 100 });
  });

  check('a hold ships only once it is confirmed, in parts, and each part once', async ({ shop }) => {
    await shop.fill({ X: 5, Y: 5 });
    const order = () => shop.take('o', { X: 3, Y: 1 }, { ...LATER, holdSeconds: 600 });
    expect(await shop.send('o', 's1')).toMatchObject(refused('unknown_deduction'));
    await order();
    expect(await shop.send('o', 's1', { X: 9 })).toMatchObject(refused('not_confirmed'));
    expect(taken(await shop.confirm({ id: 'o' }), 'held')).toEqual({ 'X@': 3, 'Y@': 1 });
    expect(taken(await shop.send('o', 's1', { X: 1 }), 'shipped')).toEqual({ 'X@': 1, 'Y@': 0 });
    const rest = await shop.send('o', 's2');
    expect(taken(rest, 'shipped')).toEqual({ 'X@': 3, 'Y@': 1 });
    for (const again of [await shop.send('o', 's1', { X: 1 }), await shop.send('o', 's2'), await order()]) {
      expect(again).toEqual({ ...rest, ...REPLAYED });
    }
    expect(await shop.send('o', 's2', { X: 2, Y: 1 })).toMatchObject(refused('id_reused'));
    expect((await shop.getDeduction({ id: 'o' })).shipments).toMatchObject([
      { id: 's1', lines: [{ sku: 'X', quantity: 1 }] },
      { id: 's2', lines: [{ quantity: 2 }, { sku: 'Y', quantity: 1 }] },
    ]);
    expect(await shop.item('X')).toMatchObject({ available: 2, held: 0 });
    expect((await shop.ledger('X')).at(-1)).toMatchObject({ kind: 'ship', ref: 's2', deductionId: 'o' });
  });

  check('a shipment of more than is held, or of nothing, is refused whole', async ({ shop }) => {
    await shop.fill({ X: 5, Y: 5 });
    await shop.take('o', { X: 2, Y: 1 }, LATER);
    const lines = [
      { sku: 'X', location: '', requested: 3, held: 2 },
      { sku: 'Z', location: '', requested: 1, held: 0 },
    ];
    expect(await shop.send('o', 's', { X: 3, Y: 1, Z: 1 })).toMatchObject(refused('exceeds_held', { lines }));
    expect(await shop.send('o', 's')).toMatchObject(DONE);
    await shop.take('plain', { X: 1 });
    for (const id of ['o', 'plain']) expect(await shop.send(id, 'more')).toMatchObject(refused('exceeds_held'));
    await shop.cancel({ id: 'plain' });
    expect(await shop.send('plain', 's')).toMatchObject(refused('cancelled'));
  });

  check('a return takes shipped units first, and then held ones', async ({ shop }) => {
    await shop.fill({ X: 10 });
    await shop.take('o', { X: 5 }, LATER);
    await shop.send('o', 's', { X: 3 });
    expect(await shop.item('X')).toMatchObject({ onHand: 7, held: 2 });
    await shop.give('o', 'r1', { X: 3 });
    expect(await shop.item('X')).toMatchObject({ onHand: 10, held: 2 });
    const { deduction } = await shop.give('o', 'r2', { X: 1 });
    expect(deduction.lines).toMatchObject([{ quantity: 5, shipped: 3, returned: 4, held: 1 }]);
    expect(await shop.item('X')).toMatchObject({ onHand: 10, held: 1 });
  });

  check('after a shipment a cancel is refused, and an amendment drops the rest', async ({ shop }) => {
    await shop.fill({ X: 5, Y: 5 });
    await shop.take('o', { X: 3, Y: 1 }, LATER);
    await shop.send('o', 'same-id', { X: 1 });
    expect(await shop.cancel({ id: 'o', ifHeld: true })).toMatchObject(refused('confirmed'));
    expect(await shop.cancel({ id: 'o' })).toMatchObject(refused('shipped'));
    const lines = [{ sku: 'X', requested: 3, returnable: 2 }];
    expect(await shop.change('o', 'same-id', { Y: 1 })).toMatchObject(refused('exceeds_deducted', { lines }));
    expect(taken(await shop.change('o', 'same-id', { X: 1 }), 'held')).toEqual({ 'X@': 0 });
    expect(await shop.give('o', 'same-id', { X: 1 })).toMatchObject(DONE);
    expect(await shop.cancel({ id: 'o' })).toMatchObject(refused('shipped'));
    expect([await shop.available('X'), await shop.available('Y')]).toEqual([5, 5]);
  });

  check('a backorder cannot ship or write off the unit that a hold needs', async ({ shop }) => {
    await shop.fill({ X: 1 });
    await shop.floor({ X: -10 });
    await shop.hold('A', { X: 1 });
    await shop.take('B', { X: 1 }, LATER);
    expect(await shop.send('B', 's')).toMatchObject(short('X', 1, 0));
    expect(await shop.give('B', 'r', { X: 1 }, { restock: false })).toMatchObject(short('X', 1, 0));
    expect(await shop.confirm({ id: 'A' })).toMatchObject(DONE);
    await shop.fill({ X: 1 });
    expect(await shop.send('B', 's')).toMatchObject(DONE);
  });

  check('of two that ship later and want one unit, the first to ship wins', async ({ shop }) => {
    await shop.fill({ X: 1 });
    await shop.floor({ X: -1 });
    for (const id of ['early', 'late']) await shop.take(id, { X: 1 }, LATER);
    expect(await shop.send('late', 's')).toMatchObject(DONE);
    expect(await shop.send('early', 's')).toMatchObject(short('X', 1, 0));
  });

  check('metadata is kept as it was first sent, and is not content', async ({ shop, rival }) => {
    await shop.fill({ X: 9 });
    const metadata = { cart: `'); "\\ $1 ?\n`, 渠道: '😀', '': '', constructor: 'x' };
    // After a few sales, the cache tier and the other fast paths are in use.
    for (const id of ['a', 'b', 'c', 'o']) await shop.take(id, { X: 1 }, { metadata });
    expect(await rival.take('o', { X: 1 }, { metadata: { cart: '2' } })).toMatchObject(REPLAYED);
    expect((await rival.change('o', 'a', { X: 2 })).deduction.metadata).toEqual(metadata);
    expect((await shop.take('o', { X: 1 })).deduction.metadata).toEqual(metadata);
  });
}
