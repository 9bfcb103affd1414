import { openRows } from 'lastunit/rows';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../dist/db/database.js';
import { sql } from '../../dist/db/sql.js';
import { atOnce, DONE, tally } from '../behaviour/shop.js';
import { order, serve } from '../http/running-service.js';
import { type DatabaseServer, runSql, serverKinds, startDatabase } from '../servers/index.js';
import { begin, ending, expectSound, freshUrl, open } from '../stock/fixture.js';

const amounts = (count: number, amount: number, prefix = 'S') =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${prefix}${n}`, amount]));

const misconfigured = (remedy: RegExp) => ({ code: 'misconfigured', message: expect.stringMatching(remedy) });

describe.each(serverKinds.filter((kind) => kind !== 'postgres'))('a %s server with tight settings', (kind) => {
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startDatabase(kind, { args: ['--max-allowed-packet=1M', '--log-bin=binlog', '--server-id=1'] });
    await runSql(server.url, 'SET GLOBAL sql_select_limit = 1000, GLOBAL sql_buffer_result = ON');
  });
  afterAll(() => server?.kill());
  const fresh = async () => (await server.createDatabase()).url;

  test('sql_buffer_result puts no row out of order, which the audit would take for damage', async () => {
    const { stock, shop } = await open(await fresh());
    const lines = Array.from({ length: 60 }, (_, n) => ({
      sku: `${n}${'😀'.repeat(120)}`,
      location: '😀'.repeat(2 * n + 1),
      delta: 1,
    }));
    for (const id of ['😀'.repeat(128), 'b', '😁'.repeat(128), 'c']) await shop.adjust({ id, lines });
    await expectSound(stock);
  });

  test('sql_select_limit cuts no cart short, in a transaction of the caller or outside', async () => {
    const site = await open(await fresh());
    await site.shop.fill(amounts(1500, 2));
    expect(await site.shop.take('a', amounts(1500, 1))).toMatchObject(DONE);
    const mine = await begin(site);
    expect(await mine.take('b', amounts(1500, 1))).toMatchObject(DONE);
    await mine.query('COMMIT');
    await expectSound(site.stock);
  });

  test('2,000 five-line holds at once all pass a max_allowed_packet of 1M', async () => {
    const site = await open(await fresh());
    const cart = amounts(5, 1, 's'.repeat(100));
    await site.shop.fill(amounts(5, 2000, 's'.repeat(100)));
    expect(tally(await atOnce(2000, (n) => site.shop.hold(`${n}`.padEnd(100, '-'), cart)))).toEqual({ done: 2000 });
  });

  test('a statement over max_allowed_packet is not sent, and its connection goes on', async () => {
    const database = await openDatabase(await fresh());
    onTestFinished(() => database.close());
    await database.session(async (connection) => {
      const measure = (length: number) => sql`SELECT LENGTH(${'x'.repeat(length)}) AS n`;
      await expect(connection.run([measure(2 ** 20)])).rejects.toMatchObject({ kind: 'too_big', statementsRun: 0 });
      expect(await connection.run([measure(700_000), measure(700_000)])).toHaveLength(2);
    });
  });

  test('under unique_checks=0, the first insert into a table does not lock all of it', async () => {
    await runSql(server.url, 'SET GLOBAL unique_checks = 0, GLOBAL foreign_key_checks = 0');
    onTestFinished(async () => {
      await runSql(server.url, 'SET GLOBAL unique_checks = 1, GLOBAL foreign_key_checks = 1');
    });
    const database = await openDatabase(await fresh(), { lockWaitMs: 1000 });
    onTestFinished(() => database.close());
    await database.run([sql`CREATE TABLE t (id INT PRIMARY KEY)`]);
    await database.transaction(async (first) => {
      await first.run([sql`INSERT INTO t VALUES (1)`]);
      await expect(database.run([sql`INSERT INTO t VALUES (2)`])).resolves.toMatchObject([{ matched: 1 }]);
    });
  });

  test('under completion_type=CHAIN, a decrement that follows a transaction is committed', async () => {
    const url = await fresh();
    await runSql(url, 'CREATE TABLE t (id INT PRIMARY KEY, n INT)', 'INSERT INTO t VALUES (1, 5)');
    await runSql(url, 'SET GLOBAL completion_type = CHAIN');
    onTestFinished(async () => void (await runSql(url, 'SET GLOBAL completion_type = NO_CHAIN')));
    const rows = await openRows({ url, poolSize: 1 });
    onTestFinished(() => rows.close());
    const table = rows.table({ name: 't', key: 'id' });
    await table.decrementAll([{ key: 1, column: 'n' }]);
    await table.decrement(1, { column: 'n' });
    expect(await runSql(url, 'SELECT n FROM t')).toEqual([{ n: 3 }]);
  });

  test("an init_connect that names another character set loses none of a SKU's text", async () => {
    const url = await fresh();
    // The server runs init_connect only for users who are not administrators.
    await runSql(url, 'CREATE USER shop', `GRANT ALL ON ${new URL(url).pathname.slice(1)}.* TO shop`);
    await runSql(url, "SET GLOBAL init_connect = 'SET NAMES utf8mb3'");
    onTestFinished(async () => void (await runSql(url, "SET GLOBAL init_connect = ''")));
    const site = await open(url.replace('root@', 'shop@'));
    await site.shop.fill({ '😀': 2 });
    await site.shop.take('a', { '😀': 1 });
    expect(await site.shop.getDeduction({ id: 'a' })).toMatchObject({ lines: [{ sku: '😀' }] });
    await expectSound(site.stock);
  });

  test('binlog_format=STATEMENT is told with its remedy', async () => {
    const url = await fresh();
    await runSql(url, 'CREATE TABLE t (id INT PRIMARY KEY, n INT)', 'INSERT INTO t VALUES (1, 1)');
    await (await open(url)).shop.fill({ X: 1 });
    await runSql(url, 'SET GLOBAL binlog_format = STATEMENT');
    onTestFinished(async () => void (await runSql(url, 'SET GLOBAL binlog_format = ROW')));
    expect(await ending(open(url).then(({ stock }) => stock.ping()))).toMatchObject(misconfigured(/ROW or MIXED/));
    const selling = open(url).then(({ shop }) => shop.take('a', { X: 1 }));
    expect(await ending(selling)).toMatchObject(misconfigured(/ROW or MIXED/));
    const rows = await openRows({ url });
    onTestFinished(() => rows.close());
    const taking = rows.table({ name: 't', key: 'id' }).decrement(1, { column: 'n' });
    expect(await ending(taking)).toMatchObject(misconfigured(/ROW or MIXED/));
  });
});

describe.runIf(serverKinds.includes('postgres'))('a PostgreSQL database with unusual settings', () => {
  const alter = (url: string, setting: string) =>
    runSql(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET ${setting}`);

  test('under statement_timeout=50ms, only the locked item waits', async () => {
    const url = await freshUrl('postgres');
    const before = await open(url);
    await before.shop.fill({ X: 5, Y: 5 });
    const mine = await begin(before);
    await mine.take('mine', { X: 1 });
    await alter(url, 'statement_timeout = 50');
    const { shop } = await open(url);
    const [blocked, free] = [shop.take('x', { X: 1 }), shop.take('y', { Y: 1 })];
    expect(await free).toMatchObject(DONE);
    await mine.query('COMMIT');
    expect(await blocked).toMatchObject(DONE);
  });

  test('under array_nulls=off, a null stays a null', async () => {
    const url = await freshUrl('postgres');
    await alter(url, 'array_nulls = off');
    const { stock, shop } = await open(url);
    await shop.fill({ X: 5, Y: 5 });
    const sale = { type: 'deduct', lines: [{ sku: 'X', quantity: 1 }] };
    await shop.batch({
      commands: [
        { ...sale, id: 'a' },
        { ...sale, id: 'b', owner: 'B' },
      ],
    });
    expect(await shop.getDeduction({ id: 'a' })).toMatchObject({ owner: null });
    await expectSound(stock);
  });

  test("under extra_float_digits=0, rows reads a float whole, and sees a rival's change to it", async () => {
    const url = await freshUrl('postgres');
    await alter(url, 'extra_float_digits = 0');
    await runSql(url, 'CREATE TABLE t (id INT PRIMARY KEY, points REAL)', 'INSERT INTO t VALUES (1, 1234561)');
    const rows = await openRows({ url });
    onTestFinished(() => rows.close());
    let rival: Promise<unknown>;
    const result = await rows.table({ name: 't', key: 'id', guard: { compare: 'points' } }).update(1, async (row) => {
      rival ??= runSql(url, 'UPDATE t SET points = points + 1');
      await rival;
      return { points: row.points + 1 };
    });
    expect(result).toMatchObject({ ok: true, retries: 1 });
    expect(await runSql(url, 'SELECT points::int FROM t')).toEqual([{ points: 1234563 }]);
  });

  test('on a read-only database the service reads, is not ready, and tells a sale what to do', async () => {
    const url = await freshUrl('postgres');
    await (await open(url)).shop.fill({ X: 1 });
    await alter(url, 'default_transaction_read_only = on');
    const service = await serve({ db: url, args: ['--deadline-ms', '1500'] });
    onTestFinished(() => service.kill());
    expect([await service.available('X'), (await service.ask('/readyz')).status]).toEqual([1, 503]);
    expect((await service.ask('/v1/deductions', order('a', 'X'))).text).toMatch(/primary/);
  });

  test('LATIN1 stores the text that it can, and names the remedy for the rest', async () => {
    const other = await freshUrl('postgres');
    const url = `${other}_latin`;
    const name = new URL(url).pathname.slice(1);
    await runSql(other, `CREATE DATABASE ${name} ENCODING 'LATIN1' TEMPLATE template0`);
    onTestFinished(async () => void (await runSql(other, `DROP DATABASE ${name} WITH (FORCE)`)));
    const site = await open(url);
    await site.shop.fill({ müsli: 2 });
    expect(await site.shop.take('a', { müsli: 1 })).toMatchObject(DONE);
    expect(await site.stock.list({ prefix: 'm' })).toMatchObject({ items: [{ sku: 'müsli' }] });
    expect(await ending(site.shop.take('c', { 杯: 1 }))).toMatchObject(misconfigured(/UTF8/));
    expect(await ending((await begin(site)).take('b', { 杯: 1 }))).toMatchObject(misconfigured(/UTF8/));
  });
});
