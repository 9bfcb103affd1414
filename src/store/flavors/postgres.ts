import { type Sql, sql } from '../../db/sql.js';
import { keyColumns, type Table } from '../tables.js';
import { assignmentsOf, type Cells, type Flavor, LOCK_WAIT_SHORT_MS, type Lock } from './flavor.js';

const LOCKS: Record<Lock['mode'], string> = {
  exclusive: 'FOR UPDATE OF t',
  shared: 'FOR SHARE OF t',
  skip: 'FOR UPDATE OF t SKIP LOCKED',
};

/** Sets lastunit's advisory locks apart from the application's. */
const ADVISORY_CLASS = 0x6c617374;

const list = (names: string[], qualifier = ''): Sql => sql.raw(names.map((name) => qualifier + name).join(', '));

/** Rows travel as one array for each column, so that a statement's text and plan do not depend on their number. */
function unnested(table: Table, rows: Cells[], width: number): Sql {
  const arrays = table.types.slice(0, width).map((type, index) => {
    const cells = rows.map((row) => row[index] ?? null);
    return type === 'integer' ? sql`unnest(${cells}::bigint[])` : sql`unnest(${cells}::text[])`;
  });
  return sql`SELECT ${sql.join(arrays)}`;
}

function given(table: Table, rows: Cells[], width: number): Sql {
  return sql`(${unnested(table, rows, width)}) AS v (${list(table.columns.slice(0, width))})`;
}

const sameKey = (table: Table): Sql => sql`(${list(keyColumns(table), 't.')}) = (${list(keyColumns(table), 'v.')})`;

const matching = (table: Table, keys: Cells[]): Sql =>
  sql`${given(table, keys, table.keyLength)} JOIN ${table.id} t ON ${sameKey(table)}`;

const insert = (table: Table, rows: Cells[]): Sql =>
  sql`INSERT INTO ${table.id} (${list(table.columns)}) ${unnested(table, rows, table.columns.length)}`;

export const postgres: Flavor = {
  oneWriter: false,
  lockWaitMs: LOCK_WAIT_SHORT_MS,
  // Every statement goes by an index. A plan that was made while a table was small must not scan it once it is large.
  session: [
    sql`SELECT set_config(name, 'off', false) FROM unnest(ARRAY['enable_seqscan', 'enable_hashjoin',
      'enable_mergejoin', 'enable_bitmapscan', 'enable_material', 'jit']) AS name`,
    sql`SET plan_cache_mode = force_generic_plan`,
  ],
  laxDurability: sql`SELECT 'fsync is off' AS warning WHERE current_setting('fsync') = 'off'`,

  columnTypes: { name: 'text COLLATE "C"', word: 'text COLLATE "C"', integer: 'bigint', text: 'text' },
  tableOptions: '',
  sparseIndex: (table, column) => ({
    clause: '',
    statements: [`CREATE INDEX IF NOT EXISTS ${table}_${column} ON ${table} (${column}) WHERE ${column} IS NOT NULL`],
  }),
  async migrating(connection, name, work) {
    await connection.run([
      sql`BEGIN ISOLATION LEVEL READ COMMITTED`,
      sql`SELECT pg_advisory_xact_lock(hashtextextended(${name}, 0))`,
    ]);
    await work();
    await connection.run([sql`COMMIT`]);
  },

  select(table, keys, lock) {
    const locking = lock ? sql`ORDER BY ${list(keyColumns(table), 't.')} ${sql.raw(LOCKS[lock.mode])}` : sql``;
    return sql`SELECT ${list(table.columns, 't.')} FROM ${matching(table, keys)} ${locking}`.prepared();
  },
  // Plain SQL cannot raise an error, so the check casts a sentence to a number. The sentence is what the server logs.
  lockUnchanged(items, rows) {
    const locked = sql`SELECT (${list(items.columns, 't.')}) IS NOT DISTINCT FROM (${list(items.columns, 'v.')}) AS same
      FROM ${given(items, rows, items.columns.length)} JOIN ${items.id} t ON ${sameKey(items)}
      ORDER BY ${list(keyColumns(items), 't.')} FOR UPDATE OF t`;
    return [
      sql`SELECT (CASE count(*) FILTER (WHERE same) WHEN ${rows.length} THEN '0'
        ELSE 'harmless: another writer changed an item, and lastunit reads it again' END)::integer
        FROM (${locked}) AS locked`.prepared(),
    ];
  },
  insert: (table, rows) => [insert(table, rows).prepared()],
  update(table, rows) {
    const assignments = sql.raw(table.mutable.map((column) => `${column} = v.${column}`).join(', '));
    const source = given(table, rows, table.columns.length);
    return [sql`UPDATE ${table.id} t SET ${assignments} FROM ${source} WHERE ${sameKey(table)}`.prepared()];
  },
  set(table, keys, values) {
    const source = given(table, keys, table.keyLength);
    return [sql`UPDATE ${table.id} t SET ${assignmentsOf(values)} FROM ${source} WHERE ${sameKey(table)}`.prepared()];
  },
  remove: (table, keys) => [
    sql`DELETE FROM ${table.id} t USING ${given(table, keys, table.keyLength)} WHERE ${sameKey(table)}`.prepared(),
  ],
  claim: (table, rows) => [sql`${insert(table, rows)} ON CONFLICT DO NOTHING`.prepared()],
  after: (table, key) => sql`(${list(table.columns.slice(0, key.length))}) > ${sql.tuples([key])}`,
  joining: { select: 'SELECT', join: (text, separator) => `string_agg(${text}, ${separator})` },
  lockWait: (ms) => [sql`SELECT set_config('lock_timeout', ${String(ms)}, true)`.prepared()],
  // Shared row locks overtake a waiting exclusive one for ever; advisory locks queue. Buckets bound their number.
  queueFor(items, keys, mode) {
    const take = sql.raw(`pg_advisory_xact_lock${mode === 'shared' ? '_shared' : ''}(${ADVISORY_CLASS}, bucket)`);
    return [
      sql`SELECT ${take} FROM (SELECT DISTINCT hashtext(t.sku || t.location) & 1023 AS bucket
        FROM ${matching(items, keys)} WHERE coalesce(t.epoch, '') <> '' ORDER BY 1) AS buckets`.prepared(),
    ];
  },
  frozenSnapshot: sql`SELECT 1 WHERE current_setting('transaction_isolation') NOT LIKE 'read %'`.prepared(),
};
