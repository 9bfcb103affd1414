// Every transaction that writes inserts one unnumbered outbox row, which holds its events until the sequencer numbers
// them. The same row is the fence for a commit in doubt.
import { type Connection, query } from '../db/connection.js';
import { type Sql, sql } from '../db/sql.js';
import type { PackedEvent } from '../rules/events.js';
import { appendEvents } from './events.js';
import type { Store } from './store.js';

/** Names one try at a commit. No two tries, of any process, have the same id. */
export interface CommitId {
  id: string;
  atMs: number;
}

/** A row that waits to be numbered, and how many events it has. */
export interface PendingRow {
  id: string;
  size: number;
}

export interface OutboxRow {
  id: string;
  events: PackedEvent[];
}

/** With one writer at a time nothing commits late, so the transaction numbers its own events, and needs no row here. */
export function outboxStatements(store: Store, { id, atMs }: CommitId, events: PackedEvent[]): Sql[] {
  const { flavor, tables } = store;
  if (flavor.oneWriter) return appendEvents(store, events, atMs);
  return flavor.insert(tables.outbox, [[id, atMs, id, events.length, JSON.stringify(events)]]);
}

/**
 * Settles commits that are in doubt, by taking their outbox rows' keys. A commit that is still under way is waited for,
 * and one that has not reached its row yet will fail on it. So once this is committed, each has landed or never will.
 * The rows that it leaves have no body, and must outlive any statement that could still be on its way to the server.
 */
export function fenceStatements({ flavor, tables }: Store, commits: CommitId[]): Sql[] {
  return flavor.claim(
    tables.outbox,
    commits.map(({ id, atMs }) => [id, atMs, null, null, null]),
  );
}

/** It goes by the index on `pending`, which is null in a fence, so that fences cost it nothing. */
export function pendingQuery({ dialect, tables }: Store, afterId: string, limit: number): Sql {
  // PostgreSQL's own sessions never scan a table, but MySQL would choose to while the table is small.
  const index = sql.raw(dialect.name === 'mysql' ? 'FORCE INDEX (pending)' : '');
  return sql`SELECT pending, size FROM ${tables.outbox.id} ${index}
    WHERE pending > ${afterId} ORDER BY pending LIMIT ${sql.raw(String(limit))}`.prepared();
}

export const pendingRows = (rows: Record<string, unknown>[]): PendingRow[] =>
  rows.map(({ pending, size }) => ({ id: String(pending), size: Number(size) }));

/** In the order given. A row that has gone meanwhile comes with no events. */
export async function readOutbox(connection: Connection, store: Store, pending: PendingRow[]): Promise<OutboxRow[]> {
  const keys = pending.filter(({ size }) => size > 0).map(({ id }) => [id]);
  const found = keys.length > 0 ? (await query(connection, store.flavor.select(store.tables.outbox, keys))).rows : [];
  const bodies = new Map(found.map(({ id, body }) => [String(id), body as string | null]));
  return pending.map(({ id }) => ({ id, events: JSON.parse(bodies.get(id) || '[]') }));
}

/** The ids of some fences from before a time. */
export async function readOldFences(
  connection: Connection,
  { tables }: Store,
  beforeMs: number,
  limit: number,
): Promise<string[]> {
  const { rows } = await query(
    connection,
    sql`SELECT id, at_ms, size FROM ${tables.outbox.id} ORDER BY id LIMIT ${sql.raw(String(limit))}`,
  );
  // Ids start with the time, so the old rows come first.
  return rows.filter(({ at_ms, size }) => size === null && Number(at_ms) < beforeMs).map(({ id }) => String(id));
}
