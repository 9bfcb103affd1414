import { expect } from 'vitest';
import { DONE, lines, REPLAYED, refused, type Shop } from '../shop.js';
import type { Check } from '../stage.js';

const countX = (shop: Shop, id: string, line: object) => shop.count({ id, lines: [{ sku: 'X', ...line }] });

export function changes(check: Check): void {
  check('adjust and count create items that are new, even at zero', async ({ shop }) => {
    await shop.fill({ X: 0 });
    await shop.count({ id: 'c', lines: lines({ 'Y@north': 4 }, 'onHand') });
    expect((await shop.list()).items).toEqual([
      { sku: 'X', location: '', available: 0, held: 0, onHand: 0, sellable: 0, floor: 0, lowAt: null, version: 1 },
      { sku: 'Y', location: 'north', available: 4, held: 0, onHand: 4, sellable: 4, floor: 0, lowAt: null, version: 1 },
    ]);
  });

  check('an adjustment below zero is refused whole, and creates nothing', async ({ shop }) => {
    await shop.fill({ X: 2 });
    const shortages = [{ sku: 'X', location: '', requested: 3, available: 2 }];
    const result = await shop.adjust({ id: 'a', lines: lines({ new: 5, X: -3 }, 'delta') });
    expect(result).toMatchObject(refused('insufficient_stock', { shortages }));
    expect(await shop.item('new')).toBeUndefined();
    expect(await shop.adjust({ id: 'a', lines: lines({ X: -2 }, 'delta') })).toEqual(DONE);
  });

  check('a repeat changes nothing, whatever its reason and whatever was sold since', async ({ shop }) => {
    const adjust = { id: 'a', lines: lines({ X: 5 }, 'delta') };
    await shop.adjust({ ...adjust, reason: 'delivery' });
    await countX(shop, 'c', { onHand: 9, ifVersion: 1 });
    await shop.take('o', { X: 1 });
    expect(await shop.adjust({ ...adjust, reason: 'again' })).toEqual(REPLAYED);
    expect(await countX(shop, 'c', { onHand: 9, ifVersion: 1 })).toEqual(REPLAYED);
    expect(await shop.adjust({ id: 'a', lines: lines({ X: 6 }, 'delta') })).toMatchObject(refused('id_reused'));
    expect(await countX(shop, 'c', { onHand: 9 })).toMatchObject(refused('id_reused'));
    expect(await shop.available('X')).toBe(8);
  });

  check('a count that finds no difference moves nothing, and still uses its id', async ({ shop }) => {
    await shop.fill({ X: 5 });
    expect(await countX(shop, 'c', { onHand: 5 })).toEqual(DONE);
    await shop.take('o', { X: 1 });
    expect(await countX(shop, 'c', { onHand: 5 })).toEqual(REPLAYED);
    expect(await shop.kinds('X')).toEqual(['adjust', 'deduct']);
  });

  check('a count includes the held units, and cannot go below them', async ({ shop }) => {
    await shop.fill({ X: 10 });
    await shop.hold('o', { X: 4 });
    expect(await countX(shop, 'c', { onHand: 3 })).toMatchObject(refused('insufficient_stock'));
    expect(await countX(shop, 'c', { onHand: 5 })).toEqual(DONE);
    expect(await shop.item('X')).toMatchObject({ available: 1, held: 4, onHand: 5 });
  });

  check('ifVersion sees a sale and a restock that leave the same level', async ({ shop }) => {
    await shop.fill({ X: 10 });
    await shop.take('o', { X: 1 });
    await shop.fill({ X: 1 });
    const items = [{ sku: 'X', location: '', version: 3 }];
    expect(await countX(shop, 'c', { onHand: 8, ifVersion: 1 })).toMatchObject(refused('version_mismatch', { items }));
    expect(await countX(shop, 'c', { onHand: 8, ifVersion: 3 })).toEqual(DONE);
    expect(await shop.available('X')).toBe(8);
  });

  check('an item that does not exist is at version 0', async ({ shop }) => {
    expect(await countX(shop, 'a', { onHand: 8, ifVersion: 1 })).toMatchObject(refused('version_mismatch'));
    expect(await countX(shop, 'a', { onHand: 8, ifVersion: 0 })).toEqual(DONE);
    expect(await countX(shop, 'b', { onHand: 8, ifVersion: 0 })).toMatchObject(refused('version_mismatch'));
  });

  check('asOfVersion keeps the sales made during a stocktake', async ({ shop }) => {
    await shop.fill({ X: 10 });
    await shop.take('o', { X: 4 });
    expect(await countX(shop, 'same', { onHand: 10, asOfVersion: 1 })).toEqual(DONE);
    expect(await shop.available('X')).toBe(6);
    expect(await countX(shop, 'c', { onHand: 3, asOfVersion: 1 })).toMatchObject(refused('insufficient_stock'));
    expect(await countX(shop, 'c', { onHand: 9, asOfVersion: 1 })).toEqual(DONE);
    expect(await shop.available('X')).toBe(5);
  });

  check('asOfVersion is refused after another count, and for a version yet to come', async ({ shop }) => {
    await shop.fill({ X: 10 });
    await countX(shop, 'a', { onHand: 9, asOfVersion: 1 });
    await shop.take('o', { X: 1 });
    for (const asOfVersion of [1, 4]) {
      expect(await countX(shop, 'b', { onHand: 9, asOfVersion })).toMatchObject(refused('version_mismatch'));
    }
    expect(await shop.available('X')).toBe(8);
  });
}
