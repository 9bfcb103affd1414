import type { Connection } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import { type Cells, type ColumnType, perTable, type Table } from '../tables.js';

export type { Cells };

/** How long a batch waits for a lock before its items are suspected of being held from outside. */
export const LOCK_WAIT_SHORT_MS = 80;
/** One turn of waiting for an item that is known to be held. */
export const LOCK_WAIT_LONG_MS = 1000;

export interface Lock {
  /** `skip` is exclusive, and leaves out the rows that others have locked. */
  mode: 'exclusive' | 'shared' | 'skip';
  /** Give up after `LOCK_WAIT_SHORT_MS`, where the session would wait longer. */
  short?: boolean;
  /** Give up at once. */
  instant?: boolean;
}

/** A batch with fewer items is made ready in about the time of a round trip. */
export const MANY_ITEMS = 500;

/** What differs between the databases in storing stock. Each statement is set-based. */
export interface Flavor {
  /** One transaction writes at a time, so no item is locked alone and there is no cache tier. */
  readonly oneWriter: boolean;
  /** The lock wait of the engine's sessions. */
  readonly lockWaitMs: number;
  /** Settings for the engine's own connections. */
  readonly session: readonly Sql[];
  /** More of them for the connection that commits the batches, whose statements are all of a bounded size. */
  readonly writerSession?: readonly Sql[];
  /** Gives a row, with a `warning`, if the server answers a commit before it is on disk. */
  readonly laxDurability?: Sql;
  /** The same, of a connection that `within` is given. */
  readonly laxCaller?: Sql;
  /** Others can read a commit before it is on disk, so an answer that rests on one needs a flush of its own. */
  readonly showsUnflushed?: boolean;
  /** Makes that flush without a write, which would have to wait for the one writer. */
  readonly flushLog?: Sql;
  /** A commit reaches one shard before another, so an item's lock does not bring the other rows up to date. */
  readonly commitsInParts?: boolean;
  /** Other servers take writes too. A lock does not stop them, but its transaction fails if they change that very row. */
  readonly locksAreLocal?: boolean;
  /** Statements on tables are rewritten for other servers, and the clock's expression does not survive that. */
  readonly manglesClock?: boolean;
  /** A plain read may be from an old snapshot, and a locking read of an absent key may lock the gap around it. */
  readonly locksGaps?: boolean;
  /** From this many items on, a batch is sent in stages. SQLite needs none: it starts on a statement while the next is bound. */
  readonly stagedItemsMin?: number;
  /** For a database that can tell whether another connection has committed. */
  readonly dataVersion?: {
    /** Gives a `data_version`, which only such a commit changes. */
    read: Sql;
    /** Fails if the data version is no longer this one. */
    assert(version: number): Sql;
  };
  /** Locks rows as `select` does, with the short wait at most, and fails unless they are exactly these. */
  readonly lockUnchanged?: (table: Table, rows: Cells[]) => Sql[];

  readonly columnTypes: Record<ColumnType, string>;
  readonly tableOptions: string;
  /** For the ledger, whose rows are long and arrive all over its key range. */
  readonly ledgerOptions?: string;
  /** An index of the rows where `column` is not null: a clause for CREATE TABLE, or statements to follow it. */
  sparseIndex(table: string, column: string): { clause: string; statements: string[] };
  /** Runs `work` while no other process migrates. */
  migrating(connection: Connection, name: string, work: () => Promise<void>): Promise<void>;

  /** The rows with these primary keys. Locks are taken in key order. */
  select(table: Table, keys: Cells[], lock?: Lock): Sql;
  insert(table: Table, rows: Cells[]): Sql[];
  /** Sets the mutable columns of rows that exist. */
  update(table: Table, rows: Cells[]): Sql[];
  /** Gives some columns the same values in rows that exist. */
  set(table: Table, keys: Cells[], values: Record<string, Cells[number]>): Sql[];
  remove(table: Table, keys: Cells[]): Sql[];
  /** Inserts the rows whose keys are free, after waiting for any transaction that is inserting them. */
  claim(table: Table, rows: Cells[]): Sql[];
  /** The condition for rows after `key`, in the order of the first `key.length` columns. */
  after(table: Table, key: Cells): Sql;
  /** The aggregate that joins the texts of many rows, where that is quicker than reading them one by one. */
  readonly listAggregate?: string;
  /** Makes the rest of the transaction wait this long for a lock, where the session's wait is the short one. */
  lockWait(ms: number): Sql[];
  /** Takes a fair place in line for items of the cache tier, where row locks alone give none. */
  queueFor(items: Table, keys: Cells[], mode: Lock['mode']): Sql[];
  /** Gives a row if the transaction cannot change rows that were committed after it began. */
  readonly frozenSnapshot?: Sql;
}

export const assignmentsOf = (values: Record<string, Cells[number]>): Sql =>
  sql.join(Object.entries(values).map(([column, value]) => sql`${sql.raw(column)} = ${value}`));

/** For MySQL and SQLite. The columns are quoted, since a caller's `sql_mode` may reserve more words, such as `body`. */
export const intoColumns = perTable((table) =>
  sql.raw(`INTO ${table.name} (${table.columns.map((column) => `\`${column}\``).join(', ')})`),
);
