import { Sql, sql, type Value } from '../../db/sql.js';
import { keyColumns, perTable, type Table } from '../tables.js';
import { assignmentsOf, type Cells, type Flavor, LOCK_WAIT_SHORT_MS, type Lock } from './flavor.js';

const LOCKS: Record<Lock['mode'], string> = {
  exclusive: 'FOR UPDATE OF t',
  shared: 'FOR SHARE OF t',
  skip: 'FOR UPDATE OF t SKIP LOCKED',
};

/** Sets lastunit's advisory locks apart from the application's. */
const ADVISORY_CLASS = 0x6c617374;

const list = (names: string[], qualifier = ''): string => names.map((name) => qualifier + name).join(', ');

/** Stands for a value in a statement's text. */
const HOLE = '\0';

/**
 * A statement on some rows, or on their keys. `textOf` is given a SELECT of them. They travel as one array for each
 * column, so that the text and the plan do not depend on their number. A single row goes as plain values, which is much
 * quicker to plan, and in a caller's transaction every statement is planned anew.
 */
function onRows(
  part: 'keys' | 'rows',
  textOf: (table: Table, source: string) => string,
): (table: Table, rows: Cells[]) => Sql {
  const formsOf = perTable((table) => {
    const types = table.types.slice(0, part === 'keys' ? table.keyLength : undefined);
    const texts = (cell: (type: string) => string): string[] =>
      textOf(table, `SELECT ${list(types.map((type) => cell(type === 'integer' ? 'bigint' : 'text')))}`).split(HOLE);
    return { types, one: texts((type) => `${HOLE}::${type}`), many: texts((type) => `unnest(${HOLE}::${type}[])`) };
  });
  return (table, rows) => {
    const { types, one, many } = formsOf(table);
    const only = rows.length === 1 ? rows[0] : undefined;
    const values = types.map(
      (_, index): Value => (only ? (only[index] ?? null) : rows.map((row) => row[index] ?? null)),
    );
    return new Sql(only ? one : many, values).prepared();
  };
}

const keysOf = (table: Table, qualifier = ''): string => list(keyColumns(table), qualifier);
const sameKey = (table: Table): string => `(${keysOf(table, 't.')}) = (${keysOf(table, 'v.')})`;
const insertText = (table: Table, source: string): string =>
  `INSERT INTO ${table.name} (${list(table.columns)}) ${source}`;
const matchingText = (table: Table, source: string): string =>
  `(${source}) AS v (${keysOf(table)}) JOIN ${table.name} t ON ${sameKey(table)}`;

const insert = onRows('rows', insertText);
const claim = onRows('rows', (table, source) => `${insertText(table, source)} ON CONFLICT DO NOTHING`);
const update = onRows('rows', (table, source) => {
  const assignments = list(table.mutable.map((column) => `${column} = v.${column}`));
  return `UPDATE ${table.name} t SET ${assignments} FROM (${source}) AS v (${list(table.columns)}) WHERE ${sameKey(table)}`;
});
/** Ends an UPDATE's FROM, or a DELETE's USING. */
const byKeys = onRows('keys', (table, source) => `(${source}) AS v (${keysOf(table)}) WHERE ${sameKey(table)}`);
const matching = onRows('keys', matchingText);
const select = onRows(
  'keys',
  (table, source) => `SELECT ${list(table.columns, 't.')} FROM ${matchingText(table, source)}`,
);
const inKeyOrder = perTable((table) => sql.raw(`ORDER BY ${keysOf(table, 't.')}`));
const lockAndCompare = onRows(
  'rows',
  (table, source) => `SELECT (${list(table.columns, 't.')}) IS NOT DISTINCT FROM (${list(table.columns, 'v.')}) AS same
    FROM (${source}) AS v (${list(table.columns)}) JOIN ${table.name} t ON ${sameKey(table)}
    ORDER BY ${keysOf(table, 't.')} FOR UPDATE OF t`,
);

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
    const plain = select(table, keys);
    return lock ? sql`${plain} ${inKeyOrder(table)} ${sql.raw(LOCKS[lock.mode])}`.prepared() : plain;
  },
  // Plain SQL cannot raise an error, so the check casts a sentence to a number. The sentence is what the server logs.
  lockUnchanged: (table, rows) => [
    sql`SELECT (CASE count(*) FILTER (WHERE same) WHEN ${rows.length} THEN '0'
      ELSE 'harmless: another writer changed a row, and lastunit reads it again' END)::integer
      FROM (${lockAndCompare(table, rows)}) AS locked`.prepared(),
  ],
  insert: (table, rows) => [insert(table, rows)],
  update: (table, rows) => [update(table, rows)],
  set: (table, keys, values) => [
    sql`UPDATE ${table.id} t SET ${assignmentsOf(values)} FROM ${byKeys(table, keys)}`.prepared(),
  ],
  remove: (table, keys) => [sql`DELETE FROM ${table.id} t USING ${byKeys(table, keys)}`.prepared()],
  claim: (table, rows) => [claim(table, rows)],
  after: (table, key) => sql`(${sql.raw(list(table.columns.slice(0, key.length)))}) > ${sql.tuples([key])}`,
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
