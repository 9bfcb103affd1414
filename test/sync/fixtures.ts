import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import example from '../../examples/routes/sync.config.js';
import { releaseBuild, runSql, type ServerKind, startDatabase, startProcess, temporaryDir } from '../servers/index.js';

const pathTo = (relative: string) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));
const statementsIn = (name: string) =>
  readFileSync(pathTo(`examples/routes/${name}`), 'utf8')
    .replace(/^--.*$/gm, '')
    .split(';')
    .filter((text) => text.trim());

export const CLI = pathTo('dist/cli/main.js');
export const releasedCli = async (commit?: string) => join(await releaseBuild(commit), 'dist/cli/main.js');
export const EXAMPLE = pathTo('examples/routes/sync.config.js');
export const ROUTING = statementsIn('routing.sql');
export const OUTBOUND = statementsIn('outbound.sql');

export const uniqueName = () => `n${randomBytes(5).toString('hex')}`;
export const slot = (hour: number) => `${String(hour).padStart(2, '0')}:00-${String(hour + 1).padStart(2, '0')}:00`;

/** An order on the route R1, in the slot of its id. */
export const insertOrder = (id: number) => `INSERT INTO t_route_order VALUES (${id}, 'R1', '${slot(id)}')`;

/** The example's config, for another target. */
export const routesConfig = (url: string, more: object = {}): any => ({
  ...example,
  source: undefined,
  kafka: undefined,
  target: { ...example.target, url },
  ...more,
});

export const BINLOG = ['--log-bin=binlog', '--server-id=1', '--binlog-format=ROW', '--binlog-row-metadata=FULL'];
const LOGICAL = ['--wal_level=logical', '--max_replication_slots=40', '--max_wal_senders=40'];

export const startSource = (kind: ServerKind, args: string[] = [], newer = false) =>
  startDatabase(kind, { args: [...(kind === 'postgres' ? LOGICAL : BINLOG), ...args], newer });

export const BINLOG_SERVERS = [
  { name: 'MariaDB 10.11', kind: 'mariadb', newer: false },
  { name: 'MariaDB 11.4', kind: 'mariadb', newer: true },
  { name: 'MySQL 8.4', kind: 'mysql', newer: false },
  { name: 'MySQL 9', kind: 'mysql', newer: true },
] as const;

/** The example's tables, in PostgreSQL's words. */
export const ROUTING_ON_POSTGRES = [
  'CREATE TABLE t_route (route_no VARCHAR(32) PRIMARY KEY, route_name TEXT NOT NULL)',
  'CREATE TABLE t_route_order (id BIGINT PRIMARY KEY, route_no VARCHAR(32) NOT NULL, route_time VARCHAR(11) NOT NULL)',
];

export const routingOn = (kind: ServerKind) => (kind === 'postgres' ? ROUTING_ON_POSTGRES : ROUTING);

export const rowsOf = async (url: string, text: string): Promise<any[]> =>
  (await runSql(url, text)).map((row) => ({ ...row }));

const byRoute = (rows: any[]) =>
  Object.fromEntries(rows.map((row) => [row.route_no, `${row.route_name} ${row.route_times}`]));

export const routesIn = async (url: string) => byRoute(await rowsOf(url, 'SELECT * FROM t_route_info'));

/** What the target should hold, by the source database's own reckoning. */
export const routesBySql = async (url: string) =>
  byRoute(
    await rowsOf(
      url,
      // The orders have no index on their route, so they are grouped before the join.
      `SELECT route_no, route_name, COALESCE(times, '') AS route_times FROM t_route LEFT JOIN (
        SELECT route_no, ${url.startsWith('postgres') ? "STRING_AGG(DISTINCT route_time, ','" : 'GROUP_CONCAT(DISTINCT route_time'} ORDER BY route_time) AS times
        FROM t_route_order GROUP BY route_no) AS grouped USING (route_no)`,
    ),
  );

/** A Debezium event without a schema. */
export function event(table: string, pos: number, before: object | null, after: object | null, source: object = {}) {
  const op = after ? (before ? 'u' : 'c') : 'd';
  return JSON.stringify({ before, after, op, source: { table, file: 'binlog.000001', pos, row: 0, ...source } });
}

export const route = (pos: number, route_no: string, route_name = 'North') =>
  event('t_route', pos, null, { route_no, route_name });
export const order = (pos: number, id: number, route_no: string, hour: number) =>
  event('t_route_order', pos, null, { id, route_no, route_time: slot(hour) });
export const orderGone = (pos: number, id: number) => event('t_route_order', pos, { id }, null);

let folder: string | undefined;

export function fileWith(content: string | Buffer | string[], extension = 'jsonl') {
  folder ??= temporaryDir('sync');
  const path = join(folder, `${uniqueName()}.${extension}`);
  writeFileSync(path, Array.isArray(content) ? content.join('\n') : content);
  return path;
}

/** A config as a module. Its `derive` must use nothing from outside itself. */
export const configFile = ({ derive, ...rest }: any) =>
  fileWith(`export default { ...${JSON.stringify(rest)}, derive: ${derive} };`, 'mjs');

export function recordingLog() {
  const lines: string[] = [];
  const record = (fields: object, message: string) => void lines.push(`${message} ${JSON.stringify(fields)}`);
  return { info: record, warn: record, text: () => lines.join('\n') };
}

export function cli(
  args: string[],
  env: object = {},
  program = CLI,
): Promise<{ status: number; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [program, 'sync', ...args],
      { env: { ...process.env, ...env } },
      (error, stdout, stderr) => resolve({ status: Number(error?.code ?? 0), stdout, stderr }),
    );
  });
}

export const startCli = (args: string[], ready: RegExp, env: NodeJS.ProcessEnv = {}, program = CLI) =>
  startProcess({
    command: process.execPath,
    args: [program, 'sync', ...args],
    env,
    ready: (output) => ready.test(output),
  });
