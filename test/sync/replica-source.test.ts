import { describe, expect, onTestFinished, test } from 'vitest';
import { startReplication } from '../scaling/replication.js';
import { runSql, serverKinds, startProxy } from '../servers/index.js';
import {
  BINLOG_SERVERS,
  insertOrder,
  ROUTING,
  ROUTING_ON_POSTGRES,
  routesBySql,
  routesConfig,
  routesIn,
  slot,
  startSource,
} from './fixtures.js';
import { startPair } from './replicated.js';
import { eventually, following, newSource, newTarget, open } from './session.js';

const UNLOGGED = { kind: 'gap', reason: expect.stringMatching(/log_(slave|replica)_updates.*--repair/) };

describe.each(BINLOG_SERVERS.filter(({ kind }) => serverKinds.includes(kind)))(
  'a replica on $name',
  ({ kind, newer }) => {
    const logging = (value: string) => `--log-${kind === 'mysql' ? 'replica' : 'slave'}-updates=${value}`;

    async function replicated(logs: 'ON' | 'OFF') {
      const { primary, replica, onReplica } = await startPair(kind, newer, logging(logs));
      const upstream = await newSource(primary, [
        ...ROUTING,
        "INSERT INTO t_route VALUES ('R1', 'North')",
        insertOrder(1),
      ]);
      const url = onReplica(upstream);
      const write = async (...statements: string[]) => {
        await runSql(upstream, ...statements);
        await eventually(() => routesBySql(url).catch(String)).toEqual(await routesBySql(upstream));
      };
      await write();
      const target = await newTarget();
      const sync = await open(routesConfig(target, { source: { url } }));
      const inStep = async () => eventually(() => routesIn(target)).toEqual(await routesBySql(url));
      const parked = async () => (await sync.parked()).items;
      return { replica, url, write, sync, inStep, parked };
    }

    test('that logs what it replicates is followed, however its primary logs', async () => {
      const { write, sync, inStep, parked } = await replicated('ON');
      await following(sync);
      await write(insertOrder(2));
      await inStep();
      await write("SET binlog_format = 'STATEMENT'", insertOrder(3), 'DELETE FROM t_route_order WHERE id = 1');
      await inStep();
      await write(
        "SET binlog_row_image = 'MINIMAL'",
        `UPDATE t_route_order SET route_time = '${slot(9)}' WHERE id = 2`,
      );
      await inStep();
      expect(await parked()).toEqual([]);
    });

    test('that does not parks a gap for what it replicates, whether capture runs or not', async () => {
      const { replica, url, write, sync, inStep, parked } = await replicated('OFF');
      // What it replicated before the snapshot, and its own writes, are no loss.
      await runSql(replica.url, 'STOP REPLICA');
      let run = await following(sync);
      await runSql(url, insertOrder(2));
      await inStep();
      await run.stop();
      run = await following(sync);
      expect(await parked()).toEqual([]);
      await runSql(url, 'DELETE FROM t_route_order WHERE id = 2', 'START REPLICA');

      await write(insertOrder(3));
      await eventually(parked).toMatchObject([UNLOGGED]);
      await run.stop();
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true });
      await inStep();

      await write(insertOrder(4));
      await (await following(sync)).stop();
      expect(await parked()).toMatchObject([UNLOGGED]);

      await replica.restart([logging('ON')]);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true });
      await following(sync);
      await write(insertOrder(5));
      await inStep();
      expect(await parked()).toEqual([]);
    });
  },
);

test.runIf(serverKinds.includes('mariadb'))(
  'a source that goes silent when asked what it has replicated does not keep capture from stopping',
  async () => {
    const server = await startSource('mariadb');
    onTestFinished(() => server.kill());
    const proxy = await startProxy(await newSource(server));
    const sync = await open(routesConfig(await newTarget(), { source: { url: proxy.url } }));
    onTestFinished(() => proxy.close());
    const run = await following(sync);
    await proxy.once(/gtid_slave_pos/, 'freezeBefore');
    await run.stop();
    await eventually(() => sync.log.text()).toMatch(/cannot check the source's settings.*no reply/);
  },
);

test.runIf(serverKinds.includes('postgres'))('a PostgreSQL standby is refused, with the way out', async () => {
  const servers = await startReplication('postgres');
  onTestFinished(async () => void (await servers.kill()));
  const { url, replicaUrl } = await servers.createDatabase();
  await runSql(url, ...ROUTING_ON_POSTGRES);
  const sync = await open(routesConfig(await newTarget(), { source: { url: replicaUrl } }));
  const refusal = { code: 'invalid_config', message: expect.stringMatching(/standby.*its primary/s) };
  await expect(sync.start('run').done).rejects.toMatchObject(refusal);
  await expect(sync.verify()).rejects.toMatchObject(refusal);
});
