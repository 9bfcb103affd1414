// What a careful engineer writes without lastunit: the plain driver, a pool of 16, prepared statements.
import { DatabaseSync } from '@photostructure/sqlite';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { runSql } from '../../test/servers/index.js';
import { type Line, type Order, PLENTY } from './workloads.js';

export interface ByHand {
  /** BEGIN, insert the id, `UPDATE ... WHERE stock >= n`, COMMIT. For an order of one line. */
  transaction(order: Order): Promise<void>;
  /** The same transaction, with `take` in place of the update. */
  around(order: Order, take: (connection: object) => Promise<void>): Promise<void>;
  /** The update alone, which records nothing and is not safe to repeat. */
  bareUpdate(order: Order): Promise<void>;
  /** The id, the lines and the stock of a whole cart, each by one statement. */
  cart(order: Order): Promise<void>;
  close(): Promise<void>;
}

const POOL_SIZE = 16;
const TAKE = 'UPDATE stock SET stock = stock - ? WHERE sku = ? AND stock >= ?';

function expect(changed: number | bigint | null, lines: number): void {
  if (Number(changed) !== lines) throw new Error('The baseline ran out of stock');
}

const takeValues = ({ lines }: Order): [number, string, number] => {
  const { sku, quantity } = lines[0] as Line;
  return [quantity, sku, quantity];
};

export async function openByHand(url: string, skus: string[]): Promise<ByHand> {
  const [name, options, open] = url.startsWith('sqlite')
    ? ['TEXT', 'WITHOUT ROWID', onSqlite]
    : url.startsWith('mysql')
      ? ['VARBINARY(128)', '', onMysql]
      : ['text COLLATE "C"', '', onPostgres];
  await runSql(
    url,
    `CREATE TABLE stock (sku ${name} PRIMARY KEY, stock BIGINT NOT NULL) ${options}`,
    `CREATE TABLE orders (id ${name} PRIMARY KEY) ${options}`,
    `CREATE TABLE order_lines (id ${name}, sku ${name}, quantity BIGINT NOT NULL, PRIMARY KEY (id, sku)) ${options}`,
    `INSERT INTO stock VALUES ${skus.map((sku) => `('${sku.replaceAll("'", "''")}', ${PLENTY})`).join()}`,
    ...(open === onPostgres && skus.length > 1 ? ['ANALYZE stock'] : []),
  );
  return open(url);
}

function onPostgres(url: string): ByHand {
  const pool = new pg.Pool({ connectionString: url, max: POOL_SIZE }).on('error', () => {});
  const take = async (on: pg.Pool | pg.PoolClient, order: Order): Promise<void> => {
    const text = 'UPDATE stock SET stock = stock - $1 WHERE sku = $2 AND stock >= $3';
    expect((await on.query({ name: 'take', text, values: takeValues(order) })).rowCount, 1);
  };
  const inOrder = async ({ id }: Order, work: (client: pg.PoolClient) => Promise<void>): Promise<void> => {
    const client = await pool.connect();
    await client.query('BEGIN');
    await client.query({ name: 'order', text: 'INSERT INTO orders VALUES ($1)', values: [id] });
    await work(client);
    await client.query('COMMIT');
    client.release();
  };
  return {
    transaction: (order) => inOrder(order, (client) => take(client, order)),
    around: inOrder,
    bareUpdate: (order) => take(pool, order),
    cart: (order) =>
      inOrder(order, async (client) => {
        const values = [order.lines.map(({ sku }) => sku), order.lines.map(({ quantity }) => quantity)];
        const lines = 'INSERT INTO order_lines SELECT $3, * FROM unnest($1::text[], $2::bigint[])';
        await client.query({ name: 'lines', text: lines, values: [...values, order.id] });
        // Without locks in key order, carts deadlock.
        const text = `WITH locked AS (SELECT sku FROM stock WHERE sku = ANY($1) ORDER BY sku FOR UPDATE)
          UPDATE stock s SET stock = s.stock - v.quantity FROM locked JOIN unnest($1::text[], $2::bigint[]) v (sku, quantity) USING (sku)
          WHERE s.sku = locked.sku AND s.stock >= v.quantity`;
        expect((await client.query({ name: 'cart', text, values })).rowCount, order.lines.length);
      }),
    close: () => pool.end(),
  };
}

function onMysql(url: string): ByHand {
  const pool = mysql.createPool({ uri: url, connectionLimit: POOL_SIZE, trace: false });
  const take = async (on: mysql.Connection, order: Order): Promise<void> => {
    expect((await on.execute<mysql.ResultSetHeader>(TAKE, takeValues(order)))[0].affectedRows, 1);
  };
  const inOrder = async ({ id }: Order, work: (connection: mysql.Connection) => Promise<void>): Promise<void> => {
    const connection = await pool.getConnection();
    await connection.query('BEGIN');
    await connection.execute('INSERT INTO orders VALUES (?)', [id]);
    await work(connection);
    await connection.query('COMMIT');
    connection.release();
  };
  return {
    transaction: (order) => inOrder(order, (connection) => take(connection, order)),
    around: inOrder,
    bareUpdate: (order) => take(pool, order),
    cart: (order) =>
      inOrder(order, async (connection) => {
        await connection.query('INSERT INTO order_lines VALUES ?', [
          order.lines.map(({ sku, quantity }) => [order.id, sku, quantity]),
        ]);
        // Reading the lines by their key takes the stock's locks in key order.
        const [{ affectedRows }] = await connection.execute<mysql.ResultSetHeader>(
          `UPDATE order_lines l STRAIGHT_JOIN stock s ON s.sku = l.sku SET s.stock = s.stock - l.quantity
            WHERE l.id = ? AND s.stock >= l.quantity`,
          [order.id],
        );
        expect(affectedRows, order.lines.length);
      }),
    close: () => pool.end(),
  };
}

/** SQLite has one writer, so its pool is one connection, on this thread. */
function onSqlite(url: string): ByHand {
  const database = new DatabaseSync(url.slice('sqlite:'.length), { timeout: 30_000 });
  database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  const [begin, commit, insert, take, lines, takeLines] = [
    'BEGIN IMMEDIATE',
    'COMMIT',
    'INSERT INTO orders VALUES (?)',
    TAKE,
    `INSERT INTO order_lines SELECT ?, value ->> 'sku', value ->> 'quantity' FROM json_each(?)`,
    `UPDATE stock SET stock = stock - l.quantity FROM order_lines l WHERE l.id = ? AND l.sku = stock.sku AND stock >= l.quantity`,
  ].map((text) => database.prepare(text));
  let last = Promise.resolve();
  const inOrder = async ({ id }: Order, work: () => void): Promise<void> => {
    begin.run();
    insert.run(id);
    work();
    commit.run();
  };
  return {
    transaction: (order) => inOrder(order, () => expect(take.run(...takeValues(order)).changes, 1)),
    // The connection has one transaction at a time, and this one spans several turns of the event loop.
    around: ({ id }, work) => {
      last = last.then(async () => {
        begin.run();
        insert.run(id);
        await work(database);
        commit.run();
      });
      return last;
    },
    bareUpdate: async (order) => expect(take.run(...takeValues(order)).changes, 1),
    cart: (order) =>
      inOrder(order, () => {
        lines.run(order.id, JSON.stringify(order.lines));
        expect(takeLines.run(order.id).changes, order.lines.length);
      }),
    close: async () => database.close(),
  };
}
