import type { FeedEvent, Item, StockApi } from 'lastunit';
import { expect } from 'vitest';

export const brief = (event: FeedEvent) =>
  'item' in event ? `${event.type} ${event.item.sku} ${event.item.sellable}` : `${event.type} ${event.deductionId}`;

/** Each change of an item, as `X@3` for its version 3. */
export const versions = (events: FeedEvent[]) =>
  events.flatMap((event) => (event.type === 'item.changed' ? [`${event.item.sku}@${event.item.version}`] : []));

export async function allEvents(stock: StockApi, cursor?: string): Promise<FeedEvent[]> {
  const { items, next } = await stock.events({ cursor, limit: 1000 });
  return items.length === 0 ? [] : items.concat(await allEvents(stock, next));
}

const keyOf = ({ sku, location }: Item) => `${sku}\n${location}`;

/** The items as the events leave them. Fails if a version does not rise. */
export function copyFrom(events: FeedEvent[]): Map<string, Item> {
  const copy = new Map<string, Item>();
  const fallen = [];
  for (const event of events) {
    if (event.type !== 'item.changed') continue;
    if (event.item.version <= (copy.get(keyOf(event.item))?.version ?? 0)) fallen.push(event);
    copy.set(keyOf(event.item), event.item);
  }
  expect(fallen).toEqual([]);
  return copy;
}

export async function allItems(stock: StockApi): Promise<Map<string, Item>> {
  const items = new Map<string, Item>();
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await stock.list({ cursor, limit: 1000 });
    for (const item of page.items) items.set(keyOf(item), item);
    cursor = page.next;
  }
  return items;
}
