import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { openStock } from 'lastunit';
import { type DatabaseServer, startProxy } from '../../test/servers/index.js';
import type { Load } from './table.js';

const SELLER = new URL('seller.mjs', import.meta.url);
const OPENING = 1e12;
/** Time for the item to enter the tier. */
const RAMP_MS = 1500;

export const startSellers = (count: number): ChildProcess[] =>
  Array.from({ length: count }, () => fork(SELLER, { execArgv: [] }));

/** Sends every seller a message, and adds up their answers. */
async function totals(sellers: ChildProcess[], message: object) {
  const answers = sellers.map((seller) => once(seller, 'message'));
  for (const seller of sellers) seller.send(message);
  const reports = (await Promise.all(answers)).map(([report]) => report);
  const sum = (field: string): number => reports.reduce((total, report) => total + report[field], 0);
  return { sold: sum('sold'), cached: sum('cached'), atMs: performance.now() };
}

/** The sellers' rate on one SKU in a new database, which must then pass its audit. */
export async function rush(
  server: DatabaseServer,
  sellers: ChildProcess[],
  addedMs: number,
  load: Load,
  cache?: string,
) {
  const database = await server.createDatabase();
  const proxy = await startProxy(database.url, { delayMs: addedMs / 2 });
  const filler = await openStock({ url: database.url });
  await filler.adjust({ id: 'delivery', lines: [{ sku: 'hot', delta: OPENING }] });
  await filler.close();

  const options = { url: addedMs > 0 ? proxy.url : database.url, cache };
  await totals(sellers, { start: { options, callers: load.callers } });
  await sleep(RAMP_MS);
  const first = await totals(sellers, {});
  await sleep(load.seconds * 1000);
  const last = await totals(sellers, {});
  const { sold } = await totals(sellers, { stop: true });

  const auditor = await openStock({ url: database.url });
  const exact = (await auditor.get({ sku: 'hot' }))?.available === OPENING - sold && (await auditor.audit()).ok;
  await auditor.close();
  await proxy.close();
  await database.drop();
  if (!exact) throw new Error('The stock does not match what was sold');
  const measured = last.sold - first.sold;
  return { rate: (measured * 1000) / (last.atMs - first.atMs), cached: (last.cached - first.cached) / measured };
}
