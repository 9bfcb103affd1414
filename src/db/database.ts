import { LastunitError } from '../rules/errors.js';
import { explainBundling } from './bundling.js';
import {
  type Borrowed,
  COMMIT,
  type Connection,
  type Dialect,
  type Driver,
  type Result,
  ROLLBACK,
  type Session,
  type SessionSettings,
} from './connection.js';
import { DatabaseError, failedWith, messageOf, REMEDIES, unusableConnection } from './failure.js';
import { borrowFrom } from './orm/recognise.js';
import { Pool } from './pool.js';
import { type Sql, sql } from './sql.js';
import { dialectNameOf, MEMORY_URL, printableUrl } from './url.js';

export type { Borrowed };

export interface DatabaseOptions extends Partial<SessionSettings> {
  poolSize?: number;
  /** A server that is silent for this long is given up, and its connection closed. */
  replyWaitMs?: number;
  /**
   * Runs on each new connection, and is the place for settings. On PostgreSQL it must only `SET` and read: behind a
   * pooler, what it sets is noted, undone, and then set locally in each transaction, as are the `SessionSettings`.
   * Elsewhere use `SET LOCAL`, and no lock, table or cursor that outlives a transaction.
   */
  onConnect?: (connection: Connection, dialect: Dialect) => Promise<void>;
}

/** Each SQLite connection is a thread, and only one of them can write. */
const SQLITE_POOL_SIZE_MAX = 4;

const drivers: Record<Dialect['name'], () => Promise<{ driver: Driver }>> = {
  sqlite: () => import('./sqlite.js'),
  mysql: () => import('./mysql.js'),
  postgres: () => import('./postgres/driver.js'),
};

/** A pool of connections to one database. As a `Connection`, it runs statements on any of them. */
export class Database implements Connection {
  readonly dialect: Dialect;
  /** The URL without its secrets. */
  readonly label: string;
  private readonly pool: Pool;
  private readonly locate: (borrowed: Borrowed) => Borrowed;

  constructor(
    private readonly driver: Driver,
    url: string,
    options: DatabaseOptions,
  ) {
    const { poolSize = 10, lockWaitMs = 10_000, idleTransactionMs = 60_000, replyWaitMs = 60_000 } = options;
    this.dialect = driver.dialect;
    this.label = printableUrl(url);
    const { homeTable = 'lastunit_migrations', givesWay } = options;
    const onWarning = (message: string): void => warnOnce(this.label, message, options.onWarning);
    const settings = { lockWaitMs, idleTransactionMs, givesWay, homeTable, onWarning };
    this.locate = (borrowed) => driver.locate?.(borrowed, url, settings) ?? borrowed;
    const connect = async (): Promise<Session> => {
      const opened = await driver.connect(url, settings).catch(asOutage);
      const session = impatient(opened, replyWaitMs);
      const onConnect = async (): Promise<void> => options.onConnect?.(session, this.dialect);
      try {
        await (opened.configure ? opened.configure(session, onConnect) : onConnect());
        return session;
      } catch (error) {
        await session.close();
        throw error;
      }
    };
    // Every connection to `:memory:` would be a database of its own.
    const sqliteSize = url === MEMORY_URL ? 1 : Math.min(poolSize, SQLITE_POOL_SIZE_MAX);
    // MySQL's time-out for idle transactions ends idle connections too.
    const idleMsMax = this.dialect.name === 'mysql' ? idleTransactionMs * 0.8 : Number.POSITIVE_INFINITY;
    this.pool = new Pool(connect, this.dialect.name === 'sqlite' ? sqliteSize : poolSize, idleMsMax);
  }

  run(statements: readonly Sql[]): Promise<Result[]> {
    return this.session((connection) => connection.run(statements));
  }

  /** Whether somebody is in line for a connection. They are lent in turn. */
  get isAwaited(): boolean {
    return this.pool.isAwaited;
  }

  /** Lends one connection. If `work` throws, whatever it left open is rolled back. */
  async session<Outcome>(work: (connection: Connection) => Promise<Outcome>): Promise<Outcome> {
    const session = await this.pool.acquire();
    try {
      return await work(session);
    } catch (error) {
      // A server that has turned read-only may have a successor at its address, which only a new connection reaches.
      if (failedWith(error, 'connection') && this.dialect.name !== 'sqlite') await session.close();
      else await session.run([ROLLBACK]).catch(() => session.close());
      throw error;
    } finally {
      this.pool.release(session);
    }
  }

  /**
   * Commits if `work` resolves, and rolls back if it throws. A failed COMMIT throws `outcome_unknown`.
   * With an empty `begin`, `work` starts the transaction itself.
   */
  transaction<Outcome>(
    work: (connection: Connection) => Promise<Outcome>,
    begin: readonly Sql[] = this.dialect.begin,
  ): Promise<Outcome> {
    return this.session(async (connection) => {
      if (begin.length > 0) await connection.run(begin);
      const outcome = await work(connection);
      await connection.run([COMMIT]).catch((cause: unknown) => {
        if (failedWith(cause, 'conflict', 'duplicate', 'bad_value')) throw cause;
        const message = `The commit on ${this.label} may or may not have happened: ${messageOf(cause)}`;
        throw new LastunitError('outcome_unknown', message, { cause });
      });
      return outcome;
    });
  }

