// PostgreSQL's statements on some rows, or on their keys. Many rows travel as one array for each column, so that the
// text and the plan do not depend on their number. One row has a statement with no join, which is much quicker to plan:
// behind a pooler, every statement is planned anew.
import { Sql, sql, type Value } from '../../db/sql.js';
import { keyColumns, perTable, type Table } from '../tables.js';
import type { Cells } from './flavor.js';

/** Gives the place of a column's values in a statement's text. */
type Given = (column: string) => string;
type TextOf = (table: Table, given: Given) => string;

/** Stands on both sides of a column's index, until the text is cut there. */
const MARK = '\0';

function formOf(table: Table, textOf: TextOf, cast: (place: string, type: string) => string) {
  const pieces = textOf(table, (column) => {
    const index = table.columns.indexOf(column);
    return cast(MARK + index + MARK, table.types[index] === 'integer' ? 'bigint' : 'text');
  }).split(MARK);
  return {
    texts: pieces.filter((_, at) => at % 2 === 0),
    indexes: pieces.filter((_, at) => at % 2 === 1).map(Number),
  };
}

function onRows(ofOne: TextOf, ofMany: TextOf): (table: Table, rows: Cells[]) => Sql {
  const formsOf = perTable((table) => ({
    one: formOf(table, ofOne, (place, type) => `${place}::${type}`),
    many: formOf(table, ofMany, (place, type) => `unnest(${place}::${type}[])`),
  }));
  return (table, rows) => {
    const only = rows.length === 1 ? rows[0] : undefined;
    const { texts, indexes } = formsOf(table)[only ? 'one' : 'many'];
    const values = indexes.map(
      (index): Value => (only ? (only[index] ?? null) : rows.map((row) => row[index] ?? null)),
    );
    return new Sql(texts, values).prepared();
  };
}

const list = (columns: string[], each: Given = String): string => columns.map(each).join(', ');
const stored: Given = (column) => `t.${column}`;
const offered: Given = (column) => `v.${column}`;

const offering = (columns: string[], given: Given): string =>
  `(SELECT ${list(columns, given)}) AS v (${list(columns)})`;
const hasKey: TextOf = (table, given) =>
  keyColumns(table)
    .map((column) => `t.${column} = ${given(column)}`)
    .join(' AND ');
const oneRow: TextOf = (table, given) => `FROM ${table.name} t WHERE ${hasKey(table, given)}`;
const manyRows = (table: Table, given: Given, columns = keyColumns(table)): string =>
  `FROM ${offering(columns, given)} JOIN ${table.name} t ON ${hasKey(table, offered)}`;

function inserting(ending: string): ReturnType<typeof onRows> {
  const start = ({ name, columns }: Table): string => `INSERT INTO ${name} (${list(columns)})`;
  return onRows(
    (table, given) => `${start(table)} VALUES (${list(table.columns, given)})${ending}`,
    (table, given) => `${start(table)} SELECT ${list(table.columns, given)}${ending}`,
  );
}
export const insert = inserting('');
export const claim = inserting(' ON CONFLICT DO NOTHING');

const setting: TextOf = ({ name, mutable }, given) =>
  `UPDATE ${name} t SET ${list(mutable, (column) => `${column} = ${given(column)}`)}`;
export const update = onRows(
  (table, given) => `${setting(table, given)} WHERE ${hasKey(table, given)}`,
  (table, given) => `${setting(table, offered)} FROM ${offering(table.columns, given)} WHERE ${hasKey(table, offered)}`,
);

const joinedByKey: TextOf = (table, given) => `${offering(keyColumns(table), given)} WHERE ${hasKey(table, offered)}`;
/** Ends an UPDATE's FROM, or a DELETE's USING. */
export const byKeys = onRows(joinedByKey, joinedByKey);

export const select = onRows(
  (table, given) => `SELECT ${list(table.columns, stored)} ${oneRow(table, given)}`,
  (table, given) => `SELECT ${list(table.columns, stored)} ${manyRows(table, given)}`,
);

const keyOrder = (table: Table): string => `ORDER BY ${list(keyColumns(table), stored)}`;
export const inKeyOrder = perTable((table) => sql.raw(keyOrder(table)));

const BUCKET = 'hashtext(t.sku || t.location) & 1023 AS bucket';
const IN_TIER = "coalesce(t.epoch, '') <> ''";
/** The buckets of those items that are in the cache tier, in order. */
export const bucketsOf = onRows(
  (items, given) => `SELECT ${BUCKET} ${oneRow(items, given)} AND ${IN_TIER}`,
  (items, given) => `SELECT DISTINCT ${BUCKET} ${manyRows(items, given)} WHERE ${IN_TIER} ORDER BY 1`,
);

const isSame: TextOf = ({ columns }, given) =>
  `(${list(columns, stored)}) IS NOT DISTINCT FROM (${list(columns, given)})`;
const lockAndCompare = onRows(
  (table, given) => `SELECT ${isSame(table, given)} ${oneRow(table, given)} FOR UPDATE`,
  (table, given) =>
    `SELECT ${isSame(table, offered)} AS same ${manyRows(table, given, table.columns)} ${keyOrder(table)} FOR UPDATE OF t`,
);

/** Plain SQL cannot raise an error, so the check casts a sentence to a number. The sentence is what the server logs. */
export function checkUnchanged(table: Table, rows: Cells[]): Sql {
  const compared = lockAndCompare(table, rows);
  const unchanged =
    rows.length === 1
      ? compared
      : sql`SELECT count(*) FILTER (WHERE same) = ${rows.length} FROM (${compared}) AS locked`;
  return sql`SELECT (CASE WHEN (${unchanged}) THEN '0'
    ELSE 'harmless: another writer changed a row, and lastunit reads it again' END)::integer`.prepared();
}
