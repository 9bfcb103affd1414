import type { Connection } from '../../db/connection.js';
import { type Database, type DatabaseOptions, openDatabase } from '../../db/database.js';
import { failedWith } from '../../db/failure.js';
import { sql } from '../../db/sql.js';
import { LastunitError } from '../../rules/errors.js';
import type { Store } from '../store.js';
import { reshape, survey } from './reshape.js';

/** Hears how far a migration is. */
export type Report = (fields: Record<string, unknown>, message: string) => void;

const LOCK_WAIT_MS = 10_000;
/** A step gives up after this many waits for a table that another transaction is using. */
const TRIES_MAX = 5;
/** MySQL copies the items' table in one statement, however large it is. */
const REPLY_WAIT_MS = 6 * 3_600_000;

const OPTIONS: DatabaseOptions = {
  poolSize: 1,
  lockWaitMs: LOCK_WAIT_MS,
  replyWaitMs: REPLY_WAIT_MS,
  async onConnect(connection, { name }) {
    // With foreign keys on, SQLite would take the rebuilding of a table for a deletion of its rows, and cascade it.
    if (name === 'sqlite') await connection.run([sql`PRAGMA foreign_keys = OFF`]);
    if (name === 'mysql') await connection.run([sql`SET lock_wait_timeout = ${LOCK_WAIT_MS / 1000}`]);
  },
};

/** A migration's own connection, which waits much longer than the engine's would. */
export const openForMigration = (url: string): Promise<Database> => openDatabase(url, OPTIONS);

/**
 * Runs a migration's steps, each under a lock that all processes share. A step reads what is left to do once it has the
 * lock. So several processes take turns at one migration, and any of them can be killed.
 */
export class MigrationSteps {
  constructor(
    readonly database: Database,
    readonly store: Store,
    readonly report: Report,
  ) {}

  async run<Outcome>(step: (connection: Connection) => Promise<Outcome>): Promise<Outcome> {
    const { database, store } = this;
    for (let tries = 0; ; ) {
      let [hasLock, outcome] = [false, undefined as Outcome];
      try {
        await database.session((connection) =>
          store.flavor.migrating(connection, store.tables.migrations.name, async () => {
            hasLock = true;
            outcome = await step(connection);
          }),
        );
        return outcome;
      } catch (error) {
        if (!failedWith(error, 'lock_timeout', 'conflict')) throw error;
        // Another process's step may take any time. SQLite has one lock, so there the holder is unknown.
        if ((hasLock || store.flavor.oneWriter) && ++tries === TRIES_MAX) throw blocked(database, error);
        this.report({}, `The migration is waiting for another ${hasLock ? 'transaction' : 'process'}`);
      }
    }
  }

  /** Changes the tables that have format 1's shape, each in a step of its own. */
  async reshapeAll(): Promise<void> {
    const { store, database } = this;
    const reshapeNext = async (connection: Connection): Promise<boolean> => {
      const [next] = (await survey(connection, store)).outdated;
      if (!next) return false;
      const table = store.tables[next[0]].name;
      this.report({ table }, `Changing ${table} on ${database.label}`);
      await reshape(connection, store, ...next);
      return true;
    };
    while (await this.run(reshapeNext));
  }
}

function blocked({ label }: Database, cause: Error): LastunitError {
  const remedy = 'End it, such as a backup or an idle session, and migrate again. The work so far is kept';
  const message = `The migration of ${label} is held up by a transaction that uses lastunit's tables. ${remedy}`;
  return new LastunitError('unavailable', message, { cause });
}
