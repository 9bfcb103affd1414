import { type Sql, sql } from '../../db/sql.js';
import { keyColumns, perTable, type Table } from '../tables.js';
import { assignmentsOf, type Cells, type Flavor, intoColumns } from './flavor.js';

const STATEMENT_ROWS_MAX = 64;
/** With fewer rows, sharing cells would save little, and call for many more prepared statements. */
const SHARING_ROWS_MIN = 32;

const textsOf = perTable((table) => ({
  select: sql.raw(`SELECT ${table.columns.join(', ')} FROM ${table.name}`),
  key: sql.raw(`(${keyColumns(table).join(', ')})`),
  keyCells: sql.raw(
    keyColumns(table)
      .map((_, index) => `value ->> ${index}`)
      .join(', '),
  ),
  update: `ON CONFLICT DO UPDATE SET ${table.mutable.map((column) => `${column} = excluded.${column}`).join(', ')}`,
}));

function matching(table: Table, keys: Cells[]): Sql {
  const { key, keyCells } = textsOf(table);
  if (keys.length === 1) return sql`${key} = ${sql.tuples(keys.map((cells) => cells.slice(0, table.keyLength)))}`;
  return sql`${key} IN (SELECT ${keyCells} FROM json_each(${JSON.stringify(keys)}))`;
}

/** The rows of an insert. A cell that all of them share is given once, since each value must cross to the worker and be bound. */
function sourceOf(rows: Cells[]): Sql {
  const first = rows.length < SHARING_ROWS_MIN ? [] : (rows[0] as Cells);
  const varied = [...first.keys()].filter((index) => rows.some((row) => row[index] !== first[index]));
  if (varied.length === 0 || varied.length === first.length) return sql`VALUES ${sql.tuples(rows)}`;
  const cells = first.map((cell, index) =>
    varied.includes(index) ? sql.raw(`column${varied.indexOf(index) + 1}`) : cell,
  );
  const rests = rows.map((row) => varied.map((index) => row[index] ?? null));
  // Without a WHERE, an ON CONFLICT would be read as part of a join.
  return sql`SELECT ${sql.join(cells)} FROM (VALUES ${sql.tuples(rests)}) WHERE true`;
}

/**
 * Row counts are powers of two, so that a few prepared statements serve every batch. `OR FAIL` leaves a failed
 * statement half done, until the rollback that follows. That spares SQLite a copy of each page that the statement changes.
 */
function inserts(table: Table, rows: Cells[], ending: string): Sql[] {
  const into = intoColumns(table);
  const statements: Sql[] = [];
  for (let at = 0, size = STATEMENT_ROWS_MAX; at < rows.length; at += size) {
    while (size > rows.length - at) size /= 2;
    statements.push(sql`INSERT OR FAIL ${into} ${sourceOf(rows.slice(at, at + size))} ${sql.raw(ending)}`.typed());
  }
  return statements;
}

export const sqlite: Flavor = {
  oneWriter: true,
  lockWaitMs: 250,
  session: [sql`PRAGMA cache_size = -32000`],
  // An update copies its pages even so, by default into a file.
  writerSession: [sql`PRAGMA temp_store = MEMORY`],
  // The driver's own default in WAL mode is NORMAL, and the level cannot be changed inside a transaction.
  laxCaller: sql`SELECT 'It needs PRAGMA synchronous = FULL' AS warning FROM pragma_synchronous WHERE synchronous < 2`,
  // Such a caller's commit is one case. The other is the last commit of a process that was killed before its flush.
  showsUnflushed: true,
  flushLog: sql`SELECT lastunit_flush_log()`,
  dataVersion: {
    read: sql`PRAGMA data_version`,
    // SQLite has no statement that raises an error, but the absolute value of the lowest integer overflows.
    assert: (version) => sql`SELECT abs(-9223372036854775807 - (data_version <> ${version})) FROM pragma_data_version`,
  },

  columnTypes: { name: 'TEXT', word: 'TEXT', integer: 'INTEGER', text: 'TEXT' },
  tableOptions: 'STRICT, WITHOUT ROWID',
  // With a rowid the rows are appended, and only their short index entries are scattered.
  ledgerOptions: 'STRICT',
  sparseIndex: () => ({ clause: '', statements: [] }),
  async migrating(connection, _name, work) {
    await connection.run([sql`BEGIN IMMEDIATE`]);
    await work();
    await connection.run([sql`COMMIT`]);
  },

  select: (table, keys) => sql`${textsOf(table).select} WHERE ${matching(table, keys)}`,
  insert: (table, rows) => inserts(table, rows, ''),
  update: (table, rows) => inserts(table, rows, textsOf(table).update),
  set: (table, keys, values) => [sql`UPDATE ${table.id} SET ${assignmentsOf(values)} WHERE ${matching(table, keys)}`],
  remove: (table, keys) => [sql`DELETE FROM ${table.id} WHERE ${matching(table, keys)}`],
  claim: (table, rows) => inserts(table, rows, 'ON CONFLICT DO NOTHING'),
  after: (table, key) => sql`(${sql.raw(table.columns.slice(0, key.length).join(', '))}) > ${sql.tuples([key])}`,
  listAggregate: 'group_concat',
  lockWait: () => [],
  queueFor: () => [],
};
