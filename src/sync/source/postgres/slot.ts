import { type Connection, query } from '../../../db/connection.js';
import { sql } from '../../../db/sql.js';
import { digest } from '../../events/ids.js';
import type { Plan } from '../../plan.js';
import { parseLsn, WAL_END } from './catalog.js';
import { Replication } from './replication.js';

export interface Slot {
  active: boolean;
  /** Whether the server has removed WAL that the slot needed. */
  lost: boolean;
  /** Whether it is a `pgoutput` slot of this database. */
  fits: boolean;
  confirmed: bigint;
  retainedBytes: number;
  /** The process that sends it, unless that waits for its reader or for more WAL. */
  busyPid: number | null;
}

/** Slots are named for the whole server, so the name tells apart the targets of one source. */
export function defaultName({ config: { target }, database, schema }: Plan): string {
  const place = URL.canParse(target.url) ? new URL(target.url) : { host: '', pathname: target.url, search: '' };
  const schemas = [schema, new URLSearchParams(place.search).get('schema')];
  const table = target.table.toLowerCase().replace(/[^a-z0-9]+/g, '_');
  const unique = digest(JSON.stringify([database, place.host, place.pathname, schemas, target.table]));
  return `lastunit_${table.slice(0, 40)}_${unique.slice(0, 8)}`;
}

export async function readSlot(connection: Connection, name: string): Promise<Slot | undefined> {
  const { rows } = await query<Omit<Slot, 'confirmed'> & { confirmed: string }>(
    connection,
    sql`SELECT active, COALESCE(wal_status = 'lost', false) AS lost,
        COALESCE(plugin = 'pgoutput' AND database = current_database(), false) AS fits,
        COALESCE(confirmed_flush_lsn, '0/0')::text AS confirmed,
        COALESCE(${WAL_END} - restart_lsn, 0)::int8 AS "retainedBytes",
        (SELECT pid FROM pg_stat_get_activity(active_pid) WHERE pid = active_pid
          AND COALESCE(wait_event_type, '') NOT IN ('Client', 'Activity')) AS "busyPid"
      FROM pg_replication_slots WHERE slot_name = ${name}`,
  );
  return rows[0] && { ...rows[0], confirmed: parseLsn(rows[0].confirmed) };
}

export async function removeSlot(connection: Connection, name: string): Promise<void> {
  await query(connection, sql`SELECT pg_drop_replication_slot(${name})`);
}

/**
 * Creates a slot, and lends the name of a snapshot that holds exactly the transactions before the slot's start.
 * The server first waits for the transactions that are open. A temporary slot goes when `use` ends.
 */
export async function withNewSlot<Outcome>(
  plan: Plan,
  { name, temporary, signal }: { name: string; temporary: boolean; signal: AbortSignal | undefined },
  use: (start: bigint, snapshotName: string) => Promise<Outcome>,
): Promise<Outcome> {
  const replication = new Replication(plan);
  signal?.addEventListener('abort', replication.close);
  const command = `CREATE_REPLICATION_SLOT "${name}" ${temporary ? 'TEMPORARY' : ''} LOGICAL pgoutput EXPORT_SNAPSHOT`;
  try {
    const { rows } = await replication.run((client) => client.query(command));
    return await use(parseLsn(rows[0].consistent_point), rows[0].snapshot_name);
  } finally {
    signal?.removeEventListener('abort', replication.close);
    replication.close();
  }
}
