import { randomInt } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InvalidArgumentError, Option, program } from 'commander';
import { patchedBuild } from '../test/servers/patched-build.js';
import { nameOf, PROJECT, type Setup } from './cluster.js';
import { patchesOf } from './eager.js';
import { runOldSnapshot } from './old-snapshot.js';
import { Random } from './random.js';
import { describe, type Tally, tablesOf, tallyOf } from './report.js';
import { runStorm } from './storm.js';

const SERVERS = ['mariadb', 'postgres', 'mysql'] as const;
const KINDS = ['sqlite', ...SERVERS] as const;
const SETUPS: Setup[] = [
  { kind: 'sqlite', cache: false },
  ...SERVERS.flatMap((kind) => [false, true].map((cache) => ({ kind, cache }))),
  { kind: 'postgres', cache: false, layout: 'pgbouncer' },
  ...SERVERS.map((kind): Setup => ({ kind, cache: false, layout: 'standby' })),
  { kind: 'mariadb', cache: false, layout: 'shards' },
  { kind: 'mariadb', cache: true, layout: 'shards' },
  { kind: 'mariadb', cache: false, layout: 'shards+power' },
  { kind: 'mariadb', cache: false, layout: 'cluster' },
  { kind: 'mysql', cache: false, layout: 'cluster' },
  { kind: 'postgres', cache: true, layout: 'clock' },
  ...(['sqlite', 'mariadb'] as const).map((kind): Setup => ({ kind, cache: false, layout: 'clock' })),
  ...KINDS.map((kind): Setup => ({ kind, cache: false, layout: 'power' })),
  { kind: 'mariadb', cache: true, layout: 'power' },
  ...KINDS.map((kind) => ({ kind, cache: false, eager: true })),
  { kind: 'postgres', cache: false, layout: 'pgbouncer', eager: true },
  { kind: 'postgres', cache: false, layout: 'standby', eager: true },
  { kind: 'sqlite', cache: false, pruning: true },
  { kind: 'sqlite', cache: false, layout: 'power', pruning: true },
  { kind: 'mariadb', cache: true, pruning: true },
  { kind: 'postgres', cache: false, layout: 'clock', pruning: true },
  { kind: 'mariadb', cache: false, layout: 'shards', pruning: true },
  { kind: 'mariadb', cache: false, layout: 'cluster', pruning: true },
];
const OLD_SNAPSHOT = 'old-snapshot';
const NAMES = [...SETUPS.map(nameOf), OLD_SNAPSHOT];

function positive(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

const { seed, minutes, only } = program
  .name('npm run torture --')
  .description('Runs real services under faults, and checks what their clients heard against the database')
  .option('--seed <n>', 'chooses the commands and the faults', String(randomInt(1e6)))
  .option('--minutes <m>', 'time under faults, shared between the set-ups', positive, 1)
  .addOption(new Option('--only <set-up...>', 'leave out the others').choices(NAMES).default(NAMES, 'all'))
  .parse()
  .opts<{ seed: string; minutes: number; only: string[] }>();

const setups = SETUPS.filter((setup) => only.includes(nameOf(setup)));
const tallies: Tally[] = [];
console.error(`Seed ${seed}`);
for (const setup of setups) {
  const name = nameOf(setup);
  const root = setup.eager ? patchedBuild(patchesOf(setup), 'torture/eager.ts') : PROJECT;
  const verdict = await runStorm(setup, root, new Random(seed).fork(name), (minutes * 60_000) / setups.length);
  tallies.push(tallyOf(name, verdict));
  console.error(`${name}: ${describe(verdict.violations)}`);
  if (verdict.violations.length === 0) continue;
  process.exitCode = 1;
  const dir = join(PROJECT, '.cache/torture');
  mkdirSync(dir, { recursive: true });
  writeFileSync(
    join(dir, `${name}.json`),
    JSON.stringify({ seed, violations: verdict.violations, ...verdict.history }),
  );
  console.error(`  The history is in .cache/torture/${name}.json`);
}
if (only.includes(OLD_SNAPSHOT)) {
  const violations = await runOldSnapshot(PROJECT);
  console.error(`${OLD_SNAPSHOT}: ${describe(violations)}`);
  if (violations.length > 0) process.exitCode = 1;
}
if (tallies.length > 0) console.log(tablesOf(tallies));
