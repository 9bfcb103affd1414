import { openRows } from 'lastunit/rows';
import { describe, expect, onTestFinished, test } from 'vitest';
import { canRun, runSql, serverKinds, until } from '../servers/index.js';
import { kafkaPrograms } from '../servers/kafka.js';
import { child, LONG_MS, proxied, useBroker, WRITES_TARGET } from './broker.js';
import {
  cli,
  configFile,
  OUTBOUND,
  order,
  route,
  routesBySql,
  routesConfig,
  routesIn,
  routingOn,
  rowsOf,
  slot,
  startSource,
} from './fixtures.js';
import { eventually, newSource, newTarget, open } from './session.js';

const sources = serverKinds.filter((kind) => kind !== 'mysql');
const counting = ({ t_route_order: orders }: any) => ({ route_name: '', route_times: '', dock: orders.length });
const ordersIn = async (url: string) => Number((await rowsOf(url, 'SELECT SUM(dock) AS n FROM t_route_info'))[0].n);
const orders = (first: number, count: number) =>
  Array.from({ length: count }, (_, n) => order(first + n, first + n, `R${n % 100}`, 8));
const ADD_TOTALS = ['ALTER TABLE t_route_info ADD orders INT', 'ALTER TABLE t_route_info ADD total BIGINT'];
const totalsIn = (url: string) => rowsOf(url, 'SELECT route_no, orders, total FROM t_route_info ORDER BY 1');
const totalsBySql = (url: string, lastId: number) =>
  rowsOf(
    url,
    `SELECT r.route_no, CAST(COUNT(id) AS INTEGER) AS orders,
      CAST(COALESCE(SUM(id * CAST(LEFT(route_time, 2) AS INTEGER)), 0) AS INTEGER) AS total
      FROM t_route r LEFT JOIN t_route_order o ON o.route_no = r.route_no AND id <= ${lastId} GROUP BY 1 ORDER BY 1`,
  );

