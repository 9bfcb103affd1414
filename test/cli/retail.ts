// Replays three months of the UCI Online Retail invoices (Daqing Chen, doi:10.24432/C5BW33) from the folder given.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createDatabase, type DatabaseKind, databaseKinds } from '../servers/index.js';
import { commandsOn, fileWith } from './run.js';

const [stockFile, ordersFile] = ['stock.csv', 'orders.csv'].map((name) => resolve(process.argv[2], name));

const WAREHOUSES = ['north', 'south', 'west'];

/** The same stock, with each SKU's units dealt out over the warehouses. */
function dealtOut(): string {
  const rows = readFileSync(stockFile, 'utf8').trim().split(/\r?\n/).slice(1);
  const parts = rows.flatMap((row) => {
    const [sku, quantity] = row.split(',');
    return WAREHOUSES.map(
      (location, n) => `${sku},${location},${Math.floor((Number(quantity) + n) / WAREHOUSES.length)}`,
    );
  });
  return fileWith(['sku,location,quantity', ...parts].join('\n'));
}

async function replayed(kind: DatabaseKind, concurrency: number, processes: number, from?: string[]) {
  const { url, drop } = await createDatabase(kind);
  const { json } = commandsOn(url);
  assert.equal((await json('import', from ? dealtOut() : stockFile)).applied, 3102 * (from?.length ?? 1));
  const replay = () => json(`replay --concurrency ${concurrency}${from ? ` --from ${from}` : ''}`, ordersFile);
  const runs = await Promise.all(Array.from({ length: processes }, replay));
  for (const run of runs) assert.equal(run.status, 0, `${kind}: ${JSON.stringify(run.stopped ?? run)}`);
  const [audit, { items }] = await Promise.all([json('audit'), json('export')]);
  assert.deepEqual(audit.problems, []);
  await drop();
  return { runs, deductions: audit.deductions, left: items.reduce((sum, { onHand }) => sum + onHand, 0) };
}

async function oneAtATime(kind: DatabaseKind, from?: string[]) {
  const { runs, left } = await replayed(kind, 1, 1, from);
  const [{ accepted, refused, skipped }] = runs;
  assert.deepEqual([accepted, refused, skipped, left], [3318, 557, 1019, 254_670]);
  return `${accepted} accepted, ${refused} refused, ${skipped} skipped, ${left} units left`;
}

const threeWarehouses = async (kind: DatabaseKind) => `from three warehouses, ${await oneAtATime(kind, WAREHOUSES)}`;

async function twoProcesses(kind: DatabaseKind) {
  const { runs, deductions } = await replayed(kind, 256, 2);
  // Stock only falls, so an order that one process is refused is refused to the other too.
  for (const run of runs) assert.deepEqual([run.accepted, run.refused], [deductions, 3875 - deductions]);
  // An order that was sent again after a lost answer is new to neither process, but none is new to both.
  assert.ok(runs.reduce((sum, run) => sum + run.accepted - run.replayed, 0) <= deductions);
  return `two processes took ${deductions} orders, each once`;
}

function fail(error: Error) {
  process.exitCode = 1;
  return `FAILED: ${error.message}`;
}

for (const kind of databaseKinds.filter((kind) => kind !== 'mysql')) {
  await Promise.all(
    [oneAtATime, threeWarehouses, twoProcesses].map(async (check) =>
      console.log(`${kind}: ${await check(kind).catch(fail)}`),
    ),
  );
}
