import { type Connection, query, type Row } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import { readPage } from '../queries.js';
import type { Store } from '../store.js';
import type { Cells, Table, Tables } from '../tables.js';

/** Works out what format 2 stores and format 1 did not, from one table's rows. */
export interface Backfill {
  /** Its progress is stored under this name, of at most 64 characters, and shown with it. */
  name: string;
  source: keyof Tables;
  /** The column of the source that holds a list, and so decides how much a row weighs. */
  list: string;
  /**
   * Gets every row of the source once, a page at a time in key order. What it writes is committed with the progress.
   * It must pass over damaged rows, which are the audit's to report. The last release could leave deductions with a
   * `created_ms` of -1 and an empty state, and items of version 0.
   */
  fill(connection: Connection, store: Store, rows: Row[]): Promise<void>;
}

export const PAGE_ROWS_MAX = 1000;
/** One deduction can have thousands of lines, so a count of rows alone would not bound the memory. */
const PAGE_LENGTH_MAX = 1_000_000;

export interface Progress {
  done: number;
  finished: boolean;
  /** How many rows to weigh for the next page. Weighing far more than will fit would read long rows again and again. */
  rowsMax: number;
}

/** A row as it was read, in the form in which it is written. MySQL gives a name as its bytes. */
export const cellsOf = ({ columns, types }: Table, row: Row): Cells =>
  columns.map((column, index) => {
    const cell = row[column];
    return cell === null ? null : types[index] === 'integer' ? Number(cell) : String(cell);
  });

/** How many of the weighed rows make a page: at least one. */
function fitting(weighed: Row[], rowsMax: number): number {
  let length = 0;
  for (const [index, { size }] of weighed.entries()) {
    length += Number(size);
    if (length > PAGE_LENGTH_MAX) return Math.max(1, index);
  }
  return rowsMax;
}

/** Fills the next page. The caller holds the migration's lock, and has begun a transaction. */
export async function fillPage(
  connection: Connection,
  store: Store,
  backfill: Backfill,
  rowsMax: number,
): Promise<Progress> {
  const { flavor, tables } = store;
  const source = tables[backfill.source];
  const [place] = (await query(connection, flavor.select(tables.backfills, [[backfill.name]]))).rows;
  const doneBefore = Number(place?.rows_done ?? 0);
  // A finished backfill has no key to go on from.
  if (place?.last_key === null) return { done: doneBefore, finished: true, rowsMax };

  const after = place ? [flavor.after(source, JSON.parse(String(place.last_key)))] : [];
  const weighed = await readPage(connection, source, after, rowsMax, `LENGTH(${backfill.list}) AS size`);
  const pageRows = fitting(weighed, rowsMax);
  const rows = await readPage(connection, source, after, pageRows);
  if (rows.length > 0) await backfill.fill(connection, store, rows);
  const last = rows[pageRows - 1];
  const lastKey = last ? JSON.stringify(cellsOf(source, last).slice(0, source.keyLength)) : null;
  const done = doneBefore + rows.length;
  await connection.run(flavor[place ? 'update' : 'insert'](tables.backfills, [[backfill.name, done, lastKey]]));
  return { done, finished: !last, rowsMax: Math.min(PAGE_ROWS_MAX, 2 * pageRows) };
}

export async function countRows(connection: Connection, table: Table): Promise<number> {
  return Number((await query(connection, sql`SELECT COUNT(*) AS total FROM ${table.id}`)).rows[0]?.total);
}
