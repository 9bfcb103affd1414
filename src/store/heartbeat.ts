import { type Connection, query } from '../db/connection.js';
import { type Sql, sql } from '../db/sql.js';
import { clockQuery } from './load.js';
import { clockFor } from './queries.js';
import type { Store } from './store.js';

const REPLICATION_ROW = 0;
const FLUSH_ROW = 1;

/** Stamps the primary's time on a row that the replicas copy, and gives that time. */
export async function beat(primary: Connection, store: Store): Promise<number> {
  const { flavor, tables } = store;
  const clockMs = await clockFor(primary, store);
  const stamp = sql`UPDATE ${tables.heartbeat.id} SET at_ms = ${clockMs} WHERE id = ${REPLICATION_ROW}`;
  const [stamped, clock] = await primary.run([stamp, clockQuery(store)]);
  if (stamped?.matched === 0) await primary.run([...flavor.claim(tables.heartbeat, [[REPLICATION_ROW, 0]]), stamp]);
  return Number(clock?.rows[0]?.now_ms);
}

/** The primary's time, up to which a replica has everything. 0 if it has never had a beat. */
export async function lastBeat(replica: Connection, { tables }: Store): Promise<number> {
  const { rows } = await query(replica, sql`SELECT at_ms FROM ${tables.heartbeat.id} WHERE id = ${REPLICATION_ROW}`);
  return Number(rows[0]?.at_ms ?? 0);
}

/** Once committed, these have put every earlier commit on disk, where one may have been read before it was. */
export function flushStatements({ flavor, tables }: Store): Sql[] {
  if (!flavor.showsUnflushed) return [];
  if (flavor.flushLog) return [flavor.flushLog];
  // InnoDB skips an update that leaves a row as it was.
  return flavor.update(tables.heartbeat, [[FLUSH_ROW, Math.floor(Math.random() * Number.MAX_SAFE_INTEGER)]]);
}
