// A shop's own application, run as a process: till.ts BUILD PORT DATABASE [CACHE]. For each request it opens a
// transaction, inserts an order row, runs one command `within` it, and ends the transaction as the request says.
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectSql, type SqlClient } from '../test/servers/sql-client.js';
import type { Answer, Command, Order } from './checker/history.js';
import { ORDERS } from './checker/tables.js';

interface Stock {
  within(connection: object): Record<Command['type'], (request: object) => Promise<Answer>>;
  ping(): Promise<void>;
  close(): Promise<void>;
}

const [build = '', port, url = '', cache] = process.argv.slice(2);
const { openStock } = await import(join(build, 'dist/index.js'));
const stock: Stock = await openStock({ url, cache, deadlineMs: 2000 });
const isSqlite = url.startsWith('sqlite:');
const idle: SqlClient[] = [];

const failure = (code: string): Answer => ({ ok: false, code });
const succeeds = (work: Promise<unknown>): Promise<boolean> =>
  work.then(
    () => true,
    () => false,
  );

/** Gives a connection whose transaction has the order row, behind a savepoint. */
async function begin({ id }: Order): Promise<SqlClient> {
  const client = idle.pop() ?? (await connectSql(url));
  try {
    if (isSqlite) await client.query('PRAGMA synchronous = FULL');
    await client.query(isSqlite ? 'BEGIN IMMEDIATE' : 'BEGIN');
    await client.query('SAVEPOINT shop');
    await client.query(`INSERT INTO ${ORDERS} (id) VALUES ('${id}')`);
    return client;
  } catch (error) {
    await disconnect(client);
    throw error;
  }
}

async function disconnect({ driver, close }: SqlClient): Promise<void> {
  if (isSqlite) await succeeds(close());
  else driver.connection.stream.destroy();
}

/** Asks for all its statements at once, so that the next borrower's come after them. */
function end(client: SqlClient, ending: Order['ending']): Promise<unknown> {
  if (ending === 'disconnect') return disconnect(client);
  if (ending === 'savepoint') return Promise.all([client.query('ROLLBACK TO SAVEPOINT shop'), client.query('COMMIT')]);
  return client.query(ending.endsWith('commit') ? 'COMMIT' : 'ROLLBACK');
}

async function serve({ type, ...request }: Command, order: Order): Promise<Answer> {
  const client = await begin(order).catch(() => undefined);
  if (!client) return failure('unavailable');
  let [ending, running] = [order.ending, true];
  const call = stock
    .within(client.driver)
    [type](request)
    .catch((error: Error & { code?: string }) => ({ ...failure(error.code ?? 'crash'), threw: error.message }))
    .finally(() => {
      running = false;
    });
  if (ending === 'commit' || ending === 'rollback') {
    const answer = await call;
    // A refusal is committed without its row, so that the holds which it released on the way are in the ledger.
    const drop = (): Promise<boolean> => succeeds(client.query(`DELETE FROM ${ORDERS} WHERE id = '${order.id}'`));
    if ('threw' in answer || (!answer.ok && !(await drop()))) ending = 'rollback';
  } else if (order.afterMs > 0) await sleep(order.afterMs);

  const interrupted = running;
  const ended = succeeds(end(client, ending));
  // As a framework would, this lends the connection out again without waiting for the command.
  if (ending !== 'disconnect') idle.push(client);
  const [answer, isEnded] = await Promise.all([call, ended]);
  if ('threw' in answer) return { ...answer, interrupted };
  if (!ending.endsWith('commit')) return { ...failure('rolled_back'), interrupted };
  return { ...(isEnded ? answer : failure('outcome_unknown')), interrupted };
}

/** SQLite's driver waits for a lock on this thread, so there one order waits for the other here. */
let queue: Promise<unknown> = Promise.resolve();
function inTurn(work: () => Promise<Answer>): Promise<Answer> {
  const answer = isSqlite ? queue.then(work) : work();
  queue = answer;
  return answer;
}

createServer(async (request, response) => {
  if (request.method === 'GET') return void response.writeHead((await succeeds(stock.ping())) ? 200 : 503).end('{}');
  const body = (await json(request).catch(() => undefined)) as { command: Command; order: Order } | undefined;
  response.end(JSON.stringify(body ? await inTurn(() => serve(body.command, body.order)) : failure('unavailable')));
}).listen(Number(port), '127.0.0.1', () => console.log(`listening on ${port}`));

process.once('SIGTERM', () => stock.close().then(() => process.exit(0)));
