import pg from 'pg';
import { borrow } from '../borrow/postgres.js';
import {
  type Connection,
  type Dialect,
  type Driver,
  query,
  type Result,
  type Session,
  type SessionSettings,
} from '../connection.js';
import { inOrder } from '../in-order.js';
import { borrowHidden } from '../orm/postgres.js';
import { type Sql, sql } from '../sql.js';
import { Chain } from './chain.js';
import { requireChannelBinding } from './channel-binding.js';
import { classify } from './failure.js';
import { type PostgresOptions, postgresOptions } from './options.js';
import { bind, Pipeline, type Plans } from './pipeline.js';
import { BACKEND_PID, BEGIN, isDirect, type LocalSettings, noteSettings, runWithSettings } from './pooled.js';
import { onSearchPath, type SearchPaths, searchPathFor, setSearchPath } from './schema.js';

const dialect: Dialect = {
  name: 'postgres',
  begin: [BEGIN],
  beginSnapshot: [sql`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`],
  forUpdate: sql`FOR UPDATE`,
  clockMs: sql`(date_part('epoch', clock_timestamp()) * 1000)::bigint`,
  encoder: bind,
};

/** For each URL that names a schema, where its connections found the tables. A caller's must look there too. */
const searchPaths = new Map<string, SearchPaths>();
const pathKey = (url: string, { homeTable }: SessionSettings): string => `${homeTable} ${url}`;

class PostgresSession implements Session {
  broken = false;
  runBehind: Session['runBehind'];
  private readonly options: PostgresOptions;
  private readonly client: pg.Client;
  private readonly next = inOrder();
  /** Only a direct connection has these. */
  private plans: Plans | undefined;
  /** Only a pooled connection has these. */
  private local: LocalSettings | undefined;
  private inTransaction = false;
  private onReady: (() => void) | undefined;

  constructor(
    private readonly url: string,
    private readonly settings: SessionSettings,
  ) {
    this.options = postgresOptions(url, settings.onWarning);
    this.client = new pg.Client(this.options.config);
    if (this.options.needsChannelBinding) requireChannelBinding(this.client);
    this.client.on('error', () => {
      this.broken = true;
      this.onReady?.();
    });
    this.client.connection.on('readyForQuery', ({ status }: { status: string }) => {
      this.inTransaction = status !== 'I';
      this.onReady?.();
    });
  }

  async connect(): Promise<void> {
    await this.client.connect().catch(async (error: unknown) => {
      await this.close();
      throw classify(error);
    });
  }

  async configure(connection: Connection, onConnect: () => Promise<void>): Promise<void> {
    const setUp = (): Promise<void> => this.applySettings(connection).then(onConnect);
    if (!this.options.saysPooled && isDirect(this.client, await query(connection, BACKEND_PID))) {
      this.plans = new Map();
      this.runBehind = (statements): Promise<Result[]> => {
        const reply = this.send(statements, true);
        void this.next(() => reply.catch(() => {}));
        return reply;
      };
      await setUp();
    } else {
      this.local = await noteSettings(connection, setUp);
      this.runBehind = new Chain(this.sendSet, this.next).runBehind;
    }
  }

  run(statements: readonly Sql[]): Promise<Result[]> {
    return this.next(() => this.sendSet(statements, false));
  }

  async close(): Promise<void> {
    this.broken = true;
    this.onReady?.();
    void this.client.end().catch(() => {});
    this.client.connection.stream.destroy();
  }

  /** Sends statements that are to run under the session's settings. */
  private readonly sendSet = (statements: readonly Sql[], follows: boolean): Promise<Result[]> =>
    this.local
      ? runWithSettings((sent) => this.send(sent, follows), statements, this.local, follows || this.inTransaction)
      : this.send(statements);

  private readonly send = (statements: readonly Sql[], atOnce = false): Promise<Result[]> =>
    new Promise((resolve, reject) => {
      const fail = (error: unknown, run: number): void => {
        const failure = classify(error, run);
        // Whether a transaction is still open is told only after the error, and the next statements depend on it.
        if (this.local && !this.broken && failure.kind !== 'connection') this.onReady = () => reject(failure);
        else reject(failure);
      };
      const pipeline = new Pipeline(statements, this.plans, resolve, fail);
      pipeline.queueOn(this.client);
      if (atOnce) pipeline.submit(this.client.connection);
    });

  private async applySettings(connection: Connection): Promise<void> {
    const { schema, searchPath } = this.options;
    await connection.run([
      // A statement_timeout below the lock wait would hide which rows are locked. A silent server is timed here.
      sql`SELECT set_config('lock_timeout', ${String(this.settings.lockWaitMs)}, false),
        set_config('idle_in_transaction_session_timeout', ${String(this.settings.idleTransactionMs)}, false),
        set_config('statement_timeout', '0', false),
        set_config('default_transaction_isolation', 'read committed', false)`,
      // Only `off` answers before the flush. Stronger levels are the operator's choice, and are kept.
      sql`SELECT set_config('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'),
        false)`,
      // Some hosts have floats printed short. A guard would then miss a rival's change, and a write would round them.
      sql`SELECT set_config('extra_float_digits', '1', false) WHERE current_setting('extra_float_digits')::int < 1`,
      sql`SELECT set_config('array_nulls', 'on', false) WHERE current_setting('array_nulls') = 'off'`,
      ...(searchPath ? [setSearchPath(searchPath, false)] : []),
    ]);
    if (!schema) return;
    const paths = await searchPathFor(connection, schema, this.settings);
    await connection.run([setSearchPath(paths.own, false)]);
    searchPaths.set(pathKey(this.url, this.settings), paths);
  }
}

export const driver: Driver = {
  dialect,
  async connect(url, settings) {
    const session = new PostgresSession(url, settings);
    await session.connect();
    return session;
  },
  borrow,
  borrowHidden,
  locate(borrowed, url, settings) {
    const paths = searchPaths.get(pathKey(url, settings));
    return paths ? onSearchPath(borrowed, paths, settings.homeTable) : borrowed;
  },
};
