import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { clusterKinds, type MultiPrimary, startMultiPrimary } from '../scaling/multi-primary.js';
import { runSql, startProxy } from '../servers/index.js';
import {
  BINLOG,
  insertOrder,
  OUTBOUND,
  order,
  ROUTING,
  route,
  routesBySql,
  routesConfig,
  routesIn,
  rowsOf,
  slot,
} from './fixtures.js';
import { eventually, following, newTarget, open } from './session.js';

async function databaseOn(cluster: MultiPrimary, statements: string[]) {
  const urls = await cluster.createDatabase();
  const write = async (node: number, ...all: string[]) => {
    await runSql(urls[node], ...all);
    const right = await routesBySql(urls[node]);
    for (const url of urls) await eventually(() => routesBySql(url).catch(String)).toEqual(right);
  };
  await write(0, ...ROUTING, "INSERT INTO t_route VALUES ('R1', 'North')", ...statements);
  const target = await newTarget();
  const reading = (node: number) => open(routesConfig(target, { source: { url: urls[node] } }));
  const inStep = async () => eventually(() => routesIn(target)).toEqual(await routesBySql(urls[0]));
  return { urls, write, reading, inStep };
}

describe.each(clusterKinds())('a cluster of %s nodes', (kind) => {
  let cluster: MultiPrimary;
  beforeAll(async () => {
    // The third Galera node has the default, and so logs only its own writes.
    cluster = await startMultiPrimary(kind, kind === 'mysql' ? 2 : 3, (index) => [
      ...BINLOG,
      `--server-id=${index + 1}`,
      ...(kind === 'mariadb' && index < 2 ? ['--log-slave-updates'] : []),
    ]);
  });
  afterAll(() => cluster?.kill());

  test('as the source gives the writes of every node', async () => {
    const { write, reading, inStep } = await databaseOn(cluster, [insertOrder(1)]);
    const sync = await reading(0);
    await following(sync);
    await write(1, insertOrder(2), 'DELETE FROM t_route_order WHERE id = 1');
    await write(0, insertOrder(3));
    await inStep();
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });

  test('as the source gives a snapshot while another node writes', async () => {
    const { urls } = await databaseOn(cluster, [insertOrder(1)]);
    const [proxy, target] = [await startProxy(urls[0]), await newTarget()];
    const sync = await open(routesConfig(target, { source: { url: proxy.url } }));
    onTestFinished(() => proxy.close());
    const beginning = proxy.once(/CONSISTENT SNAPSHOT/, 'freezeBefore');
    sync.start('run');
    await beginning;
    await runSql(urls[1], insertOrder(2));
    proxy.thaw();
    await eventually(() => routesIn(target)).toEqual(await routesBySql(urls[1]));
  });

  test('loses nothing in silence when capture moves to another node', async () => {
    const { urls, write, reading, inStep } = await databaseOn(cluster, []);
    // A Galera node numbers what it logs by itself, so a write that stays on one sets the two apart.
    const alone = (...all: string[]) => kind === 'mariadb' && runSql(urls[0], 'SET wsrep_on = OFF', ...all);
    await alone('CREATE TABLE scratch (id INT)', 'DROP TABLE scratch');
    const run = await following(await reading(0));
    await write(0, insertOrder(1));
    await inStep();
    await run.stop();
    await write(0, insertOrder(2), insertOrder(3), insertOrder(4), insertOrder(5));

    const sync = await reading(1);
    if (kind === 'mariadb') {
      await expect(sync.run()).rejects.toThrow(/Galera.*--repair/);
      await sync.verify({ repair: true });
    }
    await following(sync);
    await write(0, insertOrder(6));
    await inStep();
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });

  if (kind === 'mariadb')
    test("a node that does not log the others' writes parks a gap", async () => {
      const { write, reading } = await databaseOn(cluster, []);
      const sync = await reading(2);
      await following(sync);
      await write(0, insertOrder(1));
      await eventually(async () => (await sync.parked()).items).toMatchObject([
        { kind: 'gap', reason: expect.stringMatching(/log_slave_updates/) },
      ]);
    });

  test.each([
    ['add to one route', order(2, 1, 'R1', 8), order(3, 2, 'R1', 9), { R1: `North ${slot(8)},${slot(9)}` }],
    ['meet one new row', order(2, 1, 'R1', 8), order(3, 1, 'R1', 9), { R1: `North ${slot(9)}` }],
  ])('as the target keeps both changes when appliers on two nodes %s', async (_, first, second, right) => {
    const urls = await cluster.createDatabase();
    await runSql(urls[0], ...OUTBOUND);
    const proxy = await startProxy(urls[0]);
    onTestFinished(() => proxy.close());
    const [slow, other] = [await open(routesConfig(proxy.url)), await open(routesConfig(urls[1]))];
    await other.take(route(1, 'R1'));
    const frozen = proxy.once(/\bCOMMIT\b/, 'freezeBefore');
    const overtaken = slow.take(first);
    await frozen;
    await other.take(second);
    await eventually(() => rowsOf(urls[0], 'SELECT 1 FROM t_route_info WHERE version = 2')).toHaveLength(1);
    proxy.thaw();
    await overtaken;
    expect(await routesIn(urls[0])).toEqual(right);
  });
});
