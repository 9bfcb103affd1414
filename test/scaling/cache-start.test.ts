import { openStock } from 'lastunit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { atOnce } from '../behaviour/shop.js';
import { canRun, createDatabase, freePort, redisProgram, runSql, serverKinds, until } from '../servers/index.js';
import { ownRedis } from './cache-rig.js';

const order = () => ({ id: crypto.randomUUID(), lines: [{ sku: 'X', quantity: 1 }] });
const without = (command: string) => ['--user', 'default', 'on', 'nopass', '~*', '+@all', `-${command}`];

describe.each(canRun('the cache tier', redisProgram) ? serverKinds.slice(0, 1) : [])('the cache tier on %s', (kind) => {
  async function freshUrl() {
    const { url, drop } = await createDatabase(kind);
    onTestFinished(drop);
    return url;
  }

  async function open(cache: string | undefined, given?: string) {
    const url = given ?? (await freshUrl());
    const stock = await openStock({ url, cache });
    onTestFinished(() => stock.close());
    return stock;
  }

  test.each([
    ['forbids EVAL', without('eval'), /NOPERM.*eval/],
    ['forbids INFO', without('info'), /can't run this command|no permissions/],
    ['forbids HINCRBY', without('hincrby'), /can't run this command|no permissions/],
    ['has renamed TIME', ['--rename-command', 'TIME', 'CLOCK'], /Unknown (Redis )?command/],
    ['wants another password', ['--requirepass', 'right'], /WRONGPASS/],
  ])('a Redis that %s is refused, with the reason and without the password', async (_, args, reason) => {
    const { port } = await ownRedis(args);
    const error = await open(`redis://default:s3cret@127.0.0.1:${port}`).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'invalid_config', message: expect.stringMatching(reason) });
    expect(error.message).not.toContain('s3cret');
  });

  test('a Redis Cluster is refused', async () => {
    const { url } = await ownRedis(['--cluster-enabled', 'yes', '--cluster-port', String(await freePort())]);
    await expect(open(url)).rejects.toThrow(/CROSSSLOT|CLUSTERDOWN/);
  });

  test('a Redis that is away is no error, and a busy item uses it once it is there', async () => {
    const redis = await ownRedis();
    await redis.kill();
    const url = await freshUrl();
    const stocks = [await open(redis.url, url), await open(redis.url, url)];
    await stocks[0].adjust({ id: 'delivery', lines: [{ sku: 'X', delta: 1e9 }] });
    const sell = (n: number) => stocks[n % 2].deduct(order());
    expect(await sell(0)).toMatchObject({ ok: true });
    await redis.restart();
    await until('the fast path', () => atOnce(100, sell).then(() => stocks[0].stats().cacheDeductions > 0));
  });

  test('a process that sells alone leaves Redis out, and goes back to that when its company has gone', async () => {
    const [redis, url] = await Promise.all([ownRedis(), freshUrl()]);
    const [stock, other] = [await open(redis.url, url), await open(redis.url, url)];
    await stock.adjust({ id: 'delivery', lines: [{ sku: 'X', delta: 1e9 }] });
    const throughRedis = async () => {
      const before = stock.stats().cacheDeductions;
      for (let batch = 0; batch < 20; batch++) await atOnce(60, () => stock.deduct(order()));
      return stock.stats().cacheDeductions > before;
    };
    // Long enough for batches that read nothing to take turns with those that read the clock, once a second.
    for (const endMs = performance.now() + 3000; performance.now() < endMs; ) expect(await throughRedis()).toBe(false);
    await until('the fast path', () => other.deduct(order()).then(throughRedis));
    await other.close();
    await until('the ordinary path', async () => !(await throughRedis()));
    expect(await stock.audit()).toMatchObject({ ok: true });
  });

  test('an item enters the tier by the sales of every process, and leaves it when they stop', async () => {
    const [redis, url] = await Promise.all([ownRedis(), freshUrl()]);
    const [slow, plain] = [await open(redis.url, url), await open(undefined, url)];
    await plain.adjust({ id: 'delivery', lines: [{ sku: 'X', delta: 1e9 }] });
    const inTier = async () => (await runSql(url, 'SELECT epoch FROM lastunit_items'))[0].epoch !== null;
    await slow.deduct(order());
    expect(await inTier()).toBe(false);
    await until('an epoch', async () => {
      await atOnce(60, () => plain.deduct(order()));
      await slow.deduct(order());
      return inTier();
    });
    await until('the item to cool', async () => !(await inTier()));
  });
});
