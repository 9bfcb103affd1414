import { openRows } from 'lastunit/rows';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openEngine } from '../../dist/engine/open.js';
import { behaviourSuite } from '../behaviour/index.js';
import { atOnce, DONE, shopOn, tally } from '../behaviour/shop.js';
import { canRun, connectSql, redisProgram, runSql, startProxy, startRedis, suspend, until } from '../servers/index.js';
import { begin, ending, expectSound, open, recordingErrors } from '../stock/fixture.js';
import { answersOf, expectListed, manyRows, writeHistory } from '../upgrade/fixture.js';
import { clusterKinds, type MultiPrimary, startMultiPrimary } from './multi-primary.js';

const kinds = clusterKinds();

describe.each(kinds)('two %s nodes that both take writes', (kind) => {
  let cluster: MultiPrimary;
  beforeAll(async () => {
    cluster = await startMultiPrimary(kind, 2);
  }, 180_000);
  afterAll(() => cluster?.kill());

  behaviourSuite({
    name: 'an engine on each',
    async open() {
      const [first, second] = await cluster.createDatabase();
      const [stock, rival] = [await openEngine({ url: first }), await openEngine({ url: second })];
      const close = async () => void (await Promise.all([stock.close(), rival.close()]));
      return { stock, rival, audit: () => rival.audit(), close };
    },
  });

  // Group Replication expels a node for this, so docs/scaling.md has one process migrate there.
  if (kind === 'mariadb')
    test('upgrades that start at once, one on each, lose nothing', async () => {
      const urls = await cluster.createDatabase();
      const answers = await writeHistory(urls[0], manyRows);
      // The loser of a clash may fail, and is started again.
      await Promise.allSettled(urls.map((url) => open(url)));
      const { stock, shop } = await open(urls[1]);
      expect(await answersOf(shop)).toMatchObject(answers);
      await expectListed(stock);
      await expectSound(stock);
    });

  test("a caller's transaction that another node has overtaken is aborted, and its item not called damaged", async () => {
    const [first, second] = await cluster.createDatabase();
    const proxy = await startProxy(first);
    onTestFinished(() => proxy.close());
    const [here, there] = [await open(proxy.url), await open(second)];
    const copied = (sales: number) =>
      until('the copy', async () => (await runSql(first, 'SELECT 1 FROM lastunit_deductions')).length === sales);
    await there.shop.fill({ X: 5 });
    await there.shop.take('a', { X: 1 });
    await copied(1);
    const mine = await begin({ url: first, stock: here.stock }, 'REPEATABLE READ');
    await mine.query('SELECT 1 FROM lastunit_items');
    await there.shop.take('b', { X: 1 });
    await copied(2);
    const lookingOutside = proxy.once(/lastunit_movements/, 'freezeBefore');
    const filling = ending(mine.fill({ X: 1 }));
    await lookingOutside;
    await there.shop.take('c', { X: 1 });
    await copied(3);
    proxy.thaw();
    expect(await filling).toMatchObject({ code: 'transaction_aborted' });
  });

  test('orders that meet on one item, one after another from each, are whole', async () => {
    const [first, second] = await cluster.createDatabase();
    const sites = [await open(first), await open(second)];
    await sites[0].shop.fill({ X: 700 });
    const results = await atOnce(2, async (side) => {
      const own = [];
      for (let n = 0; n < 400; n++) own.push(await sites[side].shop.take(`${side}-${n}`, { X: 1 }));
      return own;
    });
    expect(tally(results.flat())).toEqual({ done: 700, insufficient_stock: 100 });
    await expectSound(sites[1].stock);
  });

  test('two extensions of one hold, which move no item, both count', async () => {
    const [first, second] = await cluster.createDatabase();
    const proxy = await startProxy(first);
    onTestFinished(() => proxy.close());
    const [here, there] = [await open(proxy.url), await open(second)];
    await there.shop.fill({ X: 1 });
    await there.shop.hold('o', { X: 1 });
    const decided = proxy.once(/INSERT INTO lastunit_deductions/, 'freezeBefore');
    const late = here.stock.amend({ id: 'late', deductionId: 'o', holdSeconds: 900 });
    await decided;
    await there.stock.amend({ id: 'early', deductionId: 'o', holdSeconds: 800 });
    await until('the copy', async () => (await runSql(first, 'SELECT 1 FROM lastunit_steps')).length > 0);
    proxy.thaw();
    expect(await late).toMatchObject({ deduction: { revision: 3 } });
    await expectSound(there.stock);
  });

  test('a node that is behind catches up before it answers', async () => {
    const [first, second] = await cluster.createDatabase();
    const [here, there] = [await open(first), await open(second)];
    await here.shop.fill({ X: 1 });
    expect(await there.shop.available('X')).toBe(1);
    const pause = await connectSql(second);
    onTestFinished(pause.close);
    await pause.query('FLUSH TABLES WITH READ LOCK');
    await here.shop.take('o', { X: 1 });
    const read = there.shop.available('X');
    await Promise.race([read, new Promise((resolve) => setTimeout(resolve, 200))]);
    await pause.query('UNLOCK TABLES');
    expect(await read).toBe(0);
  });

  test.runIf(canRun('the cache tier', redisProgram))('the cache tier is left out, and the log says why', async () => {
    const [[url], redis] = await Promise.all([cluster.createDatabase(), startRedis()]);
    const logger = { info() {}, warn() {}, error: vi.fn() };
    const stock = await openEngine({ url, cache: redis.url, logger }, { busyPerSecond: 0 });
    onTestFinished(() => stock.close().then(redis.kill));
    await shopOn(stock).fill({ X: 50 });
    for (let n = 0; n < 20; n++) expect(await shopOn(stock).take(`o${n}`, { X: 1 })).toMatchObject(DONE);
    expect(stock.stats().cacheDeductions).toBe(0);
    expect(logger.error).toHaveBeenCalledWith(expect.anything(), expect.stringMatching(/cache is not used/));
  });

  // Group Replication does not tell a lost race from a lost node, so there the loser hears `outcome_unknown`.
  if (kind === 'mariadb')
    test.each([{ version: 'version' }, { compare: 'stock' }, undefined])(
      'rows loses no update under %j',
      async (guard) => {
        const urls = await cluster.createDatabase();
        const create = 'CREATE TABLE coupons (id INT PRIMARY KEY, stock INT, version BIGINT)';
        await runSql(urls[0], create, 'INSERT INTO coupons VALUES (1, 0, 0), (2, 30, 0), (3, 30, 0)');
        await until('the table', async () => (await runSql(urls[1], 'SELECT 1 FROM coupons')).length === 3);
        const opened = await Promise.all(urls.map((url) => openRows({ url })));
        onTestFinished(async () => void (await Promise.all(opened.map((rows) => rows.close()))));
        const tables = opened.map((rows) =>
          rows.table({ name: 'coupons', key: 'id', guard, retry: { deadlineMs: 30_000 } }),
        );
        const added = await atOnce(40, (n) => tables[n % 2].update(1, ({ stock }) => ({ stock: stock + 1 })));
        const taken = await atOnce(40, (n) =>
          tables[n % 2].decrementAll([2, 3].map((key) => ({ key, column: 'stock' }))),
        );
        const single = await atOnce(50, (n) => tables[n % 2].decrement(1, { column: 'stock' }));
        expect([added, taken, single].map((results) => results.filter(({ ok }) => ok).length)).toEqual([40, 30, 40]);
        await expect
          .poll(() => runSql(urls[0], 'SELECT stock FROM coupons'), { timeout: 20_000 })
          .toEqual(Array(3).fill({ stock: 0 }));
      },
    );
});

