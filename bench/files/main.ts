// Time and peak memory of importing and exporting a large CSV file, beside those of the last release.
import { spawnSync } from 'node:child_process';
import { appendFileSync, closeSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createDatabase, type DatabaseKind, temporaryDir } from '../../test/servers/index.js';
import { releaseBuild } from '../../test/servers/release.js';

const PEAK_MB_MAX = 300;
const SPEED_UP_MIN = 3;
/** Peak memory moves by some percent from run to run, with the moments at which garbage is collected. */
const MEMORY_RATIO_MAX = 1.1;
/** A smaller import is mostly the start of its process, so it is not judged against the release. */
const JUDGED_ROWS_MIN = 1_000_000;

const { values } = parseArgs({
  options: { rows: { type: 'string', default: '1000000' }, db: { type: 'string', default: 'sqlite' } },
});
const rows = Number(values.rows);
const folder = temporaryDir('files');
const peak = join(import.meta.dirname, 'peak.cjs');

interface Figures {
  peakMb: number;
  seconds: number;
}

function levelsFile(count: number): string {
  const path = join(folder, `${count}.csv`);
  writeFileSync(path, 'sku,name,location,quantity\n');
  for (let start = 0; start < count; start += 10_000) {
    const lines = Array.from({ length: Math.min(10_000, count - start) }, (_, offset) => {
      const row = start + offset;
      // Multiplying by an odd number shuffles the SKUs and repeats none.
      const sku = (Math.imul(row, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0');
      return `SKU-${sku},"Product ${row}, large",warehouse-${row % 7},${1 + (row % 500)}\n`;
    });
    appendFileSync(path, lines.join(''));
  }
  return path;
}

function measure(build: string, url: string, args: string[], outputName = 'report'): Figures {
  const main = join(build, 'dist/cli/main.js');
  const output = openSync(join(folder, outputName), 'w');
  const startedAt = performance.now();
  const run = spawnSync(process.execPath, ['--require', peak, main, ...args, '--db', url], {
    stdio: ['ignore', output, 'pipe', 'pipe'],
  });
  closeSync(output);
  if (run.status !== 0) throw new Error(`${args[0]} ended with ${run.status ?? run.signal}: ${run.stderr}`);
  return { peakMb: (Number(run.output[3]) * 1024) / 1e6, seconds: (performance.now() - startedAt) / 1000 };
}

const [oneRow, manyRows] = [levelsFile(1), levelsFile(rows)];
const IMPORT = `import ${rows} rows`;

async function measureBuild(build: string): Promise<Record<string, Figures>> {
  const [small, large] = [
    await createDatabase(values.db as DatabaseKind),
    await createDatabase(values.db as DatabaseKind),
  ];
  const results = {
    'import 1 row': measure(build, small.url, ['import', oneRow]),
    [IMPORT]: measure(build, large.url, ['import', manyRows]),
    'export them': measure(build, large.url, ['export'], 'export.csv'),
    'import the export, unchanged': measure(build, large.url, ['import', join(folder, 'export.csv')]),
  };
  await Promise.all([small.drop(), large.drop()]);
  return results;
}

const released = await measureBuild(await releaseBuild());
const current = await measureBuild(join(import.meta.dirname, '../..'));

console.log(`| On ${values.db} | Seconds | In 0.1.0 | Speed | Peak MB | In 0.1.0 | Memory |`);
console.log('|---|--:|--:|--:|--:|--:|--:|');
const failures: string[] = [];
for (const [work, now] of Object.entries(current)) {
  const then = released[work];
  const [speedUp, memoryRatio] = [then.seconds / now.seconds, now.peakMb / then.peakMb];
  const times = [now.seconds.toFixed(1), then.seconds.toFixed(1), `${speedUp.toFixed(1)}x`];
  const peaks = [now.peakMb.toFixed(0), then.peakMb.toFixed(0), `${memoryRatio.toFixed(2)}x`];
  console.log(`| ${[work, ...times, ...peaks].join(' | ')} |`);
  if (now.peakMb >= PEAK_MB_MAX) failures.push(`"${work}" is over the bound of ${PEAK_MB_MAX} MB`);
  if (work !== IMPORT || rows < JUDGED_ROWS_MIN) continue;
  if (speedUp < SPEED_UP_MIN) failures.push(`"${work}" is less than ${SPEED_UP_MIN} times as fast as in the release`);
  if (memoryRatio > MEMORY_RATIO_MAX) failures.push(`"${work}" takes more memory than in the release`);
}
for (const failure of failures) console.error(failure);
process.exitCode = failures.length > 0 ? 1 : 0;
