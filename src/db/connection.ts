import type { Sender } from './orm/executor.js';
import { type Sql, sql } from './sql.js';

export const COMMIT = sql`COMMIT`.prepared();
export const ROLLBACK = sql`ROLLBACK`;

/**
 * An integer is a number where that is exact, and a bigint where not. Decimals, dates and times are text,
 * binary strings are Buffers, and JSON columns are parsed where the driver tells them from text.
 */
export type Row = Record<string, unknown>;

export interface Result<Shape = Row> {
  rows: Shape[];
  /** Rows that a write matched, whether or not their values changed. */
  matched: number;
}

export interface Connection {
  /**
   * Runs statements in order, in one round trip where the driver allows, and stops at the first that fails.
   * On one connection, calls that overlap run in the order in which they were made, even after one of them has failed.
   */
  run(statements: readonly Sql[]): Promise<Result[]>;
  /**
   * Sends a whole transaction while exactly one other is under way, so that the database goes straight on to it. It never
   * joins or commits the other's work. If the other fails, so does this on SQLite, but on a server it may still run.
   */
  runBehind?: ((statements: readonly Sql[]) => Promise<Result[]>) | undefined;
}

export async function query<Shape = Row>(connection: Connection, statement: Sql): Promise<Result<Shape>> {
  return (await connection.run([statement]))[0] as Result<Shape>;
}

/**
 * The caller's transaction, for the length of one command. What a command must do:
 * - Lock and read with `run`, and change rows only with one `write`. On SQLite, and where an ORM hides its driver, the
 *   caller can commit between two steps, so whatever `run` changed could stand alone.
 * - Take as few steps as it can. On PostgreSQL a step is one round trip.
 * - On SQLite, start with a write that changes nothing, since the caller's BEGIN may not have taken the write lock.
 * - Expect none of `DatabaseOptions` here. The settings are the caller's, but for MySQL's `sql_select_limit`.
 */
export interface Borrowed extends Connection {
  /** The command's last step, which is applied whole or not at all. Once it resolves, nothing here undoes it. */
  write(statements: readonly Sql[]): Promise<void>;
  /**
   * Goes back to where the command started, so that it can try again after a duplicate key. Its locks may be gone.
   * False where that is impossible: then throw the failure. After a failed step, no other runs until this is true.
   */
  rewind(): Promise<boolean>;
  /** Runs the caller's own code, which may use the connection although the command has its turn. */
  aside<Outcome>(code: () => Promise<Outcome>): Promise<Outcome>;
}

/** A connection that lastunit opened. */
export interface Session extends Connection {
  readonly broken: boolean;
  /** Makes its settings, and has `onConnect` make more. `connection` is this session, with a time limit. */
  configure?(connection: Connection, onConnect: () => Promise<void>): Promise<void>;
  /** Ends it, and fails a statement that is under way. */
  close(): Promise<void>;
}

export interface SessionSettings {
  /** How long a statement waits for a lock. MySQL rounds this up to whole seconds. */
  lockWaitMs: number;
  /** How long the server lets a silent process keep its transaction. */
  idleTransactionMs: number;
  /** On SQLite, a transaction fails with `conflict` rather than keep a blocked main thread from the write lock. */
  givesWay?: boolean;
  /**
   * Where the URL names a PostgreSQL schema, and this table is found only outside it, the tables stay where they are.
   * Null for a user of the database that has no tables of its own.
   */
  homeTable: string | null;
  /** Hears of what the URL asks for and does not get. */
  onWarning(message: string): void;
}

export interface Dialect {
  /** MariaDB is `mysql`. */
  readonly name: 'sqlite' | 'mysql' | 'postgres';
  /** Starts a transaction that will write: READ COMMITTED, or SQLite's write lock. */
  readonly begin: readonly Sql[];
  /** Starts a transaction whose reads all see one moment. */
  readonly beginSnapshot: readonly Sql[];
  /** Ends a SELECT that locks its rows. Empty on SQLite, where the writer has them all. */
  readonly forUpdate: Sql;
  /** The database's clock, in milliseconds since 1970. */
  readonly clockMs: Sql;
  /** The encoder that lastunit's own connections give to `Sql.encoded`. */
  readonly encoder: (statement: Sql) => unknown;
}

export interface Driver {
  readonly dialect: Dialect;
  connect(url: string, settings: SessionSettings): Promise<Session>;
  /** Takes the turn of the caller's own connection before it returns. Fails on a pool, and with no transaction. */
  borrow<Outcome>(connection: object, work: (borrowed: Borrowed) => Promise<Outcome>): Promise<Outcome>;
  /** The same through a library that hides the driver. `isExclusive` says that the caller's own statements wait. */
  borrowHidden?<Outcome>(
    sender: Sender,
    isExclusive: boolean,
    work: (borrowed: Borrowed) => Promise<Outcome>,
  ): Promise<Outcome>;
  /** Has a borrowed connection find the tables that this URL's own connections find. */
  locate?(borrowed: Borrowed, url: string, settings: SessionSettings): Borrowed;
}

export const CONNECT_WAIT_MS = 5000;

export function exactInteger(value: string | bigint): number | bigint {
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) ? rounded : BigInt(value);
}
