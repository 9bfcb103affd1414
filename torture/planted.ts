import { Option, program } from 'commander';
import { patchedBuild } from '../test/servers/patched-build.js';
import type { Violation } from './checker/evidence.js';
import { nameOf } from './cluster.js';
import { patchesOf } from './eager.js';
import { runOldSnapshot } from './old-snapshot.js';
import { PLANTS, type Plant } from './plants.js';
import { Random } from './random.js';
import { describe, table } from './report.js';
import { runStorm } from './storm.js';

/** A longer storm follows one that missed. */
const STORMS_MS = [5000, 15_000, 30_000];

async function hunt({ name, on, rule }: Plant, root: string): Promise<Violation[]> {
  if (on === 'old-snapshot') return runOldSnapshot(root);
  let violations: Violation[] = [];
  for (const durationMs of STORMS_MS) {
    ({ violations } = await runStorm(on, root, new Random(name).fork(durationMs), durationMs));
    if (violations.some((violation) => violation.rule === rule)) break;
  }
  return violations;
}

const names = PLANTS.map(({ name }) => name);
const { only, dryRun } = program
  .name('npm run torture:planted --')
  .description('Plants each bug in a scratch copy of the build, and fails unless the checker catches it')
  .addOption(new Option('--only <bug...>', 'leave out the others').choices(names).default(names, 'all'))
  .option('--dry-run', 'only see that the patches apply')
  .parse()
  .opts<{ only: string[]; dryRun?: boolean }>();

const copies = PLANTS.filter(({ name }) => only.includes(name)).map((plant) => ({
  plant,
  root: patchedBuild(
    [...plant.patches, ...(plant.on === 'old-snapshot' ? [] : patchesOf(plant.on))],
    `"${plant.name}" in torture/plants.ts`,
  ),
}));
if (!dryRun) {
  const rows: string[][] = [];
  for (const { plant, root } of copies) {
    const { name, on, rule } = plant;
    const violations = await hunt(plant, root);
    const example = violations.find((violation) => violation.rule === rule);
    console.error(
      `${name}: ${example ? `caught. ${example.detail}` : `MISSED. The run said: ${describe(violations)}`}`,
    );
    if (!example) process.exitCode = 1;
    rows.push([name, typeof on === 'string' ? on : nameOf(on), example ? `\`${rule}\`` : 'MISSED']);
  }
  console.log(table(['Planted bug', 'Set-up', 'Caught as'], rows));
}
