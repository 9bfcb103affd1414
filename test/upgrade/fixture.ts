import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import type { Stock, StockOptions } from 'lastunit';
import { expect, onTestFinished } from 'vitest';
import { lines, type Shop, shopOn } from '../behaviour/shop.js';
import { releaseBuild, runSql } from '../servers/index.js';

export const quiet = { info() {}, warn() {}, error() {} };
export const node = (...args: string[]) => promisify(execFile)(process.execPath, args);

/** The last release's own engine. It is closed when the test ends. */
export async function openRelease(url: string, options: StockOptions = {}, tuning: object = {}) {
  const { openEngine } = await import(pathToFileURL(join(await releaseBuild(), 'dist/engine/open.js')).href);
  const stock: Stock = await openEngine({ url, logger: quiet, ...options }, tuning);
  onTestFinished(() => stock.close());
  return { url, stock, shop: shopOn(stock) };
}

const ITEMS = ['X', 'Y@north', 'Ünï "q" \\ 😀', 'cached'];
const limited = [{ sku: 'X', quantity: 2, ownerLimit: 3 }];

/** Something of everything that format 1 stores. Each is run again after the upgrade, as a repeat. */
const COMMANDS: ((shop: Shop) => Promise<any>)[] = [
  (shop) =>
    shop.adjust({ id: 'delivery', reason: 'opening', lines: ITEMS.flatMap((item) => lines({ [item]: 50 }, 'delta')) }),
  (shop) => shop.count({ id: 'stocktake', lines: lines({ X: 40 }, 'onHand') }),
  (shop) => shop.take('sale', { X: 3, 'Y@north': 2, [ITEMS[2]]: 1 }),
  (shop) => shop.give('sale', 'back', { X: 1 }),
  (shop) => shop.take('broken', { X: 1 }),
  (shop) => shop.give('broken', 'binned', { X: 1 }, { restock: false }),
  (shop) => shop.hold('open', { X: 4, 'Y@north': 1 }),
  (shop) => shop.hold('paid', { X: 2 }),
  (shop) => shop.confirm({ id: 'paid' }),
  (shop) => shop.hold('dropped', { X: 1 }),
  (shop) => shop.cancel({ id: 'dropped' }),
  (shop) => shop.cancel({ id: 'unseen' }),
  (shop) => shop.deduct({ id: 'limited', owner: 'buyer', lines: limited }),
];

/** Requests that what is stored must refuse. */
const CLASHES: typeof COMMANDS = [
  (shop) => shop.deduct({ id: 'over', owner: 'buyer', lines: limited }),
  (shop) => shop.take('sale', { X: 4 }),
  (shop) => shop.hold('open', { X: 4, 'Y@north': 1 }, 60),
  (shop) => shop.give('sale', 'back', { X: 2 }),
  (shop) => shop.give('sale', 'too many', { X: 3 }),
  (shop) => shop.take('unseen', { X: 1 }),
  (shop) => shop.adjust({ id: 'delivery', lines: lines({ X: 1 }, 'delta') }),
];

/** Every read, repeat and refusal. None of them changes anything. */
export async function answersOf(shop: Shop) {
  const ids = ['sale', 'broken', 'open', 'paid', 'dropped', 'unseen', 'limited'];
  const results = [];
  for (const command of [...COMMANDS, ...CLASHES]) results.push(await command(shop));
  return {
    // A refusal's words may improve.
    results: results.map(({ message: _, ...result }) => result),
    items: await Promise.all(ITEMS.map(shop.item)),
    ledgers: await Promise.all(ITEMS.map(shop.ledger)),
    deductions: await Promise.all(ids.map((id) => shop.getDeduction({ id }))),
  };
}

/** Has the release write a shop's history, and gives the release's own answers about it. */
export async function writeHistory(url: string, more?: (shop: Shop) => Promise<unknown>) {
  const { stock, shop } = await openRelease(url);
  for (const command of COMMANDS) expect(await command(shop)).toMatchObject({ ok: true });
  await more?.(shop);
  const answers = await answersOf(shop);
  await stock.close();
  return answers;
}

/** Enough items, each sold from a hold, that the ledger takes several pages to read. */
export async function manyRows(shop: Shop): Promise<void> {
  const amounts = Object.fromEntries(Array.from({ length: 450 }, (_, index) => [`many-${index}`, 1]));
  await shop.fill(amounts);
  await Promise.all(Object.keys(amounts).map((sku) => shop.hold(sku, { [sku]: 1 })));
  await Promise.all(Object.keys(amounts).map((sku) => shop.confirm({ id: sku })));
}

/** The deductions of `writeHistory` are found by each kind of filter. */
export async function expectListed(stock: Stock): Promise<void> {
  const ids = async (filter: object) => (await stock.listDeductions(filter)).items.map(({ id }) => id).sort();
  expect(await ids({ sku: 'Y' })).toEqual(['open', 'sale']);
  expect(await ids({ owner: 'buyer' })).toEqual(['limited']);
  expect(await ids({ state: 'held' })).toEqual(['open']);
  expect(await ids({ state: 'cancelled' })).toEqual(['dropped', 'unseen']);
}

export async function killUpgradeAt(url: string, stage: string): Promise<void> {
  await expect(node('test/upgrade/dying-upgrade.mjs', url, stage)).rejects.toMatchObject({ signal: 'SIGKILL' });
}

/** How many deductions are known to have changed after they were made. */
export async function changedCount(url: string): Promise<number> {
  const [row] = await runSql(url, 'SELECT COUNT(*) AS n FROM lastunit_deductions WHERE changed_ms >= created_ms');
  return Number(row.n);
}

/** All that the catalog says of the tables, their constraints and indexes, and the views. */
export async function schemaOf(url: string): Promise<unknown> {
  if (url.startsWith('postgres')) {
    return Promise.all(
      [
        `SELECT table_name, column_name, ordinal_position, data_type, is_nullable, column_default, collation_name
          FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1, 3`,
        `SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
          WHERE connamespace = 'public'::regnamespace AND contype <> 'n' ORDER BY 1`,
        `SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1`,
        `SELECT definition FROM pg_views WHERE schemaname = 'public' ORDER BY viewname`,
      ].map((statement) => runSql(url, statement)),
    );
  }
  if (url.startsWith('sqlite')) {
    const rows = await runSql(url, 'SELECT name, sql FROM sqlite_schema ORDER BY name');
    return rows.map(({ name, sql }) => [name, String(sql).replace(/\s/g, '')]);
  }
  const names = (await runSql(url, 'SHOW TABLES')).map((row) => String(Object.values(row)[0])).sort();
  const rows = await Promise.all(names.map((name) => runSql(url, `SHOW CREATE TABLE ${name}`)));
  return JSON.parse(
    JSON.stringify(rows)
      .replaceAll(new URL(url).pathname.slice(1), '')
      .replace(/lastunit_[\da-f]{12}/g, ''),
  );
}
