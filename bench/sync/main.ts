import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { startDatabase } from '../../test/servers/index.js';
import { startKafka } from '../../test/servers/kafka.js';
import { CLI, releasedCli, startSource } from '../../test/sync/fixtures.js';
import { type Figures, median, medians } from '../stock/measure.js';
import { type Drained, measureBacklog } from './backlog.js';
import { CONSUMERS, measureBurst } from './burst.js';
import { measureLag } from './lag.js';

const { values: flags } = parseArgs({
  options: {
    parts: { type: 'string', default: 'burst,lag,direct,backlog' },
    rounds: { type: 'string', default: '3' },
    orders: { type: 'string', default: '10000' },
    seconds: { type: 'string', default: '10' },
    // The commits a second at which the lag is measured.
    rates: { type: 'string', default: '1000' },
    backlog: { type: 'string', default: '1000000' },
    // A commit, such as a release's, whose lag and backlog are measured in the same run.
    against: { type: 'string' },
    // That commit applies only this many events, from the middle of the backlog.
    sample: { type: 'string' },
  },
});
const WARM_SECONDS = 3;
const parts = flags.parts.split(',');
const rounds = Number(flags.rounds);
const row = (name: string, figures: number[], ...rest: string[]): void =>
  console.log(
    `| ${[name, ...figures.map((figure) => Math.round(figure).toLocaleString('en')), ...rest].join(' | ')} |`,
  );

const [broker, source, target] = await Promise.all([startKafka(), startSource('mariadb'), startDatabase('mariadb')]);
const rig = { brokers: broker.brokers, source, target, program: CLI };
const builds: [name: string, rig: typeof rig][] = [['', rig]];
if (flags.against) builds.push([` at ${flags.against}`, { ...rig, program: await releasedCli(flags.against) }]);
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

const paths = ['lag', 'direct'].filter((part) => parts.includes(part));
if (paths.length > 0) {
  console.log("\nLag: changes a second, median ms, p99 ms, and this p99 over the row's");
  const loads = paths.flatMap((part) =>
    flags.rates
      .split(',')
      .map((rate) => ({ rate: Number(rate), seconds: Number(flags.seconds), throughKafka: part === 'lag' })),
  );
  for (const load of loads) {
    // Whoever came first would meet a broker whose code is not yet compiled.
    if (load.throughKafka) await measureLag(rig, { ...load, seconds: WARM_SECONDS });
    const all = builds.map((): Figures[] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, [, each]] of builds.entries()) all[index].push(await measureLag(each, load));
    }
    const path = load.throughKafka ? '`capture`, Kafka, `apply`' : '`run`, without Kafka';
    for (const [index, { perSecond, p50Ms, p99Ms }] of all.map(medians).entries()) {
      row(path + builds[index][0], [perSecond, p50Ms, p99Ms], ...ratio(medians(all[0]).p99Ms, p99Ms));
    }
  }
}

if (parts.includes('backlog')) {
  console.log(
    "\nBacklog: events a second, peak MB, statements and rows read per 1,000 events, and this rate over the row's",
  );
  const [orders, [name, other] = []] = [Number(flags.backlog), builds[1]];
  const rate = ({ events, ms }: Drained): number => (events / ms) * 1000;
  const report = (title: string, drained: Drained, ours = drained): void => {
    const counts = [drained.statements, drained.rowsRead].map((count) => (count / drained.events) * 1000);
    row(title, [rate(drained), drained.peakMb, ...counts], ...ratio(rate(ours), rate(drained)));
  };
  const sample = other && flags.sample ? { program: other.program, events: Number(flags.sample) } : undefined;
  const { capture, apply, sampled } = await measureBacklog(rig, orders, sample);
  report('`capture`', capture);
  report('`apply`', apply);
  if (sampled) {
    const [part, whole] = [sampled.events, orders].map((count) => count.toLocaleString('en'));
    report(`\`apply\`${name}, on only ${part} events from the middle of the ${whole}`, sampled, apply);
  } else if (other) {
    const theirs = await measureBacklog(other, orders);
    report(`\`capture\`${name}`, theirs.capture, capture);
    report(`\`apply\`${name}`, theirs.apply, apply);
  }
}

await Promise.all([broker.kill(), source.kill(), target.kill()]);
