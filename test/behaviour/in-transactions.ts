import { setTimeout as sleep } from 'node:timers/promises';
import { openStock, type StockApi, type StockOptions } from 'lastunit';
import { connectSql, type SqlClient } from '../servers/index.js';

const COMMANDS = ['adjust', 'count', 'configure', 'deduct', 'amend', 'confirm', 'ship', 'cancel', 'giveBack'];

/** A stock whose every command runs by `within`, in a transaction of its own at the database's default level. */
export async function inTransactions(options: StockOptions): Promise<StockApi> {
  const stock = await openStock(options);
  const url = options.url as string;
  const sqlite = url.startsWith('sqlite');
  const clients = await Promise.all(Array.from({ length: sqlite ? 1 : 4 }, () => connectSql(url)));
  const turns: Promise<unknown>[] = clients.map(() => Promise.resolve());
  let calls = 0;
  // SQLite would wait for its lock on the one thread that the engine holding it needs.
  if (sqlite) await clients[0].query('PRAGMA busy_timeout = 0');

  async function begin(client: SqlClient): Promise<unknown> {
    return client.query(sqlite ? 'BEGIN IMMEDIATE' : 'BEGIN').catch((error: Error) => {
      if (!/database is locked/.test(error.message)) throw error;
      return sleep(2).then(() => begin(client));
    });
  }

  /** As an application must, it runs the transaction again when the database has chosen it to end a deadlock. */
  async function transact(client: SqlClient, type: string, request: unknown, triesLeft = 20): Promise<unknown> {
    await begin(client);
    try {
      const result = await stock.within(client.driver)[type](request);
      await client.query('COMMIT');
      return result;
    } catch (error) {
      await client.query('ROLLBACK');
      if (error.code !== 'transaction_aborted' || triesLeft === 0) throw error;
      return transact(client, type, request, triesLeft - 1);
    }
  }

  const inTurn = (type: string) => (request: unknown) => {
    const index = calls++ % clients.length;
    const result = turns[index].then(() => transact(clients[index], type, request));
    turns[index] = result.catch(() => {});
    return result;
  };
  const close = async (): Promise<void> => {
    await Promise.all([stock, ...clients].map((one) => one.close()));
  };
  return { ...stock, ...Object.fromEntries(COMMANDS.map((type) => [type, inTurn(type)])), close };
}
