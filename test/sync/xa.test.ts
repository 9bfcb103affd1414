import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { connectSql, type DatabaseServer, runSql, serverKinds } from '../servers/index.js';
import { BINLOG_SERVERS, ROUTING, routesIn, slot, startSource, uniqueName } from './fixtures.js';
import { routesOn } from './routes.js';
import { eventually, following, newSource } from './session.js';

const rename = (route: string) => `UPDATE t_route SET route_name = 'By XA' WHERE route_no = '${route}'`;

/** Prepares a transaction, and gives the way to end it. */
async function prepared(url: string, ...statements: string[]) {
  const [client, xid] = [await connectSql(url), `'${uniqueName()}', 'branch', 7`];
  onTestFinished(() => client.close());
  for (const text of [`XA START ${xid}`, ...statements, `XA END ${xid}`, `XA PREPARE ${xid}`]) await client.query(text);
  return (end: 'COMMIT' | 'ROLLBACK') => client.query(`XA ${end} ${xid}`);
}

describe.each(BINLOG_SERVERS.filter(({ kind }) => serverKinds.includes(kind)))(
  'an XA transaction on $name',
  ({ kind, newer }) => {
    let server: DatabaseServer;
    beforeAll(async () => {
      server = await startSource(kind, [], newer);
    });
    afterAll(() => server?.kill());

    const routes = async () => {
      const made = await routesOn(server, ROUTING);
      /** Waits until all that has been logged so far is applied. */
      const drained = async () => {
        const name = uniqueName();
        await runSql(made.source, `INSERT INTO t_route VALUES ('${name}', 'Mark')`);
        await eventually(() => routesIn(made.target)).toHaveProperty(name);
      };
      return { ...made, drained };
    };

    test('leaves nothing when it is rolled back, and is applied when it commits, across restarts', async () => {
      const { source, sync, running, drained } = await routes();
      const restarted = async (run: Awaited<ReturnType<typeof following>>) => {
        await drained();
        await run.stop();
        return following(sync);
      };
      const first = await running();
      const elsewhere = await prepared(await newSource(server), "INSERT INTO t_route VALUES ('R9', 'Other')");
      const early = await prepared(source, rename('R1'));
      const undone = await prepared(source, 'DELETE FROM t_route_order WHERE id = 1');
      const late = await prepared(source, rename('R2'));
      await early('COMMIT');
      const second = await restarted(first);
      await undone('ROLLBACK');
      await restarted(second);
      await late('COMMIT');
      await elsewhere('COMMIT');
      await drained();
      expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
    });

    test('is not undone by a repair between its two phases', async () => {
      const { source, sync, running, drained } = await routes();
      await running();
      const end = await prepared(source, rename('R1'), `INSERT INTO t_route_order VALUES (9, 'R2', '${slot(1)}')`);
      await drained();
      await sync.verify({ repair: true });
      await end('COMMIT');
      await drained();
      expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
    });

    test('is parked where it was prepared before the first snapshot', async () => {
      const { source, sync, inStep, running, drained } = await routes();
      const end = await prepared(source, rename('R1'));
      await running();
      await end('COMMIT');
      await drained();
      expect((await sync.parked()).items[0]?.reason).toMatch(/XA transaction.*--repair/);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true });
      await inStep();
    });

    test('is applied in one phase, and parks nothing where it changes nothing', async () => {
      const { source, sync, running, drained } = await routes();
      await running();
      await runSql(source, "XA START 'x'", rename('R1'), "XA END 'x'", "XA COMMIT 'x' ONE PHASE");
      for (const end of ['COMMIT', 'ROLLBACK'] as const) await (await prepared(source, 'SELECT * FROM t_route'))(end);
      await runSql(source, "XA START 'x'", rename('R2'), "XA END 'x'", "XA ROLLBACK 'x'");
      await (await prepared(source, rename('R1')))('COMMIT');
      await drained();
      expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
    });

    const large = async () => {
      const made = await routes();
      await runSql(made.source, 'ALTER TABLE t_route_order ADD note MEDIUMTEXT');
      await made.running();
      const fill = Array(4).fill("UPDATE t_route_order SET note = CONCAT(REPEAT('a', 500000), RAND())");
      const end = await prepared(made.source, ...fill);
      await made.drained();
      return { ...made, end };
    };
    const PARKED = [{ reason: expect.stringMatching(/XA.*too large.*--repair/) }];

    test.each([
      ['COMMIT', 0, /XA.*a repair before its commit/],
      ['ROLLBACK', 3, /XA.*rolled back/],
    ] as const)('that is too large to hold is passed on at once, and parked at its %s', async (ending, images, why) => {
      const { sync, drained, end } = await large();
      await end(ending);
      await drained();
      const { items } = await sync.parked();
      expect(items).toMatchObject(PARKED);
      expect(items[0]?.reason).toMatch(why);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, differences: { images } });
    });

    test('that is too large to hold is not lost in silence to a repair between its two phases', async () => {
      const { sync, drained, end } = await large();
      await sync.verify({ repair: true });
      await end('COMMIT');
      await drained();
      expect((await sync.parked()).items).toMatchObject(PARKED);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, differences: { images: 3 } });
    });
  },
);
