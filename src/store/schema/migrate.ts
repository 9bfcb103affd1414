import { COMMIT, type Connection } from '../../db/connection.js';
import { sql } from '../../db/sql.js';
import { LastunitError } from '../../rules/errors.js';
import { readClock } from '../queries.js';
import type { Store } from '../store.js';
import { type Backfill, countRows, fillPage, PAGE_ROWS_MAX } from './backfill.js';
import { BACKFILLS } from './format-2.js';
import type { MigrationSteps } from './migration-steps.js';
import { createTables, survey } from './reshape.js';
import { markBegun, markEnded, SCHEMA_VERSION, schemaVersion } from './version.js';
import { viewStatements } from './views.js';

const REPORT_EVERY_MS = 2000;

/** Creates format 2, or upgrades format 1 to it. Safe to run from several processes at once, and again after a kill. */
export async function migrate(steps: MigrationSteps): Promise<void> {
  const { store, report } = steps;
  if (await steps.run((connection) => begin(connection, store))) return;
  report({ version: SCHEMA_VERSION }, `Upgrading the schema to version ${SCHEMA_VERSION}`);
  await steps.reshapeAll();
  for (const backfill of BACKFILLS) await runBackfill(steps, backfill);
  await steps.run(async (connection) => {
    if ((await schemaVersion(connection, store)) < SCHEMA_VERSION) await end(connection, store);
  });
  report({ version: SCHEMA_VERSION }, `Upgraded the schema to version ${SCHEMA_VERSION}`);
}

/** Creates the tables that are missing. True if that is all there was to do. */
async function begin(connection: Connection, store: Store): Promise<boolean> {
  const { missing, outdated } = await survey(connection, store);
  if (!missing.includes('migrations') && (await schemaVersion(connection, store)) === SCHEMA_VERSION) return true;
  if (store.flavor.commitsInParts && missing.length + outdated.length > 0) {
    const remedy = 'Run: lastunit migrate --db HEAD --shard NODE --shard NODE, with the shards in their first order';
    throw new LastunitError('schema_mismatch', `The tables are sharded, and their schema is out of date. ${remedy}`);
  }
  await createTables(connection, store, missing);
  await connection.run(markBegun(store));
  const isNew = missing.includes('items') && missing.includes('deductions');
  if (isNew) await end(connection, store);
  return isNew;
}

async function end(connection: Connection, store: Store): Promise<void> {
  const views = viewStatements(store.dialect.name, store.tables).map(sql.raw);
  await connection.run([...views, markEnded(store, await readClock(connection, store))]);
}

async function runBackfill(steps: MigrationSteps, backfill: Backfill): Promise<void> {
  const { store, database, report } = steps;
  const { name, source } = backfill;
  const total = await countRows(database, store.tables[source]);
  // Elsewhere the migration's lock is itself a transaction.
  const [before, after] = store.dialect.name === 'mysql' ? [store.dialect.begin, [COMMIT]] : [[], []];
  let rowsMax = PAGE_ROWS_MAX;
  for (let reportedAtMs = Number.NEGATIVE_INFINITY; ; ) {
    const { done, finished } = await steps.run(async (connection) => {
      if (before.length > 0) await connection.run(before);
      const progress = await fillPage(connection, store, backfill, rowsMax);
      rowsMax = progress.rowsMax;
      if (after.length > 0) await connection.run(after);
      return progress;
    });
    if (total > 0 && (finished || performance.now() - reportedAtMs >= REPORT_EVERY_MS)) {
      reportedAtMs = performance.now();
      report({ backfill: name, done, total }, `Filling in ${name}: ${done} of ${total} rows`);
    }
    if (finished) return;
  }
}
