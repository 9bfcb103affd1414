import { type Connection, query, type Row } from '../../db/connection.js';
import { DatabaseError } from '../../db/failure.js';
import { type Sql, sql, type Value } from '../../db/sql.js';
import type { SourceValue } from '../config.js';
import { invalidConfig } from '../plan.js';
import { chunks, forKeys } from '../store/chunks.js';
import type { Store } from '../store/store.js';
import { type Column, changes, columnOf, comparableKey, keepsKeys, valueFor } from './columns.js';

/** What one row of the target should hold. Without values, it should not exist. */
export interface Wanted {
  key: Value;
  values: ReadonlyMap<Column, Value> | undefined;
}

/** Keeps a CASE short, and a statement within the databases' counts of parameters. */
const ROWS_MAX = 200;
const VALUES_MAX = 10_000;
const PAGE = 2000;

function lengthOf({ values }: Wanted): number {
  let length = 0;
  for (const value of values?.values() ?? [])
    length += typeof value === 'object' || typeof value === 'string' ? (value?.length ?? 0) : 0;
  return length;
}

/** Splits rows into runs that set the same columns and fit one statement. */
function* alike(rows: readonly Wanted[]): Generator<[Column[], Wanted[]]> {
  const runs = new Map<string, Wanted[]>();
  for (const row of rows) {
    const names = JSON.stringify([...(row.values?.keys() ?? [])].map(({ name }) => name));
    if (!runs.get(names)?.push(row)) runs.set(names, [row]);
  }
  for (const run of runs.values()) {
    const columns = [...(run[0]?.values?.keys() ?? [])];
    const rowsMax = Math.min(ROWS_MAX, Math.ceil(VALUES_MAX / (columns.length + 1)));
    for (const chunk of chunks(run, lengthOf, { itemsMax: rowsMax })) yield [columns, chunk];
  }
}

/** The user's derived table, with the columns that it had when it was described. */
export class TargetTable {
  private readonly table: Sql;
  private readonly keyColumn: Column;
  private readonly key: Sql;
  /** Columns that every write sets, whatever was derived. */
  private readonly stamps: { name: string; first: Sql; next: Sql }[] = [];

  private constructor(
    private readonly store: Store,
    readonly columns: ReadonlyMap<string, Column>,
  ) {
    const { table, key, version, updatedAt } = store.plan.config.target;
    const setting = (field: string, name: string): Column => {
      const column = columns.get(name);
      if (column) return column;
      throw invalidConfig(`target.${field}`, `is ${name}, but ${this.listing()}`);
    };
    this.table = sql.id(table);
    this.keyColumn = setting('key', key);
    this.key = sql.id(key);
    if (version !== undefined) {
      const { kind, type } = setting('version', version);
      if (kind !== 'integer' && kind !== 'decimal') {
        const remedy = `ALTER TABLE ${table} ADD version BIGINT NOT NULL DEFAULT 0`;
        throw invalidConfig(
          'target.version',
          `is a ${type}, which cannot count writes. Use an integer column:\n  ${remedy}`,
        );
      }
      this.stamps.push({ name: version, first: sql`1`, next: sql`COALESCE(${sql.id(version)}, 0) + 1` });
    }
    if (updatedAt !== undefined) {
      const now = sql`CURRENT_TIMESTAMP`;
      this.stamps.push({ name: setting('updatedAt', updatedAt).name, first: now, next: now });
    }
  }

  static async describe(store: Store): Promise<TargetTable> {
    const { table } = store.plan.config.target;
    const { rows } = await query<{ name: string; type: string }>(store.database, store.dialect.columnsOf(table));
    if (rows.length === 0)
      throw invalidConfig('target.table', `is ${table}, which ${store.database.label} lacks. Create it first`);
    return new TargetTable(store, new Map(rows.map((row) => [row.name, columnOf(row)])));
  }

  /** Checks what `derive` gave. Throws where it cannot be written. */
  wanted(groupKey: SourceValue, derived: Readonly<Row> | undefined): Wanted {
    const key = valueFor(this.keyColumn, groupKey, this.store.dialect);
    if (!derived) return { key, values: undefined };
    const values = new Map<Column, Value>();
    for (const [name, given] of Object.entries(derived)) {
      const column = this.columns.get(name);
      if (!column) throw new Error(`derive returned ${name}, but ${this.listing()}`);
      if (this.stamps.some((stamp) => stamp.name === name)) throw new Error(`derive returned ${name}, which sync sets`);
      const value = valueFor(column, given, this.store.dialect);
      if (column !== this.keyColumn) values.set(column, value);
      else if (this.keyText(value) !== this.keyText(key))
        throw new Error(`derive returned a ${name} that is not the group's`);
    }
    return { key, values };
  }

