import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openStock, type StockApi } from 'lastunit';
import { connect } from 'lastunit/client';
import { releaseBuild } from '../../test/servers/index.js';
import { median } from '../stock/measure.js';
import { beside, STOCKING, unitsSold, withServer, withService, withSqlite } from './server-process.js';
import { sendOrders } from './wrk.js';

export interface RatioOptions {
  /** Of each measured run, after a warm-up. */
  seconds?: number;
  runs?: number;
  callers?: number;
}

/** Medians over the runs. Each run's ratio is to the baseline measured just before it. */
export interface Ratio {
  perSecond: number;
  baselinePerSecond: number;
  ratio: number;
}

const warmUpSeconds = (seconds: number): number => Math.min(2, seconds);

/** One order a request by wrk on SQLite, against an empty Fastify route. */
export function measureWrk({ seconds = 5, runs = 3, callers = 256 }: RatioOptions = {}): Promise<Ratio> {
  async function rate(url: string): Promise<{ perSecond: number; answered: number }> {
    const warmUp = await sendOrders(url, callers, warmUpSeconds(seconds));
    const run = await sendOrders(url, callers, seconds);
    if (warmUp.failed + run.failed > 0) throw new Error(`${warmUp.failed + run.failed} requests failed`);
    return { perSecond: run.requests / run.seconds, answered: warmUp.requests + run.requests };
  }
  return compare(
    runs,
    () => withServer([beside('empty-route.mjs')], async ({ url }) => (await rate(url)).perSecond),
    () =>
      withService(async (server) => {
        const { perSecond, answered } = await rate(server.url);
        if ((await unitsSold(server)) < answered) throw new Error('Fewer units were sold than orders were answered');
        return perSecond;
      }),
  );
}

/** `lastunit/client` over HTTP on SQLite, against the library in this process or an earlier commit's client and service. */
export async function measureClient(
  { seconds = 5, runs = 3, callers = 256 }: RatioOptions = {},
  against?: string,
): Promise<Ratio> {
  async function rate(stock: StockApi): Promise<number> {
    await stock.adjust(STOCKING);
    await sell(stock, callers, warmUpSeconds(seconds));
    const perSecond = await sell(stock, callers, seconds);
    await stock.close();
    return perSecond;
  }
  const ours = (): Promise<number> => withService(({ url }) => rate(connect({ url })));
  if (!against) return compare(runs, () => withSqlite(async (url) => rate(await openStock({ url }))), ours);
  const checkout = await releaseBuild(against);
  const earlier = await import(pathToFileURL(join(checkout, 'dist/client/index.js')).href);
  return compare(runs, () => withService(({ url }) => rate(earlier.connect({ url })), checkout), ours);
}

let orders = 1e9;

/** Gives orders a second. */
export async function sell(stock: StockApi, callers: number, seconds: number): Promise<number> {
  const [start, before] = [performance.now(), orders];
  const caller = async (): Promise<void> => {
    while (performance.now() - start < seconds * 1000) {
      const result = await stock.deduct({ id: `order-${orders++}`, lines: [{ sku: 'hot', quantity: 1 }] });
      if (!result.ok || result.replayed) throw new Error(`An order was not sold: ${JSON.stringify(result)}`);
    }
  };
  await Promise.all(Array.from({ length: callers }, caller));
  return ((orders - before) * 1000) / (performance.now() - start);
}

export async function compare(
  runs: number,
  baseline: () => Promise<number>,
  subject: () => Promise<number>,
): Promise<Ratio> {
  const pairs: { base: number; own: number }[] = [];
  for (let run = 0; run < runs; run++) pairs.push({ base: await baseline(), own: await subject() });
  return {
    perSecond: Math.round(median(pairs.map(({ own }) => own))),
    baselinePerSecond: Math.round(median(pairs.map(({ base }) => base))),
    ratio: Number(median(pairs.map(({ own, base }) => own / base)).toFixed(2)),
  };
}
