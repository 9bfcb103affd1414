import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { connectSql, type DatabaseServer, runSql, serverKinds } from '../servers/index.js';
import { someoneWaits } from '../stock/fixture.js';
import { event, ROUTING, routesConfig, routesIn, startSource } from './fixtures.js';
import { newSource, newTarget, open } from './session.js';
import { MYSQL_COLUMNS, MYSQL_TYPES, SEEN, typedConfig } from './types.js';

const NOON = Date.UTC(2024, 0, 1, 12);
const named = (route_no: string, route_name: string) => ({ route_no, route_name });
const at = (file: number, server_id: number, ts_ms: number, more = {}) => ({
  file: `binlog.${file}`,
  server_id,
  ts_ms,
  ...more,
});
const update = (name: string, source: object, pos = 4) =>
  event('t_route', pos, { route_no: 'R1' }, named('R1', name), source);

async function routes(more = {}) {
  const url = await newTarget();
  const sync = await open(routesConfig(url, more));
  const outcome = async () => ({
    ...(await routesIn(url)),
    parked: (await sync.parked()).items.map(({ kind }) => kind),
  });
  return { sync, outcome };
}

describe.each([
  ['Debezium', update],
  [
    'Maxwell',
    (name: string, { file, server_id, ts_ms }: any) =>
      JSON.stringify({
        database: 'd',
        table: 't_route',
        type: 'update',
        ts: ts_ms / 1000,
        server_id,
        position: `${file}:4`,
        data: named('R1', name),
      }),
  ],
])('after a change from %s at binlog.412 on server 1', (_, change) => {
  test.each([
    ['an earlier one is passed over', at(411, 1, NOON - 1000), 'First ', []],
    ['a later one that waited for a lock is applied', at(413, 1, NOON - 5000), 'Second ', []],
    ['one from server 2, minutes later, is applied', at(7, 2, NOON + 120_000), 'Second ', []],
    ['one from server 2, within what clocks may differ by, is a gap', at(7, 2, NOON + 1000), 'First ', ['gap']],
    ['one from server 2 with an earlier time is a gap', at(7, 2, NOON - 1000), 'First ', ['gap']],
    ['one from a server that had failed before is a gap', at(900, 3, NOON - 120_000), 'First ', ['gap']],
    ["a later one from a replica's log is a gap", at(7, 1, NOON + 120_000), 'First ', ['gap']],
  ])('%s', async (_, source, R1, parked) => {
    const lines = [change('First', at(412, 1, NOON)), change('Second', source)];
    const [together, apart] = [await routes(), await routes()];
    await together.sync.take(...lines);
    for (const line of lines) await apart.sync.take(line);
    for (const { outcome } of [together, apart]) expect(await outcome()).toEqual({ R1, parked });
  });
});

test.each([
  ['minutes later', NOON + 120_000, { R1: 'Second ', parked: [] }],
  ['at once', NOON + 1000, { R1: 'First ', R2: 'South ', parked: ['gap'] }],
])('an update and a delete from the server that Debezium failed over to %s are not dropped', async (_, ms, wanted) => {
  const { sync, outcome } = await routes();
  const [before, after] = [at(412, 1, NOON), at(7, 2, ms)];
  await sync.take(update('First', before), event('t_route', 8, null, named('R2', 'South'), before));
  await sync.take(event('t_route', 8, { route_no: 'R2' }, null, after));
  expect((await outcome()).parked).toEqual(wanted.parked);
  await sync.take(update('Second', after));
  expect(await outcome()).toEqual(wanted);
});

