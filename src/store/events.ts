// The numbered events. Numbers start at 1 and have no gaps. A row holds a run of them, under the number of its last.
import { COMMIT, type Connection, query, ROLLBACK, type Row } from '../db/connection.js';
import { type Sql, sql } from '../db/sql.js';
import type { PackedEvent } from '../rules/events.js';
import { clockQuery } from './load.js';
import type { Store } from './store.js';

const ROW_EVENTS_MAX = 100;
/** The key of the one row in the `feed` table. */
const FEED_ROW = 0;

/** The feed has the events above `dropped`, up to `numbered`. */
export interface Extent {
  numbered: number;
  dropped: number;
}

function runsOf(events: PackedEvent[]): PackedEvent[][] {
  const runs: PackedEvent[][] = [];
  for (let at = 0; at < events.length; at += ROW_EVENTS_MAX) runs.push(events.slice(at, at + ROW_EVENTS_MAX));
  return runs;
}

const feedColumn = ({ tables }: Store, column: keyof Extent): Sql =>
  sql`(SELECT ${sql.raw(column)} FROM ${tables.feed.id})`;

/** Where writers number their own events, they leave the `feed` row alone, which spares each commit a page. */
const newestOfOneWriter = (store: Store): Sql =>
  sql`coalesce((SELECT max(last_number) FROM ${store.tables.events.id}), ${feedColumn(store, 'dropped')}, 0)`;

/** For a database with one writer: numbers the events in the transaction that causes them. */
export function appendEvents(store: Store, events: PackedEvent[], atMs: number): Sql[] {
  return runsOf(events).map((run) =>
    sql`INSERT INTO ${store.tables.events.id} (last_number, at_ms, body)
      VALUES (${newestOfOneWriter(store)} + ${run.length}, ${atMs}, ${JSON.stringify(run)})`.typed(),
  );
}

export function extentQuery(store: Store): Sql {
  return store.flavor.oneWriter
    ? sql`SELECT ${newestOfOneWriter(store)} AS numbered, ${feedColumn(store, 'dropped')} AS dropped`
    : sql`SELECT numbered, dropped FROM ${store.tables.feed.id} WHERE id = ${FEED_ROW}`.prepared();
}

export const extentOf = ([row]: Row[]): Extent => ({
  numbered: Number(row?.numbered ?? 0),
  dropped: Number(row?.dropped ?? 0),
});

export const readExtent = async (connection: Connection, store: Store): Promise<Extent> =>
  extentOf((await query(connection, extentQuery(store))).rows);

const createFeedRow = ({ flavor, tables }: Store): Sql[] => flavor.claim(tables.feed, [[FEED_ROW, 0, 0, null]]);

/**
 * Moves outbox rows into the feed, as the events after number `after`. False, with nothing done, if another process has
 * numbered events since `after` was read. `connection` must be one session.
 */
export async function numberEvents(
  connection: Connection,
  store: Store,
  { after, ids, events }: { after: number; ids: string[]; events: PackedEvent[] },
): Promise<boolean> {
  const { dialect, flavor, tables } = store;
  const start = [...dialect.begin, ...(after === 0 ? createFeedRow(store) : [])];
  const keys = ids.map((id) => [id]);
  const results = await connection.run([
    ...start,
    sql`UPDATE ${tables.feed.id} SET numbered = ${after + events.length}
      WHERE id = ${FEED_ROW} AND numbered = ${after}`.prepared(),
    ...flavor.remove(tables.outbox, keys),
    clockQuery(store),
  ]);
  // On shards, a rival's new number can be seen while the rows that it took still seem to be there. So count them too.
  const matched = results.slice(start.length, -1).reduce((sum, result) => sum + result.matched, 0);
  if (matched !== 1 + ids.length) {
    await connection.run([ROLLBACK]);
    return false;
  }
  const nowMs = Number(results.at(-1)?.rows[0]?.now_ms);
  const rows = runsOf(events).map((run, index) => [
    after + index * ROW_EVENTS_MAX + run.length,
    nowMs,
    JSON.stringify(run),
  ]);
  await connection.run([...(rows.length > 0 ? flavor.insert(tables.events, rows) : []), COMMIT]);
  return true;
}

/**
 * The events above `after`, up to number `last`. It stops at the first that is missing: one that was dropped, or whose
 * commit has not reached its shard yet.
 */
export async function readEvents(
  connection: Connection,
  { tables }: Store,
  after: number,
  last: number,
): Promise<PackedEvent[]> {
  const { rows } = await query(
    connection,
    sql`SELECT last_number, body FROM ${tables.events.id}
      WHERE last_number > ${after} AND last_number < ${last + ROW_EVENTS_MAX} ORDER BY last_number`.prepared(),
  );
  const events: PackedEvent[] = [];
  for (const row of rows) {
    const run: PackedEvent[] = JSON.parse(String(row.body));
    const seen = after + events.length - (Number(row.last_number) - run.length);
    if (seen < 0 || after + events.length >= last) break;
    events.push(...run.slice(seen));
  }
  return events.slice(0, last - after);
}

/** How long events are kept, if any process has ever been told. */
export async function readKeepMs(connection: Connection, { tables }: Store): Promise<number | undefined> {
  const { rows } = await query(connection, sql`SELECT keep_ms FROM ${tables.feed.id} WHERE id = ${FEED_ROW}`);
  return rows[0]?.keep_ms ? Number(rows[0].keep_ms) : undefined;
}

export async function storeKeepMs(connection: Connection, store: Store, keepMs: number): Promise<void> {
  const update = sql`UPDATE ${store.tables.feed.id} SET keep_ms = ${keepMs} WHERE id = ${FEED_ROW}`;
  await connection.run([...store.dialect.begin, ...createFeedRow(store), update, COMMIT]);
}

/**
 * Drops up to `limit` of the oldest rows, if they are older than `keepMs`. Gives how many it dropped. A row that a wrong
 * clock dated ahead would keep all later rows until that date, so it takes its age from the next row that is not.
 */
export async function dropEvents(
  { reads, writes }: { reads: Connection; writes: Connection },
  store: Store,
  { nowMs, keepMs }: { nowMs: number; keepMs: number },
  limit: number,
): Promise<number> {
  const { dialect, flavor, tables } = store;
  const oldest = async (condition: Sql): Promise<Row[]> => {
    const rest = sql`${condition} ORDER BY last_number LIMIT ${sql.raw(String(limit))}`;
    return (await query(reads, sql`SELECT last_number, at_ms FROM ${tables.events.id} ${rest}`)).rows;
  };
  const isYoung = ({ at_ms }: Row): boolean => Number(at_ms) >= nowMs - keepMs;
  const rows = await oldest(sql``);
  const dated = Number(rows[0]?.at_ms) > nowMs ? await oldest(sql`WHERE at_ms <= ${nowMs}`) : rows;
  const young = dated.findIndex(isYoung);
  const lastOld = Number((young < 0 ? dated : dated.slice(0, young)).at(-1)?.last_number);
  const keys = rows
    .map(({ last_number }) => Number(last_number))
    .filter((number) => number <= lastOld)
    .map((number) => [number]);
  const [last] = keys.at(-1) ?? [];
  if (last === undefined) return 0;
  await writes.run([
    ...dialect.begin,
    ...createFeedRow(store),
    sql`UPDATE ${tables.feed.id} SET dropped = ${last} WHERE id = ${FEED_ROW} AND dropped < ${last}`,
    ...flavor.remove(tables.events, keys),
    COMMIT,
  ]);
  return keys.length;
}
