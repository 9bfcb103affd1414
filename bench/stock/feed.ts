import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { FeedEvent, openStock, Stock } from 'lastunit';
import { type Patch, patchedBuild } from '../../test/servers/patched-build.js';
import { openFilled, sold } from './cases.js';
import { type Load, measure, median } from './measure.js';
import { oneSku, PLENTY } from './workloads.js';

export interface FeedFigures {
  perSecond: number;
  /** The median time from a sale's answer until the reader has heard of it. Not a number if nobody hears. */
  delayMs: number;
}

type Reader = (stock: Stock, hear: (events: FeedEvent[]) => void, signal: AbortSignal) => Promise<void>;

/** The feed cannot be switched off, so it is cut out of a copy. The outbox row goes too, though it is also a fence. */
const NO_FEED: Patch[] = [
  ['store/save.js', ', ...outboxStatements(store, commit, eventsOf(unit))', ''],
  ['engine/feed/feed.js', 'void task.start();', ';'],
];
/** The answer of one sale in so many is timed. */
const SAMPLE = 61;

const nobody: Reader = async () => {};

const waiting: Reader = async (stock, hear, signal) => {
  for (let cursor: string | undefined; !signal.aborted; ) {
    const page = await stock.events({ cursor, limit: 1000, waitMs: 500 });
    hear(page.items);
    cursor = page.next;
  }
};

const following: Reader = (stock, hear, signal) => stock.follow({ name: 'bench', signal }, hear);

const stuck: Reader = (stock, _hear, signal) =>
  stock.follow({ name: 'bench', signal }, () => new Promise((resolve) => signal.addEventListener('abort', resolve)));

async function sell(url: string, load: Load, reader: Reader, open?: typeof openStock): Promise<FeedFigures> {
  const stock = await openFilled(url, oneSku.skus, PLENTY, open);
  const answers: { serial: number; atMs: number }[] = [];
  const heard: { unitsSold: number; atMs: number }[] = [];
  const hear = (events: FeedEvent[]): void => {
    const last = events.findLast((event) => 'item' in event);
    if (last) heard.push({ unitsSold: PLENTY - last.item.available, atMs: performance.now() });
  };
  const stop = new AbortController();
  const selling = measure(load, async (number) => {
    const result = await stock.deduct(oneSku.order(number));
    sold(result);
    const serial = result.ok && number % SAMPLE === 0 && result.deduction.lines[0]?.serial;
    if (serial) answers.push({ serial, atMs: performance.now() });
  }).finally(() => stop.abort());
  const [{ perSecond }] = await Promise.all([selling, reader(stock, hear, stop.signal)]).finally(() => stock.close());
  // A sale that was never heard of counts as the latest, so that a reader who falls behind cannot look prompt.
  const heardAtMs = (serial: number): number => heard.find(({ unitsSold }) => unitsSold >= serial)?.atMs ?? Infinity;
  const delays = heard.length > 0 ? answers.map(({ serial, atMs }) => heardAtMs(serial) - atMs) : [];
  return { perSecond, delayMs: median(delays) };
}

/** Sales of one SKU. The first case is the baseline. */
export async function feedCases(load: Load): Promise<Record<string, (url: string) => Promise<FeedFigures>>> {
  const library = join(patchedBuild(NO_FEED, 'bench/stock/feed.ts'), 'dist/index.js');
  const without: typeof openStock = (await import(pathToFileURL(library).href)).openStock;
  return {
    'cut out of the build': (url) => sell(url, load, nobody, without),
    'with no reader': (url) => sell(url, load, nobody),
    'with a waiting reader': (url) => sell(url, load, waiting),
    'with a follower': (url) => sell(url, load, following),
    'with a stuck follower': (url) => sell(url, load, stuck),
  };
}
