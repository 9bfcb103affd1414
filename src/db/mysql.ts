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
import { DatabaseError, REMEDIES } from './failure.js';
import { inOrder } from './in-order.js';
import { clusterNeeds, MULTI_PRIMARY } from './mysql-cluster.js';
import { mysqlOptions } from './mysql-options.js';
import { ALL_ROWS, EXACT, send, spelling, toResult } from './mysql-wire.js';
import { borrowHidden } from './orm/mysql.js';
import { type Sql, sql } from './sql.js';

interface Spelled {
  text: string;
  /** With the semicolon that may follow. */
  bytes: number;
}

function spell(statement: Sql): Spelled {
  const text = statement.render(spelling);
  return { text, bytes: Buffer.byteLength(text) + 1 };
}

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

/** Statements share a packet up to this size, where the server's max_allowed_packet is no smaller. */
const SHARED_PACKET_BYTES_MAX = 2 ** 21;
/** A packet also holds its command and attributes. */
const PACKET_MARGIN_BYTES = 64;

async function runTogether(
  client: mysql.Connection,
  spelled: Spelled[],
  packetBytesMax: number,
  sharedBytesMax: number,
): Promise<Result[]> {
  const texts = spelled.map(({ text }) => text);
  const sizes = spelled.map(({ bytes }) => bytes);
  // The server would answer such a statement by hanging up, which looks like an outage.
  if (sizes.some((size) => size > packetBytesMax)) {
    const failure = new DatabaseError('too_big', 'a statement is over max_allowed_packet', 1153, REMEDIES.packet);
    throw Object.assign(failure, { statementsRun: 0 });
  }
  const results: Result[] = [];
  while (texts.length > 0) {
    let bytes = 0;
    const end = texts.findIndex((_, index) => {
      bytes += sizes[results.length + index] as number;
      return index > 0 && bytes > Math.min(packetBytesMax, sharedBytesMax);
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
    connectTimeout: CONNECT_WAIT_MS,
    ...mysqlOptions(url),
    ...EXACT,
    multipleStatements: true,
    flags: ['-LOCAL_FILES'],
    trace: false,
  });
  const next = inOrder();
  let [packetBytesMax, sharedBytesMax] = [SHARED_PACKET_BYTES_MAX, SHARED_PACKET_BYTES_MAX];
  const session = {
    broken: false,
    async run(statements: readonly Sql[]): Promise<Result[]> {
      const spelled = statements.map((statement) => statement.encoded(spell));
      return next(() => runTogether(client, spelled, packetBytesMax, sharedBytesMax));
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
    const [limits, ...others] = await session.run([
      sql`SELECT @@max_allowed_packet AS bytes LIMIT 1`,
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
    packetBytesMax = Number(limits?.rows[0]?.bytes) - PACKET_MARGIN_BYTES;
    const needs = clusterNeeds(others.at(-1)?.rows ?? []);
    if (needs) await session.run([needs.catchUp]);
    if (needs && !needs.sharesPackets) sharedBytesMax = 0;
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

export const driver: Driver = { dialect, connect, borrow, borrowHidden };
