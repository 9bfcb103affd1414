import { query } from '../../db/connection.js';
import { DatabaseError } from '../../db/failure.js';
import { type Sql, sql } from '../../db/sql.js';
import { keyColumns, perTable, type Table } from '../tables.js';
import {
  assignmentsOf,
  type Cells,
  type Flavor,
  intoColumns,
  LOCK_WAIT_LONG_MS,
  LOCK_WAIT_SHORT_MS,
  type Lock,
  MANY_ITEMS,
} from './flavor.js';

const LOCKS: Record<Lock['mode'], string> = {
  exclusive: 'FOR UPDATE',
  shared: 'LOCK IN SHARE MODE',
  skip: 'FOR UPDATE SKIP LOCKED',
};

/** With the longest names, this many rows stay under the default max_allowed_packet. */
const STATEMENT_ROWS_MAX = 1000;

const textsOf = perTable((table) => {
  const { columns, variedIndex, mutable } = table;
  return {
    columns: columns.join(', '),
    sharedKey: keyColumns(table).flatMap((column, index) => (index === variedIndex ? [] : [{ column, index }])),
    update: `ON DUPLICATE KEY UPDATE ${mutable.map((column) => `${column} = VALUES(${column})`).join(', ')}`,
  };
});

function chunks(rows: Cells[]): Cells[][] {
  const all: Cells[][] = [];
  for (let at = 0; at < rows.length; at += STATEMENT_ROWS_MAX) all.push(rows.slice(at, at + STATEMENT_ROWS_MAX));
  return all;
}

/** `(location = '' AND sku IN (...)) OR ...`, which both servers, and sharding engines, read as exact keys. */
function matching(table: Table, keys: Cells[]): Sql {
  const others = textsOf(table).sharedKey;
  const groups = new Map<string, { key: Cells; varied: Cells }>();
  for (const key of keys) {
    const shared = others.map(({ index }) => key[index]).join('\0');
    const group = groups.get(shared) ?? { key, varied: [] };
    group.varied.push(key[table.variedIndex] ?? null);
    groups.set(shared, group);
  }
  const conditions = [...groups.values()].map(({ key, varied }) => {
    const equal = others.map(({ column, index }) => sql`${sql.raw(column)} = ${key[index] ?? null} AND `);
    return sql`(${sql.join(equal, '')}${sql.raw(table.columns[table.variedIndex] ?? '')} IN ${sql.tuples([varied])})`;
  });
  return sql.join(conditions, ' OR ');
}

function inserts(table: Table, rows: Cells[], ending: string): Sql[] {
  return chunks(rows).map((chunk) => sql`INSERT ${intoColumns(table)} VALUES ${sql.tuples(chunk)} ${sql.raw(ending)}`);
}

/** A lock wait is whole seconds, so the statement gets a time limit: MariaDB reads one comment, MySQL the other. */
function limitedSelect(rows: number): string {
  const ms = LOCK_WAIT_SHORT_MS + Math.floor(rows / 10);
  return `/*M! SET STATEMENT max_statement_time = ${ms / 1000} FOR */ SELECT /*+ MAX_EXECUTION_TIME(${ms}) */`;
}

export const mysql: Flavor = {
  oneWriter: false,
  stagedItemsMin: MANY_ITEMS,
  lockWaitMs: LOCK_WAIT_LONG_MS,
  showsUnflushed: true,
  locksGaps: true,
  // A long list of keys must stay a list of index lookups: a scan would wait for every locked row.
  session: [
    sql`SET eq_range_index_dive_limit = 1
      /*M! , in_predicate_conversion_threshold = 0, optimizer_max_sel_arg_weight = 0 */
      /*!80000 , range_optimizer_max_mem_size = 0 */`,
  ],
  // With a binlog, recovery rolls back the last commits unless it finds them there. MariaDB does not flush it by default.
  laxDurability: sql`SELECT 'innodb_flush_log_at_trx_commit is not 1' AS warning FROM DUAL
    WHERE @@innodb_flush_log_at_trx_commit IN (0, 2)
    UNION ALL SELECT 'sync_binlog is not 1' FROM DUAL WHERE @@log_bin AND @@sync_binlog <> 1`,

  // 128 characters of up to four bytes. Text collations fold case or ignore trailing spaces.
  columnTypes: { name: 'VARBINARY(512)', word: 'VARBINARY(64)', integer: 'BIGINT', text: 'MEDIUMTEXT' },
  tableOptions: 'ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4',
  sparseIndex: (_table, column) => ({ clause: `, KEY (${column})`, statements: [] }),
  async migrating(connection, name, work) {
    // The lock's name is the whole server's, and at most 64 characters.
    const lock = sql`CONCAT(LEFT(${name}, 40), CRC32(IFNULL(DATABASE(), '')))`;
    const { rows } = await query(connection, sql`SELECT GET_LOCK(${lock}, 10) AS granted`);
    if (rows[0]?.granted !== 1) throw new DatabaseError('lock_timeout', 'another process is still migrating');
    await work().finally(() => connection.run([sql`DO RELEASE_LOCK(${lock})`]));
  },

  select(table, keys, lock) {
    const start = `${lock?.short ? limitedSelect(keys.length) : 'SELECT'} ${textsOf(table).columns}`;
    // In a caller's transaction, its own sql_select_limit would otherwise cut the rows short.
    const limit = sql.raw(`LIMIT ${keys.length}`);
    const locking = sql.raw(lock ? LOCKS[lock.mode] + (lock.instant ? ' NOWAIT' : '') : '');
    return sql`${sql.raw(start)} FROM ${table.id} FORCE INDEX (PRIMARY) WHERE ${matching(table, keys)} ${limit} ${locking}`;
  },
  // A locked row counts as changed, which spares the server a timer. Plain SQL cannot raise an error, but one more than
  // the highest integer overflows.
  lockUnchanged(table, rows) {
    const contents = rows.map((row) => row.filter((cell) => cell !== null).join('\n'));
    return [
      sql`SELECT ~0 + (NOT SUM(CONCAT_WS(x'0a', ${sql.raw(textsOf(table).columns)}) IN ${sql.tuples([contents])}) <=> ${rows.length})
        INTO @checked FROM ${table.id} FORCE INDEX (PRIMARY) WHERE ${matching(table, rows)} FOR UPDATE SKIP LOCKED`,
    ];
  },
  insert: (table, rows) => inserts(table, rows, ''),
  update: (table, rows) => inserts(table, rows, textsOf(table).update),
  set: (table, keys, values) =>
    chunks(keys).map(
      (chunk) =>
        sql`UPDATE ${table.id} FORCE INDEX (PRIMARY) SET ${assignmentsOf(values)} WHERE ${matching(table, chunk)}`,
    ),
  // Only the form for several tables takes an index hint.
  remove: (table, keys) =>
    chunks(keys).map(
      (chunk) => sql`DELETE ${table.id} FROM ${table.id} FORCE INDEX (PRIMARY) WHERE ${matching(table, chunk)}`,
    ),
  claim(table, rows) {
    const column = table.columns.at(-1);
    return inserts(table, rows, `ON DUPLICATE KEY UPDATE ${column} = ${column}`);
  },
  // A comparison of rows would not use the index.
  after(table, key) {
    const terms = key.map((_, last) => {
      const compared = key
        .slice(0, last + 1)
        .map((cell, index) => sql`${sql.raw(`${table.columns[index]} ${index < last ? '=' : '>'}`)} ${cell}`);
      return sql`(${sql.join(compared, ' AND ')})`;
    });
    return sql`(${sql.join(terms, ' OR ')})`;
  },
  lockWait: () => [],
  queueFor: () => [],
};
