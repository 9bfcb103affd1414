import { setTimeout as sleep } from 'node:timers/promises';
import { query } from '../../../db/connection.js';
import type { Database } from '../../../db/database.js';
import { failedWith } from '../../../db/failure.js';
import { sql } from '../../../db/sql.js';
import type { Captured } from '../../events/debezium.js';
import type { TablePlan } from '../../plan.js';
import { chunks } from '../../store/chunks.js';
import { Gap } from '../source.js';
import { describeTable, keptColumns } from './catalog.js';
import { asTexts, READING, rowReader, type TextRow } from './values.js';

/** An event whose row lacks columns: large values that an update left alone, or generated ones. */
export interface PartialRow {
  event: Captured;
  texts: TextRow;
  xid: number;
}

const VISIBLE_POLL_MS = 10;
const ROWS_PER_READ = 200;
const PLACE = 'lastunit_place';

/** A transaction is sent once it is flushed, and others see it only later, such as after a standby has answered. */
export async function untilVisible(database: Database, given: readonly number[], signal: AbortSignal): Promise<void> {
  const xids = [...new Set(given)].map((xid) => String(xid >>> 0));
  const open = sql`SELECT FROM pg_locks WHERE locktype = 'transactionid' AND transactionid::text = ANY (${xids}::text[])`;
  while ((await query(database, open)).rows.length > 0) await sleep(VISIBLE_POLL_MS, undefined, { signal });
}

async function completeTable(database: Database, plan: TablePlan, partials: readonly PartialRow[]): Promise<void> {
  const table = await describeTable(database, plan);
  if (!table) throw new Gap(`${plan.name} was dropped or renamed`);
  const columns = keptColumns(table);
  const read = await rowReader(database, columns);
  const matches = plan.key.map((name, index) => {
    const type = columns.find((column) => column.name === name)?.type ?? 'text';
    return sql`${sql.id('t', name)} = (k.key ->> ${sql.raw(String(index))})::${sql.raw(type)}`;
  });
  for (const chunk of chunks(partials, undefined, { itemsMax: ROWS_PER_READ })) {
    const keys = JSON.stringify(chunk.map(({ texts }) => plan.key.map((name) => texts[name])));
    const select = sql`SELECT k.place AS ${sql.id(PLACE)}, ${asTexts('t', columns)}
      FROM json_array_elements(${keys}::json) WITH ORDINALITY AS k (key, place)
      JOIN ${sql.id(plan.name)} t ON ${sql.join(matches, ' AND ')}`;
    const begin = [...database.dialect.beginSnapshot, ...READING];
    const { rows } = await database.transaction((connection) => query<TextRow>(connection, select), begin);
    const found = new Map(rows.map((row) => [Number(row[PLACE]) - 1, read(row)]));
    for (const [index, { event }] of chunk.entries()) {
      const current = found.get(index);
      if (current) event.after = { ...current, ...event.after };
      else [event.before, event.after] = [event.before ?? event.after, undefined];
    }
  }
}

/**
 * Reads the missing columns from the source, so that every event is whole and can be applied in any order.
 * A value that has changed since has a later event of its own. So has a row that is gone, which is deleted early.
 */
export async function complete(
  database: Database,
  partials: readonly PartialRow[],
  signal: AbortSignal,
): Promise<void> {
  if (partials.length === 0) return;
  await untilVisible(
    database,
    partials.map(({ xid }) => xid),
    signal,
  );
  for (const plan of new Set(partials.map(({ event }) => event.table))) {
    const ofTable = partials.filter(({ event }) => event.table === plan);
    await completeTable(database, plan, ofTable).catch((error: unknown) => {
      if (!failedWith(error, 'bad_value', 'missing_table', 'other')) throw error;
      throw new Gap(`the unchanged values of ${plan.name} cannot be read: ${error.message}`);
    });
  }
}
