import { openDatabase } from '../../../db/database.js';
import { messageOf } from '../../../db/failure.js';
import type { SyncLog } from '../../progress.js';
import { sourceUrl } from '../source.js';
import { readSettings, type Server } from './server.js';

const LOOK_MS = 2000;
const REPLY_WAIT_MS = 5000;

/** Goes on looking at a server while its batches are read. Its settings and its role can change with no restart. */
export async function* watching<Batch>(
  source: Server,
  batches: AsyncGenerator<Batch>,
  look: (source: Server) => Promise<void>,
  log: SyncLog,
): AsyncGenerator<Batch> {
  // With a time limit of its own, so that a source that has gone silent cannot keep capture from stopping.
  const database = await openDatabase(sourceUrl(source.plan), { poolSize: 1, replyWaitMs: REPLY_WAIT_MS });
  let isLooking = false;
  const timer = setInterval(() => {
    if (isLooking) return;
    isLooking = true;
    void readSettings(database)
      .then((settings) => look({ ...source, settings, database }))
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, "cannot check the source's settings"))
      .finally(() => {
        isLooking = false;
      });
  }, LOOK_MS);
  try {
    yield* batches;
  } finally {
    clearInterval(timer);
    await database.close();
  }
}
