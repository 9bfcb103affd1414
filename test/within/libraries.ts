import mysql from 'mysql2/promise';
import pg from 'pg';
import { executorOf } from '../../examples/orms/executor.js';
import { prismaClientFor } from './prisma-client.js';

/** One library, open on one database. */
export interface Opened {
  /** What its transactions are started from. */
  root: any;
  /** Commits if `work` resolves, and rolls back if it throws. */
  transaction(work: (tx: any) => Promise<unknown>, options?: object): Promise<unknown>;
  run(tx: any, text: string): Promise<unknown>;
  close(): Promise<unknown>;
}

export type Library = (url: string, poolSize: number) => Promise<Opened>;

const isPostgres = (url: string) => url.startsWith('postgres');
const pgPool = (url: string, max: number) => new pg.Pool({ connectionString: url, max }).on('error', () => {});
const mysqlPool = (uri: string, connectionLimit: number) => mysql.createPool({ uri, connectionLimit });

/** A transaction on a connection of the driver's own pool. */
const onPool =
  (lend: (connection: any, isOpen: () => boolean, url: string) => object, run: Opened['run']): Library =>
  async (url, size) => {
    const root: any = isPostgres(url) ? pgPool(url, size) : mysqlPool(url, size);
    const transaction: Opened['transaction'] = async (work) => {
      const connection = await (isPostgres(url) ? root.connect() : root.getConnection());
      let [isOpen, ending] = [true, 'ROLLBACK'];
      try {
        await connection.query('BEGIN');
        await work(lend(connection, () => isOpen, url));
        ending = 'COMMIT';
      } finally {
        isOpen = false;
        await connection.query(ending).finally(() => connection.release());
      }
    };
    return { root, transaction, run, close: () => root.end() };
  };

export const LIBRARIES: Record<string, Library> = {
  driver: onPool(
    (connection) => connection,
    (tx, text) => tx.query(text),
  ),

  executor: onPool(
    (connection, isOpen, url) =>
      executorOf({
        async raw(text) {
          if (!isOpen()) throw new Error('This transaction is over');
          const reply = await connection.query(text);
          return isPostgres(url) ? reply : { rows: reply[0], rowCount: reply[0].affectedRows };
        },
      }),
    (tx, text) => tx.execute(text),
  ),

  async prisma(url, size) {
    const PrismaClient = await prismaClientFor(isPostgres(url) ? 'postgresql' : 'mysql');
    const { hostname: host, port, username: user, password, pathname } = new URL(url);
    const address = { host, port: Number(port), user, password, database: pathname.slice(1) };
    const adapter = isPostgres(url)
      ? new (await import('@prisma/adapter-pg')).PrismaPg({ connectionString: url, max: size })
      : new (await import('@prisma/adapter-mariadb')).PrismaMariaDb({ ...address, connectionLimit: size });
    const root = new PrismaClient({ adapter, transactionOptions: { maxWait: 60_000, timeout: 60_000 } });
    return {
      root,
      transaction: (work, options) => root.$transaction(work, options),
      run: async (tx, text) => tx.$executeRawUnsafe(text),
      close: () => root.$disconnect(),
    };
  },

  async drizzle(url, size) {
    const { sql } = await import('drizzle-orm');
    const root: any = isPostgres(url)
      ? (await import('drizzle-orm/node-postgres')).drizzle(pgPool(url, size))
      : (await import('drizzle-orm/mysql2')).drizzle(mysqlPool(url, size));
    return {
      root,
      transaction: (work) => root.transaction(work),
      run: async (tx, text) => tx.execute(sql.raw(text)),
      close: () => root.$client.end(),
    };
  },

  async kysely(url, size) {
    const { Kysely, MysqlDialect, PostgresDialect, sql } = await import('kysely');
    const dialect = isPostgres(url)
      ? new PostgresDialect({ pool: pgPool(url, size) })
      : new MysqlDialect({ pool: mysqlPool(url, size).pool as any });
    const root = new Kysely({ dialect });
    return {
      root,
      transaction: (work) => root.transaction().execute(work),
      run: (tx, text) => sql.raw(text).execute(tx),
      close: () => root.destroy(),
    };
  },

  async knex(url, max) {
    const { default: knex } = await import('knex');
    const root = knex({ client: isPostgres(url) ? 'pg' : 'mysql2', connection: url, pool: { min: 0, max } });
    return {
      root,
      transaction: (work) => root.transaction(work),
      run: async (tx, text) => tx.raw(text),
      close: () => root.destroy(),
    };
  },

  async typeorm(url, poolSize) {
    const { DataSource, EntitySchema } = await import('typeorm');
    const order = new EntitySchema({
      name: 'Order',
      tableName: 'orders',
      columns: { id: { type: String, primary: true } },
    });
    const root = new DataSource({ type: isPostgres(url) ? 'postgres' : 'mysql', url, poolSize, entities: [order] });
    await root.initialize();
    return {
      root,
      transaction: (work) => root.transaction(work),
      run: (tx, text) => tx.query(text),
      close: () => root.destroy(),
    };
  },

  async sequelize(url, max) {
    const { DataTypes, Sequelize } = await import('sequelize');
    const root = new Sequelize(url, { logging: false, pool: { max } });
    root.define(
      'Order',
      { id: { type: DataTypes.STRING, primaryKey: true } },
      { tableName: 'orders', timestamps: false },
    );
    return {
      root,
      transaction: (work) => root.transaction(work),
      run: (transaction, text) => root.query(text, { transaction }),
      close: () => root.close(),
    };
  },
};
