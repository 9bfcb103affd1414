import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type DatabaseServer, runSql, serverKinds, startProxy } from '../servers/index.js';
import { rowsOf, startSource } from './fixtures.js';
import { eventually, following, newSource, open } from './session.js';

type Case = [source: string, target: string, ...keys: string[]];

const TIMES = ["'2024-03-10 02:00:00.5'", "'2024-03-11 00:00:00'"];
const DAYS = ["'2024-03-10'", "'2024-03-11'"];
const UUIDS = ["'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "'B0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'"];
const ON_MYSQL = {
  settings: ['--default-time-zone=+05:45'],
  first: [],
  instant: 'TIMESTAMP(3)',
  respelled: [
    ['DATE', 'DATETIME', ...DAYS],
    ['VARCHAR(4)', 'VARBINARY(9)', "'é'", "'路'"],
    ['VARBINARY(9)', 'VARCHAR(4) CHARACTER SET utf8mb4', "'é'", "'路'"],
  ] as Case[],
  rounded: [
    ['DATETIME(1)', 'DATE', TIMES[0]],
    ['VARBINARY(4)', 'BINARY(4)', "x'01'"],
  ] as Case[],
};
const SERVERS = {
  mariadb: ON_MYSQL,
  mysql: ON_MYSQL,
  postgres: {
    settings: ['--TimeZone=Asia/Kathmandu', '--DateStyle=SQL,DMY'],
    first: ['CREATE DOMAIN code AS UUID', 'CREATE DOMAIN price AS NUMERIC(6,2)'],
    instant: 'TIMESTAMPTZ',
    respelled: [
      ['DATE', 'DATE', ...DAYS],
      ['DATE', 'TIMESTAMP', ...DAYS],
      ['TIMESTAMP', 'TIMESTAMPTZ', ...TIMES],
      ['TEXT', 'code', ...UUIDS],
      ['INT', 'price', '1', '2'],
      ['TEXT[]', 'TEXT[]', "'{a,b}'", "'{c}'"],
      ['INT[]', 'INT[]', "'{1,2}'", "'{3}'"],
    ] as Case[],
    rounded: [['TIMESTAMP', 'DATE', TIMES[0]]] as Case[],
  },
};

describe.each(serverKinds)('a target on %s, in another zone than UTC', (kind) => {
  const { settings, first, instant, respelled, rounded } = SERVERS[kind];
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource(kind, settings);
  });
  afterAll(() => server?.kill());

  /** Copies `n` from the table `s` to the table `t`, by the column `k`. The application owns `mine`. */
  async function copying(from: string, to: string, more: object = {}) {
    const url = await newSource(server, [
      ...first,
      `CREATE TABLE s (id INT PRIMARY KEY, k ${from} NULL, n INT)`,
      `CREATE TABLE t (k ${to} PRIMARY KEY, n INT, copy ${to} NULL, mine INT)`,
    ]);
    const through = (target: string) =>
      open({
        source: { url },
        target: { url: target, table: 't', key: 'k', ...more },
        tables: { s: { key: 'id', groupBy: 'k' } },
        derive: ({ s: [row] }: any) => ({ n: row.n, copy: row.k }),
      });
    const sync = await through(url);
    await following(sync);
    return { url, sync, through, copied: () => rowsOf(url, 'SELECT n, mine FROM t ORDER BY n') };
  }

  test.each<Case>([...respelled, [instant, instant, ...TIMES], ['VARCHAR(4)', 'INT', "'007'", "'8'"]])(
    'knows a key from %s again in %s, for an update, a delete and a repair',
    async (from, to, kept, gone) => {
      const { url, sync, copied } = await copying(from, to);
      await runSql(url, `INSERT INTO s VALUES (1, ${kept}, 1), (2, ${gone}, 1)`);
      await eventually(copied).toHaveLength(2);
      await runSql(url, 'UPDATE t SET mine = 7', 'DELETE FROM s WHERE id = 2', 'UPDATE s SET n = 2');
      await eventually(copied).toEqual([{ n: 2, mine: 7 }]);
      expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, differences: { target: 0 } });
      expect(await copied()).toEqual([{ n: 2, mine: 7 }]);
    },
  );

  test.each(rounded)('parks a key from %s that %s would not keep, and writes no row', async (from, to, key) => {
    const { url, sync, copied } = await copying(from, to);
    await runSql(url, `INSERT INTO s VALUES (1, ${key}, 1)`);
    await eventually(async () => (await sync.parked()).items).toMatchObject([
      { kind: 'group', reason: expect.stringMatching(/does not keep this key/) },
    ]);
    expect(await copied()).toEqual([]);
  });

  test('keeps, in a repair, a row with a respelled key that came after the snapshot', async () => {
    const { url, through, copied } = await copying('INT', 'DECIMAL(6,2)');
    const proxy = await startProxy(url);
    onTestFinished(() => proxy.close());
    const repairing = await through(proxy.url);
    const scanning = proxy.once(/IS NOT NULL ORDER BY .k./, 'freezeBefore');
    const repaired = repairing.verify({ repair: true });
    await scanning;
    await runSql(url, 'INSERT INTO t (k, n) VALUES (5, 5)', 'INSERT INTO s VALUES (1, 1, 1)');
    await eventually(copied).toHaveLength(2);
    proxy.thaw();
    expect(await repaired).toMatchObject({ ok: true, differences: { target: 1 } });
    expect(await copied()).toEqual([{ n: 1, mine: null }]);
  });

  test.each([true, false, undefined])(
    'with utc set to %s keeps an instant, or warns unless told not to',
    async (utc) => {
      const { url, sync, copied } = await copying(instant, instant, { utc });
      await runSql(url, `INSERT INTO s VALUES (1, ${TIMES[0]}, 1)`);
      await eventually(copied).toHaveLength(1);
      expect(await rowsOf(url, 'SELECT 1 FROM s JOIN t ON s.k = t.k AND s.k = copy')).toHaveLength(utc ? 1 : 0);
      expect(/target\.utc.*"copy"/.test(sync.log.text())).toBe(utc === undefined);
    },
  );
});
