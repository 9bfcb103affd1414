// Reads all the deductions. A driver spends more on a row than the audit does, so the database joins a page into one.
import { type Connection, query, type Row } from '../../db/connection.js';
import { type Sql, sql } from '../../db/sql.js';
import type { DeductionDetails, DeductionRecord } from '../../rules/records.js';
import type { DeductionState } from '../../rules/results.js';
import { type StoredLine, toLines } from '../records.js';
import { pagesOf, readAhead } from '../scan.js';
import type { Store } from '../store.js';

const PAGE_ROWS = 2000;
/** No name has a control character. */
const NO_OWNER = '\t';
const NO_TIME = -9;

/** A page is one text of names, a line for each, and one list of JSON values. */
const NAMES = ['id', 'state', `COALESCE(owner, '${NO_OWNER}')`];
const VALUES = [
  'created_ms',
  `COALESCE(expires_ms, ${NO_TIME})`,
  `COALESCE(changed_ms, ${NO_TIME})`,
  'taken_lines',
  "COALESCE(details, 'null')",
];

/** A page that has a damaged row, or was too long to join, comes as `rows`. */
export interface DeductionPage {
  records: DeductionRecord[];
  rows: Row[];
}

const timeOrNull = (cell: unknown): number | null => (cell === NO_TIME ? null : Number(cell));

/** Throws unless there are all the cells of every row. */
function unpack({ total, names: namesText, list }: Row): DeductionRecord[] {
  const names = String(namesText).split('\n');
  const values = JSON.parse(`[${list}]`) as unknown[];
  if (names.length !== Number(total) * NAMES.length || values.length !== Number(total) * VALUES.length)
    throw new Error('the page is cut short or damaged');
  const records: DeductionRecord[] = [];
  for (let name = 0, value = 0; name < names.length; name += NAMES.length, value += VALUES.length) {
    const state = names[name + 1] as DeductionState;
    records.push({
      id: names[name] as string,
      state,
      owner: names[name + 2] === NO_OWNER ? null : (names[name + 2] as string),
      createdMs: Number(values[value]),
      expiresMs: timeOrNull(values[value + 1]),
      changedMs: timeOrNull(values[value + 2]),
      lines: toLines(values[value + 3] as StoredLine[], state),
      details: values[value + 4] as DeductionDetails | null,
    });
  }
  return records;
}

interface Joined {
  range: Sql;
  row: Row;
  /** The ids at which this page and the next end. The last page has no end. */
  end: string | undefined;
  nextEnd: string | undefined;
}

/** The connection must be in a snapshot. */
export async function* deductionPages(connection: Connection, store: Store): AsyncGenerator<DeductionPage> {
  const { deductions } = store.tables;
  const { joining } = store.flavor;
  if (!joining) {
    for await (const rows of pagesOf(connection, store, deductions, PAGE_ROWS)) yield { records: [], rows };
    return;
  }
  const joined = (cells: string[], separator: string): string =>
    joining.join(`CONCAT_WS('${separator}', ${cells.join(', ')})`, `'${separator}'`);
  const select = sql.raw(
    `${joining.select} COUNT(*) AS total, ${joined(NAMES, '\n')} AS names, ${joined(VALUES, ',')} AS list`,
  );
  const from = (start: string | undefined): Sql =>
    sql`FROM ${deductions.id} WHERE ${start === undefined ? sql`id >= ''` : sql`id > ${start}`}`;
  const endAfter = (start: string | undefined): Sql =>
    sql`SELECT id ${from(start)} ORDER BY id LIMIT 1 OFFSET ${sql.raw(String(PAGE_ROWS - 1))}`;
  const idOf = (row: Row | undefined): string | undefined => row && String(row.id);
  const read = async (start: string | undefined, end: string | undefined): Promise<Joined> => {
    const range = end === undefined ? from(start) : sql`${from(start)} AND id <= ${end}`;
    const statements = [sql`${select} ${range}`, ...(end === undefined ? [] : [endAfter(end)])];
    const [page, next] = await connection.run(statements);
    return { range, row: page?.rows[0] as Row, end, nextEnd: idOf(next?.rows[0]) };
  };

  const first = read(undefined, idOf((await query(connection, endAfter(undefined))).rows[0]));
  const following = ({ end, nextEnd }: Joined): Promise<Joined> | undefined =>
    end === undefined ? undefined : read(end, nextEnd);
  for await (const { range, row } of readAhead(first, following)) {
    if (Number(row.total) === 0) return;
    let page: DeductionPage;
    try {
      page = { records: unpack(row), rows: [] };
    } catch {
      page = { records: [], rows: (await query(connection, sql`SELECT * ${range}`)).rows };
    }
    yield page;
  }
}
