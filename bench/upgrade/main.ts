// Peak memory and time of `lastunit migrate` on a large database that the last release wrote, beside a tenth of it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { openStock, type Stock } from 'lastunit';
import { createDatabase, type DatabaseKind, releaseBuild } from '../../test/servers/index.js';

const PEAK_MB_MAX = 300;
/** Ten times the deductions may take this many times the memory. */
const GROWTH_MAX = 1.5;
const SKUS = 5000;
const LINES_AT_ONCE = 4000;

const { values } = parseArgs({
  options: {
    deductions: { type: 'string', default: '1000000' },
    lines: { type: 'string', default: '2' },
    db: { type: 'string', default: 'sqlite' },
  },
});
const lineCount = Number(values.lines);
const release = await import(pathToFileURL(join(await releaseBuild(), 'dist/index.js')).href);

/** Of ten orders, one is a hold that is paid, one a hold that stays open, one is cancelled and one has a return. */
async function sell(stock: Stock, n: number): Promise<void> {
  // Multiplying by an odd number shuffles the ids and repeats none.
  const id = `order-${(Math.imul(n, 0x9e3779b1) >>> 0).toString(16)}`;
  const lines = Array.from({ length: lineCount }, (_, line) => ({ sku: `sku-${(n + line) % SKUS}`, quantity: 1 }));
  const kind = n % 10;
  const results = [await stock.deduct({ id, lines, owner: `buyer-${n}`, holdSeconds: kind < 2 ? 86_400 : undefined })];
  if (kind === 0) results.push(await stock.confirm({ id }));
  if (kind === 2) results.push(await stock.cancel({ id }));
  if (kind === 3) results.push(await stock.giveBack({ id: 'return', deductionId: id, lines }));
  for (const result of results) if (!result.ok) throw new Error(result.message);
}

async function writeHistory(url: string, deductions: number): Promise<void> {
  const stock: Stock = await release.openStock({ url, deadlineMs: 600_000 });
  const lines = Array.from({ length: SKUS }, (_, n) => ({ sku: `sku-${n}`, delta: deductions }));
  await stock.adjust({ id: 'delivery', lines });
  let next = 0;
  const caller = async (): Promise<void> => {
    while (next < deductions) await sell(stock, next++);
  };
  await Promise.all(Array.from({ length: Math.ceil(LINES_AT_ONCE / lineCount) }, caller));
  await stock.close();
}

async function migrate(url: string) {
  const [peak, main] = ['../files/peak.cjs', '../../dist/cli/main.js'].map((path) => join(import.meta.dirname, path));
  const timesMs = [performance.now()];
  const child = spawn(process.execPath, ['--require', peak, main, 'migrate', '--db', url], {
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  createInterface(child.stderr as Readable).on('line', (line) => {
    timesMs.push(performance.now());
    console.error(line);
  });
  const [peakKiB, [status]] = await Promise.all([text(child.stdio[3] as Readable), once(child, 'close')]);
  if (status !== 0) throw new Error(`migrate ended with ${status}`);
  timesMs.push(performance.now());
  const gaps = timesMs.slice(1).map((atMs, index) => (atMs - timesMs[index]) / 1000);
  return { peakMb: (Number(peakKiB) * 1024) / 1e6, seconds: gaps.reduce((a, b) => a + b), silence: Math.max(...gaps) };
}

async function measure(deductions: number) {
  const database = await createDatabase(values.db as DatabaseKind);
  await writeHistory(database.url, deductions);
  const figures = await migrate(database.url);
  const stock = await openStock({ url: database.url, migrate: false });
  const audit = await stock.audit().finally(() => stock.close());
  if (!audit.ok || audit.deductions !== deductions) throw new Error(`The audit failed: ${JSON.stringify(audit)}`);
  await database.drop();
  return { deductions, ...figures };
}

const small = await measure(Math.ceil(Number(values.deductions) / 10));
const large = await measure(Number(values.deductions));

console.log(`| Deductions on ${values.db} | Seconds | Longest silence, s | Peak MB |\n|--:|--:|--:|--:|`);
for (const { deductions, seconds, silence, peakMb } of [small, large]) {
  console.log(`| ${[deductions, seconds.toFixed(1), silence.toFixed(1), peakMb.toFixed(0)].join(' | ')} |`);
}
const growth = large.peakMb / small.peakMb;
console.log(`Ten times the deductions took ${growth.toFixed(2)} times the memory`);
if (large.peakMb >= PEAK_MB_MAX || growth > GROWTH_MAX) {
  console.error(`That is over the bound of ${PEAK_MB_MAX} MB, or of ${GROWTH_MAX} times`);
  process.exitCode = 1;
}
