import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { canRun, type DatabaseServer, runSql, serverKinds, until } from '../servers/index.js';
import { kafkaPrograms } from '../servers/kafka.js';
import { child, LONG_MS, proxied, useBroker, WRITES_TARGET } from './broker.js';
import {
  cli,
  configFile,
  order,
  orderGone,
  ROUTING,
  releasedCli,
  route,
  routesConfig,
  routesIn,
  rowsOf,
  slot,
  startCli,
  startSource,
} from './fixtures.js';
import { eventually, newSource, newTarget, open } from './session.js';
import { MYSQL_TYPES, SEEN, typedConfig } from './types.js';

describe.runIf(serverKinds.includes('mariadb') && canRun('sync through Kafka', ...kafkaPrograms))('on Kafka', () => {
  const { rig, settings, send, onePartition, committed } = useBroker();
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource('mariadb');
  }, LONG_MS);
  afterAll(() => server?.kill());

  test('an applier that dies with events in work resumes at the first of them', async () => {
    const [kafka, url] = [await onePartition(), await newTarget('mariadb')];
    const proxy = await proxied(url);
    const applier = await child('apply', configFile(routesConfig(proxy.url, { kafka })), /joined/);
    await send(kafka, route(1, 'R1'));
    await eventually(() => committed(kafka)).toBe(1);
    const frozen = proxy.once(WRITES_TARGET, 'freezeBefore');
    await send(kafka, order(2, 1, 'R1', 8), order(3, 2, 'R1', 9), null);
    await frozen;
    // Two heartbeats' worth of chances to commit an offset too early.
    await expect(until('an early commit', async () => (await committed(kafka)) > 1, 2000)).rejects.toThrow();
    await applier.kill();
    proxy.cutAll();
    (await open(routesConfig(url, { kafka }))).start('apply');
    await eventually(() => routesIn(url)).toEqual({ R1: `North ${slot(8)},${slot(9)}` });
    await eventually(() => committed(kafka)).toBe(4);
  });

  test.each([
    ['with positions', (pos: number, name: string) => route(pos, 'R1', name)],
    [
      'without positions',
      (_: number, route_name: string) =>
        JSON.stringify({ database: 'd', table: 't_route', type: 'update', data: { route_no: 'R1', route_name } }),
    ],
  ])('an applier that stalls, loses its partition and wakes leaves the newer value, %s', async (_, named) => {
    const [kafka, url] = [await onePartition(), await newTarget('mariadb')];
    const proxy = await proxied(url);
    const stalling = await startCli(
      ['apply', configFile(routesConfig(proxy.url, { kafka })), '--metrics-port', '0'],
      /joined/,
    );
    onTestFinished(() => stalling.kill());
    const frozen = proxy.once(/FROM lastunit_sync_images/, 'freezeBefore');
    await send(kafka, named(1, 'Old'));
    await frozen;
    process.kill(stalling.pid, 'SIGSTOP');
    await send(kafka, named(2, 'New'));
    (await open(routesConfig(url, { kafka }))).start('apply');
    await eventually(() => routesIn(url)).toEqual({ R1: 'New ' });
    proxy.thaw();
    process.kill(stalling.pid, 'SIGCONT');
    const port = /"port":(\d+)/.exec(stalling.output())?.[1];
    await eventually(async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).toMatch(
      /outcome="superseded".*} [1-9]/,
    );
    expect(await routesIn(url)).toEqual({ R1: 'New ' });
  });

  test('an unreadable message is parked with its offset, and those behind it are applied', async () => {
    const [kafka, url] = [await onePartition(), await newTarget()];
    await send(kafka, route(1, 'R1'), order(2, 1, 'R1', 8), orderGone(3, 1), null, '{"op":', order(4, 2, 'R1', 9));
    const sync = await open(routesConfig(url, { kafka }));
    sync.start('apply');
    await eventually(() => routesIn(url)).toEqual({ R1: `North ${slot(9)}` });
    expect((await sync.parked()).items).toMatchObject([{ origin: `${kafka.topic}/0@4`, event: '{"op":' }]);
  });

  test.each([
    ['removed unread messages', '2', false, 1],
    ["removed unread messages and the group's offsets", '2', true, 1],
    ["removed read messages and the group's offsets", '1', true, 0],
  ])('where Kafka has %s, the gaps are counted rightly', async (_, offset, forgets, gaps) => {
    const [kafka, url] = [await onePartition(), await newTarget()];
    const sync = await open(routesConfig(url, { kafka }));
    const first = sync.start('apply');
    await send(kafka, route(1, 'R1'));
    await eventually(() => committed(kafka)).toBe(1);
    await first.stop();
    await send(kafka, route(2, 'R2'), route(3, 'R3'));
    await rig.admin.deleteTopicRecords({ topic: kafka.topic, partitions: [{ partition: 0, offset }] });
    if (forgets) await rig.admin.deleteGroups([kafka.group]);
    sync.start('apply');
    await eventually(() => routesIn(url)).toMatchObject({ R1: 'North ', R3: 'North ' });
    const gap = { kind: 'gap', reason: expect.stringMatching(/--repair/) };
    expect((await sync.parked()).items).toMatchObject(Array(gaps).fill(gap));
  });

  test("an applier goes on from the last release's offsets and events", { timeout: LONG_MS }, async () => {
    const source = await newSource(server, [...ROUTING, "INSERT INTO t_route VALUES ('R1', 'North')"]);
    const [kafka, url, program] = [await onePartition(), await newTarget('mariadb'), await releasedCli()];
    const config = routesConfig(url, { source: { url: source }, kafka });
    const [capture, applier] = await Promise.all(
      ['capture', 'apply'].map((name) => child(name, configFile(config), /following|joined/, program)),
    );
    const add = (id: number) => runSql(source, `INSERT INTO t_route_order VALUES (${id}, 'R1', '${slot(id)}')`);
    await eventually(() => committed(kafka)).toBe(1);
    await applier.stop();
    await add(8);
    await eventually(() => rig.admin.fetchTopicOffsets(kafka.topic)).toMatchObject([{ high: '2' }]);
    await capture.stop();
    await add(9);
    // What the release had applied is no loss, though the target has no mark of it.
    await rig.admin.deleteTopicRecords({ topic: kafka.topic, partitions: [{ partition: 0, offset: '1' }] });
    const sync = await open(config);
    sync.start('run');
    await eventually(() => routesIn(url)).toEqual({ R1: `North ${slot(8)},${slot(9)}` });
    expect(sync.log.text()).not.toMatch(/snapshot/);
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });

  test('an idle applier sleeps', async () => {
    const applier = await child(
      'apply',
      configFile(routesConfig(await newTarget(), { kafka: await onePartition() })),
      /joined/,
    );
    const wakes = () =>
      Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(readFileSync(`/proc/${applier.pid}/status`, 'utf8'))?.[1]);
    const before = wakes();
    await sleep(1000);
    expect(wakes() - before).toBeLessThan(100);
  });

  test('each type comes through unchanged, over TLS and with a password', async () => {
    const source = await newSource(server, ["SET time_zone = '+08:00'", ...MYSQL_TYPES.create, MYSQL_TYPES.insert(1)]);
    const kafka = { ...settings(), ...rig.broker.secured };
    const { seen, config } = typedConfig(await newTarget('sqlite', SEEN), { source: { url: source }, kafka });
    (await open(config)).start('run');
    await eventually(() => seen.get(1)).toEqual(MYSQL_TYPES.row(1));
    await runSql(source, "SET time_zone = '+08:00'", MYSQL_TYPES.insert(2));
    await eventually(() => seen.get(2)).toEqual(MYSQL_TYPES.row(2));
  });

  test('a SCRAM password is accepted', async () => {
    const [kafka, url] = [await onePartition(), await newTarget()];
    await send(kafka, route(1, 'R1'));
    const sasl = { ...rig.broker.secured.sasl, mechanism: 'scram-sha-512' };
    const sync = await open(routesConfig(url, { kafka: { ...kafka, ...rig.broker.secured, sasl } }));
    await Promise.race([sync.start('apply').done, eventually(() => routesIn(url)).toEqual({ R1: 'North ' })]);
  });

  test('a broker whose certificate is not trusted is refused', async () => {
    const sync = await open(
      routesConfig(await newTarget(), { kafka: { ...settings(), ...rig.broker.secured, ssl: true } }),
    );
    await expect(sync.apply()).rejects.toMatchObject({
      code: 'kafka_refused',
      message: expect.stringMatching(/certificate.*kafka.ssl/),
    });
  });

  test('a wrong password is an error that does not show it', async () => {
    const sasl = { ...rig.broker.secured.sasl, password: 'hunter2' };
    const config = routesConfig(await newTarget(), { kafka: { ...settings(), ...rig.broker.secured, sasl } });
    const { status, stdout, stderr } = await cli(['apply', configFile(config)]);
    expect([status, stderr]).toEqual([3, expect.stringMatching(/Kafka: SASL PLAIN authentication failed/)]);
    expect(stdout + stderr).not.toContain('hunter2');
  });

  test.each(['gzip', 'snappy', 'lz4', 'zstd'])('a topic that is compressed with %s is read', async (value) => {
    const [kafka, url] = [settings(), await newTarget()];
    const configEntries = [{ name: 'compression.type', value }];
    await rig.admin.createTopics({ topics: [{ topic: kafka.topic, configEntries }], waitForLeaders: false });
    const orders = Array.from({ length: 2000 }, (_, id) => order(2, id, 'R1', id === 1999 ? 9 : 8));
    await send(kafka, route(1, 'R1'), ...orders);
    const sync = await open(routesConfig(url, { kafka }));
    await Promise.race([
      sync.start('apply').done,
      eventually(() => routesIn(url)).toEqual({ R1: `North ${slot(8)},${slot(9)}` }),
    ]);
  });

  test('while the broker is away the position stands still, and afterwards nothing is missing', {
    timeout: LONG_MS,
  }, async () => {
    const source = await newSource(server, [...ROUTING, "INSERT INTO t_route VALUES ('R1', 'North')"]);
    const url = await newTarget();
    const sync = await open(routesConfig(url, { source: { url: source }, kafka: settings() }));
    sync.start('run');
    await eventually(() => routesIn(url)).toEqual({ R1: 'North ' });
    await rig.broker.kill();
    const [{ Position: end }] = await rowsOf(source, 'SHOW MASTER STATUS');
    await runSql(source, `INSERT INTO t_route_order VALUES (1, 'R1', '${slot(8)}')`);
    await eventually(() => sync.log.text()).toMatch(/trying again.*Kafka/);
    const [{ checkpoint }] = await rowsOf(url, 'SELECT checkpoint FROM lastunit_sync_checkpoints');
    expect(JSON.parse(checkpoint).offset).toBeLessThanOrEqual(end);
    await rig.broker.restart();
    await eventually(() => routesIn(url)).toEqual({ R1: `North ${slot(8)}` });
  });
});
