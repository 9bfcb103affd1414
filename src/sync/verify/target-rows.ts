// Whether the target's rows hold what was derived for them.
import { query, type Row } from '../../db/connection.js';
import { failedWith } from '../../db/failure.js';
import { type Sql, sql, type Value } from '../../db/sql.js';
import { chunks } from '../store/chunks.js';
import type { Store } from '../store/store.js';
import { type Column, comparable, mayRespell, storesAs } from '../target/columns.js';
import type { TargetTable, Wanted } from '../target/table.js';

interface Mismatch {
  row: Wanted;
  column: Column;
  sent: string | null;
  found: string | null;
  /** Gives the value as the column would hold it, where only the target can tell. */
  cast: Sql | undefined;
}

const shown = (text: string | null): string => JSON.stringify(text?.slice(0, 200) ?? null);

/** What is wrong with each of these rows that differs. */
export async function rowProblems(store: Store, target: TargetTable, rows: Wanted[]): Promise<Map<Wanted, string>> {
  const stored = await target.read(store.database, rows, sql``);
  const problems = new Map<Wanted, string>();
  const mismatches: Mismatch[] = [];
  for (const row of rows) {
    const cells = stored(row);
    if (row.values && cells) mismatches.push(...mismatchesOf(store, row, row.values, cells));
    else if (row.values || cells) problems.set(row, cells ? 'should not exist' : 'is missing');
  }
  const respelled = new Set<Mismatch>();
  const doubtful = mismatches.filter(({ cast }) => cast);
  for (const chunk of chunks(doubtful, ({ sent }) => sent?.length ?? 0)) {
    for (const mismatch of await onlyRespelled(store, chunk)) respelled.add(mismatch);
  }
  for (const { row, column, sent, found } of mismatches.filter((each) => !respelled.has(each))) {
    if (!problems.has(row)) problems.set(row, `has ${column.name} = ${shown(found)}, and should have ${shown(sent)}`);
  }
  return problems;
}

function* mismatchesOf(
  { dialect }: Store,
  row: Wanted,
  values: ReadonlyMap<Column, Value>,
  cells: Row,
): Generator<Mismatch> {
  for (const [column, value] of values) {
    const [sent, found] = [comparable(column, value), comparable(column, cells[column.name])];
    const bothGiven = sent !== null && found !== null;
    if (sent === found || (bothGiven && storesAs(column, sent, found))) continue;
    const isCast = bothGiven && mayRespell(column) && dialect.castsTo(column.type);
    yield { row, column, sent, found, cast: isCast ? sql`CAST(${value} AS ${sql.raw(column.type)})` : undefined };
  }
}

/** Those where the target holds the value in its own words, such as 01:30:00 for an interval of 90 minutes. */
async function onlyRespelled(store: Store, mismatches: Mismatch[]): Promise<Mismatch[]> {
  try {
    const casts = mismatches.map(({ cast }, index) => sql`${cast as Sql} AS ${sql.id(String(index))}`);
    const [held = {}] = (await query(store.database, sql`SELECT ${sql.join(casts)}`)).rows;
    return mismatches.filter(({ column, found }, index) => comparable(column, held[index]) === found);
  } catch (error) {
    if (!failedWith(error, 'bad_value', 'other')) throw error;
    // One value that the type refuses fails them all.
    const half = mismatches.length >> 1;
    if (half === 0) return [];
    const first = await onlyRespelled(store, mismatches.slice(0, half));
    return [...first, ...(await onlyRespelled(store, mismatches.slice(half)))];
  }
}