  /**
   * Runs `work` in the transaction that is open on the caller's connection at this moment, so call it with no `await`
   * after the user's call. The connection's other statements wait until `work` ends, and if it throws, it is undone.
   * A database error becomes `transaction_aborted`, or `misconfigured` where running it all again would not help.
   */
  async within<Outcome>(connection: object, work: (borrowed: Borrowed) => Promise<Outcome>): Promise<Outcome> {
    // A Knex transaction is a function.
    if (Object(connection) !== connection) {
      throw unusableConnection('needs a connection or a transaction object');
    }
    try {
      return await borrowFrom(this.driver, connection, (borrowed) => work(this.locate(borrowed)));
    } catch (cause) {
      if (!(cause instanceof DatabaseError)) throw cause;
      // The usual advice is to migrate, which on the caller's database would make a second, empty stock.
      if (cause.kind === 'missing_table') throw this.notFoundWithin(cause);
      if (cause.remedy && cause.kind !== 'connection') throw this.errorFor(cause);
      const message = `Roll the transaction back and run all of it again: ${cause.message}`;
      throw new LastunitError('transaction_aborted', message, { cause });
    }
  }

  private notFoundWithin(cause: DatabaseError): LastunitError {
    const path = this.dialect.name === 'postgres' ? '. If it has another search_path, add schema=NAME to the URL' : '';
    const message =
      `The transaction does not find a table of ${this.label}: ${cause.message.replace(/\.$/, '')}. ` +
      `Check that the table exists, and that the transaction is on the same database${path}`;
    return new LastunitError('misconfigured', message, { cause });
  }

  /** The error to throw for a failure that is not tried again: `misconfigured` if only an operator can mend it. */
  errorFor(cause: unknown): LastunitError {
    // A read-only server has a remedy too, but failovers pass through that state.
    if (!(cause instanceof DatabaseError && cause.remedy) || cause.kind === 'connection')
      return this.unavailable(cause);
    const message = `The database at ${this.label} refused: ${cause.message.replace(/\.$/, '')}. ${cause.remedy}`;
    return new LastunitError('misconfigured', message, { cause });
  }

  /**
   * For readiness checks. Fails as a write to `table` would, on a read-only database, without the privilege, or under
   * `binlog_format=STATEMENT`. It changes nothing, and locks no row.
   */
  async checkWritable(table: Sql): Promise<void> {
    await this.run([sql`DELETE FROM ${table} WHERE 1 = 0`]);
  }

  /** The error for a caller when the database failed before anything was done. */
  unavailable(cause: unknown): LastunitError {
    const remedy = cause instanceof DatabaseError && cause.remedy ? `. ${cause.remedy}` : '';
    const message = `The database at ${this.label} is unavailable: ${messageOf(cause)}${remedy}`;
    return new LastunitError('unavailable', message, { cause });
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}

/** Loads the URL's driver. Connections are opened as statements need them. */
export async function openDatabase(url: string, options: DatabaseOptions = {}): Promise<Database> {
  const { driver } = await drivers[dialectNameOf(url)]().catch(explainBundling);
  return new Database(driver, url, options);
}

const warned = new Set<string>();

/** Every connection of every pool finds the same, so a process says it once for each database. */
function warnOnce(label: string, message: string, onWarning: DatabaseOptions['onWarning']): void {
  if (warned.has(label + message)) return;
  warned.add(label + message);
  if (onWarning) onWarning(message);
  else process.emitWarning(message, { type: 'LastunitWarning' });
}

const UNTRUSTED = /self.signed certificate|unable to (verify the first|get local issuer) certificate/;

/** A wrong password or database name is no fault of the statement that needed the connection. */
function asOutage(error: unknown): never {
  if (!(error instanceof DatabaseError)) throw error;
  const remedy = UNTRUSTED.test(error.message) ? REMEDIES.certificate : undefined;
  throw new DatabaseError('connection', error.message, error.code, remedy);
}

function impatient(session: Session, replyWaitMs: number): Session {
  const inTime = (reply: Promise<Result[]>): Promise<Result[]> =>
    new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        reject(new DatabaseError('connection', `no reply in ${replyWaitMs} ms`));
        void session.close();
      }, replyWaitMs);
      reply.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  return {
    get broken(): boolean {
      return session.broken;
    },
    close: () => session.close(),
    run: (statements) => inTime(session.run(statements)),
    // A session learns whether it can only as it is configured.
    get runBehind(): Connection['runBehind'] {
      const { runBehind } = session;
      return runBehind && ((statements) => inTime(runBehind(statements)));
    },
  };
}
