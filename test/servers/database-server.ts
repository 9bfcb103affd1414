import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { copyFreshDataDir, handOver } from './data-dir.js';
import { pathOf } from './programs.js';
import { temporaryDir } from './reaper.js';
import { newerRecipes, recipes, type ServerKind } from './recipes.js';
import { type Server, startServer } from './server.js';
import { runSql } from './sql-client.js';
import { until } from './until.js';

export interface TestDatabase {
  url: string;
  drop(): Promise<void>;
}

export interface DatabaseServerOptions {
  /** They come after the defaults, and so override them. The server runs in `dir`, so paths may be relative to it. */
  args?: readonly string[];
  env?: NodeJS.ProcessEnv;
  /** MariaDB 11.4 or MySQL 9, in place of 10.11 or 8.4. */
  newer?: boolean;
  /** Runs before the first start: to write certificates, or to replace the data with a base backup. */
  prepare?(paths: { dir: string; dataDir: string }): unknown;
}

export interface DatabaseServer extends Server {
  kind: ServerKind;
  /** The superuser, who has no password, in the server's own database. */
  url: string;
  dataDir: string;
  createDatabase(name?: string): Promise<TestDatabase>;
}

/** A private, fully durable server on a free loopback port. */
export async function startDatabase(kind: ServerKind, options: DatabaseServerOptions = {}): Promise<DatabaseServer> {
  const recipe = (options.newer && newerRecipes[kind]) || recipes[kind];
  const { program, user, stopSignal, killSignal } = recipe;
  const dir = temporaryDir(kind);
  const dataDir = join(dir, 'data');
  await copyFreshDataDir(kind, dataDir, recipe);
  await options.prepare?.({ dir, dataDir });
  await handOver(kind, dir);
  const server = await startServer(dir, (port) => ({
    command: pathOf(program),
    args: [...recipe.args(dir, dataDir, port), ...(options.args ?? [])],
    env: options.env,
    user,
    stopSignal,
    killSignal,
    // The log, unlike a login, also tells of a server that demands TLS or a password.
    ready: (output) => /ready for connections|ready to accept (read.only )?connections/.test(output),
  }));
  const url = recipe.url(server.port);
  return Object.assign(server, { kind, url, dataDir, createDatabase: (name?: string) => createOn(url, name) });
}

/** PostgreSQL's backends are processes of their own. Their parent is stopped first, so that the list stays true. */
export async function killDatabase(server: DatabaseServer): Promise<void> {
  process.kill(server.pid, 'SIGSTOP');
  const children = server.kind === 'postgres' && (await promisify(execFile)('pgrep', ['-P', String(server.pid)]));
  const pids = children ? (children.stdout.match(/\d+/g) ?? []).map(Number) : [];
  for (const pid of [...pids, server.pid]) process.kill(pid, 'SIGKILL');
  await server.exited();
}

export async function crashDatabase(server: DatabaseServer, whileDown?: () => Promise<void>): Promise<boolean> {
  await killDatabase(server);
  await whileDown?.();
  return until('the database to start again', () => server.restart().then(() => true), 180_000);
}

export async function createOn(
  serverUrl: string,
  name = `lastunit_test_${randomBytes(6).toString('hex')}`,
): Promise<TestDatabase> {
  await runSql(serverUrl, `CREATE DATABASE ${name}`);
  const url = new URL(serverUrl);
  url.pathname = name;
  const drop = async (): Promise<void> => {
    if (url.protocol.startsWith('postgres')) await runSql(serverUrl, `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`);
    else await runSql(serverUrl, 'SET lock_wait_timeout = 60', `DROP DATABASE IF EXISTS ${name}`);
  };
  return { url: url.href, drop };
}

export function createSqlite(): TestDatabase {
  const dir = temporaryDir('sqlite');
  return { url: `sqlite:${join(dir, 'test.db')}`, drop: () => rm(dir, { recursive: true, force: true }) };
}
