// The ways that people use the package. Each runs a program of projects/, and throws if that goes wrong.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { temporaryDir } from '../../../test/servers/index.js';
import { Shell } from './shell.js';

/** The checkout's TypeScript is the newest. The projects have version 5, as most users do. */
const NEWEST_TSC = resolve('node_modules/.bin/tsc');
const STRICT = ['--strict', '--target', 'es2022'];
const BANNER =
  "--banner:js=import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);";

/** Not even a warning is printed. */
async function runQuietly(shell: Shell, ...args: string[]): Promise<void> {
  assert.equal(await shell.run('node', ...args), '');
}

async function esm(shell: Shell): Promise<void> {
  const flags = [...STRICT, '--module', 'nodenext', '--types', '', '--skipLibCheck', 'false', '--listFiles'];
  const files = (await shell.run(NEWEST_TSC, ...flags, 'esm.mts')).split('\n');
  const needsTypes = (path: string): boolean => /from '(pg|node:|node-zookeeper)/.test(readFileSync(path, 'utf8'));
  const ours = files.filter((path) => path.includes('/node_modules/lastunit/'));
  assert.notDeepEqual(ours, []);
  assert.deepEqual(ours.filter(needsTypes), [], 'These declarations need types that users do not get');
  await runQuietly(shell, 'esm.mjs');
}

async function nest(shell: Shell): Promise<void> {
  const flags = [...STRICT, '--experimentalDecorators', '--emitDecoratorMetadata', '--types', 'node', 'nest.ts'];
  await shell.run('tsc', ...flags, '--module', 'commonjs', '--skipLibCheck');
  await runQuietly(shell, 'nest.js');
  await shell.run('tsc', ...flags, '--module', 'node16', '--noEmit', '--skipDefaultLibCheck');
}

async function esbuild(shell: Shell): Promise<void> {
  const [service, servers] = [shell.env.SERVICE_URL as string, shell.env.SERVER_URLS?.split(' ') as string[]];
  const bundle = async (outfile: string, ...flags: string[]): Promise<string> => {
    const format = `--format=${outfile.endsWith('.mjs') ? 'esm' : 'cjs'}`;
    const common = ['--bundle', '--platform=node', '--log-level=warning', format, `--outfile=${outfile}`];
    assert.equal(await shell.run('esbuild', 'bundled.mjs', ...common, ...flags), '');
    return outfile;
  };
  // No node_modules folder can be found from here, as on a host that gets only the bundle.
  const alone = new Shell(temporaryDir('bundle'), shell.node, { SERVER_URLS: shell.env.SERVER_URLS });
  const advice = /--external:lastunit/;

  const whole = await bundle(join(alone.cwd, 'whole.cjs'));
  await runQuietly(alone, whole, ...servers, service);
  await assert.rejects(alone.run('node', whole, 'sqlite:shop.db'), advice);

  await runQuietly(alone, await bundle(join(alone.cwd, 'banner.mjs'), BANNER), ...servers, service);
  const bare = await bundle(join(alone.cwd, 'bare.mjs'));
  for (const url of [...servers, 'sqlite:shop.db']) await assert.rejects(alone.run('node', bare, url), advice);

  for (const name of ['out.cjs', 'out.mjs']) {
    // With only the native module left out, the file of SQLite's thread is still missing.
    await bundle(name, '--external:@photostructure/sqlite');
    await assert.rejects(shell.run('node', name, 'sqlite:shop.db'), advice);
    await runQuietly(shell, await bundle(name, '--external:lastunit'), 'sqlite:shop.db', ...servers, service);
  }
}

export const STACKS: Record<string, (shell: Shell) => Promise<unknown>> = {
  ESM: esm,
  CommonJS: (shell) => runQuietly(shell, 'commonjs.cjs'),
  Jest: (shell) => shell.run('jest', `--cacheDirectory=${temporaryDir('jest')}`),
  NestJS: nest,
  esbuild,
};
