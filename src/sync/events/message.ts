import { messageOf } from '../../db/failure.js';
import type { SourceRow, SourceValue } from '../config.js';
import type { TablePlan } from '../plan.js';
import type { RowEvent } from './change.js';
import { isFields, type Reader, sourceValue, Unreadable } from './json.js';
import type { Position } from './position.js';

/** One producer's message about a table. */
export interface TableMessage {
  database: unknown;
  /** On PostgreSQL. */
  schema?: unknown;
  table: unknown;
  /** When the source made the change, in milliseconds since 1970. */
  atMs: unknown;
  /** Called only for a table of the config, so that other tables' events cannot be unreadable. */
  read(table: TablePlan): Content;
}

/** A statement that a producer passes on, which may be about several tables or a whole database. */
export interface StatementMessage {
  database: unknown;
  statement: string;
  position?: Position | undefined;
}

export interface Content {
  position?: Position | undefined;
  events: RowEvent[];
  /** Says how rows changed without an event for each. */
  unlogged?: string | undefined;
}

export function readRow(
  table: TablePlan,
  fields: unknown,
  readerOf: (column: string) => Reader | undefined,
): SourceRow {
  if (!isFields(fields)) throw new Unreadable('the row is missing, or is not an object');
  const row: Record<string, SourceValue> = {};
  for (const column of table.columns ?? Object.keys(fields)) {
    if (!Object.hasOwn(fields, column)) continue;
    if (column === '__proto__')
      throw new Unreadable(`${table.name} has a column named __proto__, which cannot be kept`);
    const value = fields[column];
    try {
      row[column] = value === null ? null : (readerOf(column) ?? sourceValue)(value);
    } catch (error) {
      throw new Unreadable(`${table.name}.${column} cannot be read: ${messageOf(error)}`);
    }
  }
  return row;
}

/** Canal and Maxwell send the row, and for an update the old values of the columns that changed. */
export function eventOfKind(table: TablePlan, kind: string, row: SourceRow, old: SourceRow | undefined): RowEvent {
  if (kind === 'delete') return { table, before: row };
  if (kind === 'update') return { table, before: { ...row, ...old }, after: row };
  if (kind === 'insert') return { table, after: row };
  throw new Unreadable('its type is not insert, update or delete');
}
