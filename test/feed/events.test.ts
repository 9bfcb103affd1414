import type { FeedEvent } from 'lastunit';
import { describe, expect, test } from 'vitest';
import { databaseKinds, runSql } from '../servers/index.js';
import { stocked } from '../stock/fixture.js';

const brief = (event: FeedEvent) =>
  'item' in event ? `${event.type} ${event.item.sku} ${event.item.sellable}` : `${event.type} ${event.deductionId}`;

describe.each(databaseKinds)('the feed on %s', (kind) => {
  test('tells of each step, and of what it made of the item', async () => {
    const { url, stock, shop } = await stocked(kind, { X: 5 });
    await stock.configure({ id: 'low', lines: [{ sku: 'X', lowAt: 2 }] });
    await shop.take('a', { X: 3 });
    await shop.take('a', { X: 3 });
    await shop.take('too many', { X: 3 });
    await stock.deduct({ id: 'hold', owner: 'a name', holdSeconds: 1, lines: [{ sku: 'X', quantity: 2 }] });
    const { items, next } = await stock.events();
    expect(items.slice(0, 7).map(brief)).toEqual([
      'item.changed X 5',
      'item.restocked X 5',
      'item.changed X 5',
      'item.changed X 2',
      'item.low X 2',
      'item.changed X 0',
      'item.sold_out X 0',
    ]);
    expect(next).toBe(items.at(-1)?.cursor);
    const later = await stock.events({ cursor: items[6].cursor, waitMs: 20_000 });
    expect(later.items.map(brief)).toEqual(['item.changed X 2', 'item.restocked X 2', 'deduction.expired hold']);
    expect(later.items[0]).toMatchObject({ item: await stock.get({ sku: 'X' }) });
    expect(JSON.stringify(await runSql(url, 'SELECT * FROM lastunit_events'))).not.toContain('a name');
  });
});
