import type { FeedEvent, StockApi } from 'lastunit';
import { expect } from 'vitest';
import { allEvents, allItems, copyFrom } from '../../feed/copy.js';
import type { Check } from '../stage.js';

export function events(check: Check): void {
  check('a reader that waits during a rush hears the same as one that reads afterwards', async ({ raw, either }) => {
    const { next: start } = await raw.events({ cursor: 'now' });
    await either(0).fill({ X: 40, Y: 100 });
    const heard: FeedEvent[] = [];
    const listen = async () => {
      for (let cursor = start; !heard.some(({ type }) => type === 'item.sold_out'); ) {
        const page = await raw.events({ cursor, waitMs: 20_000, limit: 7 });
        heard.push(...page.items);
        cursor = page.next;
      }
    };
    const buy = async (buyer: number) => {
      for (let order = 0; order < 10; order++) await either(buyer).take(`${buyer}-${order}`, { X: 1, Y: 1 });
    };
    await Promise.all([listen(), ...[0, 1, 2, 3].map(buy)]);
    expect((await allEvents(raw, start)).slice(0, heard.length)).toEqual(heard);
    expect([...copyFrom(heard).values()]).toContainEqual(expect.objectContaining({ available: 0, version: 41 }));
  });

  check('a cursor or a wait that cannot be right is refused by name', async ({ raw }) => {
    await expect(raw.events({ cursor: 'soon' })).rejects.toMatchObject({ code: 'invalid_request', field: 'cursor' });
    await expect(raw.events({ waitMs: 30_001 })).rejects.toMatchObject({ code: 'invalid_request', field: 'waitMs' });
    await expect(raw.events({ cursor: '999999999' })).rejects.toMatchObject({ code: 'cursor_expired' });
  });
}

export async function expectFeedToRebuild(stock: StockApi): Promise<void> {
  const items = await allItems(stock);
  expect(items.size).toBeGreaterThan(0);
  const events = await allEvents(stock);
  // A hold may run out between the two reads.
  const asListed = events.filter((event) => {
    const listed = 'item' in event && items.get(`${event.item.sku}\n${event.item.location}`);
    return !listed || event.item.version <= listed.version;
  });
  expect(copyFrom(asListed)).toEqual(items);
}
