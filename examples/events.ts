import type { Item, Stock } from 'lastunit';

export type Notify = (message: { key: string; text: string }) => Promise<void>;

export function alertWhenLow(stock: Stock, notify: Notify, signal: AbortSignal): Promise<void> {
  return stock.follow({ name: 'low-stock-alerts', signal }, async (events) => {
    for (const event of events) {
      if (event.type !== 'item.low') continue;
      // An event can come twice. Its cursor lets the mail service drop the second.
      await notify({ key: `low-${event.cursor}`, text: `Only ${event.item.sellable} of ${event.item.sku} left` });
    }
  });
}

export interface SearchIndex {
  /** Stores each item, unless the index has it at a higher version. */
  putIfNewer(items: Item[]): Promise<void>;
}

export async function keepIndexInStep(stock: Stock, index: SearchIndex, signal: AbortSignal): Promise<void> {
  async function copyAll(): Promise<void> {
    let cursor: string | undefined;
    do {
      const page = await stock.list({ cursor, limit: 1000 });
      await index.putIfNewer(page.items);
      cursor = page.next ?? undefined;
    } while (cursor);
  }

  await copyAll();
  await stock.follow({ name: 'search-index', signal, onGap: copyAll }, (events) =>
    index.putIfNewer(events.flatMap((event) => (event.type === 'item.changed' ? [event.item] : []))),
  );
}
