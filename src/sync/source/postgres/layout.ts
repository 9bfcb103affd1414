import { query } from '../../../db/connection.js';
import type { Database } from '../../../db/database.js';
import { type Sql, sql } from '../../../db/sql.js';
import type { TablePlan } from '../../plan.js';
import { readNotes, writeNote } from '../../store/notes.js';
import type { Store } from '../../store/store.js';
import { filledBeforeAttaching } from './attached.js';
import { type Column, describeTable, keptColumns, type Table } from './catalog.js';

// PostgreSQL's stream holds no DDL. What DDL did to the rows is found by comparing the catalog with how it last was.

interface TableLayout {
  id: number;
  columns: string;
  /** Where both of these change, a column's values may have been rewritten. */
  definitions: string;
  files: string;
  members: string[];
  /** Those of the members that may have had rows before they joined. */
  attached: string[];
  labels: string[];
  /** The catalog's rows that put it in the publication, by their versions. */
  published: string[];
  /** The ids of the members that the publication leaves out. */
  unpublished?: number[];
  logged: boolean;
  hasHeirs: boolean;
}

export type Layout = Record<string, TableLayout | undefined>;

const NOTE = 'layout';
const FIELDS = sql`FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped`;

/** The labels of enums and the fields of composite types, which may lie within domains, arrays and one another. */
const labelsIn = (columns: readonly Column[]): Sql => sql`WITH RECURSIVE types (id) AS (
    SELECT unnest(${columns.map(({ typeId }) => typeId)}::oid[])
    UNION SELECT unnest(ARRAY[typbasetype, typelem] || ARRAY(SELECT atttypid ${FIELDS})) FROM types JOIN pg_type ON oid = id
  ) SELECT oid || enumlabel::text FROM pg_enum WHERE enumtypid IN (TABLE types)
    UNION SELECT oid || ARRAY(SELECT attnum ${FIELDS} ORDER BY 1)::text FROM pg_type
    WHERE oid IN (TABLE types) AND typtype = 'c' ORDER BY 1`;

/**
 * A publication can name the table, a partition of it, a table that it is a partition of, or the schema of any of them.
 * Its entries are found by what they depend on, since the catalog of schemas' entries is missing before PostgreSQL 15.
 */
const entriesFor = ({ id }: Table, publication: string): Sql => sql`WITH kin AS (
    SELECT oid, relnamespace FROM pg_class WHERE oid = ANY (ARRAY(SELECT ${id}::oid
      UNION SELECT relid::oid FROM pg_partition_tree(${id}::oid) UNION SELECT relid::oid FROM pg_partition_ancestors(${id}::oid)))
  ) SELECT concat_ws(' ', p.oid, p.xmin, entry) FROM pg_publication p, LATERAL (
    SELECT NULL::oid AS entry UNION SELECT objid FROM pg_depend own JOIN pg_depend named USING (classid, objid)
    WHERE own.refclassid = p.tableoid AND own.refobjid = p.oid AND (named.refclassid, named.refobjid) IN (
      SELECT 'pg_class'::regclass::oid, oid FROM kin UNION SELECT 'pg_namespace'::regclass::oid, relnamespace FROM kin)
  ) entries WHERE pubname = ${publication} ORDER BY entry`;

const membersOutside = ({ members }: Table, publication: string): Sql => sql`SELECT c.oid::int8
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ANY (${members.map(({ id }) => id)}::oid[])
    AND (nspname, relname) NOT IN (SELECT schemaname, tablename FROM pg_publication_tables WHERE pubname = ${publication})
  ORDER BY c.oid`;

async function layoutOf(database: Database, plan: TablePlan, publication: string): Promise<TableLayout | undefined> {
  const table = await describeTable(database, plan);
  if (!table) return undefined;
  const columns = keptColumns(table);
  const { rows } = await query<Pick<TableLayout, 'labels' | 'published' | 'unpublished'>>(
    database,
    sql`SELECT to_json(ARRAY(${labelsIn(columns)})) AS labels,
      to_json(ARRAY(${entriesFor(table, publication)})) AS published,
      to_json(ARRAY(${membersOutside(table, publication)})) AS unpublished`,
  );
  const members = table.members.map((member) => ({ ...member, mark: `${member.id}:${member.joinedBy}` }));
  return {
    id: table.id,
    columns: JSON.stringify(columns.map(({ name, number, typeId }) => [name, number, typeId])),
    definitions: columns.map(({ changedBy }) => changedBy).join(),
    files: members.map(({ file }) => file).join(),
    members: members.map(({ mark }) => mark),
    attached: members.filter(({ broughtRows }) => broughtRows).map(({ mark }) => mark),
    labels: rows[0]?.labels ?? [],
    published: rows[0]?.published ?? [],
    unpublished: rows[0]?.unpublished ?? [],
    logged: members.every(({ logged }) => logged),
    hasHeirs: table.hasHeirs,
  };
}

export async function readLayout(database: Database, { plan }: Store, publication: string): Promise<Layout> {
  const layout: Layout = {};
  for (const table of plan.tables.values()) layout[table.name] = await layoutOf(database, table, publication);
  return layout;
}

/** Says how a table's rows may have changed without events. */
export async function unloggedBetween(
  database: Database,
  table: TablePlan,
  was: TableLayout | undefined,
  now: TableLayout | undefined,
): Promise<string | undefined> {
  if (!was && !now) return undefined;
  if (!was || was.id !== now?.id) return 'it was dropped, renamed or replaced';
  const lost = (part: 'members' | 'labels' | 'published'): boolean =>
    was[part].some((each) => !now[part].includes(each));
  if (was.columns !== now.columns) return 'a column was added, removed or changed';
  if (was.definitions !== now.definitions && was.files !== now.files) return 'a column was rewritten';
  if (lost('members')) return 'a partition was removed';
  const joined = now.members.filter((each) => !was.members.includes(each));
  const ids = joined.map((mark) => Number.parseInt(mark, 10));
  if (joined.some((each) => now.attached.includes(each)) || (await filledBeforeAttaching(database, table, ids))) {
    return 'a partition was attached with its rows';
  }
  if (lost('labels')) return 'a label of an enum was renamed, or a composite type was altered';
  if (was.logged !== now.logged) return 'it was unlogged for a time';
  if (now.hasHeirs && !was.hasHeirs) return 'another table now inherits from it';
  // A new partition may have been written before the publication came to name it.
  const widened = joined.length > 0 && now.published.some((each) => !was.published.includes(each));
  if (lost('published') || widened) return 'the publication was changed';
  const leftOut = now.unpublished?.some((id) => !was.unpublished?.includes(id));
  return leftOut ? 'the publication leaves out the table or a partition of it' : undefined;
}

export async function storedLayout(store: Store): Promise<Layout | undefined> {
  const [note] = await readNotes(store, NOTE);
  return note && JSON.parse(note.text);
}

export const storeLayout = (store: Store, layout: Layout): Promise<void> =>
  writeNote(store, store.database, { name: NOTE, number: 0, text: JSON.stringify(layout) });
