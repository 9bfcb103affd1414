import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { canRun, diskPrograms, mountDisk, runSql, serverKinds, startOnDisk } from '../servers/index.js';
import { kafkaPrograms, startKafka } from '../servers/kafka.js';
import { LONG_MS } from './broker.js';
import {
  BINLOG,
  BINLOG_SERVERS,
  insertOrder,
  ROUTING,
  routesBySql,
  routesConfig,
  routesIn,
  rowsOf,
  startSource,
  uniqueName,
} from './fixtures.js';
import { eventually, following, newSource, newTarget, open } from './session.js';

const hasDisk = canRun('power cuts in sync', ...diskPrograms);
const NORTH = [...ROUTING, "INSERT INTO t_route VALUES ('R1', 'North')"];

async function syncing(source: string, more: object = {}, options: object = {}) {
  const target = await newTarget();
  const sync = await open(routesConfig(target, { source: { url: source }, ...more }), options);
  const inStep = async () => eventually(() => routesIn(target)).toEqual(await routesBySql(source));
  const reasons = async () => (await sync.parked()).items.map(({ reason }) => reason);
  return { target, sync, inStep, reasons };
}

describe.runIf(hasDisk).each(BINLOG_SERVERS.filter(({ kind }) => serverKinds.includes(kind)))(
  '$name',
  ({ kind, newer }) => {
    test('a crash parks the tables only where the binlog may then differ from them', { timeout: LONG_MS }, async () => {
      const server = await startOnDisk(kind, { args: BINLOG, newer });
      onTestFinished(() => server.remove());
      const source = await newSource(server, NORTH);
      const { target, sync, inStep, reasons } = await syncing(source);
      const catchUp = async (order: number) => {
        await runSql(source, insertOrder(order));
        const run = await following(sync);
        await inStep();
        await run.stop();
      };
      await catchUp(1);
      await server.cutPower();
      await catchUp(2);
      expect(sync.log.text()).not.toContain('sync_binlog');

      await server.restart(['--sync-binlog=0']);
      await runSql(source, 'FLUSH BINARY LOGS');
      await catchUp(3);
      expect(await reasons()).toEqual([]);
      expect(sync.log.text()).toContain('sync_binlog is 0');

      await server.disk.flush();
      const flushed = (await rowsOf(source, 'SHOW BINARY LOGS')).at(-1);
      await runSql(source, insertOrder(4), insertOrder(5), insertOrder(6));
      await server.kill();
      await server.disk.cutPower();
      // The disk may keep the file's new length, with zeros for its bytes. Capture stops at those, which is the easy case.
      truncateSync(join(server.dataDir, flushed.Log_name), Number(flushed.File_size));
      // As the warning says, the setting is mended before the server starts again.
      await server.restart(['--sync-binlog=1']);
      await following(sync);
      await eventually(reasons).toContainEqual(expect.stringMatching(/crashed.*sync_binlog = 0.*--repair/));
      expect(await routesIn(target)).not.toEqual(await routesBySql(source));
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true });
      await runSql(source, insertOrder(7));
      await inStep();
      expect(await reasons()).toEqual([]);

      await server.cutPower();
      await runSql(source, insertOrder(8));
      await inStep();
      expect(await reasons()).toEqual([]);

      // A setting that is found only after the crash counts too.
      await server.kill();
      await server.restart(['--sync-binlog=0']);
      await eventually(reasons).toContainEqual(expect.stringMatching(/crashed.*sync_binlog = 0.*--repair/));
    });

    test('a crash parks the tables after a SET GLOBAL that it undoes', { timeout: LONG_MS }, async () => {
      const server = await startSource(kind, [], newer);
      onTestFinished(() => server.kill());
      const source = await newSource(server, NORTH);
      const { target, sync, inStep, reasons } = await syncing(source);
      await following(sync);
      await inStep();
      await runSql(source, 'SET GLOBAL innodb_flush_log_at_trx_commit = 2');
      await eventually(() =>
        rowsOf(target, "SELECT 1 FROM lastunit_sync_checkpoints WHERE id LIKE '%lax-flushes'"),
      ).toHaveLength(1);
      await server.kill();
      await server.restart();
      await eventually(reasons).toContainEqual(expect.stringMatching(/crashed.*innodb_flush_log_at_trx_commit = 2/));
    });
  },
);

