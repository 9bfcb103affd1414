import { type RedisServer, type TcpProxy, until } from '../test/servers/index.js';
import { Caller } from './caller.js';
import type { Violation } from './checker/evidence.js';
import type { Command } from './checker/history.js';
import { countRows, FOLD_SEARCH } from './checker/tables.js';
import { judge, startCluster } from './cluster.js';
import { tellRedis, trap } from './faults.js';
import { Follower } from './follower.js';
import { Janitor } from './janitor.js';
import type { Service } from './service.js';

const ITEM = { sku: 'ticket', location: '' };
/** Enough sales at once to put an item in the cache tier. */
const WARM_SALES = 200;
const WAIT_MS = 30_000;

const sale = (id: string, quantity: number): Command => ({ type: 'deduct', id, lines: [{ ...ITEM, quantity }] });

/**
 * Redis comes back from a snapshot that predates the sale of the last units, and one more is asked for.
 * Random faults miss this, since a fold ends the epoch sooner than Redis restarts. Here the fold is held back.
 */
export async function runOldSnapshot(root: string): Promise<Violation[]> {
  const cluster = await startCluster({ kind: 'mariadb', cache: true }, root, { services: 2, tills: 0 });
  const redis = cluster.redis as RedisServer;
  const [service, rival] = cluster.services as [Service, Service];
  const links = cluster.services.map((each) => each.links.database as TcpProxy);
  const caller = new Caller(WAIT_MS);
  const send = (...commands: Command[]): Promise<unknown> => caller.send(service.url, commands);

  await send({ type: 'adjust', id: 'opening', lines: [{ ...ITEM, delta: WARM_SALES + 12 }] });
  for (const link of links) {
    if (!(await trap(link, FOLD_SEARCH, 'freezeBefore', WAIT_MS))) throw new Error(`No query matched ${FOLD_SEARCH}`);
  }
  // An item enters the tier only once a second process has sold it too.
  await send(sale('first', 1));
  await caller.send(rival.url, [sale('second', 1)]);
  await send(...Array.from({ length: WARM_SALES }, (_, index) => sale(`warm-${index}`, 1)));
  await tellRedis(redis, 'SAVE');
  // The journal's key stops a second sale from starting at the same number, so these leave a number between theirs.
  await send(sale('two', 2));
  await send(sale('the-rest', 8));
  await redis.kill();
  await redis.restart();
  const clients = async (): Promise<string> => String(await tellRedis(redis, 'INFO', 'clients'));
  await until('the services to reach Redis again', async () => /connected_clients:3\b/.test(await clients()));
  if ((await countRows(cluster.backend.url, 'journal')) !== 2)
    throw new Error('The last sales are not waiting in the journal');
  await send(sale('one-too-many', 1));
  for (const link of links) link.thaw();
  return judge(
    cluster,
    caller.history,
    [new Follower(caller)],
    new Janitor(cluster.program, cluster.backend, caller.history),
  );
}
