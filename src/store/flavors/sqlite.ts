import { type Sql, sql } from '../../db/sql.js';
import { keyColumns, type Table } from '../tables.js';
import { assignmentsOf, type Cells, type Flavor } from './flavor.js';

const STATEMENT_ROWS_MAX = 64;

function matching(table: Table, keys: Cells[]): Sql {
  const columns = keyColumns(table);
  const cells = sql.raw(columns.map((_, index) => `value ->> ${index}`).join(', '));
  return sql`(${sql.raw(columns.join(', '))}) IN (SELECT ${cells} FROM json_each(${JSON.stringify(keys)}))`;
}

/** Row counts are powers of two, so that a few prepared statements serve every batch. */
function inserts(table: Table, rows: Cells[], ending: string): Sql[] {
  const start = sql.raw(`INSERT INTO ${table.name} (${table.columns.join(', ')}) VALUES`);
  const statements: Sql[] = [];
  for (let at = 0, size = STATEMENT_ROWS_MAX; at < rows.length; at += size) {
    while (size > rows.length - at) size /= 2;
    statements.push(sql`${start} ${sql.tuples(rows.slice(at, at + size))} ${sql.raw(ending)}`.typed());
  }
  return statements;
}

export const sqlite: Flavor = {
  oneWriter: true,
  lockWaitMs: 250,
  session: [sql`PRAGMA cache_size = -32000`],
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

  select: (table, keys) =>
    sql`SELECT ${sql.raw(table.columns.join(', '))} FROM ${table.id} WHERE ${matching(table, keys)}`,
  insert: (table, rows) => inserts(table, rows, ''),
  update(table, rows) {
    const assignments = table.mutable.map((column) => `${column} = excluded.${column}`);
    return inserts(table, rows, `ON CONFLICT DO UPDATE SET ${assignments.join(', ')}`);
  },
  set: (table, keys, values) => [sql`UPDATE ${table.id} SET ${assignmentsOf(values)} WHERE ${matching(table, keys)}`],
  remove: (table, keys) => [sql`DELETE FROM ${table.id} WHERE ${matching(table, keys)}`],
  claim: (table, rows) => inserts(table, rows, 'ON CONFLICT DO NOTHING'),
  after: (table, key) => sql`(${sql.raw(table.columns.slice(0, key.length).join(', '))}) > ${sql.tuples([key])}`,
  joining: { select: 'SELECT', join: (text, separator) => `group_concat(${text}, ${separator})` },
  lockWait: () => [],
  queueFor: () => [],
};
