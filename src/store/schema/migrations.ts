import type { Flavor } from '../flavors/flavor.js';
import type { Tables } from '../tables.js';
import { format2 } from './format-2.js';

/** Migration N is entry N - 1. */
export const migrations: ((flavor: Flavor, tables: Tables) => string[])[] = [() => [], format2];

export function migrationsTable({ columnTypes: { integer }, tableOptions }: Flavor, { migrations }: Tables): string {
  const columns = `version ${integer} NOT NULL, applied_ms ${integer} NOT NULL, PRIMARY KEY (version)`;
  return `CREATE TABLE IF NOT EXISTS ${migrations.name} (${columns}) ${tableOptions}`;
}
