// What `derive` is given, it may pass on to a column of the same type, which must then hold what the source holds.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type DatabaseServer, runSql, serverKinds } from '../servers/index.js';
import { startSource } from './fixtures.js';
import { eventually, following, newSource, open } from './session.js';
import { MYSQL_COLUMNS, POSTGRES_COLUMNS, POSTGRES_OWN_TYPES } from './types.js';

type Values = [type: string, ...literals: string[]][];

const ON_BOTH: Values = [
  ['YEAR', '0', '1901'],
  ['FLOAT', '1e-38', '3.4e38', '0.1', '16777216'],
  ['FLOAT(7,3)', '12.345'],
  ['DOUBLE', '5e-324', '1.7976931348623157e308', '0.1', '1e21', '1e-7'],
  ['DOUBLE(12,4)', '12.3456'],
  ['INT(6) ZEROFILL', '42'],
  ['BIT(8)', '0', '49'],
  ["ENUM('2','1','')", "'1'", "'2'", "''"],
  ["SET('2','1')", "'1'", "'2,1'"],
  ['TIME', "'838:59:59'", "'00:00:00'"],
  ['CHAR(4)', "''", "' a'"],
  ['BINARY(2)', "X'0000'"],
  ['LONGTEXT', `'{"a":  1}'`, "'1.0'"],
  ['BLOB', "''"],
  ['JSON', "'null'", "'1.50'", "'[1e30]'", "'true'", `'{"é":"\\\\u0000"}'`],
];

