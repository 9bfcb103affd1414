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
  /**
   * Gets every row of the source once, a page at a time in key order. What it writes is committed with the progress.
   * It must pass over damaged rows, which are the audit's to report. The last release could leave deductions with a
   * `created_ms` of -1 and an empty state, and items of version 0.
   */
  fill(connection: Connection, store: Store, rows: Row[]): Promise<void>;
}

const PAGE_ROWS = 1000;

/** A row as it was read, in the form in which it is written. MySQL gives a name as its bytes. */
export const cellsOf = ({ columns, types }: Table, row: Row): Cells =>
  columns.map((column, index) => {
    const cell = row[column];
    return cell === null ? null : types[index] === 'integer' ? Number(cell) : String(cell);
  });

/** Fills the next page. The caller holds the migration's lock, and has begun a transaction. */
export async function fillPage(
  connection: Connection,
  store: Store,
  backfill: Backfill,
): Promise<{ done: number; finished: boolean }> {
  const { flavor, tables } = store;
  const source = tables[backfill.source];
  const [place] = (await query(connection, flavor.select(tables.backfills, [[backfill.name]]))).rows;
  const doneBefore = Number(place?.rows_done ?? 0);
  // A finished backfill has no key to go on from.
  if (place?.last_key === null) return { done: doneBefore, finished: true };

  const after = place ? [flavor.after(source, JSON.parse(String(place.last_key)))] : [];
  const rows = await readPage(connection, source, after, PAGE_ROWS);
  if (rows.length > 0) await backfill.fill(connection, store, rows);
  const last = rows[PAGE_ROWS - 1];
  const lastKey = last ? JSON.stringify(cellsOf(source, last).slice(0, source.keyLength)) : null;
  const done = doneBefore + rows.length;
  await connection.run(flavor[place ? 'update' : 'insert'](tables.backfills, [[backfill.name, done, lastKey]]));
  return { done, finished: !last };
}

export async function countRows(connection: Connection, table: Table): Promise<number> {
  return Number((await query(connection, sql`SELECT COUNT(*) AS total FROM ${table.id}`)).rows[0]?.total);
}
