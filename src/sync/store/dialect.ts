import type { Dialect } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';

/** What differs between the databases that can hold a target. */
export interface StoreDialect {
  /** Column types. An id is ASCII, compared byte by byte. */
  id: Sql;
  text: Sql;
  bytes: Sql;
  tableOptions: Sql;
  /** Starts a transaction in which a refused value fails its own statement, not the commit. */
  checkAtOnce: readonly Sql[];
  forShare: Sql;
  /** Keeps a locking read from scanning, and so from waiting for rows that it does not want. */
  byPrimaryKey: Sql;
  /** Ends an INSERT into a table whose primary key is `id`. */
  onDuplicate(assignments: Sql): Sql;
  /** Within `onDuplicate`, the value that was offered for a column. */
  offered(column: string): Sql;
  /** Gives `name` and `type` for each column of a table. */
  columnsOf(table: string): Sql;
  asText(column: Sql): Sql;
  /** Ends a CASE that is assigned to a column, so that its values take the column's type. */
  elseColumn(column: Sql): Sql;
  /** Follows the text of a time that is in UTC. */
  utcSuffix: string;
  /** Whether a numeric column holds no more than a 64-bit integer or a double, whatever its declared type. */
  roundsNumbers: boolean;
  /** Whether a floating-point or decimal column holds NaN and the infinities. */
  holdsNonFinite: boolean;
  /** Whether a BIT column takes only its digits, and no number. */
  spellsBits: boolean;
  /** Whether a CAST takes this type, as `columnsOf` gives it. */
  castsTo(type: string): boolean;
}

const standard = {
  text: sql`TEXT`,
  tableOptions: sql``,
  checkAtOnce: [],
  byPrimaryKey: sql``,
  onDuplicate: (assignments: Sql): Sql => sql`ON CONFLICT (id) DO UPDATE SET ${assignments}`,
  offered: (column: string): Sql => sql`excluded.${sql.id(column)}`,
  asText: (column: Sql): Sql => sql`CAST(${column} AS TEXT)`,
  elseColumn: (): Sql => sql``,
  utcSuffix: '',
  roundsNumbers: false,
  holdsNonFinite: false,
  spellsBits: false,
  castsTo: (): boolean => false,
};

export const STORE_DIALECTS: Record<Dialect['name'], StoreDialect> = {
  sqlite: {
    ...standard,
    id: sql`TEXT`,
    bytes: sql`BLOB`,
    tableOptions: sql`WITHOUT ROWID`,
    forShare: sql``,
    columnsOf: (table) => sql`SELECT name, type FROM pragma_table_info(${table})`,
    roundsNumbers: true,
  },
  postgres: {
    ...standard,
    id: sql`TEXT COLLATE "C"`,
    bytes: sql`BYTEA`,
    checkAtOnce: [sql`SET CONSTRAINTS ALL IMMEDIATE`],
    forShare: sql`FOR SHARE`,
    // A domain counts as the type that it is based on.
    columnsOf: (table) => sql`SELECT attname AS name,
        CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END AS type
      FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
      WHERE attrelid = to_regclass(quote_ident(${table})) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
    elseColumn: (column) => sql`ELSE ${column}`,
    utcSuffix: '+00',
    holdsNonFinite: true,
    spellsBits: true,
    castsTo: () => true,
  },
  mysql: {
    ...standard,
    id: sql`VARCHAR(255) CHARACTER SET ascii COLLATE ascii_bin`,
    text: sql`MEDIUMTEXT`,
    bytes: sql`MEDIUMBLOB`,
    tableOptions: sql`ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4`,
    forShare: sql`LOCK IN SHARE MODE`,
    byPrimaryKey: sql`FORCE INDEX (PRIMARY)`,
    onDuplicate: (assignments) => sql`ON DUPLICATE KEY UPDATE ${assignments}`,
    offered: (column) => sql`VALUES(${sql.id(column)})`,
    columnsOf: (table) => sql`SELECT CAST(column_name AS CHAR) AS name, CAST(column_type AS CHAR) AS type
      FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ${table}`,
    asText: (column) => sql`CAST(${column} AS CHAR)`,
    castsTo: (type) => /^(date|time|datetime|inet4|inet6)(\(\d\))?$/.test(type),
  },
};
