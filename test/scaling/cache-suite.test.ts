import { afterAll, beforeAll, describe, expect } from 'vitest';
import { openEngine } from '../../dist/engine/open.js';
import { behaviourSuite, modelSuite, type Way } from '../behaviour/index.js';
import { erasureTest } from '../finding/erasure.js';
import { findingSuite } from '../finding/suite.js';
import { canRun, createDatabase, type RedisServer, redisProgram, serverKinds, startRedis } from '../servers/index.js';
import { upkeepSuite } from '../upkeep/suite.js';

describe.each(canRun('the cache tier', redisProgram) ? serverKinds : [])('%s', (kind) => {
  let redis: RedisServer;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis?.kill());

  const openCached = (url?: string) => openEngine({ url, cache: redis.url }, { busyPerSecond: 0 });
  const way: Way = {
    name: 'every item in the cache tier',
    serialGaps: true,
    async open() {
      const { url, drop } = await createDatabase(kind);
      const [stock, rival] = await Promise.all([openCached(url), openCached(url)]);
      const close = async () => {
        await Promise.all([stock.close(), rival.close()]);
        await drop();
        expect(stock.stats().cacheDeductions + rival.stats().cacheDeductions).toBeGreaterThan(0);
      };
      return { stock, rival, audit: () => rival.audit(), close };
    },
  };
  behaviourSuite(way);
  findingSuite(way);
  erasureTest(
    'the cache tier',
    () => createDatabase(kind),
    ({ url }) => openCached(url),
  );
  upkeepSuite('the cache tier', () => createDatabase(kind), { open: ({ url }) => openCached(url) });
  modelSuite(way, { runs: 10 });
});
