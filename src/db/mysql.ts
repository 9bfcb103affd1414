import mysql from 'mysql2';
import { borrow } from './borrow/mysql.js';
import {
  CONNECT_WAIT_MS,
  type Dialect,
  type Driver,
  type Result,
  type Session,
  type SessionSettings,
} from './connection.js';
import { inOrder } from './in-order.js';
import { clusterNeeds, MULTI_PRIMARY } from './mysql-cluster.js';
import { mysqlOptions } from './mysql-options.js';
import { Packets, spell } from './mysql-packets.js';
import { ALL_ROWS, EXACT, send } from './mysql-wire.js';
import { borrowHidden } from './orm/mysql.js';
import { type Sql, sql } from './sql.js';

const dialect: Dialect = {
  name: 'mysql',
  begin: [sql`BEGIN`],
  beginSnapshot: [
    sql`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ`,
    sql`START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY`,
  ],
  forUpdate: sql`FOR UPDATE`,
  clockMs: sql`(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) DIV 1000)`,
  encoder: spell,
};

async function connect(url: string, settings: SessionSettings): Promise<Session> {
  const client = mysql.createConnection({
    connectTimeout: CONNECT_WAIT_MS,
    ...mysqlOptions(url),
    ...EXACT,
    multipleStatements: true,
    flags: ['-LOCAL_FILES'],
    trace: false,
  });
  const next = inOrder();
  const packets = new Packets(client);
  const session = {
    broken: false,
    async run(statements: readonly Sql[]): Promise<Result[]> {
      const spelled = statements.map((statement) => statement.encoded(spell));
      return next(() => packets.run(spelled));
    },
    async close(): Promise<void> {
      if (!session.broken) client.end(() => {});
      session.broken = true;
      (client as unknown as { stream: { destroy(): void } }).stream.destroy();
    },
  };
  client.on('error', () => {
    session.broken = true;
  });
  const seconds = (ms: number): number => Math.ceil(ms / 1000);
  try {
    // ProxySQL answers exactly this text itself.
    const [comment] = await send(client, { sql: 'select @@version_comment limit 1' });
    const [server, ...others] = await session.run([
      sql`SELECT @@max_allowed_packet AS bytes, CONNECTION_ID() AS id LIMIT 1`,
      sql`SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED`,
      // A server may pass over the character set that the login asks for, or change it in init_connect.
      sql`SET NAMES utf8mb4 COLLATE utf8mb4_general_ci`,
      // With another completion_type, COMMIT would start a transaction that nobody commits, or hang up.
      sql`SET autocommit = 1, completion_type = NO_CHAIN`,
      // Without it, MariaDB loads an empty table in bulk: it locks all of it, and a duplicate ends the transaction.
      sql`SET unique_checks = 1`,
      // MariaDB buffers a result in a table that puts short rows into earlier gaps, whatever its ORDER BY.
      sql`SET sql_buffer_result = 0`,
      // MySQL has no time-out for idle transactions alone, so this one ends any idle connection.
      sql`SET wait_timeout = ${seconds(settings.idleTransactionMs)},
        innodb_lock_wait_timeout = ${seconds(settings.lockWaitMs)},
        sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'`,
      // Limits that are meant for people's queries would cut a read short in silence, or hide which rows are locked.
      sql`SET sql_select_limit = ${sql.raw(ALL_ROWS)}, sql_safe_updates = 0, sql_big_selects = 1
        /*M! , max_statement_time = 0 */ /*!80000 , max_execution_time = 0 */`,
      MULTI_PRIMARY,
    ]);
    packets.bytesMax = Number(server?.rows[0]?.bytes);
    // A proxy makes up the id that it gives at login, but its count may happen to be the server's.
    packets.mayMeetProxy = server?.rows[0]?.id !== client.threadId || JSON.stringify(comment).includes('(ProxySQL)');
    const needs = clusterNeeds(others.at(-1)?.rows ?? []);
    if (needs) await session.run([needs.catchUp]);
    packets.areShared = needs?.sharesPackets ?? true;
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

export const driver: Driver = { dialect, connect, borrow, borrowHidden };
