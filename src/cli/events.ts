import type { Command } from 'commander';
import type { Stock } from '../engine/stock.js';
import { itemName, quoted } from '../files/problems.js';
import { EVENTS_WAIT_MS_MAX, PAGE_ITEMS_MAX } from '../rules/limits.js';
import type { EventPage, FeedEvent } from '../rules/results.js';
import { interruption } from './interrupt.js';
import { type StockFlags, stockCommand, wholeNumber, withStock } from './options.js';
import { stream } from './output.js';

interface EventsFlags extends StockFlags {
  cursor?: string;
  limit?: number;
  follow?: boolean;
}

export function addEvents(program: Command): void {
  stockCommand(program, 'events')
    .description('list what has happened, oldest first')
    .option('--cursor <cursor>', 'start after this event, or with "now" after the newest')
    .option('--follow', 'keep printing events as they happen; with --json, one on each line')
    .option('--limit <n>', 'stop after so many', wholeNumber(1))
    .action((flags: EventsFlags) =>
      withStock(flags, (stock) => {
        const pages = pagesOf(stock, flags);
        if (flags.json && !flags.follow) return stream(jsonPage(pages));
        return stream(lines(pages, flags.json ? (event) => JSON.stringify(event) : describe));
      }),
    );
}

async function* pagesOf(stock: Stock, { cursor, limit, follow }: EventsFlags): AsyncGenerator<EventPage> {
  const signal = follow ? interruption() : undefined;
  const waitMs = follow ? EVENTS_WAIT_MS_MAX : 0;
  for (let left = limit ?? Number.POSITIVE_INFINITY; left > 0; ) {
    const request = { cursor, limit: Math.min(left, PAGE_ITEMS_MAX), waitMs };
    const page = await stock.events(request, { signal }).catch((error: unknown) => {
      if (!signal?.aborted) throw error;
    });
    if (!page) return;
    yield page;
    if (!follow && page.items.length < request.limit) return;
    left -= page.items.length;
    cursor = page.next;
  }
}

async function* jsonPage(pages: AsyncIterable<EventPage>): AsyncGenerator<string> {
  let [opening, last] = ['{"items":[', ''];
  for await (const { items, next } of pages) {
    last = next;
    if (items.length === 0) continue;
    yield opening + JSON.stringify(items).slice(1, -1);
    opening = ',';
  }
  yield `${opening === ',' ? '' : opening}],"next":"${last}"}\n`;
}

async function* lines(pages: AsyncIterable<EventPage>, line: (event: FeedEvent) => string): AsyncGenerator<string> {
  for await (const { items } of pages) yield items.map((event) => `${line(event)}\n`).join('');
}

function describe(event: FeedEvent): string {
  const start = `${event.cursor.padEnd(7)}  ${event.at}  ${event.type.padEnd(17)}`;
  if ('deductionId' in event) return `${start}  ${quoted(event.deductionId)}`;
  const { available, held, version } = event.item;
  return `${start}  ${itemName(event.item)}: ${available} available, ${held} held, version ${version}`;
}
