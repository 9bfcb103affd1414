// The schema for MariaDB Spider: ordinary tables on each data node, and a head whose tables spread over them.
import { createHash } from 'node:crypto';
import { mysql } from '../flavors/mysql.js';
import type { Tables } from '../tables.js';
import { changesOf, createStatements, mysqlAlter, type Role } from './statements.js';
import { SCHEMA_VERSION, UNDER_WAY } from './version.js';
import { viewStatements } from './views.js';

/** How the head reaches a data node. */
export interface Shard {
  host: string;
  port: number;
  user: string;
  password: string;
  database: string;
}

/** Each is part of its table's primary key. An item shares its shard with its ledger and its journal. */
const SHARD_KEYS: Record<keyof Tables, string> = {
  items: 'sku',
  movements: 'sku',
  journal: 'sku',
  checkpoints: 'sku',
  owners: 'sku',
  deductions: 'id',
  returns: 'deduction_id',
  steps: 'deduction_id',
  outbox: 'id',
  events: 'last_number',
  feed: 'id',
  followers: 'name',
  lookups: 'name',
  holds: 'deduction_id',
  changes: 'id',
  heartbeat: 'id',
  migrations: 'version',
  backfills: 'name',
};

const quoted = (text: string): string => `'${text.replace(/['\\]/g, '$&$&')}'`;

/** The head has one list of servers for all its databases, so a name stands for what it points at. */
export function serverName({ host, port, user, database }: Shard): string {
  const digest = createHash('sha256').update(JSON.stringify([host, port, user, database]));
  return `lastunit_${digest.digest('hex').slice(0, 12)}`;
}

export function serverStatement(shard: Shard): string {
  const { host, port, user, password, database } = shard;
  const login = `USER ${quoted(user)}, PASSWORD ${quoted(password)}`;
  const options = `HOST ${quoted(host)}, PORT ${port}, DATABASE ${quoted(database)}, ${login}`;
  return `CREATE OR REPLACE SERVER ${serverName(shard)} FOREIGN DATA WRAPPER mysql OPTIONS (${options})`;
}

const ROLES = Object.keys(SHARD_KEYS) as Role[];

export const nodeTables = (tables: Tables): string[] =>
  ROLES.flatMap((role) => createStatements({ flavor: mysql, tables }, role));

/** They hold no rows themselves. */
export function headTables(tables: Tables, shards: Shard[]): string[] {
  const partitions = shards.map((shard, index) => `PARTITION p${index} COMMENT = 'srv "${serverName(shard)}"'`);
  return ROLES.flatMap((role) => {
    // Without direct_dup_insert, an update of many rows takes three round trips for each.
    const link = `wrapper "mysql", table "${tables[role].name}", direct_dup_insert "1"`;
    const spread = `ENGINE=Spider DEFAULT CHARSET=utf8mb4 COMMENT='${link}'
    PARTITION BY KEY (${SHARD_KEYS[role]}) (${partitions.join(', ')})`;
    return createStatements({ flavor: mysql, tables }, role).map((text) => text.replace(mysql.tableOptions, spread));
  });
}

/** They change format 1's tables, and leave format 2's as they are. */
const alters = (tables: Tables): string[] =>
  changesOf(mysql).map(([role, change]) => mysqlAlter(tables[role], change, ['CONSTRAINT_1'], true));

export const nodeScript = (tables: Tables): string[] => [...nodeTables(tables), ...alters(tables)];

/** Its last statement marks the schema as complete if there is no stock. Otherwise the backfills are still to run. */
export function headScript(tables: Tables, shards: Shard[]): string[] {
  const now = 'UNIX_TIMESTAMP() * 1000';
  const rowsIn = (role: Role): string => `EXISTS (SELECT 1 FROM ${tables[role].name})`;
  return [
    ...shards.map(serverStatement),
    ...headTables(tables, shards),
    ...alters(tables),
    ...viewStatements('mysql', tables),
    `SET @applied_ms = IF(${rowsIn('items')} OR ${rowsIn('deductions')}, ${UNDER_WAY}, ${now})`,
    `INSERT IGNORE INTO ${tables.migrations.name} (version, applied_ms) VALUES (1, ${now}), (${SCHEMA_VERSION}, @applied_ms)`,
  ];
}
