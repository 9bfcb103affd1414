import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const run = promisify(execFile);
const CHECKOUT = fileURLToPath(new URL('../../', import.meta.url));
// The cache is inside the checkout, so Node and npm find the checkout's packages from there.
const CACHE = join(CHECKOUT, '.cache/releases');
const builds = new Map<string, Promise<string>>();

/**
 * The directory of a built checkout of an earlier commit, by default the last release.
 * Its library is `dist/index.js` and its command is `dist/cli/main.js`. Treat it as read-only.
 */
export function releaseBuild(commit = '394b163'): Promise<string> {
  const build = builds.get(commit) ?? findOrBuild(commit);
  builds.set(commit, build);
  return build;
}

async function findOrBuild(commit: string): Promise<string> {
  const hash = await hashOf(commit);
  const path = join(CACHE, hash.slice(0, 12));
  if (existsSync(path)) return path;

  // Only a finished build gets the final name, so no other process ever sees half of one.
  await mkdir(CACHE, { recursive: true });
  const cwd = await mkdtemp(`${path}-staging-`);
  try {
    await run('git', ['archive', '--output', join(cwd, 'source.tar'), hash], { cwd: CHECKOUT });
    await run('tar', ['-xf', 'source.tar'], { cwd });
    await rm(join(cwd, 'source.tar'));
    if (!hasSamePackages(cwd)) await npm(cwd, 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
    await npm(cwd, 'run', 'build');
    // Another process may have got there first.
    await rename(cwd, path).catch((error: unknown) => existsSync(path) || Promise.reject(error));
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
  return path;
}

async function hashOf(commit: string): Promise<string> {
  const verify = ['rev-parse', '--verify', '--end-of-options', `${commit}^{commit}`];
  const { stdout } = await run('git', verify, { cwd: CHECKOUT }).catch((cause: unknown) => {
    throw new Error(`This clone has no commit ${commit}. If it is shallow, run "git fetch --unshallow"`, { cause });
  });
  return stdout.trim();
}

/** Whether this checkout has installed each of the release's own dependencies at the version that the release locked. */
function hasSamePackages(release: string): boolean {
  const read = (path: string) => JSON.parse(readFileSync(path, 'utf8'));
  const { packages } = read(join(release, 'package-lock.json'));
  return Object.keys(packages[''].dependencies).every((name) => {
    const installed = join(CHECKOUT, 'node_modules', name, 'package.json');
    return existsSync(installed) && read(installed).version === packages[`node_modules/${name}`].version;
  });
}

async function npm(cwd: string, ...args: string[]): Promise<void> {
  await run('npm', args, { cwd }).catch(({ stdout, stderr }) => {
    throw new Error(`"npm ${args.join(' ')}" failed for the release:\n${stdout}${stderr}`);
  });
}
