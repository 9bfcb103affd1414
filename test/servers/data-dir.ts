import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { pathOf } from './programs.js';
import { temporaryDir } from './reaper.js';
import { type Recipe, recipes, type ServerKind } from './recipes.js';

const run = promisify(execFile);
const CACHE = fileURLToPath(new URL('../../.cache/servers', import.meta.url));
const templates = new Map<Recipe, Promise<string>>();

/** Gives a folder to the user whom the server runs as. */
export async function handOver(kind: ServerKind, dir: string): Promise<void> {
  const { user } = recipes[kind];
  if (user) await run('chown', ['-R', `${user.uid}:${user.gid}`, dir]);
}

/** Copying an initialised data directory takes a fraction of the time that making one does. */
export async function copyFreshDataDir(kind: ServerKind, dataDir: string, recipe = recipes[kind]): Promise<void> {
  const made = templates.get(recipe) ?? template(kind, recipe);
  templates.set(recipe, made);
  await run('cp', ['-Rp', await made, dataDir]);
}

async function template(kind: ServerKind, { program, initialise, user }: Recipe): Promise<string> {
  const server = pathOf(program);
  const { stdout: version } = await run(server, ['--version']);
  const key = createHash('sha256').update([version, process.getuid?.(), ...initialise(server, 'data')].join());
  const path = join(CACHE, `${kind}-${key.digest('hex').slice(0, 12)}`);
  if (existsSync(path)) return path;

  const dir = temporaryDir(kind);
  await handOver(kind, dir);
  const [command, ...args] = initialise(server, join(dir, 'data'));
  await run(command, args, { cwd: dir, ...user });
  // MySQL's server UUID, which a replica must not share with its source.
  await rm(join(dir, 'data/auto.cnf'), { force: true });

  await mkdir(CACHE, { recursive: true });
  const staging = await mkdtemp(`${path}-staging-`);
  await run('mv', [join(dir, 'data'), staging]);
  await rename(join(staging, 'data'), path).catch((error: unknown) => {
    // Another process may have got there first.
    if (!existsSync(path)) throw error;
  });
  await rm(staging, { recursive: true });
  return path;
}
