// Runs `lastunit race` on throw-away servers, and prints the measured table of docs/schemes.md.
import { execFile } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs, promisify } from 'node:util';
import { SCHEMES } from '../../src/race/contenders/schemes.js';
import { type Report, wentWrong } from '../../src/race/report/report.js';
import { baselinesOf, figure } from '../../src/race/report/wording.js';
import { createSqlite } from '../../test/servers/database-server.js';
import { type DatabaseKind, startDatabase, startRedis } from '../../test/servers/index.js';
import { startZooKeeper } from '../../test/servers/zookeeper.js';

const { values: flags } = parseArgs({
  options: {
    databases: { type: 'string', default: 'sqlite,mariadb,mysql,postgres' },
    seconds: { type: 'string', default: '1' },
    rounds: { type: 'string', default: '3' },
    /** A folder for each database's page. */
    pages: { type: 'string' },
  },
});

const [redis, zookeeper] = await Promise.all([startRedis(), startZooKeeper()]);

async function racesOn(kind: DatabaseKind): Promise<Report[]> {
  const server = kind === 'sqlite' ? undefined : await startDatabase(kind);
  const { url } = server ? await server.createDatabase() : createSqlite();
  const args = ['dist/cli/main.js', 'race', '--db', url, '--redis', redis.url, '--zookeeper', zookeeper.host];
  args.push(
    '--seconds',
    flags.seconds,
    '--json',
    ...(flags.pages ? ['--html', join(flags.pages, `${kind}.html`)] : []),
  );
  const reports: Report[] = [];
  while (reports.length < Number(flags.rounds)) {
    const startMs = performance.now();
    reports.push(JSON.parse((await promisify(execFile)(process.execPath, args)).stdout));
    console.error(`${kind}: race ${reports.length} took ${Math.round((performance.now() - startMs) / 1000)} s`);
  }
  await server?.kill();
  return reports;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

function rateCell(reports: Report[], rateOf: (report: Report) => number | null | undefined): string {
  const rates = reports.map(rateOf).filter((rate) => typeof rate === 'number');
  if (rates.length === 0) return 'not run';
  const ratio = median(rates.map((rate, round) => rate / (reports[round] as Report).baselines.hotRowUpdatesPerSecond));
  return `${figure(median(rates))} (${ratio.toFixed(2)}×)`;
}

const columns: Report[][] = [];
for (const kind of flags.databases.split(',')) columns.push(await racesOn(kind as DatabaseKind));
await Promise.all([redis.kill(), zookeeper.kill()]);

const row = (...cells: string[]): void => console.log(`| ${cells.join(' | ')} |`);
const races = columns.flat();
row('Scheme', ...columns.map(([first]) => first?.server ?? ''), 'Retries per order', 'Races gone wrong');
row('---', ...columns.map(() => '---:'), '---:', '---:');
for (const [index, { name }] of SCHEMES.entries()) {
  const ran = races.flatMap(({ schemes }) => schemes[index] ?? []).filter((result) => result.ran);
  row(
    `\`${name}\``,
    ...columns.map((reports) => rateCell(reports, ({ schemes }) => schemes[index]?.perSecond)),
    ran.length > 0 ? figure(median(ran.map(({ retries, orders }) => retries / orders))) : '',
    `${ran.filter(wentWrong).length} of ${ran.length}`,
  );
}
for (const [index, [name]] of baselinesOf(races[0] as Report).entries()) {
  const cells = columns.map((reports) => rateCell(reports, (report) => baselinesOf(report)[index]?.[1]));
  row(`No scheme: ${name}`, ...cells, '', '');
}
console.log(`\nMeasured on ${cpus().length} cores of ${cpus()[0]?.model}, with Node ${process.versions.node}.`);
