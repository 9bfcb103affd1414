import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { createSqlite } from '../../test/servers/database-server.js';
import { type DatabaseKind, releaseBuild, startDatabase, type TestDatabase } from '../../test/servers/index.js';
import { measureAudits, type Subject } from './audit.js';
import { type Case, COMPARISONS, casesOf, OF_EVERY_RELEASE } from './cases.js';
import { type Bar, chartOf } from './chart.js';
import { type FeedFigures, feedCases } from './feed.js';
import { measureIsolation } from './isolation.js';
import { measureLarge } from './large.js';
import { measureListing } from './listing.js';
import { type Figures, median, medians } from './measure.js';
import { measureSizes } from './size.js';
import { measureTigerBeetle } from './tigerbeetle.js';
import { realOrders } from './workloads.js';

const { values: flags } = parseArgs({
  options: {
    databases: { type: 'string', default: 'sqlite,mariadb,postgres' },
    parts: { type: 'string', default: 'rates,isolation' },
    only: { type: 'string', default: '' },
    seconds: { type: 'string', default: '2' },
    rounds: { type: 'string', default: '3' },
    movements: { type: 'string', default: '10000000' },
    'round-orders': { type: 'string', default: '2000' },
    orders: { type: 'string' },
    against: { type: 'string' },
    tigerbeetle: { type: 'string' },
    chart: { type: 'string' },
  },
});

const NAMES: Record<string, string> = { sqlite: 'SQLite', mariadb: 'MariaDB', mysql: 'MySQL', postgres: 'PostgreSQL' };
const CHARTED: Record<string, string> = {
  'one SKU': 'lastunit',
  'one SKU, by hand': 'a transaction per order',
  'one SKU, bare UPDATE': 'a bare UPDATE',
  'one SKU, Redis script': 'Redis script, fsync always',
  TigerBeetle: 'TigerBeetle, batches of 256',
};

const load = { callers: 256, seconds: Number(flags.seconds) };
const parts = flags.parts.split(',');
const chosen = Object.entries(casesOf(flags.orders ? realOrders(flags.orders) : undefined)).filter(([name]) =>
  new RegExp(flags.only).test(name),
);
const { against, tigerbeetle } = flags;
const open =
  against && (await import(pathToFileURL(join(await releaseBuild(against), 'dist/index.js')).href)).openStock;
const cases: [string, Case][] = chosen.flatMap(([name, run]) => {
  const earlier: [string, Case] = [`${name}, at ${against}`, (url, given) => run(url, { ...given, open })];
  return open && OF_EVERY_RELEASE.includes(name) ? [[name, run], earlier] : [[name, run]];
});
if (tigerbeetle) cases.push(['TigerBeetle', (_url, given) => measureTigerBeetle(tigerbeetle, given)]);
const comparisons = [
  ...COMPARISONS,
  ['one SKU', 'TigerBeetle'],
  ...OF_EVERY_RELEASE.map((name) => [name, `${name}, at ${against}`]),
] as const;
const bars: Bar[] = [];

const whole = (value: number): string => Math.round(value).toLocaleString('en');
const row = (...cells: string[]): void => console.log(`| ${cells.join(' | ')} |`);

type Fresh = <Answer>(work: (url: string) => Promise<Answer>) => Promise<Answer>;

async function rates(kind: string, fresh: Fresh): Promise<void> {
  const rounds = new Map<string, Figures[]>();
  // The cases take turns, so that a slow spell of the machine falls on all of them.
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const [name, run] of cases) {
      if (name.includes('Redis') && kind !== 'sqlite') continue;
      if (name.includes('PgBouncer') && kind !== 'postgres') continue;
      rounds.set(name, [...(rounds.get(name) ?? []), await fresh((url) => run(url, load))]);
    }
  }
  const figures = new Map([...rounds].map(([name, all]) => [name, medians(all)]));
  row('Work', 'Orders a second', 'Median ms', 'p99 ms', 'Rate, median and p99, as ratios');
  row('---', '--:', '--:', '--:', '---');
  for (const [name, ours] of figures) {
    const ratios = comparisons.flatMap(([work, baseline = '']) => {
      const theirs = work === name && figures.get(baseline);
      const fields = ['perSecond', 'p50Ms', 'p99Ms'] as const;
      if (!theirs) return [];
      // TigerBeetle gives whole milliseconds, so its median can be 0.
      const each = fields.map((field) => (theirs[field] ? `${(ours[field] / theirs[field]).toFixed(2)}x` : '-'));
      return [`${each.join(', ')} of ${baseline}`];
    });
    row(name, whole(ours.perSecond), ours.p50Ms.toFixed(3), ours.p99Ms.toFixed(1), ratios.join('; '));
    const label = CHARTED[name];
    if (label) bars.push({ group: NAMES[kind] ?? kind, label, perSecond: ours.perSecond, ours: name === 'one SKU' });
  }
}