const VALUES: Record<string, Values> = {
  mysql: ON_BOTH,
  mariadb: [
    ...ON_BOTH,
    ['INET6', "'2001:db8::1'", "'::ffff:192.0.2.1'", "'::'"],
    ['INET4', "'192.0.2.0'"],
    ['UUID', "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "'123e4567-e89b-12d3-a456-426655440000'"],
  ],
  postgres: [
    ['REAL', "'Infinity'", '1e-45', '0.1'],
    ['DOUBLE PRECISION', "'-Infinity'", '5e-324', '1e21', '1e-7'],
    ['NUMERIC', "'NaN'", "'Infinity'", '1e40', '1e-20'],
    ['NUMERIC(4,-2)', '1200'],
    ['BOOLEAN', 'false'],
    ['BIT(1)', "B'0'", "B'1'"],
    ['BIT(4)', "B'0000'", "B'1010'"],
    ['BIT(70)', `B'${'10'.repeat(35)}'`],
    ['VARBIT(8)', "B'0010'", "B''"],
    ['TIMESTAMP', "'infinity'", "'0044-03-15 10:00:00.5 BC'", "'12345-01-01'"],
    ['TIMESTAMPTZ', "'-infinity'", "'0044-03-15 10:00:00.5+00 BC'"],
    ['DATE', "'infinity'", "'0044-03-15 BC'"],
    ['TIME', "'24:00'"],
    ['TIMETZ', "'10:00:00.5+05:45'"],
    ['INTERVAL', "'1 year -2 days 03:04:05.5'", "'-1 day -1 hour'", "'0'"],
    ['MONEY', "'-1234.50'"],
    ['OID', '4294967295'],
    ['"char"', "'a'"],
    ['NAME', "'a b'"],
    ['CIDR', "'192.0.2.0/24'"],
    ['MACADDR', "'08:00:2b:01:02:03'"],
    ['XML', "'<a>b</a>'"],
    ['TSVECTOR', "'a:1 b:2'"],
    ['POINT', "'(0.1,2)'"],
    ['INT4RANGE', "'[1,5)'", "'empty'"],
    ['DATERANGE', "'[2024-01-02,2024-03-04)'"],
    ['TSTZRANGE', "'[2024-01-02 03:04+02,)'"],
    ['INT4MULTIRANGE', "'{[1,2),[4,5)}'"],
    ['pair', `'(1,"a b")'`, "'(,)'"],
    ['BYTEA', "''"],
    ['JSON', "'null'", `'"a"'`],
    ['JSONB', "'null'", "'[1e400]'", `'{"b":1,"aa":[]}'`, `'{"__proto__":1}'`, "'true'"],
    ['TEXT[]', "'{}'", `'{{"NULL",""},{"{",NULL}}'`],
    ['CHAR(2)[]', "'{a}'"],
    ['BOOLEAN[]', "'{t,f,NULL}'"],
    ['REAL[]', "'{NaN,Infinity,0.1}'"],
    ['NUMERIC(5,2)[]', "'{1.5,NaN}'"],
    ['BIT(3)[]', "'{010,000}'"],
    ['JSONB[]', `ARRAY['{"b": 1, "a": 2}'::jsonb, '[1]', '"a"', 'null', NULL]`],
    ['JSON[]', `ARRAY['{"b":1}'::json, '[1]']`],
    ['TIMESTAMPTZ[]', `'{"2024-01-01 08:00:00.5+08",infinity}'`],
    ['DATE[]', "'{2024-01-02}'"],
    ['UUID[]', "'{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}'"],
    ['mood[]', "'{new,paid}'"],
    ['quantity[]', "'{1,2}'"],
    ['pair[]', `ARRAY['(1,"a b")'::pair]`],
    ['INT4RANGE[]', `'{"[1,5)"}'`],
    ['INTERVAL[]', `'{"1 day"}'`],
  ],
};

const POSTGRES_SETTINGS = [
  ...['--TimeZone=Asia/Kathmandu', '--DateStyle=SQL,DMY', '--IntervalStyle=sql_standard'],
  ...['--extra_float_digits=0', '--bytea_output=escape'],
];

/** A type, a value that the target stores in other words, and one that is really another. */
const RESPELLED_ON_MYSQL = [
  ["SET('x','y','z')", 'z,x', 'x,y'],
  ['TIME', '9:00', '9:01'],
  ['DATE', '20240102', '2024-01-03'],
];
const RESPELLED = {
  mysql: RESPELLED_ON_MYSQL,
  mariadb: [...RESPELLED_ON_MYSQL, ['INET6', '2001:0DB8:0::1', '::1']],
  postgres: [
    ['INTERVAL', '90 minutes', '91 minutes'],
    ['MONEY', '12.5', '12.6'],
    ['INET', '192.0.2.1/32', '192.0.2.1/24'],
    ['INT4RANGE', '[1,4]', '[1,4)'],
    ['BOOLEAN', 'yes', 'no'],
    ['NUMERIC(4,1)[]', '{1.26}', '{1.2}'],
    ['DOUBLE PRECISION', '0.3', '0.30000000000000004'],
  ],
};

describe.each(serverKinds)('a target on %s', (kind) => {
  const isPostgres = kind === 'postgres';
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource(kind, isPostgres ? POSTGRES_SETTINGS : ['--default-time-zone=+05:45']);
  });
  afterAll(() => server?.kill());

  const syncOn = (url: string, derive: (row: any) => object) =>
    open({
      source: { url },
      target: { url, table: 't', key: 'id', utc: true },
      tables: { s: { key: 'id', groupBy: 'id' } },
      derive: ({ s: [row] }) => derive(row),
    });
  const filled = (url: string, rows: number) => eventually(() => runSql(url, 'SELECT 1 FROM t')).toHaveLength(rows);

  test('holds what the source holds in each type, and verifies', async () => {
    const columns = [
      ...(isPostgres ? POSTGRES_COLUMNS : MYSQL_COLUMNS).map(([type, literal]) => ({ type, literal })),
      ...VALUES[kind].flatMap(([type, ...literals]) => literals.map((literal) => ({ type, literal }))),
    ];
    const count = columns.length;
    const layout = `(id INT PRIMARY KEY, ${columns.map(({ type }, at) => `c${at} ${type}`)})`;
    const types = isPostgres ? [...POSTGRES_OWN_TYPES, 'CREATE TYPE pair AS (n INT, t TEXT)'] : [];
    const url = await newSource(server, [...types, `CREATE TABLE s ${layout}`, `CREATE TABLE t ${layout}`]);
    // The first row of each column is inserted with its value, and the second gets it by an update.
    await runSql(url, ...columns.map(({ literal }, at) => `INSERT INTO s (id, c${at}) VALUES (${at}, ${literal})`));
    await runSql(url, `INSERT INTO s (id) VALUES ${columns.map((_, at) => `(${count + at})`)}`);
    const sync = await syncOn(url, (row) => ({ [`c${row.id % count}`]: row[`c${row.id % count}`] }));
    await following(sync);
    await runSql(url, ...columns.map(({ literal }, at) => `UPDATE s SET c${at} = ${literal} WHERE id = ${count + at}`));
    await runSql(url, `INSERT INTO s (id) VALUES (${2 * count})`);
    await eventually(() => runSql(url, `SELECT 1 FROM t WHERE id = ${2 * count}`)).toHaveLength(1);
    expect((await sync.parked()).items).toEqual([]);

    // These two reach `derive` without the trailing zeros of their numbers.
    const exact = (cell: string, type: string) =>
      /^(NUMERIC|JSONB)$/.test(type) ? cell : `CAST(${cell} AS ${isPostgres ? 'TEXT' : 'BINARY'})`;
    const differing = columns.map(
      ({ type }, at) => `SELECT id FROM s LEFT JOIN t USING (id) WHERE id IN (${at}, ${count + at})
        AND NOT (${exact(`s.c${at}`, type)} ${isPostgres ? 'IS NOT DISTINCT FROM' : '<=>'} ${exact(`t.c${at}`, type)})`,
    );
    const wrong = await runSql(url, differing.join(' UNION ALL '));
    expect(wrong.map(({ id }) => columns[id % count])).toEqual([]);
    expect(await sync.verify()).toMatchObject({ ok: true, examples: [] });
  });

  test.each(RESPELLED[kind])(
    'verifies a %s that it stores in other words than %s, and no other',
    async (type, given, other) => {
      const tables = ['CREATE TABLE s (id INT PRIMARY KEY)', `CREATE TABLE t (id INT PRIMARY KEY, c ${type})`];
      const url = await newSource(server, [...tables, 'INSERT INTO s VALUES (1), (2), (3)']);
      const sync = await syncOn(url, () => ({ c: given }));
      const run = await following(sync);
      await filled(url, 3);
      await run.stop();
      await runSql(url, `UPDATE t SET c = '${other}' WHERE id = 2`);
      expect((await sync.verify()).examples.map(({ key }) => key)).toEqual(['2']);
      const refusing = await syncOn(url, ({ id }) => ({ c: id === 3 ? '1e' : given }));
      expect((await refusing.verify()).examples.map(({ key }) => key).sort()).toEqual(['2', '3']);
      await sync.verify({ repair: true });
      expect(await sync.verify()).toMatchObject({ ok: true, examples: [] });
    },
  );

  if (isPostgres) {
    test('takes a number for a BIT, and also one that spells its digits', async () => {
      const tables = ['CREATE TABLE s (id INT PRIMARY KEY)', 'CREATE TABLE t (id INT PRIMARY KEY, c BIT(3))'];
      const url = await newSource(server, [...tables, 'INSERT INTO s VALUES (1), (6), (101)']);
      await following(await syncOn(url, ({ id }) => ({ c: id })));
      await filled(url, 3);
      expect((await runSql(url, 'SELECT c FROM t ORDER BY id')).map(({ c }) => c)).toEqual(['001', '110', '101']);
    });

    test('gets whole elements of an array that are not parted by commas', async () => {
      const tables = ['CREATE TABLE s (id INT PRIMARY KEY, c BOX[])', 'CREATE TABLE t (id INT PRIMARY KEY, c TEXT)'];
      const url = await newSource(server, [...tables, "INSERT INTO s VALUES (1, '{(1,1),(0,0);NULL;(2,2),(1,1)}')"]);
      await following(await syncOn(url, ({ c }) => ({ c })));
      await eventually(() => runSql(url, 'SELECT c FROM t')).toEqual([{ c: '["(1,1),(0,0)",null,"(2,2),(1,1)"]' }]);
    });
  }
});
