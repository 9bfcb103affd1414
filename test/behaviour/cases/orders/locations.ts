import { expect } from 'vitest';
import { DONE, LATER, lines, REPLAYED, refused, short, taken } from '../../shop.js';
import type { Check } from '../../stage.js';

const from = ['north', 'south'];

export function locations(check: Check): void {
  check('a line is filled from the locations in order, and a repeat gives the stored choice', async ({ shop }) => {
    await shop.fill({ 'X@north': 1, 'X@south': 1 });
    const first = await shop.take('o', { X: 2 }, { from });
    expect(taken(first)).toEqual({ 'X@north': 1, 'X@south': 1 });
    await shop.fill({ 'X@north': 5 });
    expect(await shop.take('o', { X: 2 }, { from, split: 'allow' })).toEqual({ ...first, ...REPLAYED });
    for (const other of [{ from: from.toReversed() }, { from, split: 'avoid' }, { from, ...LATER }, {}]) {
      expect(await shop.take('o', { X: 2 }, other)).toMatchObject(refused('id_reused'));
    }
    expect(await shop.take('o', { 'X@north': 1, 'X@south': 1 }, { from })).toMatchObject(refused('id_reused'));
  });

  check('lines that name a location, even the empty one, are served first', async ({ shop }) => {
    await shop.fill({ 'X@north': 2, 'X@south': 2, X: 1 });
    const result = await shop.take('o', { X: 2, 'X@north': 1, 'X@': 1 }, { from });
    expect(taken(result)).toEqual({ 'X@north': 2, 'X@south': 1, 'X@': 1 });
  });

  check('a location without the item is empty, and a shortage gives the sum over the list', async ({ shop }) => {
    await shop.fill({ 'X@south': 2, 'X@west': 9, 'Y@north': 2, 'Y@south': 2, 'Z@west': 1 });
    await shop.floor({ 'Y@north': 1 });
    expect(await shop.take('o', { X: 3 }, { from })).toMatchObject(short('X', 3, 2));
    expect(await shop.take('o', { X: 1, Y: 4 }, { from })).toMatchObject(short('Y', 4, 3));
    const items = [{ sku: 'Z', location: '' }];
    expect(await shop.take('o', { X: 1, Z: 1 }, { from })).toMatchObject(refused('unknown_sku', { items }));
    expect(taken(await shop.take('o', { X: 2 }, { from }))).toEqual({ 'X@south': 2 });
    expect(await shop.item('X@north')).toBeUndefined();
  });

  check('a SKU that is asked for at no location is refused with where it is', async ({ shop }) => {
    await shop.fill({ 'X@north': 1 });
    const message = expect.stringContaining('It is at "north"');
    expect(await shop.take('o', { X: 1 })).toMatchObject(refused('unknown_sku', { message }));
  });

  check('backorders are taken only when every location is empty, in order and to each floor', async ({ shop }) => {
    await shop.fill({ 'X@north': 1, 'X@south': 2 });
    await shop.floor({ 'X@north': -2, 'X@south': -5 });
    expect(await shop.take('o', { X: 11 }, { from, ...LATER })).toMatchObject(short('X', 11, 10));
    expect(taken(await shop.take('a', { X: 2 }, { from, ...LATER }))).toEqual({ 'X@north': 1, 'X@south': 1 });
    expect(taken(await shop.take('b', { X: 4 }, { from, ...LATER }))).toEqual({ 'X@north': 2, 'X@south': 2 });
  });

  check('avoid takes the cart from one location if one can serve it, and otherwise splits it', async ({ shop }) => {
    await shop.fill({ 'X@north': 5, 'X@south': 2, 'Y@south': 2 });
    await shop.floor({ 'Y@north': -9 });
    const avoid = { from, split: 'avoid', ...LATER };
    expect(taken(await shop.take('a', { X: 2, Y: 1 }, avoid))).toEqual({ 'X@south': 2, 'Y@south': 1 });
    expect(taken(await shop.take('b', { X: 2, Y: 1 }, avoid))).toEqual({ 'X@north': 2, 'Y@south': 1 });
  });

  check(
    'never prefers stock to a backorder, and refuses with the shortages of the first location',
    async ({ shop }) => {
      await shop.fill({ 'X@north': 1, 'X@south': 2 });
      await shop.floor({ 'X@north': -2, 'X@south': -5 });
      const never = { from, split: 'never' };
      expect(await shop.take('a', { X: 3 }, never)).toMatchObject(short('X@north', 3, 1));
      expect(taken(await shop.take('a', { X: 2 }, { ...never, ...LATER }))).toEqual({ 'X@south': 2 });
      expect(await shop.take('b', { X: 6 }, { ...never, ...LATER })).toMatchObject(short('X@north', 6, 3));
      expect(taken(await shop.take('b', { X: 4 }, { ...never, ...LATER }))).toEqual({ 'X@south': 4 });
      expect(taken(await shop.take('c', { X: 1 }, { ...never, ...LATER }))).toEqual({ 'X@north': 1 });
    },
  );

  check("an owner's limit counts the units from every location", async ({ shop }) => {
    await shop.fill({ 'X@north': 1, 'X@south': 5 });
    const claim = (id: string, quantity: number) =>
      shop.deduct({ id, owner: 'p', from, lines: [{ sku: 'X', quantity, ownerLimit: 2 }] });
    expect(await claim('a', 2)).toMatchObject(DONE);
    expect(await claim('b', 1)).toMatchObject(refused('owner_limit', { limits: [{ owned: 2, requested: 1 }] }));
  });

  check('with no location, a return goes to the last location and a shipment leaves the first', async ({ shop }) => {
    await shop.fill({ 'X@north': 2, 'X@south': 2, 'Y@north': 2, 'Y@south': 2 });
    await shop.take('sold', { X: 4 }, { from });
    expect(taken(await shop.give('sold', 'r', { X: 3 }), 'returned')).toEqual({ 'X@north': 1, 'X@south': 2 });
    expect(await shop.give('sold', 'r', { X: 3 })).toMatchObject(REPLAYED);
    expect(await shop.give('sold', 'r', { 'X@north': 1, 'X@south': 2 })).toMatchObject(refused('id_reused'));
    const over = [{ sku: 'X', location: '', requested: 2, returnable: 1 }];
    expect(await shop.give('sold', 'r2', { X: 2 })).toMatchObject(refused('exceeds_deducted', { lines: over }));
    await shop.take('paid', { Y: 4 }, { from, ...LATER });
    expect(taken(await shop.send('paid', 's', { Y: 3 }), 'shipped')).toEqual({ 'Y@north': 2, 'Y@south': 1 });
    expect(await shop.send('paid', 's', { Y: 3 })).toMatchObject(REPLAYED);
  });

  check('a return takes a unit that was shipped from one location before one held at another', async ({ shop }) => {
    await shop.fill({ 'X@north': 2, 'X@south': 2 });
    await shop.take('o', { X: 4 }, { from, ...LATER });
    await shop.send('o', 's', { X: 2 });
    const first = await shop.give('o', 'r1', { X: 1 });
    expect(taken(first, 'returned')).toEqual({ 'X@north': 1, 'X@south': 0 });
    expect(taken(await shop.give('o', 'r2', { X: 2 }), 'held')).toEqual({ 'X@north': 0, 'X@south': 1 });
    expect(await shop.total({ sku: 'X' })).toMatchObject({ onHand: 4, held: 1 });
  });

  check('to restocks what had left the shelf elsewhere, and held units stay where they are', async ({ shop }) => {
    await shop.fill({ X: 5 });
    await shop.take('o', { X: 5 }, LATER);
    await shop.send('o', 's', { X: 2 });
    expect(await shop.give('o', 'r', { X: 3 }, { to: 'outlet' })).toMatchObject(DONE);
    expect(await shop.give('o', 'r', { X: 3 }, { to: 'outlet' })).toMatchObject(REPLAYED);
    expect(await shop.give('o', 'r', { X: 3 })).toMatchObject(refused('id_reused'));
    expect(await shop.item('X')).toMatchObject({ available: 1, held: 2 });
    expect(await shop.ledger('X@outlet')).toMatchObject([
      { kind: 'return', deductionId: 'o', after: { available: 2 } },
    ]);
    await shop.give('o', 'r2', { X: 1 }, { to: 'nowhere' });
    expect(await shop.item('X@nowhere')).toBeUndefined();
    expect((await shop.getDeduction({ id: 'o' })).returns).toContainEqual(expect.objectContaining({ to: 'outlet' }));
  });

  check('a total adds up the locations of one SKU, or those that are named', async ({ shop }) => {
    await shop.fill({ 'X@north': 5, X: 1, X2: 100 });
    await shop.floor({ 'X@north': 1, 'X@a,b&c': -9 });
    await shop.take('o', { 'X@north': 2, 'X@a,b&c': 3 }, LATER);
    const items = await Promise.all(['X', 'X@a,b&c', 'X@north'].map(shop.item));
    expect(await shop.total({ sku: 'X' })).toEqual({ sku: 'X', available: 1, held: 5, onHand: 6, sellable: 3, items });
    const some = await shop.total({ sku: 'X', locations: ['a,b&c', 'nowhere', ''] });
    expect(some).toMatchObject({ available: -2, items: items.slice(0, 2) });
    expect(await shop.total({ sku: 'X', locations: ['nowhere'] })).toBeUndefined();
    expect(await shop.total({ sku: 'Y' })).toBeUndefined();
  });

  check('a total that no number could hold exactly is an error, not an estimate', async ({ shop }) => {
    await shop.fill({ 'X@north': Number.MAX_SAFE_INTEGER, 'X@south': 2 });
    await expect(shop.total({ sku: 'X' })).rejects.toMatchObject({ code: 'too_large' });
  });

  check('a check gives the lines or the shortages that the deduction then gives', async ({ shop }) => {
    await shop.fill({ 'X@north': 2, 'X@south': 5, 'Y@south': 3 });
    await shop.floor({ 'X@north': 1, 'Y@north': -4 });
    const ways = [{ split: 'never' }, { split: 'avoid' }, {}, LATER, { split: 'never', ...LATER }];
    const fits = [];
    for (const [n, way] of ways.entries()) {
      const request = { lines: lines({ X: 2, Y: 2 }), from, ...way };
      const answer = await shop.check(request);
      const { ok, shortages = [], deduction } = await shop.deduct({ id: `o${n}`, ...request });
      const real = deduction?.lines.map(({ sku, location, quantity }) => ({ sku, location, quantity })) ?? [];
      expect(answer).toEqual({ fits: ok, shortages, lines: real });
      fits.push(ok);
    }
    expect(fits).toEqual([true, false, false, true, false]);
  });
}
