import type mysql from 'mysql2';
import type { FieldPacket, ResultSetHeader } from 'mysql2';
import type { Borrowed, Result, Row } from '../connection.js';
import { type DatabaseError, noTransaction, poolGiven, unusableConnection } from '../failure.js';
import { ENGINE_HAS_NO_SAVEPOINTS } from '../mysql-failure.js';
import { borrowedText, EXACT, STATUS_IN_TRANSACTION, send, toResult } from '../mysql-wire.js';
import { runAside } from './aside.js';
import { mayHaveLostText, withWholeText } from './mysql-charset.js';
import { behindSavepoint, type Line, ROLLBACK_TO, SAVEPOINT } from './savepoint.js';
import { type Gate, type Pass, takeTurn } from './turns.js';

/** What lastunit relies on beyond the driver's documented interface. */
type Client = mysql.Connection & {
  addCommand?: unknown;
  _closing?: boolean;
  _fatalError?: unknown;
  config: { clientFlags?: number };
  _handshakePacket?: { serverVersion?: string };
  stream: { destroy(): void };
};

const gate: Gate = {
  method: 'addCommand',
  defer([command], later) {
    later((addCommand) => addCommand(command));
    return command;
  },
  isClosed: (client) => Boolean((client as Client)._closing || (client as Client)._fatalError),
};

const STATUS_AUTOCOMMIT = 2;
const CLIENT_MULTI_RESULTS = 0x20000;
const NO_SUCH_SAVEPOINT = 1305;

/** Overrides the ways in which the application may have its rows read. */
const PLAIN_ROWS: Omit<mysql.QueryOptions, 'sql'> = {
  ...EXACT,
  rowsAsArray: false,
  nestTables: false,
  namedPlaceholders: false,
  typeCast: (_field, next) => next(),
};

export function borrow<Outcome>(connection: object, work: (borrowed: Borrowed) => Promise<Outcome>): Promise<Outcome> {
  if (typeof (connection as mysql.Pool).getConnection === 'function') throw poolGiven('pool.getConnection()');
  // The promise flavour wraps the callback one.
  const client = (connection as { connection?: Client }).connection ?? (connection as Client);
  if (typeof client.addCommand !== 'function')
    throw unusableConnection("needs a mysql2 connection, an ORM's transaction on mysql2, or an executor");
  return takeTurn(client, gate, (pass) =>
    behindSavepoint(lineOn(client, pass), (code) => runAside(client, code), work),
  );
}

/** Far below any `max_allowed_packet` in use. Longer statements have little to gain from sharing a round trip. */
const BLOCK_LENGTH_MAX = 16_000;

const isRead = (text: string): boolean => /^\/\*M! SET STATEMENT [^*]* FOR \*\/ SELECT /.test(text);

/**
 * A caller's connection seldom allows several statements in a round trip, but MariaDB takes them as one block. It stops
 * at the first failure, and answers once for each SELECT.
 */
function blockOf(client: Client, texts: string[]): string | undefined {
  if (texts.length < 2 || !client._handshakePacket?.serverVersion?.includes('MariaDB')) return undefined;
  if (!((client.config.clientFlags ?? 0) & CLIENT_MULTI_RESULTS)) return undefined;
  const block = `BEGIN NOT ATOMIC ${texts.join(';')}; END`;
  return block.length <= BLOCK_LENGTH_MAX ? block : undefined;
}

function lineOn(client: Client, pass: Pass): Line {
  const ask = (text: string, runBefore = 0): Promise<[unknown, unknown]> =>
    pass(() => send(client, { ...PLAIN_ROWS, sql: text }, runBefore));
  const resultOf = async (text: string, runBefore = 0): Promise<Result> =>
    toResult(...((await ask(text, runBefore)) as [Row[], FieldPacket[]]));
  const select = async (text: string): Promise<Row[]> => (await resultOf(text)).rows;
  async function setSavepoint(): Promise<'savepoint' | 'transaction'> {
    try {
      const { serverStatus } = (await ask(borrowedText(SAVEPOINT)))[0] as ResultSetHeader;
      if (!(serverStatus & STATUS_IN_TRANSACTION) && serverStatus & STATUS_AUTOCOMMIT) throw noTransaction();
      return 'savepoint';
    } catch (error) {
      if ((error as DatabaseError).code !== ENGINE_HAS_NO_SAVEPOINTS) throw error;
      return 'transaction';
    }
  }
  /** What must be rolled back to undo the command's changes. */
  let undoBy: 'savepoint' | 'transaction' | undefined;
  let mayHaveChanged = false;
  return {
    async run(statements, keep) {
      undoBy ??= await setSavepoint();
      const texts = statements.map(borrowedText);
      const changedBefore = mayHaveChanged;
      mayHaveChanged ||= !texts.every(isRead);
      // The last step's results are not read, so it may be a block although it writes.
      const block = keep || texts.every(isRead) ? blockOf(client, texts) : undefined;
      const results: Result[] = [];
      if (block) {
        const [replies, fields] = (await ask(block)) as [Row[][], FieldPacket[][]];
        if (!keep) results.push(...texts.map((_, index) => toResult(replies[index] as Row[], fields[index])));
      } else {
        for (const text of texts) results.push(await resultOf(text, results.length));
      }
      for (const [index, result] of results.entries()) {
        if (!mayHaveLostText(result.rows)) continue;
        result.rows = await withWholeText({ select, set: ask }, texts[index] as string, result.rows);
      }
      mayHaveChanged = changedBefore || results.some(({ rows, matched }) => matched > rows.length);
      if (keep) undoBy = undefined;
      return results;
    },
    async undo() {
      try {
        if (undoBy === 'savepoint') await ask(borrowedText(ROLLBACK_TO));
        if (undoBy !== 'transaction' || !mayHaveChanged) return true;
        undoBy = undefined;
        // The caller's statements that are waiting would otherwise commit, each by itself.
        await ask('ROLLBACK AND CHAIN');
        return false;
      } catch (error) {
        // Half a command may stand, and a COMMIT may be waiting. Without its connection, the server rolls back.
        if ((error as DatabaseError).code !== NO_SUCH_SAVEPOINT) client.stream.destroy();
        return false;
      }
    },
    // A savepoint costs nothing to keep, and the next of its name replaces it, so no round trip is spent on it.
    async end() {},
  };
}
