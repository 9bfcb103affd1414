// A source gives its instants as UTC text, and a target reads text in its session's zone. That zone is not changed
// unasked: it also decides the table's own defaults, and local times that a config may have always passed on.
import { type Connection, type Dialect, query } from '../../db/connection.js';
import type { Database } from '../../db/database.js';
import { type Sql, sql } from '../../db/sql.js';
import type { TargetSettings } from '../config.js';
import type { SyncLog } from '../progress.js';
import type { Column } from './columns.js';

interface Times {
  always: Sql[];
  inUtc: Sql;
  /** The types that hold an instant. */
  zoned: RegExp;
  /** Seconds since 1970, for a time in the session's zone. */
  epochOf(time: string): Sql;
}

const TIMES: Partial<Record<Dialect['name'], Times>> = {
  postgres: {
    // Keys and values are read back as text.
    always: [sql`SET DateStyle = ISO`],
    inUtc: sql`SET TimeZone = 'UTC'`,
    zoned: /with time zone$/,
    epochOf: (time) => sql`date_part('epoch', ${time}::timestamptz)`,
  },
  mysql: {
    always: [],
    inUtc: sql`SET time_zone = '+00:00'`,
    zoned: /^timestamp/,
    epochOf: (time) => sql`UNIX_TIMESTAMP(${time})`,
  },
};

/** A zone can agree with UTC for half of the year. */
const SEASONS = ['2024-01-01', '2024-07-01'];

export async function setUpTimes(connection: Connection, { name }: Dialect, { utc }: TargetSettings): Promise<void> {
  const times = TIMES[name];
  const statements = times ? [...times.always, ...(utc ? [times.inUtc] : [])] : [];
  if (statements.length > 0) await connection.run(statements);
}

export async function warnOfZone(
  database: Database,
  { utc, updatedAt }: TargetSettings,
  all: readonly Column[],
  log: SyncLog,
): Promise<void> {
  const times = TIMES[database.dialect.name];
  const columns = all.filter(({ name, type }) => name !== updatedAt && times?.zoned.test(type)).map(({ name }) => name);
  if (!times || utc !== undefined || columns.length === 0) return;
  const epochs = SEASONS.map((day) => sql`${times.epochOf(day)} AS ${sql.id(day)}`);
  const [found = {}] = (await query(database, sql`SELECT ${sql.join(epochs)}`)).rows;
  if (SEASONS.every((day) => Number(found[day]) * 1000 === Date.parse(day))) return;
  const message =
    "the target's zone is not UTC, so it would shift the source's instants. " +
    'Set target.utc to true if derive gives them to these columns, and to false if not';
  log.warn({ columns }, message);
}
