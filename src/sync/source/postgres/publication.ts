import { type Connection, query } from '../../../db/connection.js';
import { failedWith } from '../../../db/failure.js';
import { doubleQuoted, sql } from '../../../db/sql.js';
import type { Finding } from '../source.js';
import { keptColumns, type Table } from './catalog.js';

interface Publication {
  sendsAll: boolean;
  viaRoot: boolean;
  /** Before PostgreSQL 15 there are no row filters and no lists of columns. */
  members: { id: number; rowfilter?: string | null; attnames?: string[] }[];
}

async function readPublication(connection: Connection, name: string): Promise<Publication | undefined> {
  const { rows } = await query<Publication>(
    connection,
    sql`SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AS "sendsAll", pubviaroot AS "viaRoot",
        COALESCE((SELECT jsonb_agg(to_jsonb(t) || jsonb_build_object('id', c.oid::int8))
          FROM pg_publication_tables t JOIN pg_namespace n ON n.nspname = t.schemaname
          JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename WHERE t.pubname = p.pubname), '[]') AS members
      FROM pg_publication p WHERE pubname = ${name}`,
  );
  return rows[0];
}

/** Runs the fix where the user may. */
async function attempt(connection: Connection, problem: string, statement: string): Promise<Finding[]> {
  try {
    await connection.run([sql.raw(statement)]);
    return [];
  } catch (error) {
    if (!failedWith(error, 'misconfigured')) throw error;
    return [{ problem, fix: `${statement}; -- as the owner of the tables` }];
  }
}

/** Creates the publication or adds the config's tables to it, and gives what is still wrong with it. */
export async function preparePublication(
  connection: Connection,
  name: string,
  tables: readonly Table[],
): Promise<Finding[]> {
  const quoted = doubleQuoted(name);
  const list = (some: readonly Table[]): string => some.map((table) => table.name).join(', ');
  const found = await readPublication(connection, name);
  if (!found) {
    const problem = `The publication ${name} is missing, and the user may not create it`;
    return attempt(connection, problem, `CREATE PUBLICATION ${quoted} FOR TABLE ${list(tables)}`);
  }
  // Published as its root's, a partition's TRUNCATE is not sent at all.
  if (!found.sendsAll || found.viaRoot) {
    const fix = `ALTER PUBLICATION ${quoted} SET (publish = 'insert, update, delete, truncate', publish_via_partition_root = false);`;
    return [{ problem: `The publication ${name} leaves out some kinds of change`, fix }];
  }
  const published = new Map(found.members.map((member) => [member.id, member]));
  const isNarrowed = (table: Table): boolean =>
    table.members.some(({ id }) => {
      const { rowfilter, attnames } = published.get(id) ?? {};
      return (
        rowfilter || keptColumns(table).some((column) => !column.generated && attnames?.includes(column.name) === false)
      );
    });
  const narrowed = tables.filter(isNarrowed);
  if (narrowed.length > 0) {
    const problem = `The publication ${name} leaves out rows or columns of ${list(narrowed)}`;
    return [{ problem, fix: `ALTER PUBLICATION ${quoted} DROP TABLE ${list(narrowed)}; -- and add them again whole` }];
  }
  const lacking = tables.filter(({ members }) => members.some(({ id }) => !published.has(id)));
  if (lacking.length === 0) return [];
  const problem = `The publication ${name} lacks ${list(lacking)}, and the user may not change it`;
  return attempt(connection, problem, `ALTER PUBLICATION ${quoted} ADD TABLE ${list(lacking)}`);
}

export async function removePublication(connection: Connection, name: string): Promise<Finding[]> {
  const problem = `The user may not remove the publication ${name}`;
  return attempt(connection, problem, `DROP PUBLICATION IF EXISTS ${doubleQuoted(name)}`);
}
