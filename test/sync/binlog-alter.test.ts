import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type DatabaseServer, runSql, serverKinds } from '../servers/index.js';
import { BINLOG_SERVERS, rowsOf, startSource } from './fixtures.js';
import { eventually, following, newSource, newTarget, open } from './session.js';

const KEPT = ['price', 'name', 'period'];
const TABLES = [
  `CREATE TABLE items (id INT PRIMARY KEY, price DECIMAL(6, 2), name TEXT, period INT DEFAULT 1, note TEXT)
    PARTITION BY LIST (id % 3) (PARTITION p VALUES IN (0, 1, 2))`,
  "INSERT INTO items VALUES (1, 1.25, 'a', 1, ''), (2, 2.75, 'b', 2, '')",
  'CREATE TABLE other (id INT PRIMARY KEY)',
];

describe.each(BINLOG_SERVERS.filter(({ kind }) => serverKinds.includes(kind)))('on $name', ({ kind, newer }) => {
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource(kind, [], newer);
  });
  afterAll(() => server?.kill());

  /** Gives the sync, once it has passed the statements. */
  const syncedPast = async (columns: string[] | undefined, ...statements: string[]) => {
    const source = await newSource(server, TABLES);
    const target = await newTarget('sqlite', ['CREATE TABLE copy (id INTEGER PRIMARY KEY, json TEXT)']);
    const sync = await open({
      source: { url: source },
      target: { url: target, table: 'copy', key: 'id' },
      tables: { items: { key: 'id', groupBy: 'id', columns } },
      derive: ({ items: [item] }: any) => ({ json: JSON.stringify(item) }),
    });
    await following(sync);
    await runSql(source, ...statements, 'INSERT INTO items (id) VALUES (3)');
    await eventually(() => rowsOf(target, 'SELECT 1 FROM copy WHERE id = 3')).toHaveLength(1);
    return sync;
  };

  test.each([
    ["ADD unit CHAR(2) DEFAULT 'kg'", undefined],
    ['ADD (width INT DEFAULT 1, height INT)', undefined],
    ['DROP COLUMN period', undefined],
    ['RENAME COLUMN note TO remark', undefined],
    ['CHANGE COLUMN `note` `key` TEXT', undefined],
    ["COMMENT 'it''s new', ADD INDEX (period), change`PRICE` price DECIMAL(6, 0)", KEPT],
    ['CONVERT TO CHARACTER SET binary', KEPT],
    ['REORGANIZE PARTITION p INTO (PARTITION p VALUES IN (0, 1))', KEPT],
  ])('%s changes rows unlogged, and is parked until a repair', async (clauses, columns) => {
    const sync = await syncedPast(columns, `ALTER TABLE items ${clauses}`);
    expect((await sync.parked()).items).toMatchObject([{ reason: expect.stringMatching(/^items .*--repair/) }]);
    const repaired = await sync.verify({ repair: true });
    expect(repaired).toMatchObject({ ok: true, discarded: 1 });
    expect(repaired.differences.target).toBeGreaterThan(0);
  });

  test('an ALTER that leaves the rows alone parks nothing', async () => {
    const sync = await syncedPast(
      undefined,
      'ALTER TABLE items ADD INDEX `drop it` (period), ADD UNIQUE (id, price), ADD CONSTRAINT c CHECK (price > 0)',
      "ALTER TABLE items RENAME INDEX `drop it` TO i, COMMENT 'add more, modify price'",
      'ALTER TABLE items DROP KEY i, ALTER period DROP DEFAULT',
      'ALTER TABLE items ALTER period SET DEFAULT 2',
      'ALTER TABLE items ADD PARTITION (PARTITION q VALUES IN (3))',
      'ALTER TABLE other ADD items INT',
    );
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });

  test('nor does one of the columns that sync leaves out', async () => {
    const sync = await syncedPast(
      KEPT,
      "ALTER TABLE items ADD unit CHAR(2) DEFAULT 'kg' COMMENT 'of the price' AFTER price, MODIFY note CHAR(9)",
      'ALTER TABLE items DROP note, RENAME COLUMN unit TO measure',
    );
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });
});
