// Brings tables to their format 2 shape. Each function looks at the catalog first, so it can be run again after a kill.
import { type Connection, type Dialect, query } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { Store } from '../store.js';
import type { Table } from '../tables.js';
import type { TableChange } from './format-2.js';
import {
  changesOf,
  columnAlters,
  createStatements,
  mysqlAlter,
  postgresCheckAlter,
  type Role,
  sqliteRebuild,
} from './statements.js';

/** Each gives a table `name` and a `field` for every column of those of the tables that exist. */
const COLUMNS: Record<Dialect['name'], (names: string[]) => Sql> = {
  sqlite: (names) => sql`SELECT t.value AS name, c.name AS field
    FROM json_each(${JSON.stringify(names)}) AS t, pragma_table_info(t.value) AS c`,
  mysql: (names) => sql`SELECT table_name AS name, column_name AS field FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name IN ${sql.tuples([names])}`,
  // The search path decides, as it does for the engine's own statements.
  postgres: (names) => sql`SELECT name, attname::text AS field FROM unnest(${names}::text[]) AS name
    JOIN pg_attribute ON attrelid = to_regclass(name)`,
};

export interface Survey {
  missing: Role[];
  /** The tables that still have format 1's shape, in the order in which to change them. */
  outdated: [Role, TableChange][];
}

export async function survey(connection: Connection, { dialect, flavor, tables }: Store): Promise<Survey> {
  const names = Object.values(tables).map(({ name }) => name);
  const { rows } = await query(connection, COLUMNS[dialect.name](names));
  const columnsOf = (role: Role): string[] =>
    rows.filter(({ name }) => String(name) === tables[role].name).map(({ field }) => String(field));
  const missing = (Object.keys(tables) as Role[]).filter((role) => columnsOf(role).length === 0);
  const outdated = changesOf(flavor).filter(([role]) => {
    const columns = columnsOf(role);
    return columns.length > 0 && tables[role].columns.some((name) => !columns.includes(name));
  });
  return { missing, outdated };
}

async function textsOf(connection: Connection, statement: Sql): Promise<string[]> {
  return (await query(connection, statement)).rows.map(({ text }) => String(text));
}

/** The name that the server gave to format 1's CHECK. One that an operator added has another, and stays. */
async function unnamedChecks(connection: Connection, { dialect }: Store, table: Table): Promise<string[]> {
  const names = await textsOf(
    connection,
    dialect.name === 'postgres'
      ? sql`SELECT conname::text AS text FROM pg_constraint WHERE conrelid = to_regclass(${table.name}) AND contype = 'c'`
      : sql`SELECT constraint_name AS text FROM information_schema.table_constraints
          WHERE table_schema = DATABASE() AND table_name = ${table.name} AND constraint_type = 'CHECK'`,
  );
  return names.filter((name) => [`${table.name}_check`, `${table.name}_chk_1`, 'CONSTRAINT_1'].includes(name));
}

/** Changes one outdated table, wholly or not at all. */
export async function reshape(connection: Connection, store: Store, role: Role, change: TableChange): Promise<void> {
  const run = (statements: string[]): Promise<unknown> => connection.run(statements.map(sql.raw));
  const table = store.tables[role];
  if (store.dialect.name === 'mysql') {
    await run([mysqlAlter(table, change, await unnamedChecks(connection, store, table))]);
    return;
  }
  await run(columnAlters(table, change));
  if (!change.check) return;
  if (store.dialect.name === 'postgres') {
    await run([postgresCheckAlter(table, change.check, await unnamedChecks(connection, store, table))]);
    return;
  }
  // The indexes and triggers that an operator added would go with the table.
  const additions = await textsOf(
    connection,
    sql`SELECT sql AS text FROM sqlite_schema WHERE tbl_name = ${table.name} AND type <> 'table' AND sql IS NOT NULL`,
  );
  await run([...sqliteRebuild(store, role), ...additions]);
}

export async function createTables(connection: Connection, store: Store, roles: Role[]): Promise<void> {
  if (roles.length > 0) await connection.run(roles.flatMap((role) => createStatements(store, role)).map(sql.raw));
}
