import type { Dialect } from '../db/connection.js';
import type { Flavor } from './flavors/flavor.js';
import { mysql } from './flavors/mysql.js';
import { postgres } from './flavors/postgres.js';
import { sqlite } from './flavors/sqlite.js';
import type { Tables } from './tables.js';

/** The stock tables of one kind of database: all that is needed to write their statements. */
export interface Store {
  dialect: Dialect;
  flavor: Flavor;
  tables: Tables;
  /** Read in place of the database's clock, except by followers' leases, which tell whether a process is alive. */
  clock?: { readonly nowMs: number };
}

export const flavors: Record<Dialect['name'], Flavor> = { sqlite, mysql, postgres };
