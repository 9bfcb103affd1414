import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { handOver } from './data-dir.js';
import { atPort, freePort } from './ports.js';
import { debianProgram, pathOf } from './programs.js';
import { temporaryDir } from './reaper.js';
import { recipes } from './recipes.js';
import { type Server, startServer } from './server.js';

export const pgpoolProgram = debianProgram('Pgpool-II', 'pgpool2', 'pgpool');

export interface Pgpool extends Server {
  /** A URL of the primary behind it, with Pgpool's address in it. */
  through(url: string): string;
}

/**
 * A Pgpool-II in front of a primary. It sends every read that it may to the standby, if there is one, unless the
 * application's name is `on_primary`.
 */
export async function startPgpool(primaryUrl: string, standbyUrl?: string): Promise<Pgpool> {
  const nodes = [primaryUrl, ...(standbyUrl ? [standbyUrl] : [])].map((url) => new URL(url));
  const dir = temporaryDir('pgpool');
  writeFileSync(join(dir, 'pcp.conf'), '');
  await handOver('postgres', dir);
  const controlPort = await freePort();
  const server = await startServer(dir, (port) => {
    const settings = [
      ...["listen_addresses = '127.0.0.1'", `port = ${port}`, `socket_dir = '${dir}'`],
      ...["pcp_listen_addresses = ''", `pcp_port = ${controlPort}`, `pcp_socket_dir = '${dir}'`],
      ...[`pid_file_name = '${dir}/pid'`, `logdir = '${dir}'`, "pool_passwd = ''", 'num_init_children = 40'],
      ...["backend_clustering_mode = 'streaming_replication'", 'load_balance_mode = on', 'max_pool = 1'],
      ...[`sr_check_user = '${nodes[0]?.username}'`, 'sr_check_period = 0', 'failover_on_backend_error = off'],
      "app_name_redirect_preference_list = 'on_primary:primary'",
      ...nodes.flatMap(({ hostname, port }, node) => [
        ...[`backend_hostname${node} = '${hostname}'`, `backend_port${node} = ${port}`],
        `backend_weight${node} = ${node === nodes.length - 1 ? 1 : 0}`,
        `backend_flag${node} = '${node === 0 ? 'ALWAYS_PRIMARY|' : ''}DISALLOW_TO_FAILOVER'`,
      ]),
    ];
    writeFileSync(join(dir, 'pgpool.conf'), `${settings.join('\n')}\n`);
    return {
      command: pathOf(pgpoolProgram),
      args: ['-n', '-f', join(dir, 'pgpool.conf'), '-F', join(dir, 'pcp.conf')],
      user: recipes.postgres.user,
      // SIGKILL would leave its children behind.
      killSignal: 'SIGQUIT',
      ready: (output) => output.includes('successfully started'),
    };
  });
  const through = (url: string): string => atPort(url, server.port);
  return Object.assign(server, { through });
}