describe("Debezium's events from PostgreSQL", () => {
  const wal = (lsn: number, ts_ms: number, more = {}) => ({
    file: undefined,
    pos: undefined,
    schema: 'public',
    lsn,
    ts_ms,
    ...more,
  });

  test('go by their LSN, whatever their order of arrival', async () => {
    const { sync, outcome } = await routes();
    await sync.take(update('New', wal(2 ** 32 + 5, NOON)));
    await sync.take(update('Old', wal(2 ** 32 - 5, NOON - 1)));
    expect(await outcome()).toEqual({ R1: 'New ', parked: [] });
  });

  test.each([
    ['the first after it', '[null,"900"]', 'Open '],
    ['a later one', '["1100","900"]', 'Open '],
    ['one from before it', '["800","900"]', 'Snapshot '],
  ])('that were logged before a snapshot count if they were committed after: %s', async (_, sequence, R1) => {
    const { sync, outcome } = await routes();
    await sync.take(update('Snapshot', wal(1000, NOON, { snapshot: 'true' })));
    await sync.take(update('Open', wal(900, NOON - 5000, { sequence })));
    if (sequence.includes('1100')) await sync.take(update('Snapshot', wal(1000, NOON, { snapshot: 'true' })));
    expect(await outcome()).toEqual({ R1, parked: [] });
  });

  test('are parked where a value was left out, and skipped for a table of another schema', async () => {
    const { sync, outcome } = await routes({ source: { url: 'postgres://127.0.0.1/unused' } });
    await sync.take(update('Whole', wal(1, NOON)), update('Other', wal(2, NOON, { schema: 'archive' })));
    await sync.take(update('__debezium_unavailable_value', wal(3, NOON)));
    expect(await outcome()).toEqual({ R1: 'Whole ', parked: ['event'] });
    expect((await sync.parked()).items[0].reason).toMatch(/REPLICA IDENTITY FULL/);
  });
});

describe.runIf(serverKinds.includes('mariadb'))('after a repair', () => {
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startSource('mariadb');
    await runSql(server.url, ...Array(8).fill('FLUSH BINARY LOGS'));
  });
  afterAll(() => server?.kill());

  test('what was parked after its snapshot stays, and only that, however wrong the clocks of the appliers', async () => {
    const source = await newSource(server, [...ROUTING, "INSERT INTO t_route VALUES ('R1', 'Repaired')"]);
    const url = await newTarget('mariadb');
    const sync = await open(routesConfig(url, { source: { url: source } }));
    const takeWithClock = async (offsetMs: number, line: string) => {
      const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + offsetMs);
      await sync.take(line).finally(() => clock.mockRestore());
    };
    await sync.take(update('First', at(1, 1, NOON)));
    await takeWithClock(3_600_000, 'unreadable before');
    const rival = await connectSql(url);
    onTestFinished(() => rival.close());
    await rival.query('BEGIN').then(() => rival.query('SELECT * FROM t_route_info FOR UPDATE'));
    const repair = sync.verify({ repair: true });
    await someoneWaits(url);
    await takeWithClock(-3_600_000, 'unreadable after');
    await rival.query('COMMIT');
    expect(await repair).toMatchObject({ ok: false, discarded: 1 });
    expect((await sync.parked()).items).toMatchObject([{ event: 'unreadable after' }]);
  });

  test('a producer that reads a replica with lower file numbers is followed', async () => {
    const source = await newSource(server, [
      ...ROUTING,
      "INSERT INTO t_route VALUES ('R1', 'Repaired'), ('R2', 'South')",
    ]);
    const { sync, outcome } = await routes({ source: { url: source } });
    await sync.take(update('First', at(412, 2, NOON)), update('Second', at(1, 1, NOON + 1000)));
    expect(await sync.verify({ repair: true })).toMatchObject({ ok: true, discarded: 1 });
    await sync.take(update('Second', at(1, 1, NOON + 1000)));
    expect(await outcome()).toEqual({ R1: 'Repaired ', R2: 'South ', parked: [] });

    const now = at(1, 1, Math.floor(Date.now() / 1000) * 1000);
    await sync.take(
      update('After', now, 8),
      event('t_route', 9, { route_no: 'R2' }, null, now),
      event('t_route', 10, null, named('R3', 'New'), now),
    );
    expect(await outcome()).toEqual({ R1: 'After ', R3: 'New ', parked: [] });
  });
});

const canal = (type: string, more: object) =>
  JSON.stringify({ database: 'd', table: 'typed', isDdl: false, type, ...more });
const columns = <Value>(of: (column: (typeof MYSQL_COLUMNS)[number]) => Value) =>
  Object.fromEntries(MYSQL_COLUMNS.map((column, index) => [`c${index}`, of(column)]));

// The snapshot, the binlog, Debezium and Canal are held to the same table of types, on real servers.
test("each type reaches derive as the same value from Maxwell's format", async () => {
  const sent = columns(
    ([, , value, sent]) => sent?.maxwell ?? (typeof value === 'string' ? JSON.stringify(value) : String(value)),
  );
  const fields = Object.entries(sent).map(([name, text]) => `"${name}":${text}`);
  const types = JSON.parse(JSON.stringify(columns(([, , , sent]) => sent?.types)));
  const tables = { typed: { key: 'id', groupBy: 'id', types } };
  const { seen, config } = typedConfig(await newTarget('sqlite', SEEN), { tables });
  await (await open(config)).take(`{"database":"d","table":"typed","type":"insert","data":{"id":1,${fields}}}`);
  expect(seen.get(1)).toEqual(MYSQL_TYPES.row(1));
});

