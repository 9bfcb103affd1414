export interface RowsOptions {
  /** `postgres://...`, `mysql://...` or `sqlite:FILE`. */
  url: string;
  /** The most connections to open. The default is 10. */
  poolSize?: number;
  /** Hears when Redis or ZooKeeper fails. A pino logger fits. Without one, it is told as a process warning. */
  logger?: { warn(fields: object, message: string): void };
}

export interface Rows {
  /** Describes a table. It is checked against the database when it is first used. */
  table<Row extends object = AnyRow>(options: TableOptions): Table<Row>;
  /** Finishes the calls that were accepted, then lets go of the connections. */
  close(): Promise<void>;
}

// biome-ignore lint/suspicious/noExplicitAny: a table that was given no row type is as loose as the drivers' own rows
export type AnyRow = Record<string, any>;

export interface TableOptions {
  name: string;
  /** The PostgreSQL schema or MySQL database, where it is not the connection's own. */
  schema?: string;
  /** The column or columns of a primary key or unique index. */
  key: string | readonly string[];
  /** What stops `update` from overwriting a rival's write. The default is `'rowLock'`. */
  guard?: Guard;
  /** Makes the writers of one row take turns in `update`, which saves retries. The guard still checks each write. */
  lock?: Lock;
  retry?: Retry;
}

export type Guard =
  /** An integer column that rises with each write: by one, or to a number from the Redis at this URL. */
  | { version: string; redis?: string }
  /** A column that must be as it was read. It cannot see a value that changed and changed back. */
  | { compare: string }
  | 'rowLock';

export type Lock =
  /** Shared by this process alone. */
  | 'mutex'
  /** A Redis URL. The lock lapses after `leaseMs`, 10,000 by default. */
  | { redis: string; leaseMs?: number }
  /** `HOST:PORT[,HOST:PORT...][/CHROOT]`. A silent holder loses the lock after `sessionMs`, 10,000 by default. */
  | { zookeeper: string; sessionMs?: number };

export interface Retry {
  /** No try starts later than this after the call. The default is 30,000. */
  deadlineMs?: number;
  /** By default only the deadline limits the tries. */
  triesMax?: number;
  /** A fixed pause between tries. By default it is random, below a bound that doubles up to 250 ms. */
  pauseMs?: number;
}

export type KeyValue = string | number | bigint | Uint8Array;

/** One value, or for a composite key its values in order or by column. */
export type Key = KeyValue | readonly KeyValue[] | Readonly<Record<string, KeyValue>>;

export interface Amount {
  column: string;
  /** A whole number above 0. The default is 1. */
  by?: number | bigint;
}

export interface DecrementLine extends Amount {
  key: Key;
}

/** Gives the columns to write, or nothing to leave the row alone. It runs again for each try. */
export type Change<Row> = (row: Row) => Changes<Row> | Promise<Changes<Row>>;
export type Changes<Row> = Partial<Row> | undefined | null;

export interface RowShortage {
  key: Key;
  column: string;
  requested: number | bigint;
  /** A DECIMAL is text. */
  available: number | bigint | string | null;
}

export interface UnknownRow {
  ok: false;
  code: 'unknown_row';
  message: string;
  keys: Key[];
}

export type DecrementResult =
  | { ok: true; retries: number }
  | UnknownRow
  | { ok: false; code: 'insufficient_stock'; message: string; shortages: RowShortage[] };

export type UpdateResult<Row> =
  /** `row` is the row as it was read, with the changes and the new version laid over it. */
  { ok: true; changed: boolean; row: Row; retries: number } | UnknownRow;

export interface TableCommands<Row> {
  /** Subtracts from a column, unless that would take it below zero. */
  decrement(key: Key, amount: Amount): Promise<DecrementResult>;
  /** Subtracts all the lines or none. Lines that name one row and column are summed. */
  decrementAll(lines: readonly DecrementLine[]): Promise<DecrementResult>;
  /** Reads a row, and writes what `change` makes of it if nobody wrote in between. Otherwise it starts again. */
  update(key: Key, change: Change<Row>): Promise<UpdateResult<Row>>;
}

export interface Table<Row = AnyRow> extends TableCommands<Row> {
  /**
   * Commands that commit or roll back with the transaction that is open on the caller's own connection:
   * a `pg` client, a `mysql2` connection, a `@photostructure/sqlite` database, an ORM's transaction or an `Executor`.
   * They are never retried.
   */
  within(connection: object): TableCommands<Row>;
}
