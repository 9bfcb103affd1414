import mysql, { type FieldPacket } from 'mysql2';
import { borrow } from './borrow/mysql.js';
import {
  CONNECT_WAIT_MS,
  type Dialect,
  type Driver,
  type Result,
  type Row,
  type Session,
  type SessionSettings,
} from './connection.js';
import { inOrder } from './in-order.js';
import { mysqlOptions } from './mysql-options.js';
import { EXACT, send, spelling, toResult } from './mysql-wire.js';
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
};

/** Statements share a packet up to this size, which is well under the default max_allowed_packet. */
const PACKET_LENGTH_MAX = 2 ** 21;

async function runTogether(client: mysql.Connection, texts: string[]): Promise<Result[]> {
  const results: Result[] = [];
  while (texts.length > 0) {
    let length = 0;
    const end = texts.findIndex((text, index) => {
      length += text.length;
      return index > 0 && length > PACKET_LENGTH_MAX;
    });
    const packet = texts.splice(0, end < 0 ? texts.length : end);
    const sent = await send(client, { sql: packet.join(';') }, results.length);
    const [replies, fields] = (packet.length === 1 ? [[sent[0]], [sent[1]]] : sent) as [Row[][], FieldPacket[][]?];
    results.push(...replies.map((reply, index) => toResult(reply, fields?.[index])));
  }
  return results;
}

async function connect(url: string, settings: SessionSettings): Promise<Session> {
  const client = mysql.createConnection({
    ...mysqlOptions(url),
    ...EXACT,
    connectTimeout: CONNECT_WAIT_MS,
    multipleStatements: true,
    flags: ['-LOCAL_FILES'],
    trace: false,
  });
  const next = inOrder();
  const session = {
    broken: false,
    async run(statements: readonly Sql[]): Promise<Result[]> {
      const texts = statements.map((statement) => statement.render(spelling));
      return next(() => runTogether(client, texts));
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
    await session.run([
      sql`SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED`,
      // MySQL has no time-out for idle transactions alone, so this one ends any idle connection.
      sql`SET autocommit = 1, wait_timeout = ${seconds(settings.idleTransactionMs)},
        innodb_lock_wait_timeout = ${seconds(settings.lockWaitMs)},
        sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'`,
    ]);
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

export const driver: Driver = { dialect, connect, borrow };