describe.runIf(serverKinds.includes('mariadb') && canRun('sync under load', ...kafkaPrograms))('under load', () => {
  const { rig, settings, send, onePartition, committed, messagesIn } = useBroker();

  test.each(sources)(
    '20,000 orders from %s over 8 partitions and 2 appliers end as the source has them, through SIGKILLs and backwards',
    {
      timeout: LONG_MS,
    },
    async (kind) => {
      const server = await startSource(kind);
      onTestFinished(() => server.kill());
      const routes = Array.from({ length: 200 }, (_, n) => `('R${n}', 'Route ${n}')`);
      const source = await newSource(server, [...routingOn(kind), `INSERT INTO t_route VALUES ${routes}`]);
      const target = await newTarget('mariadb');
      // Orders show by their count and sum too, since a hundred of them would hide a lost one among eight slots.
      await runSql(target, ...ADD_TOTALS);
      const derive = ({ t_route: [found], t_route_order: orders }: any) =>
        found && {
          route_name: found.route_name,
          route_times: [...new Set(orders.map((row: any) => row.route_time))].sort().join(','),
          orders: orders.length,
          total: orders.reduce((sum: number, row: any) => sum + row.id * Number.parseInt(row.route_time, 10), 0),
        };
      const kafka = settings();
      const configFor = (url: string) => configFile(routesConfig(url, { source: { url: source }, kafka, derive }));
      const [ofCapture, ofApplier] = [await proxied(target), await proxied(target)];
      const config = configFor(target);
      const capture = await child('capture', configFor(ofCapture.url), /following/);
      const appliers = await Promise.all(
        [configFor(ofApplier.url), config].map((each) => child('apply', each, /joined the group/)),
      );
      await eventually(() => appliers.every((each) => /\[\d(,\d){3}]/.test(each.output()))).toBe(true);
      await eventually(() => routesIn(target)).toEqual(await routesBySql(source));

      const rows = await openRows({ url: target });
      onTestFinished(() => rows.close());
      const table = rows.table<any>({ name: 't_route_info', key: 'route_no', guard: { version: 'version' } });
      let edits = 0;
      let editing = true;
      const application = (async () => {
        while (editing) {
          const { ok } = await table.update(`R${edits % 200}`, (row) => ({ dock: row.dock + 1 }));
          edits += Number(ok);
        }
      })();

      // Capture dies with events published and its position not stored, and the applier in mid-transaction.
      const published = until(
        'an order in the target',
        async () => (await rowsOf(target, 'SELECT 1 FROM t_route_info WHERE orders > 0')).length > 0,
        LONG_MS,
      );
      const kills = Promise.all([
        published
          .then(() => ofCapture.once(/UPDATE lastunit_sync_checkpoints/, 'freezeBefore'))
          .then(async () => {
            await capture.kill();
            ofCapture.cutAll();
            await child('capture', config, /following/);
          }),
        ofApplier.once(WRITES_TARGET, 'freezeAfter').then(async () => {
          await appliers[0].kill();
          ofApplier.cutAll();
          await child('apply', config, /joined the group/);
        }),
      ]);
      for (let first = 1; first <= 20_000; first += 1000) {
        const orders = Array.from({ length: 1000 }, (_, n) => `(${first + n}, 'R${n % 200}', '${slot(1 + (n % 7))}')`);
        await runSql(source, `INSERT INTO t_route_order VALUES ${orders}`);
      }
      await runSql(source, `UPDATE t_route_order SET route_time = '${slot(20)}' WHERE id % 3 = 0`);
      await runSql(source, "UPDATE t_route_order SET route_no = CONCAT('R', id * 7 % 199) WHERE id % 4 = 0");
      await kills;
      await runSql(source, 'DELETE FROM t_route_order WHERE id % 5 = 0', "UPDATE t_route SET route_name = 'Last'");

      await eventually(() => totalsIn(target)).toEqual(await totalsBySql(source, 20_000));
      await eventually(() => routesIn(target)).toEqual(await routesBySql(source));
      editing = false;
      await application;
      expect(edits).toBeGreaterThan(0);
      expect(Number((await rowsOf(target, 'SELECT SUM(dock) AS edits FROM t_route_info'))[0].edits)).toBe(edits);
      const partitions = await rig.admin.fetchTopicOffsets(kafka.topic);
      expect(partitions.filter(({ high }) => Number(high) > 0)).toHaveLength(8);
      const { status, stdout } = await cli(['verify', config, '--json']);
      expect([status, JSON.parse(stdout)]).toMatchObject([0, { rows: 16_200, parked: 0 }]);

      const other = await newTarget('sqlite', [...OUTBOUND, ...ADD_TOTALS]);
      const early = (await messagesIn(kafka)).filter((text) => !(Number(/"id":(\d+)/.exec(text)?.[1]) > 2000));
      const backwards = await open(routesConfig(other, { derive }));
      while (early.length > 0) await backwards.take(...early.splice(-500).reverse());
      expect(await totalsIn(other)).toEqual(await totalsBySql(source, 2000));
    },
  );

  test('appliers that join and leave over TLS while events flow lose none', { timeout: LONG_MS }, async () => {
    const [kafka, url] = [settings(), await newTarget('mariadb')];
    const config = routesConfig(url, { kafka: { ...kafka, ...rig.broker.secured }, derive: counting });
    const [first, second] = [await open(config), await open(config)];
    const holds = (sync: typeof first, count: number) =>
      eventually(
        () =>
          sync.log
            .text()
            .match(/(?<=joined the group.*)\[.*]/g)
            ?.at(-1)
            ?.split(',').length,
      ).toBe(count);
    const leaving = first.start('apply');
    await holds(first, 8);
    let sent = 0;
    let flowing = true;
    const flow = (async () => {
      for (; flowing && sent < 100_000; sent += 100) {
        await rig.producer.send({ topic: kafka.topic, messages: orders(sent, 100).map((value) => ({ value })) });
        await until('the appliers to keep up', async () => (await ordersIn(url)) >= sent - 2000, LONG_MS);
      }
    })();
    const flows = async () => eventually(() => ordersIn(url)).toBeGreaterThan(sent);
    await flows();
    second.start('apply');
    await Promise.all([holds(first, 4), holds(second, 4)]);
    await flows();
    await leaving.stop();
    await holds(second, 8);
    await flows();
    flowing = false;
    await flow;
    await eventually(() => ordersIn(url)).toBe(sent);
    expect((await second.parked()).items).toEqual([]);
  });

  test('groups that an applier postponed in a backlog are derived by the next, after a SIGKILL', {
    timeout: LONG_MS,
  }, async () => {
    const [kafka, url] = [await onePartition(), await newTarget('mariadb')];
    // Only the first fetch has a change to this route.
    await send(kafka, route(1, 'Early'));
    for (let first = 0; first < 16_000; first += 2000) await send(kafka, ...orders(first, 2000));
    const proxy = await proxied(url);
    const frozen = proxy.once(WRITES_TARGET, 'freezeBefore');
    const applier = await child('apply', configFile(routesConfig(proxy.url, { kafka, derive: counting })), /joined/);
    await frozen;
    await eventually(() => committed(kafka)).toBeGreaterThan(0);
    await applier.kill();
    proxy.cutAll();
    expect(await routesIn(url)).toEqual({});
    (await open(routesConfig(url, { kafka, derive: counting }))).start('apply');
    await eventually(() => ordersIn(url)).toBe(16_000);
    expect(await routesIn(url)).toHaveProperty('Early');
    await eventually(() => rowsOf(url, "SELECT id FROM lastunit_sync_checkpoints WHERE id LIKE '%postponed%'")).toEqual(
      [],
    );
  });
});
