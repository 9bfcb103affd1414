import { openDatabase } from '../../../db/database.js';
import { sql } from '../../../db/sql.js';
import { fileNumberOf } from '../../events/position.js';
import { invalidConfig } from '../../plan.js';
import type { Progress } from '../../progress.js';
import type { Store } from '../../store/store.js';
import { SNAPSHOT_IDLE_MS, type Source, sourceUrl } from '../source.js';
import { followBinlog } from './binlog.js';
import { BinlogEvents } from './binlog-events.js';
import { Charsets } from './charsets.js';
import { checkServer } from './checks.js';
import { courseFrom } from './course.js';
import { trackGtids } from './gtids.js';
import { LaxFlushes } from './lax-flushes.js';
import { binlogFiles, binlogStatus, describeServer, hasBinlog, type Server } from './server.js';
import { withSnapshot } from './snapshot.js';
import { UnloggedReplication } from './unlogged-replication.js';
import { watching } from './watch.js';

/** Where the target shares the source's server, each save is itself logged, and would call for the next. */
const IDLE_SAVE_MS = 60_000;

/** MySQL or MariaDB, read by its binlog. */
export async function openSource(store: Store, { log }: Progress): Promise<Source> {
  const { plan } = store;
  const database = await openDatabase(sourceUrl(plan), {
    poolSize: 2,
    idleTransactionMs: SNAPSHOT_IDLE_MS,
    // TIMESTAMP columns are read in UTC, as the binlog holds them. A lock that the snapshot waits for stalls writers.
    onConnect: async (connection) =>
      void (await connection.run([sql`SET time_zone = '+00:00', lock_wait_timeout = 2`])),
  });
  const describe = (): Promise<Server> => describeServer(database, plan);
  const charsets = new Charsets();
  const unlogged = new UnloggedReplication(store, log);
  const flushes = new LaxFlushes(store);
  const look = async (source: Server): Promise<void> => {
    await flushes.look(source);
    await unlogged.look(source);
  };
  return {
    database,
    async check(use) {
      const source = await describe();
      await checkServer(source, use === 'capture', log);
      // Before a repair's snapshot, so that the repair also discards what is found here.
      if (use === 'resume') await look(source);
    },
    courseFrom: async (checkpoint) => courseFrom(await describe(), checkpoint),
    async withSnapshot(begins, work) {
      const source = await describe();
      if (begins) await look(source);
      return withSnapshot(source, work);
    },
    end: async () => (hasBinlog(await describe()) ? binlogStatus(database) : undefined),
    async checkpointAt({ fileNumber, offset }) {
      const source = await describe();
      const found = (await binlogFiles(source)).find(
        (end) => fileNumberOf(end.file) === fileNumber && end.offset >= offset,
      );
      return found && { file: found.file, offset, server: source.server, gtids: undefined, snapshotDone: true };
    },
    async follow(generation, checkpoint, signal) {
      const source = await describe();
      await look(source);
      await charsets.load(source);
      const readBefore = checkpoint.unsure && (await binlogStatus(database));
      const reader = new BinlogEvents(
        source,
        generation,
        checkpoint,
        await trackGtids(source, checkpoint),
        charsets,
        readBefore,
        flushes,
        log,
      );
      log.info({ file: checkpoint.file, offset: checkpoint.offset }, 'following the binlog');
      return { batches: watching(source, followBinlog(source, reader, signal), look, log), idleSaveMs: IDLE_SAVE_MS };
    },
    dropSlot: () => Promise.reject(invalidConfig('source.url', 'is not PostgreSQL, so it has no replication slot')),
  };
}
