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
import { startShards } from './backends/shards.js';
import { startPooled, startSingle } from './backends/single.js';
import { startWithStandby } from './backends/standby.js';
import { check } from './checker/check.js';
import type { Violation } from './checker/evidence.js';
import type { History } from './checker/history.js';
import { countRows, ORDERS, readTables } from './checker/tables.js';
import type { Follower } from './follower.js';
import { type Launch, Service } from './service.js';

export const PROJECT = fileURLToPath(new URL('..', import.meta.url));

export interface Setup {
  kind: DatabaseKind;
  cache: boolean;
  /** In place of one server that is reached directly. */
  layout?: 'pgbouncer' | 'standby' | 'shards';
}

export const nameOf = ({ kind, cache, layout }: Setup): string =>
  [kind, layout, cache && 'redis'].filter(Boolean).join('+');

/** Services, their database and their Redis, all private to this run and on loopback. */
export interface Cluster {
  backend: Backend;
  redis?: RedisServer;
  services: Service[];
  /** The applications that use `within`. */
  tills: Service[];
}

/** `root` holds the build that the services and the tills run. */
export async function startCluster(
  { kind, cache, layout }: Setup,
  root: string,
  sizes: { services: number; tills: number },
): Promise<Cluster> {
  const program = join(root, 'dist/cli/main.js');
  const layouts = { pgbouncer: startPooled, standby: startWithStandby, shards: () => startShards(program) };
  const backend = await (layout ? layouts[layout]() : startSingle(kind));
  const columns = '(id VARCHAR(64) PRIMARY KEY)';
  await (backend.createTable?.(ORDERS, columns) ?? runSql(backend.url, `CREATE TABLE ${ORDERS} ${columns}`));
  const redis = cache ? await startRedis() : undefined;

  const serve: Launch = (port, database, cacheUrl) => [
    ...[program, 'serve', '--port', port, '--deadline-ms', '2000', '--db', database],
    ...(cacheUrl ? ['--cache', cacheUrl] : []),
  ];
  const till: Launch = (port, database, cacheUrl) => [
    ...['--import', import.meta.resolve('tsx'), join(PROJECT, 'torture/till.ts'), root, port, database],
    ...(cacheUrl ? [cacheUrl] : []),
  ];
  const proxyTo = async (target?: string): Promise<TcpProxy | undefined> => (target ? startProxy(target) : undefined);
  const start = async (launch: Launch): Promise<Service> => {
    const database = await proxyTo(kind === 'sqlite' ? undefined : backend.url);
    return Service.start(launch, backend.url, { database, redis: await proxyTo(redis?.url) });
  };
  const startMany = (length: number, launch: Launch): Promise<Service[]> =>
    Promise.all(Array.from({ length }, () => start(launch)));
  const [services, tills] = await Promise.all([startMany(sizes.services, serve), startMany(sizes.tills, till)]);
  return { backend, redis, services, tills };
}

/** Lets the cluster come to rest and the followers catch up, stops it, and checks the history against its database. */
export async function judge(cluster: Cluster, history: History, followers: Follower[]): Promise<Violation[]> {
  const { backend, redis, services, tills } = cluster;
  const { url } = backend;
  const troubles: string[] = [];
  const expect = (what: string, ask: () => Promise<boolean>): Promise<unknown> =>
    until(what, ask, 30_000).catch((error: Error) => troubles.push(error.message));
  await Promise.all([...services, ...tills].map((service) => service.proveAlive()));
  await Promise.all(tills.map((till) => till.stop()));
  await Promise.all(services.slice(1).map((service) => service.stop()));
  const last = services[0] as Service;
  await expect('overdue holds to be released and the journal folded', async () => {
    return (await countRows(url, 'holds')) + (await countRows(url, 'journal')) === 0;
  });
  for (const follower of followers) await expect('a follower to catch up', () => follower.hasCaughtUp(last.url));
  await last.stop();
  const tables = await readTables(url);
  await Promise.all([backend.stop(), redis?.stop()]);
  troubles.push(...[...services, ...tills].flatMap((service) => service.troubles));
  return [...check(history, tables), ...troubles.map((detail): Violation => ({ rule: 'service', detail }))];
}
