import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../db/connection.js';
import { type Database, openDatabase } from '../../../db/database.js';
import { sql } from '../../../db/sql.js';
import { type Coordinates, coordinatesOf, lsnOf } from '../../events/position.js';
import type { Progress } from '../../progress.js';
import { type Checkpoint, readCheckpoint } from '../../store/state.js';
import type { Store } from '../../store/store.js';
import {
  type Course,
  type Feed,
  type Finding,
  refuseFindings,
  SNAPSHOT_IDLE_MS,
  type Snapshot,
  type Source,
  sourceUrl,
  type Use,
} from '../source.js';
import { describeCluster, describeTable, type Table } from './catalog.js';
import {
  loggingFindings,
  primaryFindings,
  readAccount,
  serverFindings,
  standbyFindings,
  tableFindings,
} from './checks.js';
import { SlotFeed } from './feed.js';
import { readLayout, storeLayout } from './layout.js';
import { preparePublication, removePublication } from './publication.js';
import { poolerFindings } from './replication.js';
import { defaultName, readSlot, removeSlot, withNewSlot } from './slot.js';
import { readTables } from './snapshot.js';

const RELEASE_TRIES = 20;
const RELEASE_POLL_MS = 100;

/** PostgreSQL, read by logical replication. */
class PostgresSource implements Source {
  private readonly publication: string;

  constructor(
    readonly database: Database,
    private readonly store: Store,
    private readonly progress: Progress,
    private readonly slot: string,
  ) {
    this.publication = store.plan.config.source?.publication ?? slot;
  }

  async check(use: Use): Promise<void> {
    const { database } = this;
    const account = await readAccount(database);
    refuseFindings(database, primaryFindings(account));
    const streams = use !== 'verify';
    const slot = await readSlot(database, this.slot);
    const findings: Finding[] = [];
    if (streams || account.level === 'logical') {
      findings.push(...serverFindings(account, use !== 'capture' || !slot), ...(await poolerFindings(this.store.plan)));
    }
    const tables: Table[] = [];
    for (const plan of this.store.plan.tables.values()) {
      const table = await describeTable(database, plan);
      findings.push(...tableFindings(plan, table, account.role));
      if (table?.isTable) tables.push(table);
    }
    if (streams) {
      findings.push(...standbyFindings(account), ...tables.flatMap(loggingFindings));
      if (slot?.fits === false) {
        findings.push({
          problem: `The slot ${this.slot} belongs to something else`,
          fix: 'Name another in source.slot',
        });
      }
      if (findings.length === 0) findings.push(...(await preparePublication(database, this.publication, tables)));
    }
    refuseFindings(database, findings);
  }

  async end(): Promise<Coordinates | undefined> {
    const { isLogical, end } = await describeCluster(this.database);
    return isLogical ? coordinatesOf(end) : undefined;
  }

  async courseFrom(checkpoint: Checkpoint): Promise<Course> {
    const [cluster, slot] = [await describeCluster(this.database), await readSlot(this.database, this.slot)];
    if (cluster.id !== checkpoint.server) return { gap: 'the source is now another server' };
    const name = `the replication slot ${this.slot}`;
    if (!slot) return { gap: `${name} is gone` };
    if (slot.lost) return { gap: `${name} is lost: the server removed WAL that it needed` };
    // A running capture stores its place before it confirms it, so the stored place is read after the slot's.
    const stored = lsnOf((await readCheckpoint(this.store))?.checkpoint ?? checkpoint);
    if (slot.confirmed > stored) return { gap: `${name} is past the stored place, so something else has moved it` };
    return cluster.end < lsnOf(checkpoint) ? { gap: "the source's WAL ends before the stored place" } : {};
  }

  async checkpointAt(): Promise<undefined> {
    return undefined;
  }

  async withSnapshot<Outcome>(
    begins: boolean,
    work: (snapshot: Snapshot) => Promise<Outcome>,
    signal?: AbortSignal,
  ): Promise<Outcome> {
    const { database, store, slot } = this;
    const cluster = await describeCluster(database);
    const layout = await readLayout(database, store, this.publication);
    if (begins) await this.removeIdleSlot();
    const adopt = async (connection: Connection): Promise<Checkpoint | undefined> => {
      if (!cluster.isLogical) return void (await connection.run(database.dialect.beginSnapshot));
      const name = begins ? slot : `lastunit_snapshot_${randomBytes(8).toString('hex')}`;
      return withNewSlot(store.plan, { name, temporary: !begins, signal }, async (start, snapshotName) => {
        await connection.run([
          ...database.dialect.beginSnapshot,
          sql.raw(`SET TRANSACTION SNAPSHOT '${snapshotName}'`),
        ]);
        return { ...coordinatesOf(start), server: cluster.id, slot, snapshotDone: true };
      });
    };
    const stored = (): Promise<void> => storeLayout(store, layout);
    if (begins) await stored();
    return readTables(database, store.plan, adopt, (snapshot) => work({ ...snapshot, stored }));
  }

  async follow(generation: number, checkpoint: Checkpoint, signal: AbortSignal): Promise<Feed> {
    const { database, store, progress, slot, publication } = this;
    return new SlotFeed({ database, store, progress, slot, publication, generation }, checkpoint, signal);
  }

  async dropSlot(): Promise<string | undefined> {
    const removed = await this.removeIdleSlot();
    // A publication that the config names is the operator's own.
    if (!this.store.plan.config.source?.publication) {
      for (const { problem, fix } of await removePublication(this.database, this.publication)) {
        this.progress.log.warn({ fix }, problem);
      }
    }
    return removed ? this.slot : undefined;
  }

  private async removeIdleSlot(): Promise<boolean> {
    let found = await readSlot(this.database, this.slot);
    // The server takes a moment to notice that a reader has stopped.
    for (let tries = 0; found?.active && tries < RELEASE_TRIES; tries++) {
      await sleep(RELEASE_POLL_MS);
      found = await readSlot(this.database, this.slot);
    }
    if (!found) return false;
    const fix = 'Stop the sync that reads it, or name another in source.slot';
    if (found.active || !found.fits)
      refuseFindings(this.database, [{ problem: `The slot ${this.slot} is in use`, fix }]);
    await removeSlot(this.database, this.slot);
    return true;
  }
}

export async function openSource(store: Store, progress: Progress): Promise<Source> {
  const { plan } = store;
  // The stored name outlasts a change of the target's address, from which the default is made.
  const slot = plan.config.source?.slot ?? (await readCheckpoint(store))?.checkpoint.slot ?? defaultName(plan);
  const database = await openDatabase(sourceUrl(plan), { poolSize: 2, idleTransactionMs: SNAPSHOT_IDLE_MS });
  return new PostgresSource(database, store, progress, slot);
}
