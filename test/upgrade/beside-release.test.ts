import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { DONE, lines, type Shop } from '../behaviour/shop.js';
import { ownRedis } from '../scaling/cache-rig.js';
import { withoutUpkeep } from '../scaling/upkeep-proxy.js';
import { canRun, databaseKinds, redisProgram, releaseBuild, runSql, serverKinds, until } from '../servers/index.js';
import { begin, ending, expectSound, freshUrl, open } from '../stock/fixture.js';
import { openRelease } from './fixture.js';

beforeAll(() => releaseBuild(), 300_000);

/** Nothing was done, and the message names a column that docs/operations.md tells the reader to look for. */
const STOPPED = {
  code: expect.stringMatching(/^(unavailable|transaction_aborted)$/),
  message: expect.stringMatching(/counted_version|taken|serial/),
};

const WRITES: Record<string, (shop: Shop) => Promise<unknown>> = {
  deduct: (shop) => shop.take('late', { X: 1 }),
  hold: (shop) => shop.hold('late', { X: 1 }),
  confirm: (shop) => shop.confirm({ id: 'open' }),
  cancel: (shop) => shop.cancel({ id: 'open' }),
  'cancel of an unseen id': (shop) => shop.cancel({ id: 'unseen' }),
  giveBack: (shop) => shop.give('open', 'r', { X: 1 }),
  'adjust of a new item': (shop) => shop.adjust({ id: 'late', lines: lines({ new: 1 }, 'delta') }),
  count: (shop) => shop.count({ id: 'late', lines: lines({ X: 1 }, 'onHand') }),
};

const rowsOf = (url: string) =>
  Promise.all(['items', 'deductions', 'changes'].map((table) => runSql(url, `SELECT * FROM lastunit_${table}`)));

describe.each(databaseKinds)('a process of the last release that is still running on %s', (kind) => {
  test('sells rightly until the upgrade stops it, and then changes nothing and misreads nothing', async () => {
    const old = await openRelease(await freshUrl(kind));
    await old.shop.fill({ X: 1_000_000 });
    await old.shop.hold('open', { X: 2 });
    // After 16 batches alone, the release sells from memory, in one round trip.
    let sold = 0;
    const sell = async () => (await old.shop.take(`sale-${sold}`, { X: 1 })).ok && ++sold;
    while (sold < 20) await sell();
    const selling = ending(
      (async () => {
        while (sold < 100_000) await sell();
      })(),
    );
    const { url, stock, shop } = await open(old.url);
    expect(await selling).toMatchObject(STOPPED);
    expect(await shop.item('X')).toMatchObject({ available: 1_000_000 - 2 - sold, held: 2 });

    await stock.configure({ id: 'safety stock', lines: [{ sku: 'X', floor: 1_000_000 }] });
    const before = await rowsOf(url);
    for (const [name, write] of Object.entries(WRITES)) {
      expect(await ending(write(old.shop)), name).toMatchObject(STOPPED);
      const transaction = await begin(old);
      expect(await ending(write(transaction)), `${name} within`).toMatchObject(STOPPED);
      // Even a caller who commits after the error leaves nothing behind.
      await transaction.query('COMMIT');
    }
    expect(await rowsOf(url)).toEqual(before);

    const reads = [
      () => old.shop.item('X'),
      () => old.shop.ledger('X'),
      () => old.shop.check({ lines: lines({ X: 1 }) }),
      () => old.shop.getDeduction({ id: 'open' }),
      () => old.stock.audit(),
    ];
    for (const read of reads) expect(await ending(read()), String(read)).toMatchObject(STOPPED);
    // This read names no column, and what it gives means the same in both formats.
    expect(await shop.list()).toMatchObject(await old.shop.list());
    await expectSound(stock);
  });
});

describe.each(serverKinds)('an upgrade on %s', (kind) => {
  test("waits for the release's open transaction, and keeps what that commits", async () => {
    const old = await openRelease(await freshUrl(kind));
    await old.shop.fill({ X: 5 });
    const transaction = await begin(old);
    expect(await transaction.take('early', { X: 2 })).toMatchObject(DONE);
    const upgrading = open(old.url);
    const waiting =
      kind === 'postgres'
        ? `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'ALTER%' AND wait_event_type = 'Lock'`
        : `SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'ALTER%' AND state LIKE '%metadata lock'`;
    await until('the upgrade to wait', async () => (await runSql(old.url, waiting)).length > 0);
    await transaction.query('COMMIT');
    const { stock, shop } = await upgrading;
    expect(await shop.available('X')).toBe(3);
    expect((await stock.listDeductions({ sku: 'X' })).items).toMatchObject([{ id: 'early' }]);
  });

  if (!canRun('the upgrade of the cache tier', redisProgram)) return;

  test("keeps the cache tier's unfolded sales, and stops the release from selling more through it", async () => {
    const [url, redis] = await Promise.all([freshUrl(kind), ownRedis()]);
    const way = await withoutUpkeep(url);
    onTestFinished(() => way.close());
    const old = await openRelease(way.url, { cache: redis.url }, { busyPerSecond: 0 });
    onTestFinished(way.release);
    await old.shop.fill({ X: 1000 });
    const answers: any[] = [];
    await until('sales through the cache', async () => {
      answers.push(await old.shop.take(`sale-${answers.length}`, { X: 1 }));
      return old.stock.stats().cacheDeductions >= 3;
    });
    expect(await runSql(url, 'SELECT * FROM lastunit_journal')).not.toEqual([]);

    const { stock, shop } = await open(url, { cache: redis.url });
    expect(await ending(old.shop.take('late', { X: 1 }))).toMatchObject(STOPPED);
    for (const [index, answer] of answers.entries()) {
      expect(await shop.take(`sale-${index}`, { X: 1 })).toMatchObject({ ...answer, replayed: true });
    }
    expect(await shop.available('X')).toBe(1000 - answers.length);
    expect((await stock.listDeductions({ sku: 'X', limit: 1000 })).items).toHaveLength(answers.length);
    expect(await shop.take('the rest', { X: 1000 - answers.length })).toMatchObject(DONE);
    await expectSound(stock);
  });
});
