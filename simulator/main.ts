import { randomInt } from 'node:crypto';
import { register } from 'node:module';
import { InvalidArgumentError, Option, program } from 'commander';
import { table } from '../torture/report.js';
import { PLANTS } from './plants/plants.js';
import type { Scenario } from './workload/scenarios.js';
import { type Counts, Tally } from './world/world.js';

const PROGRESS_ROUNDS = 200;
/** Rounds take these in turn. */
const ROTA: Scenario[] = [
  'mixed',
  'rush',
  'checkouts',
  'locked-id',
  'hold-rush',
  ...Array(4).fill(['mixed', 'mixed', 'checkouts']).flat(),
];

function whole(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const { seed, faults, round, trace, plant } = program
  .name('npm run simulate --')
  .description('Runs the engine on a virtual clock and a simulated database, and checks docs/guarantees.md')
  .addOption(
    new Option('--seed <n>', 'the same seed gives the same run').argParser(whole).default(randomInt(1e9), 'random'),
  )
  .option('--faults <n>', 'play rounds until this many faults have been injected', whole, 20_000)
  .option('--round <n>', 'play only this round', whole)
  .option('--trace', 'print every statement, fault and answer')
  .addOption(new Option('--plant <bug>', 'put a bug into the engine').choices(PLANTS.map(({ name }) => name)))
  .parse()
  .opts<{ seed: number; faults: number; round?: number; trace?: boolean; plant?: string }>();

const bug = PLANTS.find(({ name }) => name === plant);
if (bug) register('./plants/hooks.ts', import.meta.url, { data: bug });
// The engine is loaded only now, so that it has the planted bug.
const { playRound } = await import('./round.js');

const tally = new Tally();
for (let next = round ?? 0; round === undefined ? tally.faults.total < faults : next === round; next++) {
  const scenario = bug ? (bug.scenario ?? 'mixed') : (ROTA[next % ROTA.length] as Scenario);
  const violation = await playRound(seed, next, scenario, tally, trace ? console.log : undefined);
  if (next % PROGRESS_ROUNDS === PROGRESS_ROUNDS - 1)
    console.error(`${tally.rounds} rounds, ${tally.faults.total} faults`);
  if (!violation) continue;
  // A planted bug breaks several promises, and the hunt goes on until it has broken the one that it is there to try.
  if (bug && round === undefined && violation.rule !== bug.rule) continue;
  const again = `--seed ${seed} --round ${next} --trace${plant ? ` --plant "${plant}"` : ''}`;
  console.log(
    `FAILED as \`${violation.rule}\` in round ${next}, at ${violation.atMs.toFixed(2)} ms: ${violation.detail}`,
  );
  console.log(`To see it again: npm run simulate -- ${again}`);
  process.exitCode = 1;
  break;
}

if (!process.exitCode && bug) console.log(`The planted bug was not caught as \`${bug.rule}\``);
else if (!process.exitCode) {
  const print = (title: string, counts: Counts): void =>
    console.log(`${table([title, 'Times'], [...counts].sort())}\n`);
  print('Fault', tally.faults);
  print('Path', tally.paths);
  print('Answer', tally.answers);
  const [rounds, injected, answers, seconds] = [
    tally.rounds,
    tally.faults.total,
    tally.answers.total,
    tally.virtualMs / 1000,
  ].map((figure) => Math.round(figure).toLocaleString('en-US'));
  console.log(
    `Seed ${seed}: no violation in ${rounds} rounds, ${injected} faults, ${answers} answers and ${seconds} virtual seconds.`,
    `Trace ${(tally.hash >>> 0).toString(16)}`,
  );
}
