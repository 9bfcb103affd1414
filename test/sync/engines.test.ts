import { describe, expect, onTestFinished, test } from 'vitest';
import { createSpread, spiderProgram, startSpider } from '../scaling/spider-cluster.js';
import { canRun, serverKinds } from '../servers/index.js';
import { order, orderGone, route, routesConfig, routesIn, slot } from './fixtures.js';
import { newTarget, open } from './session.js';

const COLUMNS = `(id VARCHAR(32) PRIMARY KEY, route_no VARCHAR(32), route_name VARCHAR(5), route_times VARCHAR(11),
  version INTEGER)`;

const TARGETS: Record<string, () => Promise<string>> = {
  Aria: () => newTarget('mariadb', [`CREATE TABLE t_route_info ${COLUMNS} ENGINE = Aria`]),
  MyISAM: () => newTarget('mariadb', [`CREATE TABLE t_route_info ${COLUMNS} ENGINE = MyISAM`]),
};
if (canRun('a target on shards', spiderProgram)) {
  TARGETS.Spider = async () => {
    const cluster = await startSpider();
    onTestFinished(async () => void (await cluster.kill()));
    const database = await cluster.createDatabase();
    await createSpread(database, 't_route_info', COLUMNS);
    return database.url;
  };
}

describe.runIf(serverKinds.includes('mariadb'))('a target that cannot go back to a savepoint', () => {
  test.each(Object.keys(TARGETS))('on %s parks a refused value alone, until it fits', async (engine) => {
    const url = await TARGETS[engine]();
    const { derive } = routesConfig(url);
    const sync = await open(
      routesConfig(url, {
        target: { url, table: 't_route_info', key: 'id', version: 'version' },
        derive: (rows: any, route_no: string) => ({ route_no, ...derive(rows) }),
      }),
    );
    const names = ['R1', 'R2', 'R3', 'R4', 'R5'];
    await sync.take(route(1, 'R2'), route(1, 'R3'));
    await sync.take(...names.map((name) => route(2, name, 'East')), order(3, 1, 'R3', 8), order(4, 2, 'R3', 9));
    expect(await routesIn(url)).toEqual({ R1: 'East ', R2: 'East ', R3: 'North ', R4: 'East ', R5: 'East ' });
    expect((await sync.parked()).items).toMatchObject([{ kind: 'group', origin: 'R3' }]);
    expect(await sync.take(orderGone(5, 2))).toMatchObject({ parked: 0 });
    expect((await routesIn(url)).R3).toBe(`East ${slot(8)}`);
  });
});
