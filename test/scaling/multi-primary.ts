// Clusters in which every node takes writes. A lock holds on its own node only, and rivals meet when they commit.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  canRun,
  type DatabaseServer,
  debianProgram,
  freePort,
  pathOf,
  runSql,
  serverKinds,
  startDatabase,
  until,
} from '../servers/index.js';

export const galeraProgram = debianProgram('Galera', 'galera-4', '/usr/lib/galera/libgalera_smm.so');

/** The kinds of database that this run can start a cluster of. */
export const clusterKinds = () =>
  serverKinds.filter((kind) => kind === 'mysql' || (kind === 'mariadb' && canRun('Galera', galeraProgram))) as (
    | 'mariadb'
    | 'mysql'
  )[];

/** Starts a node that speaks to its peers at `address`. Without `first`, it founds the cluster. */
type StartNode = (
  cluster: string,
  address: string,
  more: string[],
  first?: { url: string; address: string },
) => Promise<DatabaseServer>;

const hasRow = (url: string, query: string) => until(query, async () => (await runSql(url, query)).length > 0);

/** The node claims the cluster's present state, which is still empty, so that nothing has to be copied to it. */
const startGaleraNode: StartNode = async (cluster, address, more, first) => {
  const [last] = first ? await runSql(first.url, "SHOW STATUS LIKE 'wsrep_last_committed'") : [];
  const state = `version: 2.1\nuuid: ${cluster}\nseqno: ${last?.Value ?? 0}\nsafe_to_bootstrap: 1\n`;
  const options = `gmcast.listen_addr=tcp://${address};ist.recv_addr=127.0.0.1:${await freePort()};gcache.size=32M`;
  const node = await startDatabase('mariadb', {
    args: [
      ...['--wsrep-on=ON', `--wsrep-provider=${pathOf(galeraProgram)}`, `--wsrep-provider-options=${options}`],
      ...[`--wsrep-cluster-address=gcomm://${first?.address ?? ''}`, `--wsrep-node-address=${address}`],
      ...['--wsrep-sst-method=skip', '--binlog-format=ROW', '--innodb-autoinc-lock-mode=2'],
      ...more,
    ],
    prepare: ({ dataDir }) => writeFile(join(dataDir, 'grastate.dat'), state),
  });
  await hasRow(node.url, "SHOW STATUS WHERE variable_name = 'wsrep_local_state_comment' AND value = 'Synced'");
  // With `skip`, a node that was cut off never rejoins. A running node cannot use rsync, so it asks only for what it missed.
  await runSql(node.url, "SET GLOBAL wsrep_sst_method = 'rsync'");
  return node;
};

const startGroupNode: StartNode = async (cluster, address, more, first) => {
  const group = [
    ...[`group-name=${cluster}`, `local-address=${address}`, `group-seeds=${first?.address ?? address}`],
    ...['start-on-boot=OFF', 'single-primary-mode=OFF', 'enforce-update-everywhere-checks=ON'],
    ...['ip-allowlist=127.0.0.1', `bootstrap-group=${first ? 'OFF' : 'ON'}`, 'member-expel-timeout=0'],
  ];
  const node = await startDatabase('mysql', {
    args: [
      ...[`--server-id=${address.split(':')[1]}`, '--log-bin=binlog', '--relay-log=relay', '--report-host=127.0.0.1'],
      ...['--gtid-mode=ON', '--enforce-gtid-consistency', '--plugin-load-add=group_replication.so'],
      ...group.map((setting) => `--loose-group-replication-${setting}`),
      ...more,
    ],
  });
  await runSql(node.url, "START GROUP_REPLICATION USER = 'root'", 'SET GLOBAL group_replication_bootstrap_group = OFF');
  if (first) await runSql(first.url, `SET GLOBAL group_replication_group_seeds = '${address}'`);
  const members = 'performance_schema.replication_group_members';
  await hasRow(node.url, `SELECT 1 FROM ${members} WHERE member_id = @@server_uuid AND member_state = 'ONLINE'`);
  return node;
};

export type MultiPrimary = Awaited<ReturnType<typeof startMultiPrimary>>;

/** Galera on MariaDB, and Group Replication on MySQL. `argsOf` gives a node's own settings, by its index. */
export async function startMultiPrimary(
  kind: 'mariadb' | 'mysql',
  count: number,
  argsOf: (index: number) => string[] = () => [],
) {
  const startNode = kind === 'mariadb' ? startGaleraNode : startGroupNode;
  const freeAddress = async (): Promise<string> => `127.0.0.1:${await freePort()}`;
  const [cluster, address] = [randomUUID(), await freeAddress()];
  const first = await startNode(cluster, address, argsOf(0));
  const nodes = [first];
  while (nodes.length < count)
    nodes.push(await startNode(cluster, await freeAddress(), argsOf(nodes.length), { url: first.url, address }));
  return {
    nodes,
    /** A new database's URL on each node. */
    async createDatabase(): Promise<string[]> {
      const { url } = await first.createDatabase();
      const urls = nodes.map(({ port }) => url.replace(`:${first.port}/`, `:${port}/`));
      for (const each of urls) await hasRow(each, 'SELECT 1');
      return urls;
    },
    kill: () => Promise.all(nodes.map((node) => node.kill())),
  };
}