test.each([
  ['INIT', "enum('new','paid')", 'paid', 'paid'],
  ['INIT', "enum('5','1')", '1', '1'],
  ['INSERT', "enum('5','1')", '1', '5'],
  ['INSERT', "enum('it''s','a,b')", '1', "it's"],
  ['INSERT', 'timestamp', '2024-07-01 12:00:00', '2024-07-01 10:00:00'],
  ['INSERT', 'json', '{"a": [1.5, 9007199254740993]}', '{"a":[1.5,9007199254740993]}'],
  ['INSERT', 'json', '"text"', '"text"'],
  ['INSERT', 'enum', '2', /no label for 2/],
  ['INSERT', 'timestamp', '2024-10-27 02:30:00', /not one moment in Europe\/Berlin/],
])("Canal's %s of a column %s with %s gives %s", async (kind, type, v, wanted) => {
  const { seen, config } = typedConfig(await newTarget('sqlite', SEEN), { canal: { timeZone: 'Europe/Berlin' } });
  const sync = await open(config);
  await sync.take(canal(kind, { mysqlType: { id: 'int', v: type }, data: [{ id: '1', v }] }));
  if (typeof wanted === 'string') expect(seen.get(1)).toEqual({ id: 1, v: wanted });
  else expect((await sync.parked()).items[0].reason).toMatch(wanted);
});

const ddl = (type: string, table: string, sql: string) => canal(type, { isDdl: true, table, sql, data: null });
const schemaChange = (statement: string, snapshot = 'false') =>
  JSON.stringify({ databaseName: 'd', ddl: statement, tableChanges: [], source: { snapshot, file: 'b.1', pos: 4 } });

test.each([
  ["Canal's RENAME", 1, ddl('RENAME', 'old', 'RENAME TABLE typed TO old')],
  ["Canal's DROP PARTITION", 1, ddl('ALTER', 'typed', 'ALTER TABLE typed DROP PARTITION p0')],
  ["Canal's DROP DATABASE", 1, ddl('QUERY', '', 'DROP DATABASE d')],
  ["Canal's DROP DATABASE of another", 0, ddl('QUERY', '', 'DROP DATABASE other')],
  ["Canal's DROP DATABASE that is not marked as DDL", 1, canal('QUERY', { table: '', sql: 'DROP DATABASE d' })],
  ["Canal's copy of a statement whose rows follow", 0, canal('QUERY', { sql: 'DELETE FROM typed' })],
  ["Canal's ADD INDEX", 0, ddl('ALTER', 'typed', 'ALTER TABLE typed ADD INDEX (v)')],
  ["Canal's MODIFY", 1, ddl('ALTER', 'typed', 'ALTER TABLE d.typed MODIFY v INT')],
  ["Canal's MODIFY in another database", 0, ddl('ALTER', 'typed', 'ALTER TABLE other.typed MODIFY v INT')],
  ["Debezium's ADD COLUMN", 1, schemaChange('ALTER TABLE typed ADD COLUMN w INT DEFAULT 1')],
  ['a DROP after a comment', 1, schemaChange("ALTER TABLE typed ADD KEY (w), -- it's new\nDROP v, COMMENT ''")],
  ['an ALTER too long to read', 1, schemaChange(`ALTER TABLE typed COMMENT '${'x'.repeat(10_000)}', DROP v`)],
  [
    "Maxwell's rename",
    1,
    JSON.stringify({ type: 'table-alter', database: 'd', table: 'old', sql: 'ALTER TABLE typed RENAME old' }),
  ],
  ["Maxwell's DROP DATABASE", 1, JSON.stringify({ type: 'database-drop', database: 'd', sql: 'DROP DATABASE `d`' })],
  ["Debezium's DROP TABLE", 1, schemaChange('DROP TABLE typed')],
  ["the DROP TABLE that starts Debezium's snapshot", 0, schemaChange('DROP TABLE IF EXISTS typed', 'true')],
])('%s leaves %i parked', async (_, parked, message) => {
  const { config } = typedConfig(await newTarget('sqlite', SEEN), { source: { url: 'mysql://127.0.0.1/d' } });
  expect(await (await open(config)).take(message)).toMatchObject({ parked });
});
