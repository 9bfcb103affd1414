import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  canRun,
  type DatabaseServer,
  type PgBouncer,
  pathOf,
  pgbouncerProgram,
  runSql,
  serverKinds,
  startPgBouncer,
} from '../servers/index.js';
import {
  OUTBOUND,
  order,
  ROUTING_ON_POSTGRES,
  route,
  routesBySql,
  routesConfig,
  routesIn,
  rowsOf,
  slot,
  startSource,
} from './fixtures.js';
import { eventually, following, newSource, open } from './session.js';

const TABLES = [...ROUTING_ON_POSTGRES, ...OUTBOUND, "INSERT INTO t_route VALUES ('R1', 'North'), ('R2', 'South')"];

const runs = serverKinds.includes('postgres') && canRun('sync and a pooler', pgbouncerProgram);
const version = runs ? execFileSync(pathOf(pgbouncerProgram), ['--version'], { encoding: 'utf8' }) : '';
const passesReplication = Number(/PgBouncer 1\.(\d+)/.exec(version)?.[1]) >= 23;

describe.runIf(runs)('PgBouncer', () => {
  let server: DatabaseServer;
  let pooler: PgBouncer;
  beforeAll(async () => {
    server = await startSource('postgres');
    pooler = await startPgBouncer({ serverUrl: server.url, poolSize: 3 });
  });
  afterAll(() => Promise.all([pooler?.kill(), server?.kill()]));

  test('before the target carries capture, a refused value, a restart and a repair', async () => {
    const url = await newSource(server, [...TABLES, "ALTER TABLE t_route_info ADD CHECK (route_name <> 'Refused')"]);
    const sync = await open(routesConfig(pooler.through(url), { source: { url } }));
    const inStep = async () => eventually(() => routesIn(url)).toEqual(await routesBySql(url));
    await following(sync);
    await inStep();
    await runSql(url, "UPDATE t_route SET route_name = CASE route_no WHEN 'R1' THEN 'Refused' ELSE 'East' END");
    await eventually(() => routesIn(url)).toEqual({ R1: 'North ', R2: 'East ' });
    expect((await sync.parked()).items).toMatchObject([{ kind: 'group', origin: 'R1' }]);
    await pooler.restart();
    await runSql(
      url,
      "UPDATE t_route SET route_name = 'West'",
      `INSERT INTO t_route_order VALUES (1, 'R1', '${slot(8)}')`,
    );
    await inStep();
    await runSql(url, "DELETE FROM t_route_info WHERE route_no = 'R2'");
    expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, parked: 0, differences: { target: 1 } });
    await inStep();
  });

  test('before the target keeps the slots of more appliers than it has connections', async () => {
    const url = await newSource(server, OUTBOUND);
    const hours = [1, 2, 3, 4, 5, 6];
    const appliers = await Promise.all(hours.map(() => open(routesConfig(pooler.through(url)))));
    await Promise.all(hours.map((hour, n) => appliers[n].take(route(1, 'R1'), order(1 + hour, hour, 'R1', hour))));
    expect(await routesIn(url)).toEqual({ R1: `North ${hours.map(slot)}` });
  });

  test('before the source, if it takes replication commands, carries the snapshot, capture and a check', async () => {
    const url = await newSource(server, TABLES);
    const pooled = passesReplication ? pooler.through(url) : `${url}?pgbouncer=true`;
    const sync = await open(routesConfig(url, { source: { url: pooled } }));
    await following(sync);
    await runSql(url, "UPDATE t_route SET route_name = 'East' WHERE route_no = 'R2'");
    await eventually(() => routesIn(url)).toEqual({ R1: 'North ', R2: 'East ' });
    expect(await sync.verify()).toMatchObject({ ok: true });
  });

  if (!passesReplication)
    test('before the source is otherwise refused at once, with nothing made there', async () => {
      const url = await newSource(server, TABLES);
      const sync = await open(routesConfig(url, { source: { url: pooler.through(url) } }));
      const refusal = { code: 'invalid_config', message: expect.stringMatching(/pooler.*source\.url/s) };
      await expect(sync.run({ signal: AbortSignal.timeout(20_000) })).rejects.toMatchObject(refusal);
      await expect(sync.verify()).rejects.toMatchObject(refusal);
      expect(await rowsOf(url, 'SELECT FROM pg_publication')).toEqual([]);
    });
});
