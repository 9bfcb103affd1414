import { type Connection, query } from '../../db/connection.js';
import { failedWith } from '../../db/failure.js';
import { sql } from '../../db/sql.js';
import { LastunitError } from '../../rules/errors.js';
import type { Store } from '../store.js';
import { migrations, migrationsTable } from './migrations.js';

export const SCHEMA_VERSION = migrations.length;

/** 0 for a database that has no stock tables. Throws if the schema is newer than this code. */
export async function schemaVersion(connection: Connection, { tables }: Store): Promise<number> {
  const version = await query(connection, sql`SELECT MAX(version) AS version FROM ${tables.migrations.id}`).then(
    ({ rows }) => Number(rows[0]?.version ?? 0),
    (error: unknown) => (failedWith(error, 'missing_table') ? 0 : Promise.reject(error)),
  );
  if (version <= SCHEMA_VERSION) return version;
  throw new LastunitError(
    'schema_mismatch',
    `The database has schema version ${version}, which is newer than this lastunit's ${SCHEMA_VERSION}. Upgrade lastunit`,
  );
}

/** Safe to run from several processes at once. `connection` must be one session, not a pool. */
export function migrate(connection: Connection, store: Store): Promise<void> {
  const { flavor, tables, dialect } = store;
  return flavor.migrating(connection, tables.migrations.name, async () => {
    await query(connection, sql.raw(migrationsTable(flavor, tables)));
    for (let version = await schemaVersion(connection, store); version < SCHEMA_VERSION; version++) {
      await connection.run([
        ...(migrations[version]?.(flavor, tables) ?? []).map(sql.raw),
        sql`INSERT INTO ${tables.migrations.id} (version, applied_ms) VALUES (${version + 1}, ${dialect.clockMs})`,
      ]);
    }
  });
}
