import { describe, expect, onTestFinished, test } from 'vitest';
import { runSql, serverKinds } from '../servers/index.js';
import {
  BINLOG_SERVERS,
  insertOrder,
  ROUTING,
  routesBySql,
  routesConfig,
  routesIn,
  slot,
  startSource,
} from './fixtures.js';
import { startPair } from './replicated.js';
import { eventually, following, newSource, newTarget, open } from './session.js';

const MARK_UNSURE = `UPDATE lastunit_sync_checkpoints
  SET checkpoint = json_set(checkpoint, '$.unsure', json('true')) WHERE id LIKE '%/'`;
const UNSURE = "SELECT id FROM lastunit_sync_checkpoints WHERE checkpoint LIKE '%unsure%'";

describe.each(BINLOG_SERVERS.filter(({ kind }) => serverKinds.includes(kind)))(
  'with GTIDs on $name',
  ({ kind, newer }) => {
    test('capture follows a promoted replica with no repair, and only one that has all it captured', {
      timeout: 300_000,
    }, async () => {
      const { primary, replica, onReplica } = await startPair(kind, newer);
      // The old server's file numbers end up higher than the new one's.
      await runSql(primary.url, 'FLUSH BINARY LOGS', 'FLUSH BINARY LOGS', 'FLUSH BINARY LOGS');
      const source = await newSource(primary, [
        ...ROUTING,
        "INSERT INTO t_route VALUES ('R1', 'North')",
        insertOrder(1),
      ]);
      const promoted = onReplica(source);
      const targets = await Promise.all([newTarget(), newTarget(), newTarget()]);
      const [behind, cutShort, ahead] = targets;
      const reading = (target: string, url: string) => open(routesConfig(target, { source: { url } }));
      const inStep = async (target: string, url: string) =>
        eventually(() => routesIn(target)).toEqual(await routesBySql(url));

      const runs = [];
      for (const target of targets) runs.push(await following(await reading(target, source)));
      await runSql(source, insertOrder(2));
      for (const target of [behind, cutShort]) await inStep(target, source);
      await Promise.all([runs[0].stop(), runs[1].stop()]);
      // This is what a capture leaves that is killed while it publishes.
      for (const target of [behind, cutShort]) await runSql(target, MARK_UNSURE);
      // One of them runs again before the failover, and so learns how far it had come.
      const again = await following(await reading(behind, source));
      await eventually(() => runSql(behind, UNSURE)).toEqual([]);
      await again.stop();

      // The replica gets the first of these, and the second is lost with the primary.
      await runSql(source, 'DELETE FROM t_route_order WHERE id = 1');
      await eventually(() => routesBySql(promoted).catch(String)).toEqual(await routesBySql(source));
      await runSql(replica.url, 'STOP REPLICA', 'RESET REPLICA ALL');
      await runSql(source, insertOrder(3));
      await inStep(ahead, source);
      await runs[2].stop();
      await primary.kill();
      await runSql(promoted, "UPDATE t_route SET route_name = 'Promoted'");

      const sync = await reading(behind, promoted);
      const run = await following(sync);
      await inStep(behind, promoted);
      await run.stop();
      await runSql(promoted, 'DELETE FROM t_route_order WHERE id = 2', insertOrder(4));
      await following(sync);
      await inStep(behind, promoted);
      expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });

      const unsure = await reading(cutShort, promoted);
      await following(unsure);
      await inStep(cutShort, promoted);
      expect((await unsure.parked()).items[0].reason).toMatch(/cut short before a failover.*--repair/);

      await expect((await reading(ahead, promoted)).run()).rejects.toThrow(/lacks transactions that were captured/);
    });
  },
);

test.runIf(serverKinds.includes('mariadb'))(
  'a running capture follows its address to the promoted replica',
  async () => {
    const { primary, replica, onReplica } = await startPair('mariadb');
    const source = await newSource(primary, [...ROUTING, "INSERT INTO t_route VALUES ('R1', 'North')"]);
    const [promoted, target] = [onReplica(source), await newTarget()];
    const sync = await open(routesConfig(target, { source: { url: source } }));
    await following(sync);
    await runSql(source, insertOrder(1));
    await eventually(() => routesIn(target)).toEqual(await routesBySql(source));
    await eventually(() => routesBySql(promoted).catch(String)).toEqual(await routesBySql(source));
    await runSql(replica.url, 'STOP REPLICA', 'RESET REPLICA ALL');
    await primary.kill();
    await replica.restart([`--port=${primary.port}`]);
    await runSql(source, 'DELETE FROM t_route_order', insertOrder(2));
    await eventually(() => routesIn(target)).toEqual({ R1: `North ${slot(2)}` });
    expect((await sync.parked()).items).toEqual([]);
  },
);

test.runIf(serverKinds.includes('mariadb'))(
  'a running capture stops when its server comes back with the database left out of the binlog',
  async () => {
    const server = await startSource('mariadb');
    onTestFinished(() => server.kill());
    const source = await newSource(server);
    const { done } = await following(await open(routesConfig(await newTarget(), { source: { url: source } })));
    await server.restart([`--binlog-ignore-db=${new URL(source).pathname.slice(1)}`]);
    await expect(done).rejects.toThrow(/binlog now leaves out.*--repair/);
  },
);
