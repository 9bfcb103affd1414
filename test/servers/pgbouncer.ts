import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { handOver } from './data-dir.js';
import type { TestDatabase } from './database-server.js';
import { createDatabase } from './databases.js';
import { atPort } from './ports.js';
import { debianProgram, pathOf } from './programs.js';
import { temporaryDir } from './reaper.js';
import { recipes } from './recipes.js';
import { type Server, startServer } from './server.js';
import { sharedUrl } from './shared-servers.js';

export const pgbouncerProgram = debianProgram('PgBouncer', 'pgbouncer', 'pgbouncer');

export interface PgBouncer extends Server {
  /** A URL of the server behind it, with the pooler's address in it. */
  through(url: string): string;
  /** A new database on the server that the run shares. */
  createDatabase(): Promise<TestDatabase & { directUrl: string }>;
}

/**
 * A PgBouncer in transaction mode, in front of `serverUrl` or of the server that the run shares. It takes its server
 * connections by turns, so that whatever counts on keeping one fails soon.
 */
export async function startPgBouncer(options: { serverUrl?: string; poolSize?: number } = {}): Promise<PgBouncer> {
  const target = new URL(options.serverUrl ?? (await sharedUrl('postgres')));
  const dir = temporaryDir('pgbouncer');
  writeFileSync(join(dir, 'users'), `"${target.username}" "${decodeURIComponent(target.password)}"\n`);
  await handOver('postgres', dir);
  const server = await startServer(dir, (port) => {
    const settings = [
      ...['[databases]', `* = host=${target.hostname} port=${target.port || 5432}`, '[pgbouncer]'],
      ...['listen_addr = 127.0.0.1', `listen_port = ${port}`, 'unix_socket_dir =', 'auth_type = trust'],
      ...['auth_file = users', 'pool_mode = transaction', 'server_round_robin = 1', 'max_client_conn = 500'],
      ...[`default_pool_size = ${options.poolSize ?? 20}`, 'log_connections = 0', 'log_disconnections = 0'],
    ];
    writeFileSync(join(dir, 'pgbouncer.ini'), settings.join('\n'));
    return {
      command: pathOf(pgbouncerProgram),
      args: ['pgbouncer.ini'],
      user: recipes.postgres.user,
      ready: (output) => output.includes('process up'),
    };
  });
  const through = (url: string): string => atPort(url, server.port);
  return Object.assign(server, {
    through,
    async createDatabase() {
      const { url, drop } = await createDatabase('postgres');
      return { url: through(url), directUrl: url, drop };
    },
  });
}