test.runIf(kinds.includes('mariadb'))(
  'a write that a Galera node reports as failed when it is cut off, and that the others commit, is called unknown',
  async () => {
    const { nodes, createDatabase, kill } = await startMultiPrimary('mariadb', 3);
    onTestFinished(async () => void (await kill()));
    const [url, other] = await createDatabase();
    await runSql(url, 'CREATE TABLE coupons (id INT PRIMARY KEY, stock INT)', 'INSERT INTO coupons VALUES (1, 10)');
    const rows = await openRows({ url });
    onTestFinished(() => rows.close());
    const decrement = () => rows.table({ name: 'coupons', key: 'id' }).decrement(1, { column: 'stock' });
    await decrement();
    const others = nodes.slice(1).map(({ pid }) => pid);
    await Promise.all(others.map(suspend));
    const answer = ending(decrement());
    const waiting = "SELECT 1 FROM information_schema.processlist WHERE info LIKE 'UPDATE%' AND time_ms > 400";
    await until('the write to be sent', async () => (await runSql(url, waiting)).length > 0);
    await runSql(url, "SET GLOBAL wsrep_provider_options = 'gmcast.isolate=1'");
    for (const pid of others) process.kill(pid, 'SIGCONT');
    expect(await answer).toMatchObject({ code: 'outcome_unknown' });
    await expect.poll(() => runSql(other, 'SELECT stock FROM coupons'), { timeout: 60_000 }).toEqual([{ stock: 8 }]);
  },
);

test.runIf(kinds.includes('mysql'))(
  'a node that is catching up with its group is an outage, and no command or background work is blamed',
  { timeout: 300_000 },
  async () => {
    const cluster = await startMultiPrimary('mysql', 2);
    onTestFinished(async () => void (await cluster.kill()));
    const [first, second] = await cluster.createDatabase();
    const { errors, logger } = recordingErrors();
    const { stock, shop } = await open(second, { logger });
    await shop.fill({ X: 5 });
    await runSql(second, 'STOP GROUP_REPLICATION');
    await runSql(first, 'CREATE TABLE missed (id INT PRIMARY KEY)');
    // With this user it can fetch nothing, and so stays in recovery.
    await runSql(second, "START GROUP_REPLICATION USER = 'absent'");
    expect(await ending(shop.take('a', { X: 1 }))).toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('member state'),
    });
    expect(errors).toEqual([]);
    await runSql(second, 'STOP GROUP_REPLICATION', "START GROUP_REPLICATION USER = 'root'");
    await until('ping to pass', async () => (await ending(stock.ping())) === undefined);
    expect(await shop.take('a', { X: 1 })).toMatchObject(DONE);
  },
);
