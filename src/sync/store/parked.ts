import { type Connection, query } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import { ROW_BYTES_MAX } from '../events/change.js';
import { digest } from '../events/ids.js';
import type { Position } from '../events/position.js';
import { chunks, forKeys } from './chunks.js';
import { inScope, type Store, scanScope } from './store.js';

/** An open set. A `gap` is a loss of events, which only a repair mends. */
export type ParkedKind = 'event' | 'group' | 'gap' | (string & {});

/** Something that could not be applied, and is kept until it can. */
export interface Parked {
  id: string;
  kind: ParkedKind;
  /** A group's key, or where an event came from. */
  origin: string;
  reason: string;
  parkedAt: string;
  tries: number;
  /** An event's text. */
  event?: string;
}

export interface Parking extends Pick<Parked, 'id' | 'kind' | 'origin' | 'reason'> {
  position?: Position | null;
  payload?: Buffer | null;
}

export interface ParkedRow extends Required<Parking> {
  parked_ms: number;
  tries: number;
}

const TEXT_LENGTH_MAX = 2000;
const PAGE = 50;

/** Group ids never hold a colon. */
export const parkingId = (scope: string, ...parts: (string | Buffer)[]): string =>
  `${scope}event:${digest(parts.map(digest).join()).slice(0, 16)}`;

export const gapParking = (scope: string, origin: string, problem: string): Parking => ({
  id: parkingId(scope, origin, 'gap'),
  kind: 'gap',
  origin,
  reason: `${problem}. Run sync verify --repair`,
});

const printable = (text: string): string =>
  text
    .slice(0, TEXT_LENGTH_MAX)
    .toWellFormed()
    .replace(/\p{Cc}/gu, ' ');

/** Appliers and repairs run on different hosts, so parking goes by the target's clock, which they share. */
export async function parkingTime({ database }: Store, connection: Connection = database): Promise<number> {
  return Number((await query(connection, sql`SELECT ${database.dialect.clockMs} AS ms`)).rows[0]?.ms);
}

export async function park(store: Store, connection: Connection, all: readonly Parking[]): Promise<void> {
  if (all.length === 0) return;
  const { dialect } = store;
  const nowMs = await parkingTime(store, connection);
  const distinct = [...new Map(all.map((parking) => [parking.id, parking])).values()];
  distinct.sort((a, b) => (a.id < b.id ? -1 : 1));
  // A gap that opens again takes the new time, so that a repair which began earlier does not discard it.
  const again = dialect.onDuplicate(sql`reason = ${dialect.offered('reason')}, tries = lastunit_sync_parked.tries + 1,
    parked_ms = CASE lastunit_sync_parked.kind WHEN 'gap' THEN ${dialect.offered('parked_ms')} ELSE lastunit_sync_parked.parked_ms END`);
  for (const chunk of chunks(distinct, ({ payload, reason }) => (payload?.length ?? 0) + reason.length)) {
    const rows = chunk.map(({ id, kind, origin, reason, position = null, payload = null }) => {
      const cut = payload && payload.length > ROW_BYTES_MAX ? '. Only its first 4 MiB are kept here' : '';
      const kept = payload?.subarray(0, ROW_BYTES_MAX) ?? null;
      return [id, cut ? 'gap' : kind, printable(origin), printable(reason) + cut, position, kept, nowMs, 1];
    });
    await connection.run([
      sql`INSERT INTO lastunit_sync_parked (id, kind, origin, reason, at_position, payload, parked_ms, tries)
        VALUES ${sql.tuples(rows)} ${again}`,
    ]);
  }
}

export async function unpark(connection: Connection, ids: readonly string[]): Promise<void> {
  await forKeys(connection, ids, (chunk) => sql`DELETE FROM lastunit_sync_parked WHERE id IN (${sql.join(chunk)})`);
}

/** Removes a parked event or gap. A group leaves only by being written. */
export async function discard(store: Store, id: string): Promise<boolean> {
  if (!/^[!-~]+$/.test(id)) return false;
  const statement = sql`DELETE FROM lastunit_sync_parked WHERE ${inScope(store)} AND id = ${id} AND kind <> 'group'`;
  return (await query(store.database, statement)).matched > 0;
}

/** Removes the events and gaps that a snapshot, begun at this `parkingTime`, has made needless. */
export async function discardBefore(store: Store, ms: number): Promise<number> {
  const statement = sql`DELETE FROM lastunit_sync_parked WHERE ${inScope(store)} AND kind <> 'group' AND parked_ms <= ${ms}`;
  return (await query(store.database, statement)).matched;
}

export function scanParked(store: Store): AsyncGenerator<ParkedRow[]> {
  const select = sql`SELECT id, kind, origin, reason, at_position AS position, payload, parked_ms, tries
    FROM lastunit_sync_parked`;
  return scanScope(store, select, PAGE);
}

export async function listParked(store: Store, limit: number): Promise<Parked[]> {
  const listed: Parked[] = [];
  for await (const page of scanParked(store)) {
    for (const { id, kind, origin, reason, payload, parked_ms, tries } of page) {
      const parkedAt = new Date(parked_ms).toISOString();
      listed.push({ id, kind, origin, reason, parkedAt, tries, ...(payload && { event: payload.toString() }) });
      if (listed.length >= limit) return listed;
    }
  }
  return listed;
}

export async function countParked(store: Store): Promise<Record<'event' | 'group' | 'gap', number>> {
  const { rows } = await query<{ kind: string; total: number }>(
    store.database,
    sql`SELECT kind, COUNT(*) AS total FROM lastunit_sync_parked WHERE ${inScope(store)} GROUP BY kind`,
  );
  return { event: 0, group: 0, gap: 0, ...Object.fromEntries(rows.map(({ kind, total }) => [kind, total])) };
}

export async function totalParked(store: Store): Promise<number> {
  return Object.values(await countParked(store)).reduce((sum, count) => sum + count);
}
