// Reads all the deductions. A driver spends more on a cell than the audit does, so the database writes each row as JSON.
import { type Connection, query, type Row } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { DeductionDetails, DeductionRecord } from '../../rules/records.js';
import type { DeductionState } from '../../rules/results.js';
import { type StoredLine, toLines } from '../records.js';
import { readAhead } from '../scan.js';
import type { Store } from '../store.js';

const PAGE_ROWS = 2000;

/** A page that has a damaged row comes as `rows`. */
export interface DeductionPage {
  records: DeductionRecord[];
  rows: Row[];
}

/** A deduction is four values: its id, its time, its lines, and the rest, which is null for a plain sale. */
const VALUES = 4;
type Rest = [
  state: DeductionState,
  owner: string | null,
  expiresMs: number | null,
  changedMs: number | null,
  details: DeductionDetails | null,
];
const PLAIN: Rest = ['confirmed', null, null, null, null];

// No name has a control character, so these two are all that need escaping.
const quoted = (name: string): Sql =>
  sql`'"', REPLACE(REPLACE(${sql.raw(name)}, ${'\\'}, ${'\\\\'}), '"', ${'\\"'}), '"'`;
const orNull = (column: string, text = sql.raw(column)): Sql =>
  sql`CASE WHEN ${sql.raw(column)} IS NULL THEN 'null' ELSE CONCAT(${text}) END`;

const VALUES_SQL = sql`CONCAT(${quoted('id')}, ',', created_ms, ',', taken_lines, CASE
  WHEN state = 'confirmed' AND owner IS NULL AND expires_ms IS NULL AND changed_ms IS NULL AND details IS NULL
  THEN ',null'
  ELSE CONCAT(',[', ${quoted('state')}, ',', ${orNull('owner', quoted('owner'))}, ',', ${orNull('expires_ms')}, ',',
    ${orNull('changed_ms')}, ',', ${orNull('details')}, ']') END)`;

interface Listed {
  /** From the page's first row to its last. */
  range: Sql;
  total: number;
  lastId: string;
  list: string;
}

/** Throws unless there are all the values of every row. */
function unpack({ total, list }: Listed): DeductionRecord[] {
  const values = JSON.parse(`[${list}]`) as unknown[];
  if (values.length !== total * VALUES) throw new Error('the page is damaged');
  const records: DeductionRecord[] = [];
  for (let at = 0; at < values.length; at += VALUES) {
    const rest = (values[at + 3] as Rest | null) ?? PLAIN;
    records.push({
      id: values[at] as string,
      state: rest[0],
      owner: rest[1],
      createdMs: Number(values[at + 1]),
      expiresMs: rest[2],
      changedMs: rest[3],
      lines: toLines(values[at + 2] as StoredLine[], rest[0]),
      details: rest[4],
    });
  }
  return records;
}

async function listJoined(connection: Connection, range: Sql, aggregate: string): Promise<Listed> {
  const { rows } = await query(
    connection,
    sql`SELECT COUNT(*) AS total, MAX(id) AS last_id, ${sql.raw(aggregate)}(list, ',') AS list
      FROM (SELECT id, ${VALUES_SQL} AS list ${range}) AS page`,
  );
  const { total, last_id, list } = rows[0] as Row;
  return { range, total: Number(total), lastId: String(last_id), list: String(list) };
}

/** For MySQL, where a text longer than `max_allowed_packet` is null. Its id alone then stands for the row. */
async function listByRows(connection: Connection, range: Sql): Promise<Listed> {
  // It stays bytes. The server would make null or `?` of an id that is not UTF-8, and the next page would start too early.
  const list = sql`COALESCE(${VALUES_SQL}, CONCAT(${quoted('id')}))`;
  const lists = (await query(connection, sql`SELECT ${list} AS list ${range}`)).rows.map((row) => String(row.list));
  const lastId = /^"((?:[^"\\]|\\.)*)/s.exec(lists.at(-1) ?? '')?.[1] ?? '';
  return { range, total: lists.length, lastId: lastId.replace(/\\(.)/gs, '$1'), list: lists.join() };
}

/** The connection must be in a snapshot. */
export async function* deductionPages(connection: Connection, store: Store): AsyncGenerator<DeductionPage> {
  const { listAggregate } = store.flavor;
  const read = (after: Sql): Promise<Listed> => {
    const range = sql`FROM ${store.tables.deductions.id} WHERE ${after} ORDER BY id LIMIT ${sql.raw(String(PAGE_ROWS))}`;
    return listAggregate ? listJoined(connection, range, listAggregate) : listByRows(connection, range);
  };
  const following = ({ total, lastId }: Listed): Promise<Listed> | undefined =>
    total < PAGE_ROWS ? undefined : read(sql`id > ${lastId}`);

  for await (const listed of readAhead(read(sql`id >= ''`), following)) {
    if (listed.total === 0) return;
    let page: DeductionPage;
    try {
      page = { records: unpack(listed), rows: [] };
    } catch {
      page = { records: [], rows: (await query(connection, sql`SELECT * ${listed.range}`)).rows };
    }
    yield page;
  }
}
