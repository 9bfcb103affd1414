import { randomUUID } from 'node:crypto';
import { openDatabase } from '../../db/database.js';
import type { Table, TableOptions } from '../../rows/api.js';
import { openRows } from '../../rows/open.js';
import { KEYS, openScratchEngine, scratchRedisOf, type Track } from '../track/track.js';
import { type Contender, jobsOf, ROUTE_RETRY } from './contender.js';
import { SCHEMES } from './schemes.js';
import { handWritten } from './unsafe.js';

function settingsOf(name: string, track: Track): Pick<TableOptions, 'guard' | 'lock'> {
  const [redis, zookeeper] = [track.redis ? scratchRedisOf(track) : '', track.zookeeper ?? ''];
  const guard = { version: 'version' };
  const settings: Record<string, Pick<TableOptions, 'guard' | 'lock'>> = {
    compare: { guard: { compare: 'stock' } },
    version: { guard },
    token: { guard: { ...guard, redis } },
    'row-lock': { guard: 'rowLock' },
    'redis-lock': { guard, lock: { redis } },
    'zookeeper-lock': { guard, lock: { zookeeper } },
  };
  return settings[name] ?? {};
}

const updaterOf =
  (table: Table): Parameters<typeof jobsOf>[0] =>
  async (id, change) => {
    const result = await table.update(id, change);
    return { accepted: result.ok && result.changed, retries: result.ok ? result.retries : 0 };
  };

async function onRows(
  name: string,
  track: Track,
  poolSize: number,
  warn: (message: string) => void,
): Promise<Contender> {
  const rows = await openRows({ url: track.url, poolSize, logger: { warn: (_, message) => warn(message) } });
  const settings = settingsOf(name, track);
  const coupons = rows.table({ name: `${track.prefix}coupon`, key: KEYS.coupon, ...settings });
  const routes = rows.table({ name: `${track.prefix}route`, key: KEYS.route, retry: ROUTE_RETRY, ...settings });
  if (name !== 'conditional') return { ...jobsOf(updaterOf(coupons), updaterOf(routes)), close: rows.close };
  return {
    async buy(id, by) {
      const result = await coupons.decrement(id, { column: 'stock', by });
      return { accepted: result.ok, retries: result.ok ? result.retries : 0 };
    },
    close: rows.close,
  };
}

async function onEngine(track: Track, cache: boolean): Promise<Contender> {
  const stock = await openScratchEngine(track, cache);
  let counted = 0;
  return {
    async buy(id, quantity) {
      const { ok } = await stock.deduct({ id: randomUUID(), lines: [{ sku: String(id), quantity }] });
      // The engine retries whole batches, so the first order to hear of a retry reports it.
      const retries = stock.stats().retries - counted;
      counted += retries;
      return { accepted: ok, retries };
    },
    cachedOrders: () => stock.stats().cacheDeductions,
    close: () => stock.close(),
  };
}

/** `warn` hears if Redis or ZooKeeper fails, after which a scheme is no longer what its name says. */
export async function openContender(
  name: string,
  track: Track,
  poolSize: number,
  warn: (message: string) => void,
): Promise<Contender> {
  const engine = SCHEMES.find((scheme) => scheme.name === name)?.engine;
  if (engine) return onEngine(track, engine.cache);
  const jobs = handWritten[name];
  if (!jobs) return onRows(name, track, poolSize, warn);
  const database = await openDatabase(track.url, { poolSize });
  return { ...jobs(database, track), close: () => database.close() };
}
