import { type Connection, query } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import type { Store } from '../store.js';
import type { Flavor } from './flavor.js';
import { mysql } from './mysql.js';

/** MariaDB, where the stock tables are those of a Spider head. */
const spider: Flavor = {
  ...mysql,
  commitsInParts: true,
  manglesClock: true,
  lockUnchanged: undefined,
  joining: undefined,
  // Spider reports a statement's time limit as a lost connection, so the data nodes' lock wait is the only one.
  select: (table, keys, lock) => mysql.select(table, keys, lock && { mode: lock.mode }),
  // Given several ranges and an order, Spider repeats rows and sorts them wrongly. This is one range.
  after(table, key) {
    const columns = table.columns.slice(0, key.length);
    const from = sql`${sql.raw(columns[0] ?? '')} >= ${key[0] ?? null}`;
    return sql`(${from} AND (${sql.raw(columns.join(', '))}) > ${sql.tuples([key])})`;
  },
};

/** The store's own flavor, unless its tables turn out to be sharded. */
export async function flavorOfTables(connection: Connection, { flavor, tables }: Store): Promise<Flavor> {
  if (flavor !== mysql) return flavor;
  const { rows } = await query(
    connection,
    sql`SELECT 1 FROM information_schema.tables
      WHERE table_schema = DATABASE() AND table_name = ${tables.items.name} AND engine = 'SPIDER'`,
  );
  return rows.length > 0 ? spider : flavor;
}
