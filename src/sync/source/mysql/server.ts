import { type Connection, query, type Row } from '../../../db/connection.js';
import type { Database } from '../../../db/database.js';
import { DatabaseError } from '../../../db/failure.js';
import { sql } from '../../../db/sql.js';
import { type SameName, sameInAnyCase } from '../../events/names.js';
import type { Coordinates } from '../../events/position.js';
import type { Plan } from '../../plan.js';

export interface SourceColumn {
  name: string;
  type: string;
  nullable: boolean;
  /** Empty unless it holds text. */
  charset: string;
  /** Whether it is the ROW END of a system-versioned table. */
  endsVersion: boolean;
}

/** What the source server says of itself and of the config's tables. */
export interface Server {
  database: Database;
  plan: Plan;
  isMariaDb: boolean;
  /** Changes with a failover. */
  server: string;
  settings: ReadonlyMap<string, string>;
  sameName: SameName;
  /** Empty for a table that is missing, or that the user may not read. */
  columns: ReadonlyMap<string, SourceColumn[]>;
}

const PARSE_ERROR = 1064;

/** Rows of texts. MySQL gives some of its catalog as bytes. */
export const texts = (rows: readonly Row[]): string[][] => rows.map((row) => Object.values(row).map(String));

export async function readSettings(database: Database): Promise<Server['settings']> {
  const { rows } = await query(
    database,
    sql`SHOW GLOBAL VARIABLES WHERE variable_name LIKE 'binlog%'
      OR variable_name IN ('log_bin', 'server_id', 'server_uuid', 'version', 'gtid_mode', 'log_slave_updates',
        'log_replica_updates', 'innodb_native_foreign_keys', 'lower_case_table_names', 'wsrep_on', 'sync_binlog',
        'innodb_flush_log_at_trx_commit')`,
  );
  return new Map(texts(rows) as [string, string][]);
}

export async function describeServer(database: Database, plan: Plan): Promise<Server> {
  const names = [...plan.tables.keys()];
  const settings = await readSettings(database);
  const described = await database.run(
    names.map(
      (
        name,
      ) => sql`SELECT column_name, column_type, is_nullable, generation_expression, COALESCE(character_set_name, '')
        FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ${name} ORDER BY ordinal_position`,
    ),
  );
  const columnsOf = (index: number): SourceColumn[] =>
    texts(described[index]?.rows ?? []).map(([name = '', type = '', nullable, expression, charset = '']) => ({
      name,
      type,
      charset,
      nullable: nullable === 'YES',
      endsVersion: expression === 'ROW END',
    }));
  return {
    database,
    plan,
    settings,
    sameName: settings.get('lower_case_table_names') === '0' ? (a, b) => a === b : sameInAnyCase,
    isMariaDb: /mariadb/i.test(settings.get('version') ?? ''),
    server: settings.get('server_uuid') ?? `server_id ${settings.get('server_id')}`,
    columns: new Map(names.map((name, index) => [name, columnsOf(index)])),
  };
}

export const hasBinlog = ({ settings }: Server): boolean => settings.get('log_bin') === 'ON';

export const hasGtids = ({ settings, isMariaDb }: Server): boolean => isMariaDb || settings.get('gtid_mode') === 'ON';

export const isGalera = ({ settings }: Server): boolean => settings.get('wsrep_on') === 'ON';

/** Whether the binlog also has what other servers wrote. */
export const logsReplicated = ({ settings }: Server): boolean =>
  (settings.get('log_replica_updates') ?? settings.get('log_slave_updates')) !== 'OFF';

/** The settings under which a crash can leave the binlog with fewer transactions than the tables, or with more. */
export function laxFlushes({ settings }: Server): { name: string; value: string }[] {
  return Object.entries({ sync_binlog: ['1'], innodb_flush_log_at_trx_commit: ['1', '3'] })
    .filter(([name, safe]) => !safe.includes(settings.get(name) ?? '1'))
    .map(([name]) => ({ name, value: String(settings.get(name)) }));
}

/** The binlog's files, the oldest first, each with its length. */
export async function binlogFiles({ database }: Server): Promise<Coordinates[]> {
  const { rows } = await query(database, sql`SHOW BINARY LOGS`);
  return texts(rows).map(([file = '', length]) => ({ file, offset: Number(length) }));
}

/** The end of the binlog, and the databases that it is limited to or leaves out. */
export async function binlogStatus(
  connection: Connection,
): Promise<Coordinates & { only: string[]; except: string[]; gtids: string }> {
  const { rows } = await query(connection, sql`SHOW BINARY LOG STATUS`).catch((error: unknown) => {
    // Its name before MySQL 8.2, and on MariaDB.
    if (error instanceof DatabaseError && error.code === PARSE_ERROR) return query(connection, sql`SHOW MASTER STATUS`);
    throw error;
  });
  const [file = '', offset, only = '', except = '', gtids = ''] = texts(rows)[0] ?? [];
  return {
    file,
    offset: Number(offset),
    only: only.split(',').filter(Boolean),
    except: except.split(','),
    gtids: gtids.replace(/\s/g, ''),
  };
}

export async function isFilteredOut({ database, plan }: Server): Promise<boolean> {
  const { only, except } = await binlogStatus(database);
  const name = plan.database ?? '';
  return except.includes(name) || (only.length > 0 && !only.includes(name));
}
