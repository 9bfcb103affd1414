// A pooler in transaction mode lends a server connection for one transaction, and then to somebody else. So nothing
// may be set for the session there: each transaction starts by making the settings its own.
import { COMMIT, type Connection, type Result, ROLLBACK } from '../connection.js';
import { DatabaseError } from '../failure.js';
import { type Sql, sql } from '../sql.js';

export const BEGIN = sql`BEGIN ISOLATION LEVEL READ COMMITTED`.prepared();

export const BACKEND_PID = sql`SELECT pg_backend_pid() AS pid`.prepared();

/** A pooler makes up the process id that it gives at login, since no one server process is the client's. */
export const isDirect = (client: object, { rows }: Result): boolean =>
  rows[0]?.pid === Reflect.get(client, 'processID');

const OPENS = /^(BEGIN|START TRANSACTION)\b/;
const ENDS = /^(COMMIT|ROLLBACK)\s*$/;
/** The server takes these only before a transaction's first query. */
const COMES_FIRST = /^SET TRANSACTION\b/;
/** These cannot share a transaction with any other statement. */
const STANDS_ALONE = /^(VACUUM|(CREATE|DROP) (UNIQUE )?INDEX CONCURRENTLY)\b/;

export interface LocalSettings {
  /** Sets them all until the transaction ends. */
  statement: Sql;
  /** Whether a lone statement runs at READ COMMITTED without being told. */
  readsCommitted: boolean;
}

/** Learns what `setUp` sets, in a transaction that is rolled back so that none of it stays. */
export async function noteSettings(connection: Connection, setUp: () => Promise<void>): Promise<LocalSettings> {
  // What other users left on the connection is cleared first, or it would be taken for lastunit's own.
  const [, isolation] = await connection.run([
    sql`BEGIN`,
    sql`SHOW transaction_isolation`,
    sql`RESET ALL`,
    sql`SET client_encoding = 'UTF8'`,
  ]);
  await setUp();
  const [noted] = await connection.run([
    sql`SELECT name, setting FROM pg_settings
      WHERE source = 'session' AND name !~ '^(default_)?transaction_|^client_encoding$'`,
    ROLLBACK,
  ]);
  const calls = (noted?.rows ?? []).map(
    ({ name, setting }) => sql`set_config(${name as string}, ${setting as string}, true)`,
  );
  return {
    statement: sql`SELECT ${sql.join(calls)}`,
    readsCommitted: isolation?.rows[0]?.transaction_isolation === 'read committed',
  };
}

/** Runs statements in one round trip, with the settings put at the start of each transaction among them. */
export async function runWithSettings(
  send: Connection['run'],
  statements: readonly Sql[],
  settings: LocalSettings,
  inTransaction: boolean,
): Promise<Result[]> {
  const sent: Sql[] = [];
  const places: number[] = [];
  // Statements outside BEGIN and COMMIT share a transaction that ends with the round trip.
  let state: 'none' | 'implicit' | 'open' = inTransaction ? 'open' : 'none';
  let settingsDue = false;
  for (const [index, statement] of statements.entries()) {
    const start = statement.start;
    const opens = OPENS.test(start);
    if (state === 'none' && !opens && !ENDS.test(start) && !STANDS_ALONE.test(start)) {
      sent.push(...(settings.readsCommitted ? [] : [BEGIN]), settings.statement);
      state = 'implicit';
    }
    places.push(sent.push(start === 'BEGIN' ? BEGIN : statement) - 1);
    settingsDue ||= opens && state === 'none';
    if (settingsDue && !COMES_FIRST.test(statements[index + 1]?.start ?? '')) {
      sent.push(settings.statement);
      settingsDue = false;
    }
    if (opens) state = 'open';
    else if (ENDS.test(start)) state = 'none';
  }
  const wrapped = state === 'implicit' && !settings.readsCommitted;
  try {
    const results = await send(wrapped ? [...sent, COMMIT] : sent);
    return places.map((place) => results[place] as Result);
  } catch (error) {
    if (!(error instanceof DatabaseError) || error.statementsRun === undefined) throw error;
    const run = error.statementsRun;
    error.statementsRun = places.filter((place) => place < run).length;
    if (wrapped) await send([ROLLBACK]).catch(() => {});
    throw error;
  }
}
