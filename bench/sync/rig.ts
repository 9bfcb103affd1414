import assert from 'node:assert/strict';
import { type DatabaseServer, runSql, until } from '../../test/servers/index.js';
import { OUTBOUND, ROUTING, routesBySql, routesConfig, routesIn, uniqueName } from '../../test/sync/fixtures.js';

const WAIT_MS = 600_000;
const POSTPONED = "SELECT id FROM lastunit_sync_checkpoints WHERE id LIKE '%/postponed/%' LIMIT 1";

/** The servers of a run. The source and the target are separate MariaDB servers, both fully durable. */
export interface Rig {
  brokers: string[];
  source: DatabaseServer;
  target: DatabaseServer;
  /** The command line's file: this checkout's, or an earlier release's. */
  program: string;
}

export interface Setting {
  sourceUrl: string;
  targetUrl: string;
  kafka: { brokers: string[]; topic: string; group: string };
  /** The routes example, on these databases and this topic. */
  config: ReturnType<typeof routesConfig>;
}

/** New databases and a new topic, with the routes `0` to `routes - 1` in the source. */
export async function freshSetting({ brokers, source, target }: Rig, routes: number): Promise<Setting> {
  const [sourceUrl, targetUrl] = [(await source.createDatabase()).url, (await target.createDatabase()).url];
  await runSql(sourceUrl, ...ROUTING, `INSERT INTO t_route SELECT seq, 'North' FROM seq_0_to_${routes - 1}`);
  await runSql(targetUrl, ...OUTBOUND);
  const kafka = { brokers, topic: uniqueName(), group: uniqueName() };
  return { sourceUrl, targetUrl, kafka, config: routesConfig(targetUrl, { source: { url: sourceUrl }, kafka }) };
}

/** Inserts orders `first` to `last`, spread evenly over the routes and over seven slots. */
export const insertOrders = (first: number, last: number, routes: number): string =>
  `INSERT INTO t_route_order SELECT seq, seq % ${routes}, CONCAT('0', seq % 7, ':00-0', seq % 7 + 1, ':00')
    FROM seq_${first}_to_${last}`;

/** How many events had this outcome, by the text of the metrics. */
export const countIn = (metrics: string, outcome: string): number =>
  Number(new RegExp(`outcome="${outcome}".*} (\\d+)`).exec(metrics)?.[1]);

/** An event counts as applied once it is stored. The target is up to date only when no group is still postponed. */
export const allDerived = (targetUrl: string): Promise<unknown> =>
  until('postponed groups', async () => (await runSql(targetUrl, POSTPONED)).length === 0, WAIT_MS);

export async function assertInStep({ sourceUrl, targetUrl }: Setting, who: string): Promise<void> {
  const [found, right] = [await routesIn(targetUrl), await routesBySql(sourceUrl)];
  for (const route in right) assert.equal(found[route], right[route], `${who} left route ${route} as ${found[route]}`);
}
