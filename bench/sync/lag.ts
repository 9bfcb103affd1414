import { setTimeout as sleep } from 'node:timers/promises';
import { createPool, type RowDataPacket } from 'mysql2/promise';
import { until } from '../../test/servers/index.js';
import { configFile, rowsOf, startCli } from '../../test/sync/fixtures.js';
import type { Figures } from '../stock/measure.js';
import { freshSetting, type Rig } from './rig.js';

const ROUTES = 100;
const POLL_MS = 5;
const WARM_SHARE = 0.2;
const DRAIN_MS = 120_000;

/** Order `n` of route `r` has the id `100 * (n + 1) + r`, so `dock` counts a route's orders up to the first missing one. */
const derive = ({ t_route_order: orders }: { t_route_order: { id: number }[] }): object => ({
  route_name: '',
  route_times: '',
  dock: orders.filter(({ id }, index) => Math.floor(id / 100) === index + 1).length,
});

export interface LagLoad {
  /** Commits a second. */
  rate: number;
  seconds: number;
  throughKafka: boolean;
}

/** Commits orders at an even pace, and times each from its commit until a reader of the target sees it. */
export async function measureLag(rig: Rig, { rate, seconds, throughKafka }: LagLoad): Promise<Figures> {
  const { sourceUrl, targetUrl, config } = await freshSetting(rig, ROUTES);
  const path = configFile({ ...config, derive, kafka: throughKafka ? config.kafka : undefined });
  const processes = await Promise.all(
    (throughKafka ? ['capture', 'apply'] : ['run']).map((name) =>
      startCli([name, path], /following|joined/, {}, rig.program),
    ),
  );
  await until('the snapshot', async () => (await rowsOf(targetUrl, 'SELECT 1 FROM t_route_info')).length === ROUTES);
  const [source, target] = [createPool({ uri: sourceUrl, connectionLimit: 16 }), createPool(targetUrl)];
  const warm = Math.round(seconds * rate * WARM_SHARE);
  const total = warm + seconds * rate;
  const [committedMs, seenMs] = [new Float64Array(total), new Float64Array(total)];
  const startMs = performance.now();
  const dueMs = (n: number): number => startMs + (n * 1000) / rate;

  const write = async (): Promise<void> => {
    const commits: Promise<void>[] = [];
    for (let n = 0; n < total; n++) {
      if (dueMs(n) > performance.now()) await sleep(1);
      const insert = source.execute("INSERT INTO t_route_order VALUES (?, ?, '')", [n + ROUTES, String(n % ROUTES)]);
      commits.push(insert.then(() => void committedMs.fill(performance.now(), n, n + 1)));
    }
    await Promise.all(commits);
  };
  const watch = async (): Promise<void> => {
    const counts = new Array<number>(ROUTES).fill(0);
    for (let seen = 0; seen < total; await sleep(POLL_MS)) {
      if (performance.now() > dueMs(total) + DRAIN_MS) throw new Error(`Only ${seen} of ${total} changes arrived`);
      const [rows] = await target.execute<RowDataPacket[]>('SELECT route_no + 0 AS route, dock FROM t_route_info');
      for (const { route, dock } of rows) {
        for (; counts[route] < dock; seen++) seenMs[counts[route]++ * ROUTES + route] = performance.now();
      }
    }
  };
  await Promise.all([write(), watch()]);
  await Promise.all([source.end(), target.end(), ...processes.map((each) => each.stop())]);

  const lags = seenMs.map((ms, n) => ms - committedMs[n]).slice(warm);
  lags.sort();
  const perSecond = (lags.length / (committedMs[total - 1] - committedMs[warm])) * 1000;
  return { perSecond, p50Ms: lags[lags.length >> 1], p99Ms: lags[Math.floor(lags.length * 0.99)] };
}
