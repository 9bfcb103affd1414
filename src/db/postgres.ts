import pg from 'pg';
import { borrow } from './borrow/postgres.js';
import {
  CONNECT_WAIT_MS,
  type Dialect,
  type Driver,
  type Result,
  type Session,
  type SessionSettings,
} from './connection.js';
import { inOrder } from './in-order.js';
import { classify } from './postgres-failure.js';
import { Pipeline, type Plans } from './postgres-pipeline.js';
import { sql } from './sql.js';

const dialect: Dialect = {
  name: 'postgres',
  begin: [sql`BEGIN ISOLATION LEVEL READ COMMITTED`.prepared()],
  beginSnapshot: [sql`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`],
  forUpdate: sql`FOR UPDATE`,
  clockMs: sql`(date_part('epoch', clock_timestamp()) * 1000)::bigint`,
};

async function connect(url: string, settings: SessionSettings): Promise<Session> {
  const client = new pg.Client({
    connectionString: url,
    connectionTimeoutMillis: CONNECT_WAIT_MS,
    keepAlive: true,
    fallback_application_name: 'lastunit',
  });
  const plans: Plans = new Map();
  const next = inOrder();
  const session = {
    broken: false,
    run: (statements) =>
      next(
        () =>
          new Promise<Result[]>((resolve, reject) => {
            client.query(new Pipeline(statements, plans, resolve, (error, run) => reject(classify(error, run))));
          }),
      ),
    async close(): Promise<void> {
      session.broken = true;
      void client.end().catch(() => {});
      client.connection.stream.destroy();
    },
  } satisfies Session as Session & { broken: boolean };
  client.on('error', () => {
    session.broken = true;
  });
  try {
    await client.connect().catch((error: unknown) => Promise.reject(classify(error)));
    await session.run([
      sql`SELECT set_config('lock_timeout', ${String(settings.lockWaitMs)}, false),
        set_config('idle_in_transaction_session_timeout', ${String(settings.idleTransactionMs)}, false),
        set_config('default_transaction_isolation', 'read committed', false)`,
      // Only `off` answers before the flush. Stronger levels are the operator's choice, and are kept.
      sql`SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
    ]);
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

export const driver: Driver = { dialect, connect, borrow };
