import { LastunitError } from '../../rules/errors.js';
import { type Borrowed, type Connection, query, type SessionSettings } from '../connection.js';
import { doubleQuoted, type Sql, sql } from '../sql.js';

export const setSearchPath = (path: string, locally: boolean): Sql =>
  sql`SELECT set_config('search_path', ${path}, ${locally})`;

/**
 * The search path for a URL that names a schema. The first release ignored that parameter, so its tables may be
 * elsewhere. To start afresh beside them would look as if all the stock had gone, so they stay in use.
 */
export async function searchPathFor(
  connection: Connection,
  schema: string,
  { homeTable, onWarning }: SessionSettings,
): Promise<string> {
  const quoted = doubleQuoted(schema);
  const { rows } = await query<{ path: string; usable: boolean | null; at_home: boolean; found_in: string | null }>(
    connection,
    sql`SELECT current_setting('search_path') AS path,
      (SELECT has_schema_privilege(oid, 'USAGE') FROM pg_namespace WHERE nspname = ${schema}) AS usable,
      EXISTS (SELECT FROM pg_tables WHERE schemaname = ${schema} AND tablename = ${homeTable}) AS at_home,
      (SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass(${homeTable})) AS found_in`,
  );
  const { path, usable, at_home, found_in } = rows[0] as (typeof rows)[number];
  if (found_in !== null && !at_home) {
    onWarning(
      `The URL names the schema ${quoted}, but lastunit's tables are in ${found_in}, and stay in use there. ` +
        `To move them, stop lastunit and run ALTER TABLE ... SET SCHEMA ${quoted} on each`,
    );
    return `${found_in}, ${quoted}`;
  }
  if (usable) return path ? `${quoted}, ${path}` : quoted;
  // PostgreSQL passes over such a schema in silence, and the tables would be made in the next.
  const remedy = usable === null ? 'does not exist. Create it' : 'this user may not use. Grant USAGE on it';
  throw new LastunitError('invalid_config', `The URL names the schema ${quoted}, which ${remedy}`);
}

/** Has each step of a command find its tables on `path`, and gives the caller's own path back after it. */
export function onSearchPath(borrowed: Borrowed, path: string): Borrowed {
  let callers: string | undefined;
  const around = async (statements: readonly Sql[]): Promise<Sql[]> => {
    callers ??= (await query(borrowed, sql`SELECT current_setting('search_path') AS path`)).rows[0]?.path as string;
    return [setSearchPath(path, true), ...statements, setSearchPath(callers, true)];
  };
  return {
    ...borrowed,
    run: async (statements) => (await borrowed.run(await around(statements))).slice(1, -1),
    write: async (statements) => borrowed.write(await around(statements)),
  };
}
