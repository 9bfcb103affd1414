import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type DatabaseServer, runSql, serverKinds, startProxy } from '../servers/index.js';
import {
  BINLOG_SERVERS,
  ROUTING,
  routesBySql,
  routesConfig,
  routesIn,
  rowsOf,
  slot,
  startSource,
  uniqueName,
} from './fixtures.js';
import { eventually, following, newSource, newTarget, open } from './session.js';
import { MYSQL_TYPES, SEEN, typedConfig, typedTable } from './types.js';
import { AS_STATEMENTS, PARTLY_UNDONE, unloggedOn } from './unlogged.js';

process.env.TZ = 'America/Los_Angeles';

const ORDERS = `INSERT INTO t_route_order VALUES (1, 'R1', '${slot(8)}'), (2, 'R1', '${slot(9)}'), (3, 'R2', '${slot(10)}')`;
const SEED = ["INSERT INTO t_route VALUES ('R1', 'North'), ('R2', 'South')", ORDERS];

describe.each(BINLOG_SERVERS.filter(({ kind }) => serverKinds.includes(kind)))(
  'a source on $name',
  ({ kind, newer }) => {
    let server: DatabaseServer;
    beforeAll(async () => {
      server = await startSource(kind, ['--default-time-zone=+08:00', '--secure-file-priv='], newer);
    });
    afterAll(() => server?.kill());

    const routes = async (statements = [...ROUTING, ...SEED], via = (url: string): any => url) => {
      const [source, target] = [await newSource(server, statements), await newTarget()];
      const sync = await open(routesConfig(target, { source: { url: await via(source) } }));
      const inStep = async () => eventually(() => routesIn(target)).toEqual(await routesBySql(source));
      /** Runs until the target is in step and the binlog is being followed. */
      const running = async () => {
        const run = await following(sync);
        await inStep();
        return run;
      };
      return { source, target, sync, inStep, running };
    };
    const proxied = async (url: string) => {
      const proxy = await startProxy(url);
      onTestFinished(() => proxy.close());
      return proxy;
    };
    const manyOrders = `INSERT INTO t_route_order VALUES ${Array.from({ length: 4500 }, (_, n) => `(${n + 10}, 'R1', '${slot(n % 5)}')`)}`;

    test('each type reads the same from the snapshot and from the stream, whatever the time zones', async () => {
      const source = await newSource(server, [...MYSQL_TYPES.create, MYSQL_TYPES.insert(1)]);
      const { seen, config } = typedConfig(await newTarget('sqlite', SEEN), { source: { url: source } });
      const sync = await open(config);
      sync.start('run');
      await eventually(() => seen.get(1)).toEqual(MYSQL_TYPES.row(1));
      await runSql(source, MYSQL_TYPES.insert(2));
      await eventually(() => seen.get(2)).toEqual(MYSQL_TYPES.row(2));
      expect(await sync.verify()).toMatchObject({ ok: true, rows: 2 });
    });

    if (kind === 'mysql') {
      test("SQL's own values inside JSON, and a vector, read the same from the snapshot and from the stream", async () => {
        const table = typedTable([
          ...(newer
            ? [['VECTOR(2)', "STRING_TO_VECTOR('[1,2]')", Buffer.from(Float32Array.of(1, 2).buffer)] as any]
            : []),
          ['VARCHAR(9) CHARACTER SET latin1', "'é'", 'é'],
          [
            'JSON',
            "JSON_OBJECT('d', 1.50, 'e', -12345678901234567890.0123456789)",
            '{"d":1.5,"e":-12345678901234567890.0123456789}',
          ],
          [
            'JSON',
            "JSON_ARRAY(DATE '2024-02-29', TIME '-01:02:03.5', TIMESTAMP '2024-02-29 23:59:59', X'ff', 1e20, 70000, -2, NULL, TRUE)",
            '["2024-02-29","-01:02:03.500000","2024-02-29 23:59:59.000000","base64:type15:/w==",1e+20,70000,-2,null,true]',
          ],
          [
            'JSON',
            "JSON_OBJECT('a', REPEAT('é', 40000), 'b', JSON_ARRAY(70000))",
            `{"a":"${'é'.repeat(40_000)}","b":[70000]}`,
          ],
        ]);
        const source = await newSource(server, [...table.create, table.insert(1)]);
        const { seen, config } = typedConfig(await newTarget('sqlite', SEEN), { source: { url: source } });
        const narrow = typedConfig(await newTarget('sqlite', SEEN), {
          source: { url: source },
          tables: { typed: { key: 'id', groupBy: 'id', columns: ['id'] } },
        });
        const sync = await open(config);
        const runs = [await following(sync), await following(await open(narrow.config))];
        await runSql(source, table.insert(2));
        await Promise.race([...runs.map(({ done }) => done), eventually(() => seen.size + narrow.seen.size).toBe(4)]);
        expect([...seen.values()]).toEqual([table.row(1), table.row(2)]);
        expect(narrow.seen.get(2)).toEqual({ id: 2 });
        expect(await sync.verify()).toMatchObject({ ok: true, rows: 2 });
      });
    }

    test('changes to one row within a transaction keep their order', async () => {
      const { source, sync, inStep, running } = await routes();
      await running();
      const renames = ['A', 'B', 'C'].map(
        (name) => `UPDATE t_route SET route_name = '${name}' ORDER BY route_no ${name === 'B' ? 'DESC' : ''}`,
      );
      await runSql(source, 'BEGIN', ...renames, 'COMMIT');
      await inStep();
      expect(await sync.verify()).toMatchObject({ ok: true });
    });

    test('a reader whose place cannot be stored starts again, though the source has gone quiet', async () => {
      const { source, target, sync, running } = await routes();
      await running();
      const settled = "SELECT id FROM lastunit_sync_checkpoints WHERE checkpoint LIKE '%fileBegunMs%'";
      await eventually(() => rowsOf(target, settled)).toHaveLength(1);
      await runSql(target, "UPDATE lastunit_sync_checkpoints SET generation = generation + 1 WHERE id LIKE '%/'");
      await runSql(source, 'DELETE FROM t_route_order');
      await eventually(() => sync.log.text()).toMatch(/a new generation.*following/s);
    });

    test('writes go on during the first snapshot, and a snapshot that is cut short loses no delete', async () => {
      let proxy;
      const { source, sync, inStep } = await routes([...ROUTING, ...SEED, manyOrders], async (url) => {
        proxy = await proxied(url);
        return proxy.url;
      });
      const secondChunk = proxy.once(/`id` > \d+/, 'freezeBefore');
      sync.start('run');
      await secondChunk;
      await runSql(
        source,
        'DELETE FROM t_route_order WHERE id IN (1, 3)',
        "UPDATE t_route_order SET route_no = 'R2' WHERE id = 4000",
      );
      proxy.cutAll();
      proxy.thaw();
      await eventually(() => sync.log.text()).toMatch(/following/);
      await inStep();
      expect(await sync.verify()).toMatchObject({ ok: true, rows: 4503 });
    });

    test('a composite key is read in chunks without skipping a row', async () => {
      const values = Array.from(
        { length: 4100 },
        (_, n) => `('${n % 2 ? 'a' : 'b'}', ${9007199254740000n + BigInt(n)}, 1)`,
      );
      const table = "CREATE TABLE s (kind ENUM('b', 'a'), n DECIMAL(20,0), g INT, PRIMARY KEY (kind, n))";
      const source = await newSource(server, [table, `INSERT INTO s VALUES ${values}`]);
      const url = await newTarget('sqlite', ['CREATE TABLE t (g INTEGER PRIMARY KEY, total INTEGER)']);
      const tables = { s: { key: ['kind', 'n'], groupBy: 'g' } };
      const sync = await open({
        source: { url: source },
        target: { url, table: 't', key: 'g' },
        tables,
        derive: ({ s }: any) => ({ total: s.length }),
      });
      await sync.verify({ repair: true });
      expect(await rowsOf(url, 'SELECT total FROM t')).toEqual([{ total: 4100 }]);
    });

    test('the reader follows rotations and a restart of the server', async () => {
      const { source, inStep, running } = await routes();
      await running();
      await runSql(
        source,
        'FLUSH BINARY LOGS',
        'UPDATE t_route_order SET id = id + 10',
        'DELETE FROM t_route_order WHERE id = 11',
      );
      await inStep();
      await server.restart();
      await runSql(source, "UPDATE t_route_order SET route_no = 'R2'");
      await inStep();
    });

    test('a reader that was stopped across a reordering of columns reads the right values', async () => {
      const { source, running } = await routes();
      await (await running()).stop();
      const [rename, reorder] = [
        "UPDATE t_route SET route_name = 'East'",
        'ALTER TABLE t_route MODIFY route_name VARCHAR(100) FIRST',
      ];
      await runSql(source, rename, reorder, "INSERT INTO t_route VALUES ('West', 'R3')");
      await running();
    });

    test.each([
      ['binlog_row_metadata', "SET GLOBAL binlog_row_metadata = 'MINIMAL'"],
      ['binlog_row_image', "SET binlog_row_image = 'MINIMAL'"],
    ])('a change that was logged without a full %s stops the reader', async (name, weaken) => {
      const { source, target, sync, running } = await routes();
      await (await running()).stop();
      const before = await routesIn(target);
      await runSql(source, weaken, "UPDATE t_route SET route_name = 'East'", "SET GLOBAL binlog_row_metadata = 'FULL'");
      await expect(sync.run()).rejects.toThrow(new RegExp(`without ${name}=FULL. Run sync verify --repair`));
      expect(await routesIn(target)).toEqual(before);
      await sync.verify({ repair: true });
      await running();
    });

    test('the start-up check prints the statement that fixes each problem', async () => {
      const user = uniqueName();
      const asUser = (url: string) => `${url.replace('root', `${user}:hunter2`)}?allowPublicKeyRetrieval=true`;
      const { source, sync, running } = await routes(undefined, asUser);
      await runSql(source, `CREATE USER ${user} IDENTIFIED BY 'hunter2'`, `GRANT SELECT ON t_route TO ${user}`);
      await runSql(source, "SET GLOBAL binlog_row_metadata = 'MINIMAL'", "SET GLOBAL binlog_format = 'MIXED'");
      const error = await sync.run().catch((thrown) => thrown);
      expect(error.code).toBe('invalid_config');
      expect(error.message).not.toContain('hunter2');
      const fixes = error.message.match(/(?<=^ {2}).*;/gm);
      expect(fixes).toHaveLength(kind === 'mysql' ? 6 : 5);
      await runSql(source, ...fixes);
      await running();
    });

    test('a cascading key is followed where its rows are logged, and is otherwise warned of and repaired', async () => {
      const cascade =
        'ALTER TABLE t_route_order ADD FOREIGN KEY (route_no) REFERENCES t_route (route_no) ON DELETE CASCADE';
      const { source, target, sync, inStep, running } = await routes([...ROUTING, ...SEED, cascade]);
      await running();
      const isLogged = kind === 'mysql' && newer;
      expect(/t_route_order has ON DELETE CASCADE.*DROP FOREIGN KEY/.test(sync.log.text())).toBe(!isLogged);
      await runSql(source, "DELETE FROM t_route WHERE route_no = 'R1'", "INSERT INTO t_route VALUES ('R1', 'Anew')");
      if (isLogged) return inStep();
      await eventually(async () => (await routesIn(target)).R1).toBe(`Anew ${slot(8)},${slot(9)}`);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, differences: { target: 1, images: 2 } });
      await runSql(source, `INSERT INTO t_route_order VALUES (9, 'R1', '${slot(12)}')`);
      await inStep();
    });

    test.each(unloggedOn(kind))('%s is parked until a repair', async (_, statements, reason) => {
      const { source, target, sync, inStep, running } = await routes();
      await running();
      await runSql(source, ...statements, "INSERT INTO t_route VALUES ('R3', 'After')");
      await eventually(async () => (await routesIn(target)).R3).toBeDefined();
      const { items, total } = await sync.parked();
      expect(items[0]?.reason).toMatch(reason);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, discarded: total });
      await inStep();
    });

    test('a statement in another database, and a rollback that is not logged, park nothing', async () => {
      const { source, sync, inStep, running } = await routes();
      await running();
      await runSql(await newSource(server), AS_STATEMENTS, "INSERT INTO t_route VALUES ('R9', 'Other')");
      await runSql(source, ...PARTLY_UNDONE, 'ROLLBACK TO SAVEPOINT s', 'COMMIT');
      await inStep();
      expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
    });

    test('a purged binlog is reported, and a repair removes the row that was deleted meanwhile', async () => {
      const { source, sync, inStep, running } = await routes();
      await (await running()).stop();
      await runSql(source, "DELETE FROM t_route WHERE route_no = 'R2'", 'FLUSH BINARY LOGS');
      await eventually(async () => {
        await runSql(source, `PURGE BINARY LOGS TO '${(await rowsOf(source, 'SHOW BINARY LOGS')).at(-1).Log_name}'`);
        return rowsOf(source, 'SHOW BINARY LOGS');
      }).toHaveLength(1);
      await expect(sync.run()).rejects.toMatchObject({ code: 'binlog_gap', message: expect.stringMatching(/purged/) });
      expect(await sync.verify()).toMatchObject({
        ok: false,
        gap: expect.stringMatching(/purged/),
        differences: { target: 1 },
      });
      await sync.verify({ repair: true });
      await inStep();
      await runSql(source, 'DELETE FROM t_route_order WHERE id = 1');
      await running();
    });

    test('after a failover to a server with lower positions, a repair lets its changes through', async () => {
      const { source, target, running } = await routes();
      await runSql(source, 'FLUSH BINARY LOGS', 'FLUSH BINARY LOGS', 'FLUSH BINARY LOGS');
      await (await running()).stop();
      const successor = await startSource(kind, ['--server-id=2'], newer);
      onTestFinished(() => successor.kill());
      const url = await newSource(successor, [...ROUTING, ...SEED, 'DELETE FROM t_route_order WHERE id = 1']);
      const sync = await open(routesConfig(target, { source: { url } }));
      await expect(sync.run()).rejects.toThrow(/another server/);
      await sync.verify({ repair: true });
      sync.start('run');
      await runSql(url, "UPDATE t_route SET route_name = 'After'");
      await eventually(() => routesIn(target)).toEqual(await routesBySql(url));
    });

    test('a row that is deleted between a first repair and the first capture does not stay', async () => {
      const { source, sync, running } = await routes();
      await sync.verify({ repair: true });
      await runSql(source, 'DELETE FROM t_route_order WHERE id = 1');
      await running();
    });
  },
);
