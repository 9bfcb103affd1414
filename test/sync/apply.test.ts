import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { connectSql, databaseKinds, runSql, serverKinds, startProxy } from '../servers/index.js';
import { event, order, orderGone, route, routesConfig, routesIn, rowsOf, slot } from './fixtures.js';
import { newTarget, open } from './session.js';

describe.each(databaseKinds)('a target on %s', (kind) => {
  const routes = async (more = {}) => {
    const url = await newTarget(kind);
    return { url, sync: await open(routesConfig(url, more)) };
  };

  test('an insert that comes again undoes neither an update nor a delete', async () => {
    const { url, sync } = await routes();
    const inserts = [order(20, 1, 'R1', 8), order(21, 2, 'R1', 9)];
    await sync.take(route(10, 'R1'), ...inserts);
    await sync.take(order(30, 1, 'R1', 10), orderGone(31, 2));
    const before = await rowsOf(url, 'SELECT * FROM t_route_info');
    expect(await sync.take(...inserts)).toMatchObject({ superseded: 2, written: 2 });
    expect(await routesIn(url)).toEqual({ R1: `North ${slot(10)}` });
    expect(await rowsOf(url, 'SELECT * FROM t_route_info')).toEqual(before);
  });

  test('a null message between a delete and an insert is passed over', async () => {
    const { url, sync } = await routes();
    const summary = await sync.take(
      route(1, 'R1'),
      order(2, 1, 'R1', 8),
      orderGone(3, 1),
      'null',
      order(4, 2, 'R1', 9),
    );
    expect(summary.parked).toBe(0);
    expect(await routesIn(url)).toEqual({ R1: `North ${slot(9)}` });
  });

  test('any shuffle and duplication of events with binlog positions or LSNs gives the same target', async () => {
    const { url, sync } = await routes();
    const rival = await open(routesConfig(url));
    const step = fc.record({ id: fc.nat(5), to: fc.nat(2), hour: fc.nat(7), parent: fc.boolean(), keep: fc.nat(3) });
    const delivery = fc.array(fc.record({ place: fc.nat(), repeat: fc.nat(), batch: fc.nat(3) }), {
      minLength: 24,
      maxLength: 24,
    });
    let round = 0;
    const expected: Record<string, string> = {};
    const property = fc.asyncProperty(
      fc.array(step, { maxLength: 24, size: 'max' }),
      delivery,
      fc.boolean(),
      async (steps, deliveries, byLsn) => {
        round++;
        const state = { t_route: new Map<unknown, any>(), t_route_order: new Map<unknown, any>() };
        const events = steps.flatMap(({ id, to, hour, parent, keep }, index) => {
          const route_no = `R${round}-${to}`;
          const [table, key, row] = parent
            ? (['t_route', route_no, { route_no, route_name: `name${hour}` }] as const)
            : (['t_route_order', id, { id: round * 10 + id, route_no, route_time: slot(hour) }] as const);
          const before = state[table].get(key) ?? null;
          if (keep) state[table].set(key, row);
          else if (!state[table].delete(key)) return [];
          // Offsets start again in each file, and several rows share one.
          const inBinlog = { file: `binlog.${999_999 + Math.floor(index / 8)}`, row: index % 2 };
          const source = byLsn ? { file: undefined, lsn: 2 ** 32 + 8 * (index - 12) } : inBinlog;
          return [event(table, Math.floor((index % 8) / 2) * 20, before, keep ? row : null, source)];
        });
        const sent = events
          .flatMap((line, index) => {
            const { place, repeat, batch } = deliveries[index];
            return [{ line, place, batch }, ...(repeat % 2 ? [{ line, place: repeat, batch: repeat % 3 }] : [])];
          })
          .sort((a, b) => a.place - b.place);
        const lines = (wanted: number) => sent.filter(({ batch }) => batch === wanted).map(({ line }) => line);
        for (const first of [0, 2]) await Promise.all([sync.take(...lines(first)), rival.take(...lines(first + 1))]);
        for (const { route_no, route_name } of state.t_route.values()) {
          const times = [...state.t_route_order.values()]
            .filter((row) => row.route_no === route_no)
            .map((row) => row.route_time);
          expected[route_no] = `${route_name} ${[...new Set(times)].sort()}`;
        }
        const mine = (all: object) => Object.entries(all).filter(([key]) => key.startsWith(`R${round}-`));
        expect(mine(await routesIn(url)).sort()).toEqual(mine(expected).sort());
      },
    );
    await fc.assert(property, { numRuns: kind === 'sqlite' ? 100 : 30 });
  });

  test('a row that moves changes both its routes, and a change of key leaves no ghost', async () => {
    const { url, sync } = await routes();
    await sync.take(route(1, 'R1'), route(2, 'R2'), order(3, 1, 'R1', 8), order(4, 2, 'R1', 9));
    const rekeyed = event('t_route_order', 6, { id: 2 }, { id: 3, route_no: 'R1', route_time: slot(11) });
    await sync.take(order(5, 1, 'R2', 8), rekeyed);
    expect(await routesIn(url)).toEqual({ R1: `North ${slot(11)}`, R2: `North ${slot(8)}` });
  });

  test("a child before its parent keeps the application's row, and the parent's delete removes one", async () => {
    const { url, sync } = await routes();
    await runSql(
      url,
      "INSERT INTO t_route_info (route_no, route_name, route_times, dock) VALUES ('R1', '', '', 7), ('R2', '', '', 8)",
    );
    await sync.take(order(2, 1, 'R1', 8));
    await sync.take(route(1, 'R1'), event('t_route', 3, { route_no: 'R2', route_name: 'South' }, null));
    const rows = await rowsOf(url, 'SELECT route_times, dock, version, update_time FROM t_route_info');
    expect(rows.map((row) => [row.route_times, row.dock, Number(row.version), row.update_time !== null])).toEqual([
      [slot(8), 7, 1, true],
    ]);
  });

  test('a refused value parks its group alone, until it fits', async () => {
    const url = await newTarget(kind, [
      `CREATE TABLE t_route_info (route_no VARCHAR(32) PRIMARY KEY, route_name TEXT, update_time TIMESTAMP NULL,
        route_times VARCHAR(100) CHECK (length(route_times) <= 100), version INTEGER)`,
    ]);
    const sync = await open(routesConfig(url));
    const names = ['R1', 'R2', 'R3', 'R4', 'R5'];
    await sync.take(route(1, 'R3'));
    const nine = Array.from({ length: 9 }, (_, hour) => order(10, hour, 'R3', hour));
    await sync.take(...names.map((name) => route(2, name, 'East')), ...nine);
    expect(await routesIn(url)).toEqual({ R1: 'East ', R2: 'East ', R3: 'North ', R4: 'East ', R5: 'East ' });
    expect(await sync.retry()).toMatchObject({ parked: 1 });
    expect((await sync.parked()).items).toMatchObject([
      { kind: 'group', origin: 'R3', tries: 2, reason: expect.stringMatching(/refused/) },
    ]);
    expect(await sync.metrics()).toMatch(/lastunit_sync_parked\{kind="group",target="t_route_info"} 1/);
    expect(await sync.take(orderGone(11, 0))).toMatchObject({ parked: 0 });
    expect((await routesIn(url)).R3).toMatch(/^East 01:00/);
  });

  test('groups that are read back in several pages are each whole, and a damaged image parks only its own', async () => {
    const derive = ({ t_route_order: orders }: any) => ({ route_name: 'orders', route_times: `${orders.length}` });
    const { url, sync } = await routes({ derive });
    const sizes = { R1: 1200, R2: 2100, R3: 1, R4: 900, R5: 2 };
    const names = Object.entries(sizes).flatMap(([name, size]) => Array(size).fill(name));
    await sync.take(...names.map((name, id) => order(1, id, name, 8)));
    await runSql(url, `UPDATE lastunit_sync_images SET image = '{' WHERE group_id LIKE '%/R3'`);
    const another = await open(routesConfig(url, { derive }));
    await another.take(...Object.keys(sizes).map((name, index) => order(2, names.length + index, name, 9)));
    expect(await routesIn(url)).toEqual({
      R1: 'orders 1201',
      R2: 'orders 2101',
      R3: 'orders 1',
      R4: 'orders 901',
      R5: 'orders 3',
    });
    expect((await another.parked()).items).toMatchObject([{ origin: 'R3', reason: expect.stringMatching(/damaged/) }]);
  });

  test('a derive that throws parks its group, and a mended one writes it', async () => {
    const { url, sync } = await routes({ derive: ({ t_route: [found] }: any) => ({ route_name: found.name.trim() }) });
    await sync.take(route(1, 'R1'));
    expect((await sync.parked()).items[0].reason).toMatch(/^derive threw: .*trim/);
    expect(await (await open(routesConfig(url))).retry()).toMatchObject({ parked: 0, written: 1 });
    expect(await routesIn(url)).toEqual({ R1: 'North ' });
  });

  test('text stays text, and keys that differ only in case never share a row', async () => {
    const { url, sync } = await routes();
    const name = `'); DROP TABLE x; -- \\ "路线" 🚚 ? $1`;
    await sync.take(route(1, "R'/路", name), route(2, 'R1'), route(3, 'r1', 'South'));
    await sync.take(route(4, "R'/路", `${name}!`), event('t_route', 5, { route_no: 'r1' }, null));
    expect(await routesIn(url)).toEqual({ "R'/路": `${name}! `, R1: 'North ' });
    expect((await sync.parked()).total).toBe(0);
  });

  if (kind === 'postgres' || kind === 'mariadb') {
    test('a UUID column is matched however the source spells its values', async () => {
      const url = await newTarget(kind, ['CREATE TABLE t (id UUID PRIMARY KEY, n INT)']);
      const sync = await open({
        target: { url, table: 't', key: 'id' },
        tables: { s: { key: 'id', groupBy: 'id' } },
        derive: ({ s }: any) => ({ n: s[0].n }),
      });
      const [kept, gone] = ['A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'b0eebc999c0b4ef8bb6d6bb9bd380a11'];
      await sync.take(event('s', 1, null, { id: kept, n: 1 }), event('s', 2, null, { id: gone, n: 1 }));
      await sync.take(event('s', 3, null, { id: kept, n: 2 }), event('s', 4, { id: gone }, null));
      expect(await rowsOf(url, 'SELECT * FROM t')).toEqual([{ id: kept.toLowerCase(), n: 2 }]);
    });
  }

  if (kind === 'postgres') {
    test.each([
      ['TEXT[]', ['a, b', '"\\{', 'NULL', null, ''], '{"a, b","\\"\\\\{","NULL",NULL,""}'],
      ['BIGINT[]', '[[1],[9007199254740993]]', '{{1},{9007199254740993}}'],
      ['NUMERIC(4,2)[]', '{1.5}', '{1.50}'],
      ['BOOLEAN[]', [true, 0], '{t,f}'],
      ['TIMESTAMPTZ', '2024-03-10 02:00:00.5', undefined],
    ])('a %s is written once, and not again while it stays the same', async (type, value, stored) => {
      const url = await newTarget(kind, [`CREATE TABLE t (id INT PRIMARY KEY, v ${type}, version INT)`]);
      await runSql(url, 'INSERT INTO t (id) VALUES (2)');
      const sync = await open({
        target: { url, table: 't', key: 'id', version: 'version' },
        tables: { s: { key: 'id', groupBy: 'id' } },
        derive: () => ({ v: value }),
      });
      for (const n of [1, 2]) await sync.take(...[1, 2].map((id) => event('s', n, null, { id, n })));
      expect(await rowsOf(url, 'SELECT DISTINCT v::text, version FROM t')).toEqual([
        { v: stored ?? expect.any(String), version: 1 },
      ]);
    });
  }

  test('64-bit keys and long decimals stay exact', async () => {
    const url = await newTarget(kind, [
      `CREATE TABLE t (id BIGINT PRIMARY KEY, price ${kind === 'sqlite' ? 'TEXT' : 'DECIMAL(30,10)'})`,
    ]);
    const sync = await open({
      target: { url, table: 't', key: 'id' },
      tables: { s: { key: 'id', groupBy: 'id' } },
      derive: ({ s: [row] }: any) => ({ price: row.price }),
    });
    const change = (type: string, last: number, cents: number) =>
      `{"database":"d","table":"s","type":"${type}","data":{"id":922337203685477580${last},"price":12345678901234567890.012345678${cents}}}`;
    await sync.take(change('insert', 5, 1), change('insert', 6, 1), change('insert', 7, 1));
    await sync.take(change('delete', 5, 1), change('update', 7, 2));
    const text = (column: string) =>
      `CAST(${column} AS ${/sqlite|postgres/.test(kind) ? 'TEXT' : 'CHAR'}) AS ${column}`;
    expect(await rowsOf(url, `SELECT ${text('id')}, ${text('price')} FROM t ORDER BY 1`)).toEqual([
      { id: '9223372036854775806', price: '12345678901234567890.0123456781' },
      { id: '9223372036854775807', price: '12345678901234567890.0123456782' },
    ]);
  });

  test('tables of a newer format are refused, at the start and by a running applier', async () => {
    const { url, sync } = await routes();
    await runSql(url, 'UPDATE lastunit_sync_states SET format = 2');
    await expect(open(routesConfig(url))).rejects.toMatchObject({ code: 'schema_mismatch' });
    await expect(sync.take(route(1, 'R1'))).rejects.toThrow(/format 2.*Upgrade/);
  });
});

describe.each(serverKinds)('appliers side by side on %s', (kind) => {
  const WAITING =
    kind === 'postgres'
      ? "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
      : 'SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID() AND info IS NOT NULL AND time >= 1';
  const somebodyWaits = (url: string) => expect.poll(() => rowsOf(url, WAITING), { timeout: 60_000 }).not.toEqual([]);

  /** One applier stands still just before its commit while another applies `second`. */
  const overlap = async (first: string, second: string) => {
    const url = await newTarget(kind);
    const proxy = await startProxy(url);
    const [slow, other] = [await open(routesConfig(proxy.url)), await open(routesConfig(url))];
    await other.take(route(1, 'R1'), route(1, 'R2'));
    const frozen = proxy.once(/\bCOMMIT\b/, 'freezeBefore');
    const both = [slow.take(first), frozen.then(() => other.take(second))];
    await frozen;
    await somebodyWaits(url);
    proxy.thaw();
    await Promise.all(both);
    await slow.close();
    await proxy.close();
    return routesIn(url);
  };

  test('two that add to one route at once keep both slots', async () => {
    expect((await overlap(order(2, 1, 'R1', 8), order(3, 2, 'R1', 9))).R1).toBe(`North ${slot(8)},${slot(9)}`);
  });

  test('of two that meet a new row at once, the newer event stands', async () => {
    expect(await overlap(order(3, 1, 'R2', 9), order(2, 1, 'R1', 8))).toEqual({ R1: 'North ', R2: `North ${slot(9)}` });
  });

  test("the application's guarded edit and the applier's write both stand", async () => {
    const url = await newTarget(kind);
    const sync = await open(routesConfig(url));
    await sync.take(route(1, 'R1'));
    const application = await connectSql(url);
    await application.query('BEGIN');
    await application.query('UPDATE t_route_info SET dock = 4, version = 2 WHERE version = 1');
    const applied = sync.take(order(2, 1, 'R1', 8));
    await somebodyWaits(url);
    await application.query('COMMIT');
    await applied;
    // A write by somebody who read the row before the applier wrote it.
    await application.query("UPDATE t_route_info SET route_times = '', version = 3 WHERE version = 2");
    await application.close();
    expect(await rowsOf(url, 'SELECT route_times, dock FROM t_route_info WHERE version = 3')).toEqual([
      { route_times: slot(8), dock: 4 },
    ]);
  });

  test.each(['cutBefore', 'cutAfter'] as const)('a commit whose connection is %s it is applied once', async (fault) => {
    const url = await newTarget(kind);
    const proxy = await startProxy(url);
    const sync = await open(routesConfig(proxy.url));
    const cut = proxy.once(/\bCOMMIT\b/, fault);
    await sync.take(route(1, 'R1'), order(2, 1, 'R1', 8));
    await cut;
    await sync.take(order(3, 2, 'R1', 9));
    await sync.close();
    await proxy.close();
    expect(await rowsOf(url, 'SELECT route_times FROM t_route_info WHERE version = 2')).toEqual([
      { route_times: `${slot(8)},${slot(9)}` },
    ]);
  });
});
