import { setTimeout as sleep } from 'node:timers/promises';
import { openStock, type Stock, type StockOptions } from 'lastunit';
import { expect, onTestFinished } from 'vitest';
import { shopOn } from '../behaviour/shop.js';
import { connectSql, createDatabase, type DatabaseKind, runSql, until } from '../servers/index.js';

// All that is opened here is closed when the test ends, the newest first.

export async function freshUrl(kind: DatabaseKind): Promise<string> {
  const database = await createDatabase(kind);
  onTestFinished(() => database.drop());
  return database.url;
}

export async function open(url: string, options: StockOptions = {}) {
  const stock = await openStock({ url, logger: { info() {}, warn() {}, error() {} }, ...options });
  onTestFinished(() => stock.close());
  return { url, stock, shop: shopOn(stock) };
}

export function recordingErrors() {
  const errors: string[] = [];
  return {
    errors,
    logger: { info() {}, warn() {}, error: (_fields: object, message: string) => errors.push(message) },
  };
}

/** A new database that holds these amounts. */
export async function stocked(kind: DatabaseKind, amounts: Record<string, number>, options?: StockOptions) {
  const opened = await open(await freshUrl(kind), options);
  await opened.shop.fill(amounts);
  return opened;
}

/** An application's own transaction. On SQLite, which has no levels, it takes the write lock. */
export async function begin({ url, stock }: { url: string; stock: Stock }, level = 'READ COMMITTED') {
  const client = await connectSql(url);
  onTestFinished(() => client.close());
  if (url.startsWith('sqlite')) await client.query('BEGIN IMMEDIATE');
  else if (url.startsWith('postgres')) await client.query(`BEGIN ISOLATION LEVEL ${level}`);
  else await client.query(`SET TRANSACTION ISOLATION LEVEL ${level}`).then(() => client.query('BEGIN'));
  return { ...client, ...shopOn(stock.within(client.driver) as Stock) };
}

export const someoneWaits = (...urls: string[]): Promise<void> => lockWaits(urls, 1);

/** Resolves when at least so many connections to these databases wait for a lock. */
export async function lockWaits(where: string | string[], count: number): Promise<void> {
  const urls = [where].flat();
  const waiters = urls[0].startsWith('postgres')
    ? `SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
    : `SELECT 1 FROM information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id
       WHERE db = DATABASE() AND trx_state = 'LOCK WAIT'`;
  // InnoDB refreshes its table only after 100 ms in which nobody has read it.
  const read = () => Promise.all(urls.map((url) => runSql(url, waiters)));
  await until('a lock wait', async () => (await sleep(120).then(read)).flat().length >= count);
}

/** Has the database itself fail each such write to a table, where `condition` holds of the `NEW` row. */
export function forbid(url: string, verb: 'INSERT' | 'UPDATE', table: string, condition = '1 = 1'): Promise<unknown> {
  const trigger = `CREATE TRIGGER no_${verb}_${table} BEFORE ${verb} ON ${table} FOR EACH ROW`;
  if (url.startsWith('sqlite')) {
    return runSql(url, `${trigger} WHEN ${condition} BEGIN SELECT RAISE(ABORT, 'forbidden write'); END`);
  }
  if (url.startsWith('mysql')) {
    return runSql(
      url,
      `${trigger} IF ${condition} THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'forbidden write'; END IF`,
    );
  }
  return runSql(
    url,
    `CREATE OR REPLACE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'forbidden write'; END $$`,
    `${trigger} WHEN (${condition}) EXECUTE FUNCTION fail()`,
  );
}

/** What a call gives, or the error that it throws, which has a `code` as a refusal does. */
export const ending = (call: Promise<unknown>): Promise<any> => call.catch((error: unknown) => error);

export async function expectSound(stock: Stock): Promise<void> {
  expect(await stock.audit()).toMatchObject({ ok: true, problems: [] });
}
