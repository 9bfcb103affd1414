import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startDebezium } from '../servers/debezium.js';
import { canRun, runSql, serverKinds } from '../servers/index.js';
import { kafkaPrograms, startKafka } from '../servers/kafka.js';
import { routesBySql, routesConfig, routesIn, routingOn, slot, startSource, uniqueName } from './fixtures.js';
import { eventually, newSource, newTarget, open } from './session.js';
import { MYSQL_TYPES, POSTGRES_TYPES, SEEN, typedConfig } from './types.js';

const kinds = serverKinds.filter((kind) => kind !== 'mariadb');
const TYPES = { mysql: MYSQL_TYPES, postgres: POSTGRES_TYPES };
const orders = (hour: number) =>
  `INSERT INTO t_route_order VALUES ${[1, 2, 3].map((n) => `(${10 * hour + n}, 'R${n}', '${slot(hour)}')`)}`;

describe.runIf(kinds.length > 0 && canRun('sync from Debezium', ...kafkaPrograms))("Debezium's own events", () => {
  const started: { kill(): Promise<void> }[] = [];
  const urls: Record<string, string> = {};
  let brokers: string[];
  beforeAll(async () => {
    const starting = startKafka();
    for (const kind of kinds) {
      const server = await startSource(kind, kind === 'mysql' ? ['--default-time-zone=+08:00'] : []);
      started.push(server);
      const routes = "INSERT INTO t_route VALUES ('R1', 'North'), ('R2', 'South'), ('R3', 'East')";
      urls[kind] = await newSource(server, [
        ...routingOn(kind),
        routes,
        orders(8),
        ...TYPES[kind].create,
        TYPES[kind].insert(1),
      ]);
    }
    started.push(await starting);
    ({ brokers } = await starting);
    started.push(await startDebezium(urls, brokers));
  }, 400_000);
  afterAll(() => Promise.all(started.map((each) => each.kill())));

  test.each(kinds)('from %s give the same rows', async (kind) => {
    const [source, { insert, row }] = [urls[kind], TYPES[kind]];
    const prefix = `${kind}.${kind === 'mysql' ? new URL(source).pathname.slice(1) : 'public'}`;
    const reading = (...tables: string[]) => ({
      source: { url: source },
      kafka: { brokers, group: uniqueName(), topic: tables.map((name) => `${prefix}.${name}`) },
    });
    const target = await newTarget();
    const sync = await open(routesConfig(target, reading('t_route', 't_route_order')));
    const { seen, config } = typedConfig(await newTarget('sqlite', SEEN), reading('typed'));
    sync.start('apply');
    (await open(config)).start('apply');
    await eventually(() => routesIn(target)).toEqual(await routesBySql(source));
    await runSql(
      source,
      orders(9),
      "UPDATE t_route_order SET route_no = 'R2', id = 999 WHERE id = 81",
      'DELETE FROM t_route_order WHERE id = 82',
      "DELETE FROM t_route WHERE route_no = 'R3'",
      insert(2),
    );
    await eventually(() => routesIn(target)).toEqual(await routesBySql(source));
    await eventually(() => seen.size).toBe(2);
    // Debezium's snapshot reads only six digits of MySQL's FLOAT.
    expect([seen.get(1), seen.get(2)]).toEqual([{ ...row(1), ...(kind === 'mysql' && { c6: 1234.57 }) }, row(2)]);
    expect(await sync.verify()).toMatchObject({ ok: true, parked: 0 });
  });
});