  /**
   * Gives a lookup of the rows that exist. It goes by the exact key, so that under a collation that folds case
   * the group `r1` never writes the row `R1`.
   */
  async read(connection: Connection, rows: readonly Wanted[], lock: Sql): Promise<(row: Wanted) => Row | undefined> {
    const columns = new Set([this.keyColumn, ...rows.flatMap(({ values }) => [...(values?.keys() ?? [])])]);
    const list = [...columns].map(({ name, kind }) =>
      kind === 'json' ? sql`${this.store.dialect.asText(sql.id(name))} AS ${sql.id(name)}` : sql.id(name),
    );
    const found = await forKeys<Row, Value>(
      connection,
      rows.map(({ key }) => key),
      (keys) => sql`SELECT ${sql.join(list)} FROM ${this.table} WHERE ${this.key} IN (${sql.join(keys)}) ${lock}`,
    );
    const byKey = new Map(found.map((row) => [this.keyText(row[this.keyColumn.name]), row]));
    return ({ key }) => byKey.get(this.keyText(key));
  }

  /** Makes the rows as wanted, and says how many differed. */
  async write(connection: Connection, rows: readonly Wanted[]): Promise<number> {
    // The lock keeps each version as it is until the commit, and the rise fails any guarded write that read before it.
    const stored = await this.read(connection, rows, this.store.database.dialect.forUpdate);
    const differs = (row: Wanted): boolean =>
      [...(row.values ?? [])].some(([column, value]) => changes(column, value, stored(row)?.[column.name]));
    const deleted = rows.filter((row) => !row.values && stored(row));
    const updated = rows.filter((row) => stored(row) && differs(row));
    const inserted = rows.filter((row) => row.values && !stored(row));
    for (const [, run] of alike(deleted))
      await connection.run([sql`DELETE FROM ${this.table} WHERE ${this.among(run)}`]);
    for (const [columns, run] of alike(updated)) await connection.run([this.update(columns, run)]);
    for (const [columns, run] of alike(inserted)) await connection.run([this.insert(columns, run)]);
    if (inserted.length > 0 && !keepsKeys(this.keyColumn)) await this.requireFound(connection, inserted);
    return deleted.length + updated.length + inserted.length;
  }

  /** Every key in the table, a page at a time. */
  async *scanKeys(): AsyncGenerator<SourceValue[]> {
    for (let after: SourceValue | undefined = null; after !== undefined; ) {
      const rest: Sql = after === null ? sql`IS NOT NULL` : sql`> ${after}`;
      const page = sql`SELECT ${this.key} FROM ${this.table} WHERE ${this.key} ${rest} ORDER BY ${this.key} LIMIT ${PAGE}`;
      const keys = (await query(this.store.database, page)).rows.map((row) => row[this.keyColumn.name] as SourceValue);
      yield keys;
      after = keys[PAGE - 1];
    }
  }

  keyText(key: unknown): string | null {
    return comparableKey(this.keyColumn, key);
  }

  /** The `keyText` of a group's row. */
  keyTextOf(groupKey: SourceValue): string | null {
    try {
      return this.keyText(valueFor(this.keyColumn, groupKey, this.store.dialect));
    } catch {
      return null;
    }
  }

  /** A row that is not found again by its key would miss its updates and its delete. */
  private async requireFound(connection: Connection, inserted: readonly Wanted[]): Promise<void> {
    const stored = await this.read(connection, inserted, sql``);
    if (inserted.every(stored)) return;
    const { name, type } = this.keyColumn;
    throw new DatabaseError(
      'bad_value',
      `${name} is ${type}, and does not keep this key as it is. Give it the type of groupBy`,
    );
  }

  private among(rows: readonly Wanted[]): Sql {
    return sql`${this.key} IN (${sql.join(rows.map(({ key }) => key))})`;
  }

  private update(columns: readonly Column[], rows: readonly Wanted[]): Sql {
    const derived = columns.map((column) => {
      const name = sql.id(column.name);
      const cases = rows.map(({ key, values }) => sql`WHEN ${key} THEN ${values?.get(column) ?? null}`);
      return sql`${name} = CASE ${this.key} ${sql.join(cases, ' ')} ${this.store.dialect.elseColumn(name)} END`;
    });
    const stamps = this.stamps.map(({ name, next }) => sql`${sql.id(name)} = ${next}`);
    return sql`UPDATE ${this.table} SET ${sql.join([...derived, ...stamps])} WHERE ${this.among(rows)}`;
  }

  private insert(columns: readonly Column[], rows: readonly Wanted[]): Sql {
    const names = [this.keyColumn, ...columns, ...this.stamps].map(({ name }) => sql.id(name));
    const stamps = this.stamps.map(({ first }) => first);
    const tuples = rows.map(({ key, values }) => sql`(${sql.join([key, ...(values?.values() ?? []), ...stamps])})`);
    return sql`INSERT INTO ${this.table} (${sql.join(names)}) VALUES ${sql.join(tuples)}`;
  }

  private listing(): string {
    return `${this.store.plan.config.target.table} has only these columns: ${[...this.columns.keys()].join(', ')}`;
  }
}
