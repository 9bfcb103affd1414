import { dropEvents, readKeepMs, storeKeepMs } from '../../store/events.js';
import { readOldFences } from '../../store/outbox.js';
import { readClock } from '../../store/queries.js';
import type { Context } from '../context.js';
import { Periodic } from '../upkeep/periodic.js';

const DAY_MS = 86_400_000;
const KEEP_MS_DEFAULT = 7 * DAY_MS;
const EVERY_MS = 60_000;
/** The pause between the steps of a long job, in which sales have the database to themselves. */
const STEP_PAUSE_MS = 20;
/** `ping` fails until a run that failed is followed by one that does not. */
const RETRY_MS = 1000;
const STEP_ROWS = 500;

const daysInMs = (days: number): number => Math.min(Math.ceil(days * DAY_MS), Number.MAX_SAFE_INTEGER);

/** For a database that one process has to itself: it needs no pauses, and no other setting can be stored there. */
export async function dropAllOldEvents({ pools, store }: Context, nowMs: number, eventDays?: number): Promise<void> {
  const keepMs = eventDays ? daysInMs(eventDays) : KEEP_MS_DEFAULT;
  while (await dropEvents({ reads: pools.reads, writes: pools.main }, store, { nowMs, keepMs }, STEP_ROWS));
}

/**
 * Drops the events that are older than `eventDays`, and the fences that are older than a day. The setting is stored, so
 * that a script which leaves it out does not drop what the service was told to keep.
 */
export function eventDropper({ pools, store, health }: Context, eventDays: number | undefined): Periodic {
  const { flavor, tables } = store;
  const [reads, writes] = [pools.reads, flavor.oneWriter ? pools.main : pools.reads];
  let unstoredMs = eventDays && daysInMs(eventDays);
  let pauseMs = RETRY_MS;
  return new Periodic(
    health.watch('Dropping old events', async () => {
      pauseMs = RETRY_MS;
      const storedMs = await readKeepMs(reads, store);
      if (unstoredMs && unstoredMs !== storedMs) await storeKeepMs(writes, store, unstoredMs);
      const keepMs = unstoredMs ?? storedMs ?? KEEP_MS_DEFAULT;
      unstoredMs = undefined;
      const nowMs = await readClock(reads, store);
      const dropped = await dropEvents({ reads, writes }, store, { nowMs, keepMs }, STEP_ROWS);
      const fences = (await readOldFences(reads, store, nowMs - DAY_MS, STEP_ROWS)).map((id) => [id]);
      if (fences.length > 0) await writes.run(flavor.remove(tables.outbox, fences));
      const more = dropped === STEP_ROWS || fences.length === STEP_ROWS;
      pauseMs = more ? STEP_PAUSE_MS : Math.min(EVERY_MS, Math.max(STEP_PAUSE_MS, keepMs / 10));
    }),
    () => pauseMs,
  );
}
