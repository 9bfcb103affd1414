import { type Connection, query } from '../../db/connection.js';
import { failedWith } from '../../db/failure.js';
import { type Sql, sql } from '../../db/sql.js';
import { LastunitError } from '../../rules/errors.js';
import type { Store } from '../store.js';

export const SCHEMA_VERSION = 2;

/** The `applied_ms` of a migration that has begun and not ended. An older lastunit already refuses to start. */
export const UNDER_WAY = -1;

/** The last migration that has ended, or 0. Throws if one has begun that is newer than this code. */
export async function schemaVersion(connection: Connection, { tables }: Store): Promise<number> {
  const { rows } = await query(connection, sql`SELECT version, applied_ms FROM ${tables.migrations.id}`).catch(
    (error: unknown) => (failedWith(error, 'missing_table') ? { rows: [] } : Promise.reject(error)),
  );
  const newestOf = (among: typeof rows): number => Math.max(0, ...among.map(({ version }) => Number(version)));
  if (newestOf(rows) <= SCHEMA_VERSION) return newestOf(rows.filter((row) => row.applied_ms !== UNDER_WAY));
  throw new LastunitError(
    'schema_mismatch',
    `The database has schema version ${newestOf(rows)}, which is newer than this lastunit's ${SCHEMA_VERSION}. Upgrade lastunit`,
  );
}

export const markBegun = ({ flavor, tables }: Store): Sql[] =>
  flavor.claim(tables.migrations, [
    [1, UNDER_WAY],
    [SCHEMA_VERSION, UNDER_WAY],
  ]);

/** The time is given as a value, since Spider garbles the clock's expression when it passes an update on. */
export const markEnded = ({ tables }: Store, nowMs: number): Sql =>
  sql`UPDATE ${tables.migrations.id} SET applied_ms = ${nowMs} WHERE applied_ms = ${UNDER_WAY}`;
