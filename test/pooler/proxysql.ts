import { openRows } from 'lastunit/rows';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { behaviourSuite, libraryWay, withinWay } from '../behaviour/index.js';
import { type Replication, startReplication } from '../scaling/replication.js';
import {
  connectSql,
  type ProxySql,
  runSql,
  type ServerKind,
  startProxy,
  startProxySql,
  type TcpProxy,
} from '../servers/index.js';
import { ending, open } from '../stock/fixture.js';
import { OUTBOUND, order, ROUTING, route, routesConfig, routesIn, slot } from '../sync/fixtures.js';
import { eventually, following, open as openSync } from '../sync/session.js';

/** Changes the connection's id in a server's greeting, where it follows the version. */
export const giveId = (id: number) => (greeting: Buffer) => greeting.writeUInt32LE(id, greeting.indexOf(0, 5) + 1);

/** Behind a ProxySQL that gives reads to a replica. */
export function proxySqlSuite(kind: ServerKind) {
  let servers: Replication;
  let toPrimary: TcpProxy;
  let proxy: ProxySql;
  beforeAll(async () => {
    servers = await startReplication(kind);
    toPrimary = await startProxy(servers.primary.url);
    proxy = await startProxySql(toPrimary.url, servers.replica.url);
  });
  afterAll(() => Promise.all([proxy?.kill(), toPrimary?.close(), servers?.kill()]));

  async function fresh() {
    const { url: directUrl } = await servers.createDatabase();
    return { url: proxy.through(directUrl), directUrl, drop: async () => {} };
  }

  /** The replica gets the tables, and nothing after them. */
  async function leftBehind(...statements: string[]) {
    const { url, replicaUrl } = await servers.createDatabase();
    await runSql(url, ...statements, 'CREATE TABLE copied (id INT)');
    await expect.poll(() => runSql(replicaUrl, "SHOW TABLES LIKE 'copied'"), { timeout: 30_000 }).toHaveLength(1);
    await servers.pause();
    onTestFinished(async () => void (await servers.resume()));
    return { url: proxy.through(url), directUrl: url };
  }

  async function threeCoupons() {
    const { url, directUrl } = await leftBehind(
      'CREATE TABLE coupons (id INT PRIMARY KEY, stock INT)',
      'INSERT INTO coupons VALUES (1, 3)',
    );
    const rows = await openRows({ url });
    onTestFinished(() => rows.close());
    const coupons = rows.table({ name: 'coupons', key: 'id', guard: { compare: 'stock' } });
    return { url, rows, coupons, stored: () => runSql(directUrl, 'SELECT stock FROM coupons') };
  }

  behaviourSuite(libraryWay('ProxySQL', fresh));
  behaviourSuite(withinWay('ProxySQL', fresh));

  test('rows reads what it has written', async () => {
    const { coupons, stored } = await threeCoupons();
    for (const _ of [1, 2]) {
      expect(await coupons.update(1, ({ stock }) => ({ stock: stock - 1 }))).toMatchObject({ ok: true, retries: 0 });
    }
    expect(await stored()).toEqual([{ stock: 1 }]);
  });

  test('a decrement whose reply ProxySQL loses is not run again', async () => {
    const { coupons, stored } = await threeCoupons();
    void toPrimary.once(/UPDATE `coupons`/, 'cutAfter');
    expect(await ending(coupons.decrement(1, { column: 'stock' }))).toMatchObject({ code: 'outcome_unknown' });
    expect((await stored())[0].stock).toBeOneOf([2, 3]);
  });

  test("its other clients never get lastunit's settings", async () => {
    const { url, rows, coupons } = await threeCoupons();
    // ProxySQL shares a connection only among clients with the same flags.
    async function settings() {
      const clients = await Promise.all(Array.from({ length: 20 }, () => connectSql(`${url}?multipleStatements=true`)));
      onTestFinished(async () => void (await Promise.all(clients.map((client) => client.close()))));
      const read = 'SELECT @@wait_timeout = @@global.wait_timeout AS own, SLEEP(0.1)';
      const ask = (lock: string) => Promise.all(clients.map((client) => client.query(read + lock)));
      return new Set([await ask(''), await ask(' FOR UPDATE')].flat(2).map(({ own }) => own));
    }
    await coupons.decrement(1, { column: 'stock' });
    expect(await settings()).toEqual(new Set([1]));
    await rows.close();
    expect(await settings()).toEqual(new Set([1]));
  });

  test('sync reads its own state', async () => {
    const { url, directUrl } = await leftBehind(...OUTBOUND);
    const sync = await openSync(routesConfig(url));
    await sync.take(route(10, 'R1'), order(20, 1, 'R1', 8));
    await sync.take(order(30, 1, 'R1', 10));
    expect(await routesIn(directUrl)).toEqual({ R1: `North ${slot(10)}` });
  });

  test('sync takes its snapshot and its binlog from the primary', async () => {
    await runSql(servers.primary.url, "SET GLOBAL binlog_format = 'ROW'", "SET GLOBAL binlog_row_metadata = 'FULL'");
    const { url, directUrl } = await leftBehind(...ROUTING, ...OUTBOUND);
    await runSql(directUrl, "INSERT INTO t_route (route_no, route_name) VALUES ('R1', 'North')");
    const sync = await openSync(routesConfig(url, { source: { url } }));
    await following(sync);
    await runSql(directUrl, "INSERT INTO t_route (route_no, route_name) VALUES ('R2', 'South')");
    await eventually(() => routesIn(directUrl)).toEqual({ R1: 'North ', R2: 'South ' });
    expect(await sync.verify()).toMatchObject({ ok: true });
  });

  test("it is recognised although the id that it makes up is the server's", async () => {
    const front = await startProxy((await fresh()).url);
    onTestFinished(() => front.close());
    front.onGreeting = giveId(7);
    front.onRequest = (bytes) =>
      bytes.write(bytes.toString('latin1').replace('CONNECTION_ID()', '7'.padEnd(15)), 'latin1');
    expect(await (await open(front.url)).stock.get({ sku: 'X' })).toBeUndefined();
  });
}
