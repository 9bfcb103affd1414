import type { SourceRow, SourceValue } from '../config.js';
import type { Plan, TablePlan } from '../plan.js';
import { bounded, idPart } from './ids.js';
import { rowToText, Unreadable } from './json.js';
import type { Position } from './position.js';

export const ROW_BYTES_MAX = 4 * 2 ** 20;

/** What happened to one source row, in any producer's words. Without `after`, it was deleted. */
export interface RowEvent {
  table: TablePlan;
  before?: SourceRow | undefined;
  after?: SourceRow | undefined;
}

export interface Group {
  id: string;
  key: SourceValue;
}

export interface Image {
  row: SourceRow;
  text: string;
  group: Group | undefined;
}

/** The state of one source row from a position on. Without an image, it is a tombstone. */
export interface Change {
  id: string;
  position: Position;
  image?: Image | undefined;
  /** The row as it was, where the event says. */
  before?: { row: SourceRow; group: Group } | undefined;
}

const KEY_LENGTH_MAX = 150;

export function groupOf(plan: Plan, key: SourceValue | undefined): Group | undefined {
  return key === null || key === undefined ? undefined : { id: plan.scope + idPart(key, KEY_LENGTH_MAX), key };
}

function rowId(table: TablePlan, row: SourceRow): string {
  const parts = table.key.map((column) => {
    const value = row[column];
    if (value === null || value === undefined) throw new Unreadable(`the row lacks its key, ${table.name}.${column}`);
    return idPart(value, KEY_LENGTH_MAX);
  });
  return table.idPrefix + bounded(parts.join(','), KEY_LENGTH_MAX);
}

/** The columns that the config keeps. */
export function kept({ columns }: TablePlan, row: SourceRow): SourceRow {
  if (!columns) return row;
  return Object.fromEntries(columns.filter((name) => name in row).map((name) => [name, row[name] as SourceValue]));
}

function imageOf(plan: Plan, table: TablePlan, whole: SourceRow): Image {
  const missing = (table.columns ?? [table.groupBy]).find((column) => whole[column] === undefined);
  if (missing !== undefined) throw new Unreadable(`the row lacks the column ${table.name}.${missing}`);
  const row = Object.freeze(kept(table, whole));
  const text = rowToText(row);
  if (Buffer.byteLength(text) > ROW_BYTES_MAX) {
    throw new Unreadable(`the row is over 4 MiB. Leave its large columns out with tables.${table.name}.columns`);
  }
  return { row, text, group: groupOf(plan, row[table.groupBy]) };
}

/** A change of key is a delete and an insert. */
export function changesOf(plan: Plan, { table, before: old, after }: RowEvent, position: Position): Change[] {
  const oldGroup = old && groupOf(plan, old[table.groupBy]);
  const before = old && oldGroup && { row: kept(table, old), group: oldGroup };
  if (!after) return [{ id: rowId(table, old ?? {}), position, before }];
  const id = rowId(table, after);
  const image = imageOf(plan, table, after);
  const oldId = old && table.key.every((column) => column in old) ? rowId(table, old) : id;
  if (oldId === id) return [{ id, position, image, before }];
  return [
    { id: oldId, position, before },
    { id, position, image },
  ];
}