async function large(fresh: Fresh): Promise<void> {
  const movements = Number(flags.movements);
  const { empty, full, commands } = await fresh((url) => measureLarge(url, load, movements, parts.includes('memory')));
  const ratio = (full.perSecond / empty.perSecond).toFixed(2);
  console.log(
    `After ${whole(movements)} movements: ${whole(full.perSecond)} a second, ${ratio}x of ${whole(empty.perSecond)}`,
  );
  for (const [name, { seconds, peakMb }] of Object.entries(commands))
    console.log(`${name}: ${whole(seconds)} s, ${whole(peakMb)} MB`);
}

async function listing(fresh: Fresh): Promise<void> {
  const small = await fresh((url) => measureListing(url, 100_000));
  const big = await fresh((url) => measureListing(url, 1_000_000));
  row('Filter', 'ms a page among 100,000', 'among 1,000,000', 'Ratio');
  row('---', '--:', '--:', '--:');
  for (const [name, ms] of Object.entries(big)) {
    const before = small[name] as number;
    row(name, before.toFixed(1), ms.toFixed(1), `${(ms / before).toFixed(2)}x`);
  }
}

async function feed(fresh: Fresh): Promise<void> {
  const turns = Object.entries(await feedCases(load)).map(([name, run]) => ({ name, run, all: [] as FeedFigures[] }));
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const { run, all } of round % 2 ? turns.toReversed() : turns) all.push(await fresh(run));
  }
  row('The feed', 'Orders a second', 'Ratio', 'Lowest and highest ratio', 'Median ms until heard');
  row('---', '--:', '--:', '--:', '--:');
  for (const { name, all } of turns) {
    const ratios = all.map(({ perSecond }, round) => perSecond / (turns[0]?.all[round]?.perSecond as number));
    const spread = [Math.min(...ratios), Math.max(...ratios)].map((ratio) => ratio.toFixed(2)).join(', ');
    const [rate, delayMs] = [median(all.map((each) => each.perSecond)), median(all.map((each) => each.delayMs))];
    row(name, whole(rate), `${median(ratios).toFixed(2)}x`, spread, Number.isNaN(delayMs) ? '' : whole(delayMs));
  }
}

async function audit(fresh: Fresh): Promise<void> {
  const movements = Number(flags.movements);
  const measure = (...subjects: Subject[]): Promise<number[]> =>
    measureAudits(subjects, movements, Number(flags.rounds));
  const [ours, theirs] = await fresh((url) => (open ? fresh((old) => measure([url], [old, open])) : measure([url])));
  console.log(`An audit of ${whole(movements)} movements: ${ours.toFixed(2)} s`);
  if (open) console.log(`At ${against}: ${theirs.toFixed(2)} s, so ${(theirs / ours).toFixed(2)}x`);
}

async function size(kind: DatabaseKind, fresh: Fresh): Promise<void> {
  const shown = [5, 10, 15, 20, 25, 30];
  row('MB after round', ...shown.map(String));
  row('---', ...shown.map(() => '--:'));
  for (const prunes of [false, true]) {
    const sizes = await fresh((url) =>
      measureSizes(kind, url, Math.max(...shown), Number(flags['round-orders']), prunes),
    );
    row(prunes ? 'Pruned' : 'Not pruned', ...shown.map((round) => (sizes[round - 1] as number).toFixed(1)));
  }
}

console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}, ${load.callers} callers`);
for (const kind of flags.databases.split(',') as DatabaseKind[]) {
  console.log(`\n${NAMES[kind]}`);
  const server = kind === 'sqlite' ? undefined : await startDatabase(kind);
  const fresh: Fresh = async (work) => {
    const database: TestDatabase = (await server?.createDatabase()) ?? createSqlite();
    return work(database.url).finally(() => database.drop());
  };
  try {
    if (parts.includes('rates')) await rates(kind, fresh);
    if (parts.includes('isolation') && server) {
      for (const holds of [false, true]) {
        const { delayMsMax, stalls } = await fresh((url) => measureIsolation(url, 10, holds));
        console.log(
          `${holds ? 'One' : 'No'} SKU held for 10 s: others wait ${whole(delayMsMax)} ms at most; stalls: ${stalls}`,
        );
      }
    }
    if (parts.includes('feed')) await feed(fresh);
    if (parts.includes('listing')) await listing(fresh);
    if (parts.includes('audit')) await audit(fresh);
    if (parts.includes('size')) await size(kind, fresh);
    if (parts.includes('large')) await large(fresh);
  } finally {
    await server?.stop();
  }
}
if (flags.chart) writeFileSync(flags.chart, chartOf('Durable orders a second on one SKU, 256 callers', bars));
