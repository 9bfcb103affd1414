import { query } from '../../../db/connection.js';
import type { Database } from '../../../db/database.js';
import { sql } from '../../../db/sql.js';
import type { TablePlan } from '../../plan.js';
import { readNotes, writeNote } from '../../store/notes.js';
import type { Store } from '../../store/store.js';
import { describeTable, keptColumns } from './catalog.js';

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
  logged: boolean;
  hasHeirs: boolean;
}

export type Layout = Record<string, TableLayout | undefined>;

const NOTE = 'layout';

async function layoutOf(database: Database, plan: TablePlan, publication: string): Promise<TableLayout | undefined> {
  const table = await describeTable(database, plan);
  if (!table) return undefined;
  const columns = keptColumns(table);
  const { rows } = await query<Pick<TableLayout, 'labels' | 'published'>>(
    database,
    sql`SELECT to_json(ARRAY(SELECT oid || enumlabel::text FROM pg_enum
          WHERE enumtypid = ANY (${columns.map(({ typeId }) => typeId)}::oid[]) ORDER BY oid)) AS labels,
        to_json(ARRAY(SELECT concat_ws(' ', p.oid, p.xmin, r.oid)
          FROM pg_publication p LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = ${table.id}::oid
          WHERE pubname = ${publication})) AS published`,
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
export function unloggedBetween(was: TableLayout | undefined, now: TableLayout | undefined): string | undefined {
  if (!was && !now) return undefined;
  if (!was || was.id !== now?.id) return 'it was dropped, renamed or replaced';
  const lost = (part: 'members' | 'labels' | 'published'): boolean =>
    was[part].some((each) => !now[part].includes(each));
  if (was.columns !== now.columns) return 'a column was added, removed or changed';
  if (was.definitions !== now.definitions && was.files !== now.files) return 'a column was rewritten';
  if (lost('members')) return 'a partition was removed';
  if (now.attached.some((each) => !was.members.includes(each))) return 'a partition was attached with its rows';
  if (lost('labels')) return 'a label of an enum was renamed';
  if (was.logged !== now.logged) return 'it was unlogged for a time';
  if (now.hasHeirs && !was.hasHeirs) return 'another table now inherits from it';
  return lost('published') ? 'the publication was changed' : undefined;
}

export async function storedLayout(store: Store): Promise<Layout | undefined> {
  const [note] = await readNotes(store, NOTE);
  return note && JSON.parse(note.text);
}

export const storeLayout = (store: Store, layout: Layout): Promise<void> =>
  writeNote(store, store.database, { name: NOTE, number: 0, text: JSON.stringify(layout) });
