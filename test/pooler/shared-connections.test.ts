import { openRows } from 'lastunit/rows';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../dist/db/database.js';
import { sql } from '../../dist/db/sql.js';
import { DONE } from '../behaviour/shop.js';
import {
  canRun,
  connectSql,
  type PgBouncer,
  pgbouncerProgram,
  runSql,
  serverKinds,
  startPgBouncer,
} from '../servers/index.js';
import { begin, expectSound, open } from '../stock/fixture.js';
import { OUTBOUND, order, route, routesConfig, routesIn, slot } from '../sync/fixtures.js';
import { open as openSync } from '../sync/session.js';

const POOL_SIZE = 3;

/** The settings, statements and locks of every server connection that the pooler has for this database. */
async function leftOn(url: string): Promise<unknown[]> {
  const clients = await Promise.all(Array.from({ length: POOL_SIZE }, () => connectSql(url)));
  for (const client of clients) await client.query('BEGIN');
  const left = await Promise.all(
    clients.map((client) =>
      client.query(`SELECT name FROM pg_settings
          WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
        UNION ALL SELECT name FROM pg_prepared_statements
        UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`),
    ),
  );
  await Promise.all(clients.map((client) => client.query('COMMIT').then(client.close)));
  return left.flat();
}

describe.runIf(serverKinds.includes('postgres') && canRun('the pooler', pgbouncerProgram))('behind PgBouncer', () => {
  let pooler: PgBouncer;
  beforeAll(async () => {
    pooler = await startPgBouncer({ poolSize: POOL_SIZE });
  });
  afterAll(() => pooler?.kill());
  const fresh = async () => {
    const database = await pooler.createDatabase();
    onTestFinished(database.drop);
    return database;
  };

  test('processes migrate at once, sell and audit, and leave nothing on the shared connections', async () => {
    const { url } = await fresh();
    const sites = await Promise.all([open(url), open(url), open(url)]);
    await sites[0].shop.fill({ X: 50 });
    const mine = await begin(sites[0]);
    expect(await mine.take('mine', { X: 1 })).toMatchObject(DONE);
    await mine.query('COMMIT');
    const sales = await Promise.all(Array.from({ length: 90 }, (_, n) => sites[n % 3].shop.take(`o${n}`, { X: 1 })));
    expect(sales.filter(({ ok }) => ok)).toHaveLength(49);
    await expectSound(sites[1].stock);
    expect(await leftOn(url)).toEqual([]);
  });

  test('a locked item delays only its own sales', async () => {
    const site = await open((await fresh()).url);
    await site.shop.fill({ X: 5, Y: 5 });
    const mine = await begin(site);
    await mine.take('mine', { X: 1 });
    const [blocked, free] = [site.shop.take('x', { X: 1 }), site.shop.take('y', { Y: 1 })];
    expect(await free).toMatchObject(DONE);
    await mine.query('COMMIT');
    expect(await blocked).toMatchObject(DONE);
  });

  test('rows never oversells, even where transactions are serializable by default', async () => {
    const { url, directUrl } = await fresh();
    await runSql(
      directUrl,
      `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET default_transaction_isolation = serializable`,
      'CREATE TABLE coupons (id INT PRIMARY KEY, stock INT CHECK (stock < 100))',
      'INSERT INTO coupons VALUES (1, 30)',
    );
    const rows = await openRows({ url });
    onTestFinished(() => rows.close());
    const coupons = rows.table({ name: 'coupons', key: 'id', guard: { compare: 'stock' } });
    await expect(coupons.update(1, () => ({ stock: 100 }))).rejects.toMatchObject({ code: 'invalid_request' });
    const results = await Promise.all(Array.from({ length: 50 }, () => coupons.decrement(1, { column: 'stock' })));
    expect(results.filter((result) => result.ok && result.retries === 0)).toHaveLength(30);
    expect(await coupons.update(1, () => ({ stock: 7 }))).toMatchObject({ ok: true });
    expect(await runSql(url, 'SELECT stock FROM coupons')).toEqual([{ stock: 7 }]);
    expect(await leftOn(url)).toEqual([]);
  });

  test('sync writes its target', async () => {
    const { url } = await fresh();
    await runSql(url, ...OUTBOUND);
    const sync = await openSync(routesConfig(url));
    await sync.take(route(10, 'R1'), order(20, 1, 'R1', 8));
    await sync.take(order(30, 1, 'R1', 10));
    expect(await routesIn(url)).toEqual({ R1: `North ${slot(10)}` });
    expect(await leftOn(url)).toEqual([]);
  });

  test('settings hold in every transaction, after a failure too, and only a direct connection keeps plans', async () => {
    const { url, directUrl } = await fresh();
    const show = sql`SELECT current_setting('lock_timeout') || ' ' || current_setting('jit') AS shown`.prepared();
    for (const given of [url, directUrl]) {
      const onConnect = async (connection) => void (await connection.run([sql`SET jit = off`]));
      const database = await openDatabase(given, { lockWaitMs: 123, onConnect });
      onTestFinished(() => database.close());
      await database.session(async (connection) => {
        const shown = async (...statements) => (await connection.run(statements)).flatMap(({ rows }) => rows);
        const right = { shown: '123ms off' };
        expect(await shown(show)).toEqual([right]);
        expect(await shown(sql`BEGIN`, show, sql`COMMIT`, show)).toEqual([right, right]);
        await expect(shown(sql`BEGIN`, show, sql`SELECT 1 / 0`)).rejects.toMatchObject({ statementsRun: 2 });
        expect(await shown(sql`ROLLBACK`, show)).toEqual([right]);
        await expect(shown(sql`SELECT 1 / 0`)).rejects.toMatchObject({ statementsRun: 0 });
        expect(await shown(show)).toEqual([right]);
        expect((await shown(sql`SELECT name FROM pg_prepared_statements`)).length > 0).toBe(given === directUrl);
      });
    }
  });
});
