import { sql } from '../../db/sql.js';
import { assignmentsOf, type Flavor, LOCK_WAIT_SHORT_MS, type Lock, MANY_ITEMS } from './flavor.js';
import { bucketsOf, byKeys, checkUnchanged, claim, inKeyOrder, insert, select, update } from './postgres-rows.js';

const LOCKS: Record<Lock['mode'], string> = {
  exclusive: 'FOR UPDATE OF t',
  shared: 'FOR SHARE OF t',
  skip: 'FOR UPDATE OF t SKIP LOCKED',
};

/** Sets lastunit's advisory locks apart from the application's. */
const ADVISORY_CLASS = 0x6c617374;

export const postgres: Flavor = {
  oneWriter: false,
  stagedItemsMin: MANY_ITEMS,
  lockWaitMs: LOCK_WAIT_SHORT_MS,
  // Every statement goes by an index. A plan that was made while a table was small must not scan it once it is large.
  session: [
    sql`SELECT set_config(name, 'off', false) FROM unnest(ARRAY['enable_seqscan', 'enable_hashjoin',
      'enable_mergejoin', 'enable_bitmapscan', 'enable_material', 'jit']) AS name`,
    sql`SET plan_cache_mode = force_generic_plan`,
  ],
  laxDurability: sql`SELECT 'fsync is off' AS warning WHERE current_setting('fsync') = 'off'`,
  laxCaller: sql`SELECT 'It needs synchronous_commit = on' AS warning WHERE current_setting('synchronous_commit') = 'off'`,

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
    if (!lock) return plain;
    const locking = sql.raw(LOCKS[lock.mode] + (lock.instant ? ' NOWAIT' : ''));
    return sql`${plain} ${keys.length > 1 ? inKeyOrder(table) : sql``} ${locking}`.prepared();
  },
  lockUnchanged: (table, rows) => [checkUnchanged(table, rows)],
  insert: (table, rows) => [insert(table, rows)],
  update: (table, rows) => [update(table, rows)],
  set: (table, keys, values) => [
    sql`UPDATE ${table.id} t SET ${assignmentsOf(values)} FROM ${byKeys(table, keys)}`.prepared(),
  ],
  remove: (table, keys) => [sql`DELETE FROM ${table.id} t USING ${byKeys(table, keys)}`.prepared()],
  claim: (table, rows) => [claim(table, rows)],
  after: (table, key) => sql`(${sql.raw(table.columns.slice(0, key.length).join(', '))}) > ${sql.tuples([key])}`,
  listAggregate: 'string_agg',
  lockWait: (ms) => [sql`SELECT set_config('lock_timeout', ${String(ms)}, true)`.prepared()],
  // Shared row locks overtake a waiting exclusive one for ever; advisory locks queue. Buckets bound their number.
  queueFor(items, keys, mode) {
    const take = sql.raw(`pg_advisory_xact_lock${mode === 'shared' ? '_shared' : ''}(${ADVISORY_CLASS}, bucket)`);
    return [sql`SELECT ${take} FROM (${bucketsOf(items, keys)}) AS buckets`.prepared()];
  },
  frozenSnapshot: sql`SELECT 1 WHERE current_setting('transaction_isolation') NOT LIKE 'read %'`.prepared(),
};
