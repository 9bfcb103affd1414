// The statements that make format 2's tables, from nothing or from format 1's.
import type { Flavor } from '../flavors/flavor.js';
import type { Store } from '../store.js';
import type { Table, Tables } from '../tables.js';
import { format1 } from './format-1.js';
import { changedTables, LONG_ROWS, newTables, SPARSE_INDEXES, type TableChange } from './format-2.js';

export type Role = keyof Tables;
export type Layout = Pick<Store, 'flavor' | 'tables'>;

/** Format 1 left its CHECK for each database to name. */
const checkName = (table: Table): string => `${table.name}_levels`;
const checkClause = (table: Table, check: string): string => `CONSTRAINT ${checkName(table)} CHECK (${check})`;
const addedColumns = ({ add = {} }: TableChange): string[] => Object.entries(add).map((column) => column.join(' '));

export const changesOf = ({ columnTypes }: Flavor): [Role, TableChange][] =>
  Object.entries(changedTables(columnTypes)) as [Role, TableChange][];

/** Format 1's statements are never edited, so their text can be relied on. */
function withChange(create: string, table: Table, change: TableChange): string {
  const { rename, check } = change;
  let changed = create.replace('PRIMARY KEY', [...addedColumns(change), 'PRIMARY KEY'].join(',\n      '));
  if (rename) changed = changed.replace(new RegExp(`\\b${rename.from}\\b`, 'g'), rename.to);
  return check ? changed.replace(/CHECK \(.*\)/, checkClause(table, check)) : changed;
}

/** A table's CREATE TABLE, and then those of its indexes. */
export function createStatements({ flavor, tables }: Layout, role: Role): string[] {
  const { columnTypes, tableOptions } = flavor;
  const table = tables[role];
  const { integer } = columnTypes;
  const versions = `version ${integer} NOT NULL, applied_ms ${integer} NOT NULL, PRIMARY KEY (version)`;
  const body = role === 'migrations' ? versions : newTables(columnTypes)[role];
  if (body) {
    const indexed = SPARSE_INDEXES[role];
    const { clause, statements } = indexed ? flavor.sparseIndex(table.name, indexed) : { clause: '', statements: [] };
    const options = (LONG_ROWS.includes(role) && flavor.ledgerOptions) || tableOptions;
    return [`CREATE TABLE IF NOT EXISTS ${table.name} (\n      ${body}${clause}\n    ) ${options}`, ...statements];
  }
  const [create = '', ...indexes] = format1(flavor, tables).filter((text) => text.includes(` ${table.name} (`));
  const change = changedTables(columnTypes)[role];
  return [change ? withChange(create, table, change) : create, ...indexes];
}

/**
 * One statement, since MySQL commits each alone and a table must never be half changed. `rerunnable` is for a script
 * that cannot look first, and only MariaDB understands it.
 */
export function mysqlAlter(table: Table, change: TableChange, oldChecks: string[], rerunnable = false): string {
  const { rename, check } = change;
  const [ifThere, ifAbsent] = rerunnable ? ['IF EXISTS ', 'IF NOT EXISTS '] : ['', ''];
  const clauses = addedColumns(change).map((column) => `ADD COLUMN ${ifAbsent}${column}`);
  if (rename) clauses.unshift(`CHANGE COLUMN ${ifThere}${rename.from} ${rename.to} ${rename.definition}`);
  if (check) {
    const dropped = rerunnable ? [...oldChecks, checkName(table)] : oldChecks;
    clauses.push(...dropped.map((name) => `DROP CONSTRAINT ${ifThere}${name}`), `ADD ${checkClause(table, check)}`);
  }
  return `ALTER TABLE ${table.name}\n      ${clauses.join(',\n      ')}`;
}

/** For PostgreSQL and SQLite, which run them in one transaction. The CHECK is left as it was. */
export function columnAlters(table: Table, change: TableChange): string[] {
  const { rename } = change;
  const clauses = addedColumns(change).map((column) => `ADD COLUMN ${column}`);
  if (rename) clauses.unshift(`RENAME COLUMN ${rename.from} TO ${rename.to}`);
  return clauses.map((clause) => `ALTER TABLE ${table.name} ${clause}`);
}

/** Every row passed the old CHECK, which was stricter, but reading them lets the catalog say that the new one holds. */
export function postgresCheckAlter(table: Table, check: string, oldChecks: string[]): string {
  const clauses = [...oldChecks.map((name) => `DROP CONSTRAINT ${name}`), `ADD ${checkClause(table, check)}`];
  return `ALTER TABLE ${table.name} ${clauses.join(', ')}`;
}

/** SQLite cannot change a CHECK, so the table is made again. Nothing is renamed, which would disturb views on it. */
export function sqliteRebuild(layout: Layout, role: Role): string[] {
  const { name } = layout.tables[role];
  return [
    `CREATE TABLE ${name}_copy AS SELECT * FROM ${name}`,
    `DROP TABLE ${name}`,
    ...createStatements(layout, role),
    `INSERT INTO ${name} SELECT * FROM ${name}_copy`,
    `DROP TABLE ${name}_copy`,
  ];
}
