import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { atPort, portAnswers } from './ports.js';
import { findOnPath } from './programs.js';
import { temporaryDir } from './reaper.js';
import { type Server, startServer } from './server.js';

/** Neither Debian nor conda-forge packages it, so its tests run only where it is on the PATH. */
export const proxysqlPath = findOnPath('proxysql');

export interface ProxySql extends Server {
  /** A URL of the primary behind it, with ProxySQL's address in it. */
  through(url: string): string;
}

/** The usual rules: a client may ask for a variable and still share its connection, and plain reads go to a replica. */
const RULES = [
  'match_digest="^SELECT @@", multiplex=2',
  'match_digest="^SELECT.*FOR UPDATE$", destination_hostgroup=0, apply=1',
  'match_digest="^SELECT", destination_hostgroup=1, apply=1',
];

/** A ProxySQL in front of a primary and its replica, for `root` with no password. */
export async function startProxySql(primaryUrl: string, replicaUrl: string): Promise<ProxySql> {
  const dir = temporaryDir('proxysql');
  const servers = [primaryUrl, replicaUrl].map(
    (url, group) => `{ address="127.0.0.1", port=${new URL(url).port}, hostgroup=${group} }`,
  );
  const server = await startServer(dir, (port) => {
    const settings = [
      `datadir="${dir}"`,
      `admin_variables={ mysql_ifaces="${dir}/admin" }`,
      `mysql_variables={ threads=1; interfaces="127.0.0.1:${port}"; have_ssl=false }`,
      `mysql_servers=(${servers.join()})`,
      'mysql_users=({ username="root", password="", default_hostgroup=0 })',
      `mysql_query_rules=(${RULES.map((rule, at) => `{ rule_id=${at + 1}, active=1, ${rule} }`).join()})`,
    ];
    writeFileSync(join(dir, 'proxysql.cnf'), settings.join('\n'));
    return {
      command: proxysqlPath as string,
      args: ['--foreground', '--exit-on-error', '--no-monitor', '--no-version-check', '--config', 'proxysql.cnf'],
      ready: () => portAnswers(port),
    };
  });
  return Object.assign(server, { through: (url: string): string => atPort(url, server.port) });
}
