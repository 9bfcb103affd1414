import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { releaseBuild, startDatabase } from '../../test/servers/index.js';
import { startKafka } from '../../test/servers/kafka.js';
import { CLI, startSource } from '../../test/sync/fixtures.js';
import { type Figures, median, medians } from '../stock/measure.js';
import { measureBacklog } from './backlog.js';
import { CONSUMERS, measureBurst } from './burst.js';
import { measureLag } from './lag.js';

const { values: flags } = parseArgs({
  options: {
    parts: { type: 'string', default: 'burst,lag,backlog' },
    rounds: { type: 'string', default: '3' },
    orders: { type: 'string', default: '10000' },
    seconds: { type: 'string', default: '10' },
    backlog: { type: 'string', default: '1000000' },
    // A commit, such as a release's, whose lag and backlog are measured in the same run.
    against: { type: 'string' },
  },
});
const parts = flags.parts.split(',');
const rounds = Number(flags.rounds);
const row = (name: string, figures: number[], ...rest: string[]): void =>
  console.log(
    `| ${[name, ...figures.map((figure) => Math.round(figure).toLocaleString('en')), ...rest].join(' | ')} |`,
  );

const [broker, source, target] = await Promise.all([startKafka(), startSource('mariadb'), startDatabase('mariadb')]);
const rig = { brokers: broker.brokers, source, target, program: CLI };
const builds: [name: string, rig: typeof rig][] = [['', rig]];
if (flags.against) {
  builds.push([
    ` at ${flags.against}`,
    { ...rig, program: join(await releaseBuild(flags.against), 'dist/cli/main.js') },
  ]);
}
const ratio = (ours: number, theirs: number): string[] => (flags.against ? [`${(ours / theirs).toFixed(2)}x`] : []);
console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`);

if (parts.includes('burst')) {
  const rates = new Map(Object.keys(CONSUMERS).map((name): [string, number[]] => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, all] of rates) all.push(await measureBurst(rig, Number(flags.orders), name));
  }
  console.log('\nBurst: events a second, and how many times faster sync apply is');
  const [ours] = [...rates.values()].map(median);
  for (const [name, all] of rates) row(name, [median(all)], `${(ours / median(all)).toFixed(1)}x`);
}

if (parts.includes('lag')) {
  console.log("\nLag: changes a second, median ms, p99 ms, and this p99 over the row's");
  for (const throughKafka of [true, false]) {
    const all = builds.map((): Figures[] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, [, each]] of builds.entries())
        all[index].push(await measureLag(each, Number(flags.seconds), throughKafka));
    }
    const path = throughKafka ? '`capture`, Kafka, `apply`' : '`run`, without Kafka';
    for (const [index, { perSecond, p50Ms, p99Ms }] of all.map(medians).entries()) {
      row(path + builds[index][0], [perSecond, p50Ms, p99Ms], ...ratio(medians(all[0]).p99Ms, p99Ms));
    }
  }
}

if (parts.includes('backlog')) {
  console.log("\nBacklog: events a second, peak MB after each fifth, and this rate over the row's");
  let ours: Awaited<ReturnType<typeof measureBacklog>> | undefined;
  for (const [build, each] of builds) {
    const drained = await measureBacklog(each, Number(flags.backlog));
    ours ??= drained;
    for (const [name, { perSecond, peaksMb }] of Object.entries(drained)) {
      row(`\`${name}\`${build}`, [perSecond, ...peaksMb], ...ratio(ours[name].perSecond, perSecond));
    }
  }
}

await Promise.all([broker.kill(), source.kill(), target.kill()]);
