// Reads of whole tables, and of all the rows that belong to some deductions.
import { type Connection, query, type Row } from '../db/connection.js';
import { type Sql, sql } from '../db/sql.js';
import { readPage } from './queries.js';
import type { Store } from './store.js';
import { type Cells, keyColumns, type Table } from './tables.js';

export const keyOf = (table: Table, row: Row): Cells =>
  keyColumns(table).map((column, index) => (table.types[index] === 'integer' ? Number : String)(row[column]));

/** Has the database read the next page while the caller works on this one. */
export async function* readAhead<Page>(
  first: Promise<Page>,
  following: (page: Page) => Promise<Page> | undefined,
): AsyncGenerator<Page> {
  for (let next: Promise<Page> | undefined = first; next; ) {
    const page: Page = await next;
    next = following(page);
    // A failure is thrown where the page is awaited, and is of no interest if the caller has stopped.
    next?.catch(() => {});
    // This lets the statement leave before the caller takes the thread.
    await new Promise(setImmediate);
    yield page;
  }
}

/** A table's rows in key order. */
export async function* pagesOf(
  connection: Connection,
  { flavor }: Store,
  table: Table,
  limit: number,
  conditions: Sql[] = [],
): AsyncGenerator<Row[]> {
  const following = (rows: Row[]): Promise<Row[]> | undefined => {
    const last = rows[limit - 1];
    return last && readPage(connection, table, [...conditions, flavor.after(table, keyOf(table, last))], limit);
  };
  for await (const rows of readAhead(readPage(connection, table, conditions, limit), following)) {
    if (rows.length > 0) yield rows;
  }
}

/** The returns or the steps of these deductions. */
export async function readChildren(connection: Connection, table: Table, deductionIds: string[]): Promise<Row[]> {
  if (deductionIds.length === 0) return [];
  return (await query(connection, sql`SELECT * FROM ${table.id} WHERE deduction_id IN ${sql.tuples([deductionIds])}`))
    .rows;
}
