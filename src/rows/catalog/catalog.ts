import type { Connection } from '../../db/connection.js';
import type { Sql } from '../../db/sql.js';

export type ColumnKind = 'integer' | 'decimal' | 'float' | 'text' | 'time' | 'json' | 'other';

export interface Column {
  name: string;
  /** As the database spells it. */
  type: string;
  kind: ColumnKind;
}

export interface TableName {
  name: string;
  schema?: string | undefined;
}

export interface Description {
  /** Empty if there is no such table. */
  columns: Column[];
  /** The parts of the unique indexes that cover every row. A part that is an expression has no column. */
  uniqueParts: { index: string; column: string | null }[];
  /** The storage engine, if it is one without transactions. */
  unsafeEngine?: string | undefined;
}

/** What differs between databases for a table that lastunit did not make. */
export interface Catalog {
  describe(connection: Connection, table: TableName): Promise<Description>;
  /** Ends a SELECT that locks its rows until the transaction ends. */
  readonly lockRows: Sql;
  /** A whole number that may be past the range of the column that it meets. */
  integer(value: bigint): Sql;
  /** A column's value in a form that tells apart what its collation would not: `a`, `A` and `a `. */
  image(column: Column): Sql;
  /** A JSON object, where JSON may arrive unparsed. If this comes as text, so do the JSON columns. */
  readonly jsonSample?: Sql;
}

export function kindOf(type: string, kinds: readonly [RegExp, ColumnKind][]): ColumnKind {
  return kinds.find(([names]) => names.test(type))?.[1] ?? 'other';
}
