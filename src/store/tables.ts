import { type Sql, sql } from '../db/sql.js';

/** A `name` compares byte by byte. Times are milliseconds since 1970 by the database's clock. */
export type ColumnType = 'name' | 'word' | 'integer' | 'text';

export type Cells = (string | number | null)[];

export interface Table {
  name: string;
  /** The name, ready for a statement. */
  id: Sql;
  /** In the order of a row's cells. */
  columns: string[];
  types: ColumnType[];
  /** The primary key is this many leading columns. */
  keyLength: number;
  /** The key column that differs most between the rows of one statement. */
  variedIndex: number;
  /** The columns that an update sets. */
  mutable: string[];
}

type Columns = Record<string, ColumnType>;

interface Layout {
  key: Columns;
  varied: string;
  fixed?: Columns;
  mutable?: Columns;
}

const item: Columns = { sku: 'name', location: 'name' };

const LAYOUTS = {
  items: {
    key: item,
    varied: 'sku',
    mutable: {
      available: 'integer',
      held: 'integer',
      version: 'integer',
      issued: 'integer',
      last_count_version: 'integer',
      epoch: 'word',
      held_to_ship: 'integer',
      floor_at: 'integer',
      low_at: 'integer',
      pruned_version: 'integer',
      latest_ms: 'integer',
    },
  },
  movements: {
    key: { ...item, version: 'integer' },
    varied: 'sku',
    fixed: {
      at_ms: 'integer',
      available_before: 'integer',
      held_before: 'integer',
      available_after: 'integer',
      held_after: 'integer',
      entries: 'text',
      order_ms: 'integer',
    },
  },
  deductions: {
    key: { id: 'name' },
    varied: 'id',
    fixed: { created_ms: 'integer' },
    mutable: {
      owner: 'name',
      expires_ms: 'integer',
      state: 'word',
      taken_lines: 'text',
      changed_ms: 'integer',
      details: 'text',
    },
  },
  returns: {
    key: { deduction_id: 'name', id: 'name' },
    varied: 'deduction_id',
    fixed: { restock: 'integer', created_ms: 'integer', returned: 'text', to_location: 'name', digest: 'word' },
  },
  steps: {
    key: { deduction_id: 'name', kind: 'word', id: 'name' },
    varied: 'deduction_id',
    fixed: { ordinal: 'integer', digest: 'word', created_ms: 'integer', moved: 'text', expires_ms: 'integer' },
  },
  changes: {
    key: { kind: 'word', id: 'name' },
    varied: 'id',
    fixed: { digest: 'word', reason: 'text', created_ms: 'integer' },
  },
  owners: { key: { sku: 'name', owner: 'name' }, varied: 'owner', mutable: { quantity: 'integer', pruned: 'integer' } },
  holds: {
    key: { expires_ms: 'integer', deduction_id: 'name', ...item },
    varied: 'deduction_id',
    fixed: { owner: 'name' },
  },
  journal: {
    key: { ...item, first_serial: 'integer' },
    varied: 'first_serial',
    fixed: { at_ms: 'integer', sales: 'text' },
  },
  outbox: {
    key: { id: 'word' },
    varied: 'id',
    fixed: { at_ms: 'integer', pending: 'word', size: 'integer', body: 'text' },
  },
  events: { key: { last_number: 'integer' }, varied: 'last_number', fixed: { at_ms: 'integer', body: 'text' } },
  feed: {
    key: { id: 'integer' },
    varied: 'id',
    mutable: { numbered: 'integer', dropped: 'integer', keep_ms: 'integer' },
  },
  followers: {
    key: { name: 'name' },
    varied: 'name',
    mutable: { place: 'integer', holder: 'word', until_ms: 'integer' },
  },
  lookups: {
    key: { kind: 'word', name: 'name', created_ms: 'integer', tag: 'name' },
    varied: 'tag',
    fixed: { ids: 'text' },
  },
  checkpoints: {
    key: item,
    varied: 'sku',
    fixed: {
      version: 'integer',
      available: 'integer',
      held: 'integer',
      issued: 'integer',
      last_count_version: 'integer',
    },
  },
  heartbeat: { key: { id: 'integer' }, varied: 'id', mutable: { at_ms: 'integer' } },
  migrations: { key: { version: 'integer' }, varied: 'version', fixed: { applied_ms: 'integer' } },
  backfills: { key: { name: 'word' }, varied: 'name', mutable: { rows_done: 'integer', last_key: 'text' } },
} satisfies Record<string, Layout>;

export type Tables = Record<keyof typeof LAYOUTS, Table>;

export const TABLE_PREFIX = 'lastunit_';

export function tablesOf(prefix: string): Tables {
  const entries = Object.entries<Layout>(LAYOUTS).map(([role, { key, varied, fixed, mutable }]): [string, Table] => {
    const all = { ...key, ...fixed, ...mutable };
    const columns = Object.keys(all);
    const table = {
      name: prefix + role,
      id: sql.raw(prefix + role),
      columns,
      types: Object.values(all),
      keyLength: Object.keys(key).length,
      variedIndex: columns.indexOf(varied),
      mutable: Object.keys(mutable ?? {}),
    };
    return [role, table];
  });
  return Object.fromEntries(entries) as Tables;
}

export const tableNames = (prefix: string): string[] => Object.values(tablesOf(prefix)).map(({ name }) => name);

export const keyColumns = ({ columns, keyLength }: Table): string[] => columns.slice(0, keyLength);

/** Works something out once for each table, such as a statement's text, which every commit would otherwise pay for. */
export function perTable<Made>(make: (table: Table) => Made): (table: Table) => Made {
  const made = new WeakMap<Table, Made>();
  return (table) => made.get(table) ?? (made.set(table, make(table)).get(table) as Made);
}

/** A table with only these of its columns, which must be in its order and start with its key. */
export const onlyColumns = (table: Table, columns: string[]): Table => ({
  ...table,
  columns,
  types: table.types.filter((_, index) => columns.includes(table.columns[index] as string)),
  mutable: table.mutable.filter((column) => columns.includes(column)),
});

/** By the columns that they keep, a bit for each. */
const narrowedTables = perTable(() => new Map<number, Table>());

/** The same insert without the columns that are null in every row, which every database would otherwise have to parse. */
export function withoutNullColumns(table: Table, rows: Cells[]): [Table, Cells[]] {
  const all = 2 ** table.columns.length - 1;
  let used = 0;
  for (const row of rows) {
    for (let index = 0; index < row.length; index++) if (row[index] !== null) used |= 1 << index;
    if (used === all) return [table, rows];
  }
  const pick = <Cell>(cells: Cell[]): Cell[] => cells.filter((_, index) => used & (1 << index));
  const known = narrowedTables(table);
  const narrow = known.get(used) ?? { ...table, columns: pick(table.columns), types: pick(table.types) };
  known.set(used, narrow);
  return [narrow, rows.map(pick)];
}
