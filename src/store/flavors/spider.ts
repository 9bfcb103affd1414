import { sql } from '../../db/sql.js';
import type { Flavor } from './flavor.js';
import { mysql } from './mysql.js';

/** MariaDB, where the stock tables are those of a Spider head. */
export const spider: Flavor = {
  ...mysql,
  commitsInParts: true,
  manglesClock: true,
  lockUnchanged: undefined,
  // Spider reports a statement's time limit as a lost connection, so the data nodes' lock wait is the only one.
  select: (table, keys, lock) => mysql.select(table, keys, lock && { mode: lock.mode }),
  // Given several ranges and an order, Spider repeats rows and sorts them wrongly. This is one range.
  after(table, key) {
    const columns = table.columns.slice(0, key.length);
    const from = sql`${sql.raw(columns[0] ?? '')} >= ${key[0] ?? null}`;
    return sql`(${from} AND (${sql.raw(columns.join(', '))}) > ${sql.tuples([key])})`;
  },
};
