import type { Sync } from 'lastunit/sync';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type DatabaseServer, runSql, serverKinds, until } from '../servers/index.js';
import { OUTBOUND, ROUTING_ON_POSTGRES, routesBySql, routesIn, rowsOf, slot, startSource } from './fixtures.js';
import { routesOn } from './routes.js';
import { eventually, following, open } from './session.js';

const PARTITIONED = [
  ROUTING_ON_POSTGRES[0],
  `${ROUTING_ON_POSTGRES[1]} PARTITION BY RANGE (id)`,
  'CREATE TABLE low PARTITION OF t_route_order FOR VALUES FROM (0) TO (3)',
  'CREATE TABLE high PARTITION OF t_route_order FOR VALUES FROM (3) TO (100)',
];
const NEW_PARTITION = `CREATE TABLE later PARTITION OF t_route_order FOR VALUES FROM (100) TO (200);
  INSERT INTO later VALUES (100, 'R2', '${slot(1)}')`;
const reasonsIn = async (sync: Sync) => (await sync.parked()).items.map(({ reason }) => reason);

describe.runIf(serverKinds.includes('postgres'))('DDL in a source on PostgreSQL', () => {
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource('postgres');
  });
  afterAll(() => server?.kill());

  const isBefore = async (version: number) =>
    (await rowsOf(server.url, 'SHOW server_version_num'))[0].server_version_num < version * 10_000;

  test('rows move between partitions, and into one that is made later', async () => {
    const { source, sync, inStep, running } = await routesOn(server, PARTITIONED);
    await running();
    await runSql(
      source,
      'CREATE TABLE later PARTITION OF t_route_order FOR VALUES FROM (100) TO (200)',
      "UPDATE t_route_order SET id = id + 98, route_no = 'R2' WHERE id < 3",
      'VACUUM FULL t_route_order',
    );
    await inStep();
    await runSql(source, 'TRUNCATE later');
    await eventually(() => reasonsIn(sync)).toEqual([expect.stringMatching(/t_route_order.*truncated/)]);
  });

  test.each([
    ['a TRUNCATE', 'TRUNCATE t_route_order', /truncated/],
    ['a dropped partition', 'DROP TABLE high', /partition was removed/],
    [
      'an attached partition',
      `CREATE TABLE more (LIKE low); INSERT INTO more VALUES (100, 'R1', '${slot(1)}'); COMMIT;
        ALTER TABLE t_route_order ATTACH PARTITION more FOR VALUES FROM (100) TO (200)`,
      /attached/,
    ],
    [
      'a partition that was made, filled and attached in one transaction',
      `CREATE TABLE more (LIKE low); INSERT INTO more VALUES (100, 'R1', '${slot(1)}');
        ALTER TABLE t_route_order ATTACH PARTITION more FOR VALUES FROM (100) TO (200)`,
      /attached/,
    ],
    [
      'a publication that left out deletes for a time',
      `DO $$ DECLARE name TEXT := (SELECT pubname FROM pg_publication); BEGIN
        EXECUTE format('ALTER PUBLICATION %I SET (publish = insert)', name);
        DELETE FROM t_route_order WHERE id = 1;
        EXECUTE format('ALTER PUBLICATION %I SET (publish = %L)', name, 'insert, update, delete, truncate');
      END $$`,
      /publication was changed/,
    ],
    ['an added column', "ALTER TABLE t_route ADD note TEXT DEFAULT 'x'", /column was added/],
    ['a rewritten column', 'ALTER TABLE t_route ALTER route_name TYPE TEXT USING upper(route_name)', /rewritten/],
  ])('%s is parked until a repair', async (_, statement, reason) => {
    const { source, sync, inStep, running } = await routesOn(server, PARTITIONED);
    await (await running()).stop();
    await runSql(source, statement);
    await following(sync);
    await eventually(() => reasonsIn(sync)).toContainEqual(expect.stringMatching(reason));
    expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, parked: 0 });
    await runSql(source, "UPDATE t_route SET route_name = 'After' WHERE route_no = 'R1'");
    await inStep();
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });

  test('a partition that is made, attached and only then filled parks nothing', async () => {
    const { source, sync, inStep, running } = await routesOn(server, PARTITIONED);
    await running();
    await runSql(
      source,
      `CREATE TABLE more (LIKE low); ALTER TABLE t_route_order ATTACH PARTITION more FOR VALUES FROM (200) TO (300);
        INSERT INTO more VALUES (200, 'R1', '${slot(1)}'); ${NEW_PARTITION}`,
    );
    await inStep();
    expect(await reasonsIn(sync)).toEqual([]);
  });

  const leftOut = (what: string) =>
    `ALTER PUBLICATION own DROP ${what}; DELETE FROM t_route_order WHERE id = 1; ALTER PUBLICATION own ADD ${what}`;

  test.each([
    ['left out a partition for a time', 'TABLE t_route, low, high', leftOut('TABLE low')],
    ['lacks a new partition', 'TABLE t_route, low, high', NEW_PARTITION],
    ['left out a schema for a time', 'TABLES IN SCHEMA public', leftOut('TABLES IN SCHEMA public')],
  ])("an operator's publication that %s is parked until a repair", async (_, published, statement) => {
    if (published.includes('SCHEMA') && (await isBefore(15))) return;
    const { source, config } = await routesOn(server, [...PARTITIONED, `CREATE PUBLICATION own FOR ${published}`]);
    const sync = await open({ ...config, source: { url: source, publication: 'own' } });
    await following(sync);
    await runSql(source, statement);
    await eventually(() => reasonsIn(sync)).toContainEqual(expect.stringMatching(/t_route_order.*publication/));
    expect(await sync.verify({ repair: true })).toMatchObject({ ok: true });
    await runSql(source, `UPDATE t_route_order SET route_time = '${slot(2)}'`);
    await eventually(() => routesIn(config.target.url)).toEqual(await routesBySql(source));
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });

  test.each([
    ['a renamed label, in a domain and an array', 'modes', "mode RENAME VALUE 'road' TO 'truck'"],
    ['a renamed label, in a composite type', 'leg[]', "mode RENAME VALUE 'road' TO 'truck'"],
    ['a new field of a composite type', 'leg', 'leg ADD ATTRIBUTE hours INT'],
  ])('%s is parked', async (_, type, change) => {
    const { source, sync, running } = await routesOn(server);
    await runSql(
      source,
      "CREATE TYPE mode AS ENUM ('road'); CREATE DOMAIN modes AS mode[]; CREATE TYPE leg AS (way mode)",
      `ALTER TABLE t_route ADD more ${type}`,
    );
    await running();
    await runSql(source, `ALTER TYPE ${change}`);
    await eventually(() => reasonsIn(sync)).toEqual([expect.stringMatching(/label.*composite/)]);
  });

  test("targets in two schemas of one database do not take each other's slot", async () => {
    const { source, config } = await routesOn(server);
    for (const schema of ['north', 'south']) {
      await runSql(source, `CREATE SCHEMA ${schema}`, `SET search_path = ${schema}`, ...OUTBOUND);
      const sync = await open({ ...config, target: { ...config.target, url: `${source}?schema=${schema}` } });
      await following(sync);
    }
    const slots = 'SELECT 1 FROM pg_replication_slots WHERE database = current_database()';
    expect(await rowsOf(source, slots)).toHaveLength(2);
  });

  test('a column that came and went while sync was stopped leaves no trace', async () => {
    const { source, sync, running } = await routesOn(server);
    await (await running()).stop();
    await runSql(
      source,
      'ALTER TABLE t_route ADD note TEXT',
      "UPDATE t_route SET route_name = 'After'",
      'ALTER TABLE t_route DROP note',
    );
    await running();
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });

  test('a partition that is dropped just after its first row was captured is parked', async () => {
    const { source, target, sync, running } = await routesOn(server, PARTITIONED);
    await running();
    await runSql(source, NEW_PARTITION);
    await eventually(async () => (await routesIn(target)).R2).toContain(slot(1));
    await runSql(source, 'DROP TABLE later');
    await eventually(() => reasonsIn(sync)).toEqual([expect.stringMatching(/partition was removed/)]);
  });

  test('a table that comes to inherit from a source table is parked', async () => {
    const { source, sync, running } = await routesOn(server);
    await running();
    await runSql(source, 'CREATE TABLE heir () INHERITS (t_route_order)');
    await eventually(() => reasonsIn(sync)).toEqual([expect.stringMatching(/inherit/)]);
  });

  test('the rows of a new partition are kept, though they arrive before it can be seen', async () => {
    const { source, inStep, running } = await routesOn(server, PARTITIONED);
    await running();
    const exists = (from: string) => until(from, async () => (await rowsOf(source, `SELECT FROM ${from}`)).length > 0);
    const standby = (name: string) => runSql(source, `ALTER SYSTEM SET synchronous_standby_names = '${name}'`);
    onTestFinished(async () => void (await standby('').then(() => runSql(source, 'SELECT pg_reload_conf()'))));
    await standby('absent');
    await server.restart();
    await exists("pg_stat_replication WHERE state = 'streaming'");
    const written = runSql(source, NEW_PARTITION);
    await exists("pg_stat_activity WHERE wait_event = 'SyncRep'");
    // Capture waits to see the transaction. On PostgreSQL 13, the server's sender waits for its lock first.
    await exists("pg_stat_activity WHERE query LIKE '/*%*/ SELECT FROM pg_locks%' OR wait_event_type = 'Lock'");
    await standby('');
    await runSql(source, 'SELECT pg_reload_conf()');
    await written;
    await inStep();
  });
});
