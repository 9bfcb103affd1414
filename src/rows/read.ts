import { type Connection, query, type Row } from '../db/connection.js';
import { type Sql, sql, type Value } from '../db/sql.js';
import type { Column } from './catalog/catalog.js';
import type { RowKey } from './keys.js';
import type { Layout } from './layout.js';

interface Reading {
  locking: boolean;
  /** False on a caller's connection, whose JSON is read as the caller reads it. */
  parsesJson: boolean;
}

const ADDED = /^lastunit_(image_\d+|json_sample)$/;

/** Reads a row for an update, with the images of the columns that its guard may compare. */
export async function readRow(
  reader: Connection,
  { table, columns, version, compared, catalog }: Layout,
  key: RowKey,
  { locking, parsesJson }: Reading,
): Promise<{ row: Row; images: Map<Column, Value> } | undefined> {
  // The version is asked for by name, since the star leaves out a column that MySQL has as INVISIBLE.
  const imaged = version ? [version] : compared && !locking ? columns : [];
  const image = (column: Column): Sql => (version ? sql.id(column.name) : catalog.image(column));
  const alias = (index: number): string => `lastunit_image_${index}`;
  const selected = [sql`*`, ...imaged.map((column, index) => sql`${image(column)} AS ${sql.id(alias(index))}`)];
  const documents = parsesJson ? columns.filter(({ kind }) => kind === 'json') : [];
  if (documents.length > 0 && catalog.jsonSample) selected.push(sql`${catalog.jsonSample} AS lastunit_json_sample`);
  const lock = locking ? catalog.lockRows : sql``;
  const [found] = (await query(reader, sql`SELECT ${sql.join(selected)} FROM ${table} WHERE ${key.where} ${lock}`))
    .rows;
  if (!found) return undefined;
  const row = Object.fromEntries(Object.entries(found).filter(([name]) => !ADDED.test(name)));
  if (typeof found.lastunit_json_sample === 'string') {
    for (const { name } of documents) if (typeof row[name] === 'string') row[name] = JSON.parse(row[name]);
  }
  return { row, images: new Map(imaged.map((column, index) => [column, found[alias(index)] as Value])) };
}
