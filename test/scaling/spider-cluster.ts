import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { debianProgram, runSql, startDatabase, startProxy } from '../servers/index.js';
import { withoutUpkeep } from './upkeep-proxy.js';

export const spiderProgram = debianProgram('Spider', 'mariadb-plugin-spider', '/usr/lib/mysql/plugin/ha_spider.so');

/** The settings that docs/scaling.md asks for. */
const HEAD = ['--plugin-load-add=ha_spider', '--spider-internal-xa=1'];
const NODE = ['--innodb-lock-wait-timeout=1'];

export const migrate = (...args: string[]) =>
  promisify(execFile)(process.execPath, ['dist/cli/main.js', 'migrate', ...args]);

export const shardFlags = (urls: readonly string[]) => urls.flatMap((url) => ['--shard', url]);

/** An application's table, spread over the nodes by `id`. One on the head itself would commit apart from them. */
export async function createSpread({ url, shards }: { url: string; shards: string[] }, name: string, columns: string) {
  for (const shard of shards) await runSql(shard, `CREATE TABLE ${name} ${columns}`);
  const names = shards.map((shard) => `'${new URL(shard).pathname.slice(1)}'`);
  const servers = await runSql(url, `SELECT Server_name AS server FROM mysql.servers WHERE Db IN (${names})`);
  const partitions = servers.map(({ server }, index) => `PARTITION p${index} COMMENT = 'srv "${server}"'`);
  const spread = `COMMENT='wrapper "mysql", table "${name}"' PARTITION BY KEY (id) (${partitions})`;
  await runSql(url, `CREATE TABLE ${name} ${columns} ENGINE=Spider ${spread}`);
}

export type SpiderCluster = Awaited<ReturnType<typeof startSpider>>;

/** A head and two data nodes. Spider tells nodes apart by host, so the second also listens on 127.0.0.2. */
export async function startSpider(start = startDatabase) {
  const [head, ...nodes] = await Promise.all([
    start('mariadb', { args: HEAD }),
    start('mariadb', { args: NODE }),
    start('mariadb', { args: [...NODE, '--bind-address=127.0.0.1,127.0.0.2'] }),
  ]);
  const emptyDatabases = async () => {
    const [{ url }, first, second] = await Promise.all([
      head.createDatabase(),
      nodes[0].createDatabase(),
      nodes[1].createDatabase(),
    ]);
    return { url, shards: [first.url, second.url.replace('127.0.0.1', '127.0.0.2')], drop: async () => {} };
  };
  return {
    head,
    nodes,
    emptyDatabases,
    async createDatabase() {
      const database = await emptyDatabases();
      await migrate('--db', database.url, ...shardFlags(database.shards));
      return database;
    },
    /** A database whose head reaches the first node through `toNode`. On `toHead`, no background work is answered. */
    async behindProxies(migrateWith: (...args: string[]) => Promise<unknown> = migrate) {
      const { url, shards } = await emptyDatabases();
      const [first, second] = shards as [string, string];
      const toNode = await startProxy(first);
      await migrateWith('--db', url, ...shardFlags([toNode.url, second]));
      const toHead = await withoutUpkeep(url);
      async function close(...clients: { close(): Promise<unknown> }[]): Promise<void> {
        toNode.thaw();
        toHead.release();
        await Promise.all(clients.map((client) => client.close()));
        await Promise.all([toHead.close(), toNode.close()]);
      }
      return { url, shards, toNode, toHead, close };
    },
    kill: () => Promise.all([head, ...nodes].map((server) => server.kill())),
  };
}