test.runIf(serverKinds.includes('mariadb'))('rows of a transaction that a crash cut short are parked', async () => {
  const server = await startSource('mariadb');
  onTestFinished(() => server.kill());
  const source = await newSource(server, NORTH);
  const { sync, inStep, reasons } = await syncing(source);
  const run = await following(sync);
  await inStep();
  await run.stop();
  await runSql(source, insertOrder(1));
  const commit = (await rowsOf(source, 'SHOW BINLOG EVENTS')).at(-1);
  expect(commit.Event_type).toBe('Xid');
  await server.kill();
  truncateSync(join(server.dataDir, commit.Log_name), Number(commit.Pos));
  await server.restart();
  await following(sync);
  await eventually(reasons).toEqual([expect.stringMatching(/t_route_order.*crashed before.*--repair/)]);
});

test.runIf(serverKinds.includes('mariadb'))(
  'an XA transaction that a crash cut short holds no later one back',
  async () => {
    const server = await startSource('mariadb');
    onTestFinished(() => server.kill());
    const source = await newSource(server, NORTH);
    const { sync, inStep } = await syncing(source);
    const run = await following(sync);
    await inStep();
    await run.stop();
    await runSql(source, "XA START 'cut'", insertOrder(1), "XA END 'cut'", "XA PREPARE 'cut'", "XA ROLLBACK 'cut'");
    const prepare = (await rowsOf(source, 'SHOW BINLOG EVENTS')).findLast(
      ({ Event_type }) => Event_type === 'XA_prepare',
    );
    await server.kill();
    truncateSync(join(server.dataDir, prepare.Log_name), Number(prepare.Pos));
    await server.restart();
    await following(sync);
    await runSql(source, insertOrder(2));
    await inStep();
  },
);

test.runIf(hasDisk && serverKinds.includes('mariadb') && canRun('a power cut of Kafka', ...kafkaPrograms))(
  'capture parks a gap when Kafka has lost what it acknowledged, though no applier had seen it',
  { timeout: LONG_MS },
  async () => {
    const disk = await mountDisk();
    onTestFinished(() => disk.remove());
    const [broker, server] = await Promise.all([startKafka(disk.dir), startSource('mariadb')]);
    onTestFinished(async () => void (await Promise.all([broker.kill(), server.kill()])));
    const cases = await Promise.all(
      ['stopped', 'idle', 'busy'].map(async (state) => {
        const source = await newSource(server, NORTH);
        const kafka = { brokers: broker.brokers, topic: uniqueName(), group: uniqueName(), partitions: 1 };
        const each = await syncing(source, { kafka }, { retryMs: state === 'idle' ? 500 : LONG_MS });
        const published = (count: number) =>
          eventually(() => each.sync.metrics()).toMatch(new RegExp(`outcome="captured".* ${count}\n`));
        const capture = each.sync.start('capture');
        await published(1);
        return { ...each, state, source, published, capture };
      }),
    );
    await disk.flush();
    for (const { source, published } of cases) await runSql(source, insertOrder(1)).then(() => published(2));
    const [stopped, , busy] = cases;
    await stopped.capture.stop();
    await broker.kill();
    await disk.cutPower();
    await runSql(busy.source, insertOrder(2), insertOrder(3));
    await broker.restart();
    stopped.sync.start('capture');

    for (const { state, source, sync, inStep, reasons } of cases) {
      await eventually(async () => [state, ...(await reasons())]).toEqual([
        state,
        expect.stringMatching(/Kafka has lost.*--repair/),
      ]);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true });
      sync.start('apply');
      await runSql(source, insertOrder(4));
      await inStep();
    }
    for (const { reasons } of cases) expect(await reasons()).toEqual([]);
  },
);
