import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { canRun, type DatabaseServer, runSql, serverKinds, startDatabase, until } from '../servers/index.js';
import { kafkaPrograms } from '../servers/kafka.js';
import { backedUp } from './backup.js';
import { LONG_MS, useBroker } from './broker.js';
import { OUTBOUND, ROUTING, route, routesBySql, routesConfig, routesIn, rowsOf, startSource } from './fixtures.js';
import { eventually, following, newSource, newTarget, open } from './session.js';

describe.runIf(serverKinds.includes('mariadb') && canRun('losses in sync', ...kafkaPrograms))('past the source', () => {
  const { rig, send, onePartition, committed, recordsIn } = useBroker();
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource('mariadb');
  }, LONG_MS);
  afterAll(() => server?.kill());

  test.each([
    ['directly', false, true],
    ['through Kafka', true, true],
    ['directly, with an idle source', false, false],
  ])('a target that loses its last writes while sync runs %s parks a gap', async (_, viaKafka, goesOn) => {
    const targetServer = await startDatabase('mariadb');
    onTestFinished(() => targetServer.kill());
    const [source, target] = [await newSource(server, ROUTING), await newSource(targetServer, OUTBOUND)];
    const kafka = viaKafka ? await onePartition() : undefined;
    const sync = await open(routesConfig(target, { source: { url: source }, kafka }), goesOn ? {} : { retryMs: 200 });
    const added = async (name: string) => {
      await runSql(source, `INSERT INTO t_route VALUES ('${name}', 'North')`);
      await eventually(() => routesIn(target)).toHaveProperty(name);
    };
    await following(sync);
    await added('R1');
    const restore = await backedUp(targetServer);
    await added('R2');
    expect(await sync.parked()).toMatchObject({ total: 0 });
    if (!viaKafka) {
      // A failure to store the position would start capture again, from the restored one.
      const [{ Position }] = await rowsOf(source, 'SHOW MASTER STATUS');
      const saved = `SELECT id FROM lastunit_sync_checkpoints WHERE checkpoint LIKE '%"offset":${Position},%' AND checkpoint NOT LIKE '%unsure%'`;
      await eventually(() => rowsOf(target, saved)).toHaveLength(1);
    }
    await restore();
    if (goesOn) await added('R3');
    await eventually(async () => (await sync.parked()).items).toMatchObject([
      { kind: 'gap', reason: expect.stringMatching(/target has lost.*--repair/) },
    ]);
    expect(await sync.verify({ repair: true })).toMatchObject({ ok: true });
    await added('R4');
    expect([await routesIn(target), (await sync.parked()).total]).toEqual([await routesBySql(source), 0]);
  });

  test('a partition that is added while an applier runs is read', async () => {
    const [kafka, url] = [await onePartition(), await newTarget()];
    const { topic } = kafka;
    (await open(routesConfig(url, { kafka }))).start('apply');
    await send(kafka, route(1, 'R1'));
    await eventually(() => routesIn(url)).toHaveProperty('R1');
    await rig.admin.createPartitions({ topicPartitions: [{ topic, count: 2 }] });
    const producer = rig.client.producer({ createPartitioner: () => () => 1 });
    onTestFinished(() => producer.disconnect());
    await producer.connect();
    await until('the partition', async () => (await rig.admin.fetchTopicOffsets(topic)).length === 2);
    await producer.send({ topic, messages: [{ value: route(2, 'R2') }] });
    await eventually(() => routesIn(url)).toHaveProperty('R2');
  });

  test('a topic that was made anew parks a gap, though it has grown past the old one', async () => {
    const [kafka, url] = [await onePartition(), await newTarget()];
    const sync = await open(routesConfig(url, { kafka }));
    const first = sync.start('apply');
    await send(kafka, route(1, 'R1'));
    await eventually(() => committed(kafka)).toBe(1);
    await first.stop();
    await send(kafka, route(2, 'R2'));
    await rig.admin.deleteTopics({ topics: [kafka.topic] });
    const topics = [{ topic: kafka.topic, numPartitions: 1 }];
    await until('the new topic', () => rig.admin.createTopics({ topics, waitForLeaders: false }));
    await send(kafka, route(3, 'R3'), route(4, 'R4'));
    sync.start('apply');
    await eventually(() => routesIn(url)).toHaveProperty('R4');
    expect((await sync.parked()).items).toMatchObject([{ kind: 'gap', reason: expect.stringMatching(/anew/) }]);
  });

  test("the last message of each key, which is all that compaction keeps, gives the source's rows", async () => {
    const source = await newSource(
      server,
      ['a', 'b'].map((name) => `CREATE TABLE ${name} (id INT PRIMARY KEY, n INT)`),
    );
    const url = await newTarget('sqlite', ['CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER)']);
    const kafka = await onePartition();
    const sync = await open({
      source: { url: source },
      kafka,
      target: { url, table: 't', key: 'id' },
      tables: { a: { key: 'id', groupBy: 'id' }, b: { key: 'id', groupBy: 'id' } },
      derive: ({ a, b }: any) => ({ a: a[0]?.n, b: b[0]?.n }),
    });
    sync.start('capture');
    await eventually(() => sync.log.text()).toMatch(/following/);
    await runSql(
      source,
      'INSERT INTO a VALUES (1, 1), (2, 2)',
      'INSERT INTO b VALUES (1, 3)',
      'UPDATE a SET id = 3 WHERE id = 2',
      'UPDATE a SET n = 4 WHERE id = 3',
    );
    await eventually(() => sync.metrics()).toMatch(/outcome="captured".*} 5/);
    await sync.take(...new Map((await recordsIn(kafka)).map(({ key, value }) => [key, value])).values());
    expect(await rowsOf(url, 'SELECT * FROM t ORDER BY id')).toEqual([
      { id: 1, a: 1, b: 3 },
      { id: 3, a: 4, b: null },
    ]);
  });
});
