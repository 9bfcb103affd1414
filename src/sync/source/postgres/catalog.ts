import { type Connection, query } from '../../../db/connection.js';
import { type Sql, sql } from '../../../db/sql.js';
import type { TablePlan } from '../../plan.js';

export interface Column {
  name: string;
  number: number;
  typeId: number;
  typeMod: number;
  /** With its length or scale. */
  type: string;
  generated: boolean;
  readable: boolean;
  /** The transaction that last changed its definition. */
  changedBy: string;
}

/** A table that holds rows: the config's table itself, or one of its partitions. */
export interface Member {
  id: number;
  /** Quoted, for a statement. */
  name: string;
  file: string;
  logged: boolean;
  /** The columns that an update or a delete is logged with. Null where that is all of them. */
  identity: string[] | null;
  /** The transaction that made it a partition. */
  joinedBy: string | null;
  /** Whether it was a table of its own first, and may have brought rows with it. */
  broughtRows: boolean;
}

export interface Table {
  plan: TablePlan;
  id: number;
  /** Quoted, for a statement. */
  name: string;
  isTable: boolean;
  hasHeirs: boolean;
  hidesRows: boolean;
  hasKey: boolean;
  columns: Column[];
  members: Member[];
}

const keyNames = sql`ARRAY(SELECT attname::text FROM pg_attribute
  WHERE attrelid = x.indrelid AND attnum = ANY ((x.indkey::int2[])[0:x.indnkeyatts - 1]))`;

const columns = sql`SELECT json_agg(json_build_object('name', attname, 'number', attnum, 'typeId', atttypid::int8,
    'typeMod', atttypmod, 'type', format_type(atttypid, atttypmod), 'generated', attgenerated <> '',
    'readable', has_column_privilege(c.oid, attnum, 'SELECT'), 'changedBy', xmin::text) ORDER BY attnum)
  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped`;

const members = sql`SELECT json_agg(json_build_object('id', m.oid::int8, 'name', m.oid::regclass::text,
    'file', m.relfilenode::text, 'logged', m.relpersistence = 'p' AND m.relkind = 'r',
    'identity', CASE WHEN m.relreplident <> 'f' THEN COALESCE((SELECT ${keyNames} FROM pg_index x
      WHERE x.indrelid = m.oid AND x.indimmediate
        AND CASE m.relreplident WHEN 'd' THEN x.indisprimary WHEN 'i' THEN x.indisreplident END), '{}') END,
    'joinedBy', i.xmin::text,
    'broughtRows', COALESCE(i.xmin::text <> t.xmin::text AND pg_relation_size(m.oid) > 0, false)) ORDER BY m.oid)
  FROM pg_class m JOIN pg_type t ON t.oid = m.reltype LEFT JOIN pg_inherits i ON i.inhrelid = m.oid AND m.oid <> c.oid
  WHERE m.relkind <> 'p' AND m.oid IN (SELECT c.oid UNION SELECT relid::oid FROM pg_partition_tree(c.oid))`;

/** Gives nothing for a table that is not on the search path. */
export async function describeTable(connection: Connection, plan: TablePlan): Promise<Table | undefined> {
  const key = sql`${[...plan.key]}::text[]`;
  const { rows } = await query<Omit<Table, 'plan'>>(
    connection,
    sql`SELECT c.oid::int8 AS id, c.oid::regclass::text AS name, c.relkind IN ('r', 'p') AS "isTable",
        c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid) AS "hasHeirs",
        row_security_active(c.oid) AS "hidesRows",
        EXISTS (SELECT FROM pg_index x WHERE x.indrelid = c.oid AND x.indisunique AND x.indimmediate AND x.indisvalid
            AND x.indpred IS NULL AND x.indexprs IS NULL AND ${keyNames} <@ ${key})
          AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = ANY (${key}) AND NOT attnotnull)
          AS "hasKey",
        COALESCE((${columns}), '[]') AS columns, COALESCE((${members}), '[]') AS members
      FROM pg_class c WHERE c.oid = to_regclass(quote_ident(${plan.name}))`,
  );
  return rows[0] && { ...rows[0], plan };
}

export const keptColumns = ({ plan, columns }: Table): Column[] =>
  columns.filter(({ name }) => plan.columns?.includes(name) ?? true);

/** The config's name for a table or for one of its partitions, if it is one of them now. */
export async function rootOf(
  connection: Connection,
  id: number,
  names: readonly string[],
): Promise<string | undefined> {
  const { rows } = await query<{ name: string }>(
    connection,
    sql`SELECT name FROM unnest(${names}::text[]) AS name WHERE to_regclass(quote_ident(name))::oid
      IN (SELECT ${id}::oid UNION SELECT relid::oid FROM pg_partition_ancestors(${id}::oid))`,
  );
  return rows[0]?.name;
}

export const lsnText = (lsn: bigint): string =>
  `${(lsn >> 32n).toString(16)}/${BigInt.asUintN(32, lsn).toString(16)}`.toUpperCase();

export function parseLsn(text: string): bigint {
  const [upper, lower] = text.split('/');
  return (BigInt(`0x${upper}`) << 32n) + BigInt(`0x${lower}`);
}

export const WAL_END: Sql = sql`CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END`;

export interface Cluster {
  id: string;
  isLogical: boolean;
  end: bigint;
}

export async function describeCluster(connection: Connection): Promise<Cluster> {
  const { rows } = await query<{ id: string; level: string; lsn: string }>(
    connection,
    sql`SELECT system_identifier::text AS id, current_setting('wal_level') AS level, (${WAL_END})::text AS lsn
      FROM pg_control_system()`,
  );
  const { id = '', level, lsn = '0/0' } = rows[0] ?? {};
  return { id, isLogical: level === 'logical', end: parseLsn(lsn) };
}
