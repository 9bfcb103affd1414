// The schema for MariaDB Spider: ordinary tables on each data node, and a head whose tables spread over them.
import { createHash } from 'node:crypto';
import { mysql } from '../flavors/mysql.js';
import type { Tables } from '../tables.js';
import { migrations, migrationsTable } from './migrations.js';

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
};

const quoted = (text: string): string => `'${text.replace(/['\\]/g, '$&$&')}'`;

/** The head has one list of servers for all its databases, so a name stands for what it points at. */
export function serverName({ host, port, user, database }: Shard): string {
  const digest = createHash('sha256').update(JSON.stringify([host, port, user, database]));
  return `lastunit_${digest.digest('hex').slice(0, 12)}`;
}

export function nodeStatements(tables: Tables): string[] {
  return [migrationsTable(mysql, tables), ...migrations.flatMap((migration) => migration(mysql, tables))];
}

export function serverStatement(shard: Shard): string {
  const { host, port, user, password, database } = shard;
  const login = `USER ${quoted(user)}, PASSWORD ${quoted(password)}`;
  const options = `HOST ${quoted(host)}, PORT ${port}, DATABASE ${quoted(database)}, ${login}`;
  return `CREATE OR REPLACE SERVER ${serverName(shard)} FOREIGN DATA WRAPPER mysql OPTIONS (${options})`;
}

/** They hold no rows themselves. The last statement marks the schema as complete. */
export function headStatements(tables: Tables, shards: Shard[]): string[] {
  const partitions = shards.map((shard, index) => `PARTITION p${index} COMMENT = 'srv "${serverName(shard)}"'`);
  const creates = Object.entries(SHARD_KEYS).flatMap(([role, key]) => {
    const { name } = tables[role as keyof Tables];
    // Without direct_dup_insert, an update of many rows takes three round trips for each.
    const link = `wrapper "mysql", table "${name}", direct_dup_insert "1"`;
    const spread = `ENGINE=Spider DEFAULT CHARSET=utf8mb4 COMMENT='${link}'
    PARTITION BY KEY (${key}) (${partitions.join(', ')})`;
    return nodeStatements(tables)
      .filter((statement) => statement.includes(` ${name} (`))
      .map((statement) => statement.replace(mysql.tableOptions, spread));
  });
  const versions = migrations.map((_, index) => `(${index + 1}, UNIX_TIMESTAMP() * 1000)`);
  return [
    ...creates,
    `INSERT IGNORE INTO ${tables.migrations.name} (version, applied_ms) VALUES ${versions.join(', ')}`,
  ];
}
