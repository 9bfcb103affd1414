import { startMultiPrimary } from '../../test/scaling/multi-primary.js';
import { type DatabaseServer, killDatabase, runSql, until } from '../../test/servers/index.js';
import { fault } from '../faults.js';
import { startAddress } from './address.js';
import type { Backend } from './backend.js';

/** The setting that docs/scaling.md asks for, so that the till's and the checker's connections read as lastunit's do. */
const CATCH_UP = {
  mariadb: 'SET GLOBAL wsrep_sync_wait = 1',
  mysql: "SET GLOBAL group_replication_consistency = 'BEFORE'",
};

const MEMBERS = {
  mariadb: "SHOW STATUS LIKE 'wsrep_cluster_size'",
  mysql:
    "SELECT COUNT(*) AS Value FROM performance_schema.replication_group_members WHERE member_state <> 'RECOVERING'",
};
const REJOIN_MS = 120_000;

/** Three nodes that all take writes, behind an address that gives each connection to the next. */
export async function startEveryNodeWriting(kind: 'mariadb' | 'mysql'): Promise<Backend> {
  const cluster = await startMultiPrimary(kind, 3);
  const [url] = await cluster.createDatabase();
  for (const node of cluster.nodes) await runSql(node.url, CATCH_UP[kind]);
  const address = await startAddress(url as string);
  let alive = cluster.nodes;
  address.moveTo(...alive.map(({ port }) => port));
  let hasRejoined = false;
  const crash = fault('SIGKILL of a cluster node', 1, async (random) => {
    // Two nodes cannot spare another, so this is the last fault.
    if (alive.length < 3 || !hasRejoined) return false;
    const node = random.pick(alive);
    alive = alive.filter((other) => other !== node);
    await killDatabase(node);
    address.moveTo(...alive.map(({ port }) => port));
    return true;
  });
  // The address goes on sending connections to it, as a balancer does that checks only the port.
  const cutOff = fault('SIGSTOP of a cluster node until it is expelled', 1, async (random) => {
    if (alive.length < 3) return false;
    const node = random.pick(alive);
    const other = alive.find((each) => each !== node) as DatabaseServer;
    const hasMembers = ({ url }: DatabaseServer, count: number): Promise<unknown> =>
      until(`${count} members`, async () => Number((await runSql(url, MEMBERS[kind]))[0]?.Value) === count, REJOIN_MS);
    process.kill(node.pid, 'SIGSTOP');
    await hasMembers(other, 2).finally(() => process.kill(node.pid, 'SIGCONT'));
    await hasMembers(other, 3);
    await until('the node to catch up', () => runSql(node.url, 'SELECT 1 FROM mysql.user'), REJOIN_MS);
    hasRejoined = true;
    return true;
  });
  return {
    url: address.url,
    faults: [crash, cutOff],
    async stop() {
      address.close();
      await cluster.kill();
    },
  };
}
