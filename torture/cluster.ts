import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  type DatabaseKind,
  type RedisServer,
  runSql,
  startProxy,
  startRedis,
  type TcpProxy,
  until,
} from '../test/servers/index.js';
import type { Backend } from './backends/backend.js';
import { startEveryNodeWriting } from './backends/multi-primary.js';
import { startWithPowerCuts } from './backends/power.js';
import { startSemisync } from './backends/semisync.js';
import { startShards } from './backends/shards.js';
import { startPooled, startSingle, startWithClock } from './backends/single.js';
import { startWithStandby } from './backends/standby.js';
import { check } from './checker/check.js';
import type { Violation } from './checker/evidence.js';
import type { History } from './checker/history.js';
import { countRows, ORDERS, readTables } from './checker/tables.js';
import type { Follower } from './follower.js';
import type { Janitor } from './janitor.js';
import { Receiver } from './receiver.js';
import { type Launch, Service } from './service.js';

export const PROJECT = fileURLToPath(new URL('..', import.meta.url));

export interface Setup {
  kind: DatabaseKind;
  cache: boolean;
  /** In place of one server that is reached directly. */
  layout?: 'pgbouncer' | 'standby' | 'shards' | 'shards+power' | 'clock' | 'cluster' | 'power';
  /** History is pruned and owners are forgotten all the while. */
  pruning?: boolean;
  /** Its build takes the paths of a rush at any load. */
  eager?: boolean;
}

export const nameOf = ({ kind, cache, layout, pruning, eager }: Setup): string =>
  [kind, layout, cache && 'redis', pruning && 'pruning', eager && 'eager'].filter(Boolean).join('+');

/** Services, their database and their Redis, all private to this run and on loopback. */
export interface Cluster {
  setup: Setup;
  /** The command line of the build under test. */
  program: string;
  backend: Backend;
  receiver: Receiver;
  redis?: RedisServer;
  services: Service[];
  /** The applications that use `within`. */
  tills: Service[];
}

/** `root` holds the build that the services and the tills run. */
export async function startCluster(
  setup: Setup,
  root: string,
  sizes: { services: number; tills: number },
): Promise<Cluster> {
  const { kind, cache, layout } = setup;
  const program = join(root, 'dist/cli/main.js');
  const layouts = {
    pgbouncer: startPooled,
    standby: () => (kind === 'mariadb' || kind === 'mysql' ? startSemisync(kind) : startWithStandby()),
    shards: () => startShards(program),
    'shards+power': () => startShards(program, true),
    clock: () => startWithClock(kind),
    power: () => startWithPowerCuts(kind),
    cluster: () => startEveryNodeWriting(kind === 'mysql' ? kind : 'mariadb'),
  };
  const backend = await (layout ? layouts[layout]() : startSingle(kind));
  const columns = '(id VARCHAR(64) PRIMARY KEY)';
  await (backend.createTable?.(ORDERS, columns) ?? runSql(backend.url, `CREATE TABLE ${ORDERS} ${columns}`));
  const redis = cache ? await startRedis() : undefined;
  const receiver = new Receiver();
  const webhook = await receiver.listen();

  const serve: Launch = (port, database, cacheUrl) => [
    ...[program, 'serve', '--port', port, '--deadline-ms', '2000', '--db', database, '--webhook', webhook],
    ...(cacheUrl ? ['--cache', cacheUrl] : []),
  ];
  const till: Launch = (port, database, cacheUrl) => [
    ...['--import', import.meta.resolve('tsx'), join(PROJECT, 'torture/till.ts'), root, port, database],
    ...(cacheUrl ? [cacheUrl] : []),
  ];
  const proxyTo = async (target?: string): Promise<TcpProxy | undefined> => (target ? startProxy(target) : undefined);
  const start = async (launch: Launch): Promise<Service> => {
    const database = await proxyTo(kind === 'sqlite' ? undefined : backend.url);
    return Service.start(
      launch,
      backend.url,
      { database, redis: await proxyTo(redis?.url) },
      { ...backend.env, LASTUNIT_WEBHOOK_SECRET: receiver.secret },
    );
  };
  const startMany = (length: number, launch: Launch): Promise<Service[]> =>
    Promise.all(Array.from({ length }, () => start(launch)));
  const [services, tills] = await Promise.all([startMany(sizes.services, serve), startMany(sizes.tills, till)]);
  return { setup, program, backend, receiver, redis, services, tills };
}

/** Lets the cluster come to rest and the followers catch up, stops it, and checks the history against its database. */
export async function judge(
  cluster: Cluster,
  history: History,
  followers: Follower[],
  janitor: Janitor,
): Promise<Violation[]> {
  const { setup, backend, receiver, redis, services, tills } = cluster;
  const { url } = backend;
  const troubles: string[] = [];
  const expect = (what: string, ask: () => Promise<boolean>): Promise<unknown> =>
    until(what, ask, 30_000).catch((error: Error) => troubles.push(error.message));
  backend.settle?.();
  await Promise.all([...services, ...tills].map((service) => service.proveAlive()));
  await Promise.all(tills.map((till) => till.stop()));
  await Promise.all(services.slice(1).map((service) => service.stop()));
  const last = services[0] as Service;
  await expect('overdue holds to be released and the journal folded', async () => {
    return (await countRows(url, 'holds')) + (await countRows(url, 'journal')) === 0;
  });
  for (const follower of followers) await expect('a follower to catch up', () => follower.hasCaughtUp(last.url));
  await expect('the webhook to catch up', async () => receiver.events.length >= (history.feeds[0]?.length ?? 0));
  await last.stop();
  receiver.close();
  history.feeds.push(receiver.events);
  if (setup.pruning) history.archived = janitor.archived();
  if (!(await janitor.audit())) troubles.push('The last audit gave no report');
  const tables = await readTables(url);
  await Promise.all([backend.stop(), redis?.stop()]);
  troubles.push(...[...services, ...tills].flatMap((service) => service.troubles));
  return [
    ...check(history, tables, setup.layout),
    ...troubles.map((detail): Violation => ({ rule: 'service', detail })),
  ];
}
