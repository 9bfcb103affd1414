import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathOf, startDatabase, startProcess, temporaryDir } from '../../../test/servers/index.js';
import { newestNode, oldestNode } from '../../../test/servers/node.js';
import { Shell } from './shell.js';
import { STACKS } from './stacks.js';

const PROJECTS = resolve('.ci/checks/packaging/projects');
const work = temporaryDir('packaging');
const [oldest, newest] = [pathOf(oldestNode), pathOf(newestNode)];

/** Reports a failure and goes on, so that one run tells of every stack. */
async function step(name: string, run: () => Promise<unknown>): Promise<void> {
  try {
    await run();
    console.log(`Packaging: ${name} passed`);
  } catch (error) {
    console.error(`Packaging: ${name} FAILED\n${(error as Error).message.slice(-6000)}`);
    process.exitCode = 1;
  }
}

/** A clone has no stale files in dist/, and packing it does not rebuild the dist/ that other checks are running. */
async function pack(clone: string): Promise<string> {
  await new Shell(process.cwd(), process.execPath).run('git', 'clone', '-q', '.', clone);
  symlinkSync(resolve('node_modules'), join(clone, 'node_modules'));
  await new Shell(clone, process.execPath).run('npm', 'pack', '--pack-destination', work);
  return join(work, readdirSync(work).find((name) => name.endsWith('.tgz')) as string);
}

/** Jest, NestJS and the rest are installed once, and apart, so that they cannot stand in for a missing dependency. */
async function installTools(): Promise<Shell> {
  const tools = new Shell(join(work, 'tools'), process.execPath);
  cpSync(PROJECTS, tools.cwd, { recursive: true });
  await tools.run('npm', 'ci', '--include=dev', '--ignore-scripts');
  return tools;
}

/** Installs with the oldest Node that is supported, and the npm that comes with it. */
async function install(source: string, specifier: string): Promise<void> {
  const shell = new Shell(join(work, source), oldest);
  mkdirSync(shell.cwd);
  writeFileSync(join(shell.cwd, 'package.json'), '{ "private": true }');
  assert.doesNotMatch(await shell.run('npm', 'install', specifier), /warn/i);
}

async function tryStacks(source: string, node: string, tools: Shell, serverUrls: string[]): Promise<void> {
  const cwd = join(work, source, 'projects');
  cpSync(PROJECTS, cwd, { recursive: true });
  symlinkSync(join(tools.cwd, 'node_modules'), join(cwd, 'node_modules'));
  const service = await startProcess({
    command: join(work, source, 'node_modules/.bin/lastunit'),
    args: ['serve', '--port', '0', '--json'],
    cwd,
    env: new Shell(cwd, node).env,
    ready: (output) => output.includes('{"url"'),
  });
  const SERVICE_URL = /\{"url":"(.*?)"/.exec(service.output())?.[1];
  const shell = new Shell(cwd, node, { SERVICE_URL, SERVER_URLS: serverUrls.join(' ') });
  const version = (await shell.run('node', '--version')).trim();
  for (const [name, run] of Object.entries(STACKS))
    await step(`${name} from ${source} on ${version}`, () => run(shell));
  await service.stop();
}

const clone = join(work, 'clone');
const [tarball, tools, ...servers] = await Promise.all([
  pack(clone),
  installTools(),
  startDatabase('postgres'),
  startDatabase('mariadb'),
]);

async function trySource(source: string, specifier: string, node: string): Promise<void> {
  await step(`a quiet install from ${source}`, () => install(source, specifier));
  const databases = await Promise.all(servers.map((server) => server.createDatabase()));
  const urls = databases.map(({ url }) => url);
  await tryStacks(source, node, tools, urls);
}

// Both sources give the same files, so running each on another Node covers both ends of the supported range.
await Promise.all([
  trySource('git', `git+file://${clone}`, newest),
  trySource('tarball', tarball, oldest)
    .then(() => step('publint', () => tools.run('publint', 'run', '--strict', tarball)))
    .then(() => step('arethetypeswrong', () => tools.run('attw', '--no-definitely-typed', tarball))),
]);
await Promise.all(servers.map((server) => server.stop()));
