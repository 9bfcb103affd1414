import { query } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import { type Catalog, type ColumnKind, type Description, kindOf } from './catalog.js';

const KINDS: [RegExp, ColumnKind][] = [
  [/^(tiny|small|medium|big)?int$/, 'integer'],
  [/^decimal$/, 'decimal'],
  [/^(float|double)$/, 'float'],
  [/(char|text|binary|blob|enum|set)$/, 'text'],
  [/^(date|time|datetime|timestamp|year)$/, 'time'],
  [/^json$/, 'json'],
];

export const mysql: Catalog = {
  async describe(connection, { name, schema }) {
    const inSchema = schema === undefined ? sql`DATABASE()` : sql`${schema}`;
    const ofTable = sql`table_schema = ${inSchema} AND table_name = ${name}`;
    // MariaDB's JSON is text under a check, which the driver parses all the same. Only MariaDB runs the comment.
    const columns = await query<{ name: string; type: string }>(
      connection,
      sql`SELECT column_name AS name, CASE
          /*M! WHEN column_name IN (SELECT constraint_name FROM information_schema.check_constraints
            WHERE constraint_schema = ${inSchema} AND table_name = ${name} AND check_clause LIKE 'json_valid(%')
          THEN 'json' */
          WHEN TRUE THEN CAST(data_type AS CHAR) END AS type
        FROM information_schema.columns WHERE ${ofTable} ORDER BY ordinal_position`,
    );
    const parts = await query<Description['uniqueParts'][number]>(
      connection,
      sql`SELECT index_name AS ${sql.id('index')}, column_name AS ${sql.id('column')}
        FROM information_schema.statistics WHERE ${ofTable} AND non_unique = 0`,
    );
    const engines = await query<{ name: string }>(
      connection,
      sql`SELECT engine AS name FROM information_schema.tables WHERE ${ofTable}
        AND engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'NO')`,
    );
    return {
      columns: columns.rows.map(({ name, type }) => ({ name, type, kind: kindOf(type, KINDS) })),
      uniqueParts: parts.rows,
      unsafeEngine: engines.rows[0]?.name,
    };
  },
  lockRows: sql`FOR UPDATE`,
  integer: (value) => sql`${value}`,
  // A FLOAT prints only six digits until it is made a DOUBLE.
  image: ({ name, kind }) => sql`CAST(${sql.id(name)}${kind === 'float' ? sql` + 0e0` : sql``} AS BINARY)`,
  // A proxy drops the mark by which the driver tells MariaDB's JSON from text.
  jsonSample: sql`JSON_OBJECT()`,
};
