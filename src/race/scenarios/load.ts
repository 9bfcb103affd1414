import { type Figures, ORDER_UNITS, SELL_OUT_STOCK, SELL_OUTS_MAX } from '../report/report.js';
import type { Shelf } from '../track/scratch.js';
import type { Tally } from '../workers/stall.js';
import type { WorkerHandle } from '../workers/worker-handle.js';

const AMPLE_STOCK = 1_000_000_000;
/** Uncounted, and the same for every scheme. A shorter one measures the compiler, which has most to do for the engine. */
const WARM_UP_MS = 1000;
/** No sell-out starts later than this after the first, which keeps slow schemes within the race's minute. */
const SELL_OUTS_MS = 750;
const SELL_OUT_MS_MAX = 30_000;

interface Sale extends Tally {
  left: number;
}

async function sell(workers: WorkerHandle[], shelf: Shelf, units: number, durationMs: number): Promise<Sale> {
  const id = await shelf.stock(units);
  const tallies = await Promise.all(workers.map((worker) => worker.call('sell', id, durationMs)));
  const sum = (field: Exclude<keyof Tally, 'latenciesMs'>): number =>
    tallies.reduce((total, tally) => total + tally[field], 0);
  return {
    accepted: sum('accepted'),
    inTime: sum('inTime'),
    retries: sum('retries'),
    gaveUp: sum('gaveUp'),
    cachedOrders: sum('cachedOrders'),
    latenciesMs: tallies.flatMap(({ latenciesMs }) => latenciesMs),
    left: await shelf.left(id),
  };
}

/** Everybody buys one item that cannot run out. What buyers were told is set against what the database holds. */
export async function rush(
  workers: WorkerHandle[],
  shelf: Shelf,
  seconds: number,
): Promise<Omit<Figures, 'oversold' | 'sellOuts' | 'lowestStock'>> {
  await sell(workers, shelf, AMPLE_STOCK, Math.min(WARM_UP_MS, seconds * 1000));
  const sale = await sell(workers, shelf, AMPLE_STOCK, seconds * 1000);
  const { accepted, inTime, retries, gaveUp, cachedOrders, latenciesMs, left } = sale;
  const p99Ms = Float64Array.from(latenciesMs).sort()[Math.ceil(latenciesMs.length * 0.99) - 1] ?? 0;
  return {
    lostUpdates: accepted - (AMPLE_STOCK - left) / ORDER_UNITS,
    retries,
    perSecond: Math.round(inTime / seconds),
    p99Ms: Math.round(p99Ms * 10) / 10,
    orders: accepted,
    gaveUp,
    cachedOrders,
  };
}

/** Everybody buys a scarce item until refused. Overselling happens only at the last unit, so this is done many times. */
export async function sellOuts(
  workers: WorkerHandle[],
  shelf: Shelf,
): Promise<Pick<Figures, 'oversold' | 'sellOuts' | 'lowestStock'>> {
  const sales: Sale[] = [];
  const endMs = performance.now() + SELL_OUTS_MS;
  do sales.push(await sell(workers, shelf, SELL_OUT_STOCK, SELL_OUT_MS_MAX));
  while (sales.length < SELL_OUTS_MAX && performance.now() < endMs);
  return {
    oversold: sales.reduce((units, { accepted }) => units + Math.max(0, accepted * ORDER_UNITS - SELL_OUT_STOCK), 0),
    sellOuts: sales.length,
    lowestStock: Math.min(...sales.map(({ left }) => left)),
  };
}
